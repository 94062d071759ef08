//! The waiting tasks under one key, with the host and rack rows that they add up to.

use rustc_hash::FxHashMap;

use super::backlog::Shape;
use super::{Spot, Topology};
use crate::model::{Ask, AskKey, Locality, PlaceId};
use crate::workload::HostRef;

/// Marks the end of a list of links.
const NO_LINK: u32 = u32::MAX;

/// The tasks under one key, oldest first. Those that got a container stay in place until the line is empty.
#[derive(Debug)]
pub(super) struct Line<T> {
    pub key: AskKey,
    pub shape: Shape,
    tickets: Vec<Entry<T>>,
    /// No ticket before this one waits.
    oldest: usize,
    waiting: i32,
    /// Whether `waiting` has changed since it was last sent.
    is_changed: bool,
    rows: Vec<PlaceRow>,
    row_of_place: FxHashMap<PlaceId, u32>,
    changed_rows: Vec<u32>,
    links: Vec<Link>,
}

#[derive(Debug)]
struct Entry<T> {
    /// `None` once it has a container.
    task: Option<T>,
    /// Its links begin where those of the ticket before it end.
    links_end: u32,
}

/// A host or rack, with the list of waiting tickets that name it.
#[derive(Debug)]
struct PlaceRow {
    place: PlaceId,
    count: i32,
    first_link: u32,
    last_link: u32,
    is_rack: bool,
    is_changed: bool,
}

impl PlaceRow {
    #[inline]
    fn note_change(&mut self, position: u32, changed_rows: &mut Vec<u32>) {
        if !std::mem::replace(&mut self.is_changed, true) {
            changed_rows.push(position);
        }
    }
}

/// One ticket's place in one row's list.
#[derive(Clone, Copy, Debug)]
struct Link {
    ticket: u32,
    row: u32,
    before: u32,
    next: u32,
}

impl<T: Copy> Line<T> {
    pub fn new(key: AskKey, shape: Shape) -> Self {
        Self {
            key,
            shape,
            tickets: Vec::new(),
            oldest: 0,
            waiting: 0,
            is_changed: false,
            rows: Vec::new(),
            row_of_place: FxHashMap::default(),
            changed_rows: Vec::new(),
            links: Vec::new(),
        }
    }

    /// Makes room for tasks that name this many hosts between them, to save growing step by step.
    pub fn reserve(&mut self, tasks: usize, hosts: usize, topology: &Topology) {
        self.tickets.reserve(tasks);
        self.links.reserve(2 * hosts);
        // Hosts repeat, and their racks even more.
        let rows = (hosts + hosts / 2).min(topology.hosts.len()).saturating_sub(self.rows.len());
        self.rows.reserve(rows);
        self.row_of_place.reserve(rows);
        self.changed_rows.reserve(rows);
    }

    /// Returns the number of its ticket.
    #[inline]
    pub fn add(&mut self, task: T, hosts: &[HostRef], topology: &Topology) -> u32 {
        for host in hosts {
            let spot = topology.host(*host);
            self.link(spot.host, false);
            self.link(spot.rack, true);
        }
        self.tickets.push(Entry { task: Some(task), links_end: self.links.len() as u32 });
        self.waiting += 1;
        self.is_changed = true;
        self.tickets.len() as u32 - 1
    }

    #[inline]
    pub fn waiting(&self) -> u32 {
        self.waiting as u32
    }

    /// Whether any of its tasks, past or present, has named a host.
    #[inline]
    pub fn names_hosts(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Adds the ticket that is being made to a place's row, unless it is there already.
    #[inline]
    fn link(&mut self, place: PlaceId, is_rack: bool) {
        let (ticket, link) = (self.tickets.len() as u32, self.links.len() as u32);
        let position = *self.row_of_place.entry(place).or_insert_with(|| {
            let (first_link, last_link) = (NO_LINK, NO_LINK);
            self.rows.push(PlaceRow { place, count: 0, first_link, last_link, is_rack, is_changed: false });
            self.rows.len() as u32 - 1
        });
        let row = &mut self.rows[position as usize];
        match self.links.get_mut(row.last_link as usize) {
            Some(last) if last.ticket == ticket => return,
            Some(last) => last.next = link,
            None => row.first_link = link,
        }
        self.links.push(Link { ticket, row: position, before: row.last_link, next: NO_LINK });
        (row.count, row.last_link) = (row.count + 1, link);
        row.note_change(position, &mut self.changed_rows);
    }

    /// Takes the oldest task that wants this level of the spot, and says how far from its input it will be.
    #[inline(always)]
    pub fn take(&mut self, level: Locality, spot: Spot) -> Option<(T, Locality)> {
        if self.waiting == 0 || (self.shape.is_strict && level != Locality::Node) {
            return None;
        }
        let ticket = match level {
            Locality::Node => self.oldest_at(spot.host)?,
            Locality::Rack => self.oldest_at(spot.rack)?,
            Locality::Any => self.oldest()?,
        };
        let (task, has_hosts) = self.remove(ticket)?;
        Some((task, if has_hosts { level } else { Locality::Node }))
    }

    /// Takes the task of a ticket off all its rows, and says whether it named hosts.
    #[inline]
    pub fn remove(&mut self, ticket: usize) -> Option<(T, bool)> {
        let task = self.tickets[ticket].task.take()?;
        let links_start = ticket.checked_sub(1).map_or(0, |before| self.tickets[before].links_end);
        let links = links_start..self.tickets[ticket].links_end;
        for link in links.clone() {
            let Link { row: position, before, next, .. } = self.links[link as usize];
            let row = &mut self.rows[position as usize];
            *self.links.get_mut(before as usize).map_or(&mut row.first_link, |link| &mut link.next) = next;
            *self.links.get_mut(next as usize).map_or(&mut row.last_link, |link| &mut link.before) = before;
            row.count -= 1;
            row.note_change(position, &mut self.changed_rows);
        }
        self.waiting -= 1;
        self.is_changed = true;
        Some((task, !links.is_empty()))
    }

    /// The ticket that has waited longest.
    #[inline]
    pub fn oldest(&mut self) -> Option<usize> {
        self.oldest += self.tickets[self.oldest..].iter().position(|ticket| ticket.task.is_some())?;
        Some(self.oldest)
    }

    #[inline(always)]
    fn oldest_at(&self, place: PlaceId) -> Option<usize> {
        let row = &self.rows[*self.row_of_place.get(&place)? as usize];
        self.links.get(row.first_link as usize).map(|link| link.ticket as usize)
    }

    /// Has every row that wants anything sent again, and says whether there is any.
    pub fn resend(&mut self) -> bool {
        for (position, row) in self.rows.iter_mut().enumerate().filter(|(_, row)| row.count > 0) {
            row.note_change(position as u32, &mut self.changed_rows);
        }
        self.is_changed |= self.waiting > 0;
        self.waiting > 0
    }

    pub fn send(&mut self, asks: &mut Vec<Ask>) {
        if !std::mem::take(&mut self.is_changed) {
            return;
        }
        let (key, Shape { size, label, is_strict, .. }) = (self.key, self.shape);
        asks.push(Ask { key, place: PlaceId::ANY, size, count: self.waiting, relax: !is_strict, label });
        if self.waiting == 0 {
            // A `*` of 0 deletes the other rows, so they need not be sent.
            *self = Self::new(key, self.shape);
            return;
        }
        asks.extend(self.changed_rows.drain(..).map(|position| {
            let row = &mut self.rows[position as usize];
            row.is_changed = false;
            Ask { key, place: row.place, size, count: row.count, relax: !(is_strict && row.is_rack), label: None }
        }));
    }
}
