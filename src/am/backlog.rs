//! Tasks that wait for containers: the asks that they add up to, and which of them gets each grant.
//!
//! This is the part of Hadoop's client library that every ApplicationMaster shares. A task adds one to each of its
//! hosts, each of their racks and `*`, and only the rows that changed are sent.

use rustc_hash::FxHashMap;

use super::{Spot, Topology};
use crate::model::{Ask, AskKey, ContainerId, Locality, PartitionId, PlaceId, Resource};
use crate::rm::{Container, Request};
use crate::workload::HostRef;

/// What the tasks under one key have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub priority: i32,
    pub size: Resource,
    pub label: Option<PartitionId>,
    /// Whether they may run only on their own hosts.
    pub is_strict: bool,
}

/// A position in the backlog's list of shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LineId(usize);

/// All of an ApplicationMaster's waiting tasks, each known to it as a `T`.
#[derive(Debug)]
pub(super) struct Backlog<T> {
    lines: Vec<Line<T>>,
    releases: Vec<ContainerId>,
    has_unsent_rows: bool,
    unmatched: Vec<usize>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { lines: Vec::new(), releases: Vec::new(), has_unsent_rows: false, unmatched: Vec::new() }
    }
}

impl<T: Copy> Backlog<T> {
    /// The line for a shape. Two shapes of one priority are told apart by an allocation request id.
    pub fn line(&mut self, shape: Shape) -> LineId {
        LineId(self.lines.iter().position(|line| line.shape == shape).unwrap_or_else(|| {
            let is_first = self.lines.iter().all(|line| line.shape.priority != shape.priority);
            let request = if is_first { -1 } else { self.lines.len() as i64 };
            self.lines.push(Line::new(AskKey { priority: shape.priority, request }, shape));
            self.lines.len() - 1
        }))
    }

    /// Puts a task at the back of a line.
    #[inline]
    pub fn add(&mut self, line: LineId, task: T, hosts: &[HostRef], topology: &Topology) {
        self.lines[line.0].add(task, hosts, topology);
        self.has_unsent_rows = true;
    }

    /// Gives each container to the oldest task on its host, then on its rack, then anywhere; the rest are released.
    /// Each level takes the whole batch before the next, so that no task loses its own host to an earlier container.
    pub fn assign(
        &mut self,
        granted: &[Container],
        topology: &Topology,
        mut start: impl FnMut(&Container, T, Locality),
    ) {
        self.unmatched.clear();
        self.unmatched.extend(0..granted.len());
        for level in [Locality::Node, Locality::Rack, Locality::Any] {
            self.unmatched.retain(|&position| {
                let container = &granted[position];
                let line = self.lines.iter_mut().find(|line| line.key == container.key);
                let Some((task, distance)) = line.and_then(|line| line.take(level, topology.node(container.node)))
                else {
                    return true;
                };
                self.has_unsent_rows = true;
                start(container, task, distance);
                false
            });
        }
        self.releases.extend(self.unmatched.iter().map(|position| granted[*position].id));
    }

    pub fn has_news(&self) -> bool {
        self.has_unsent_rows || !self.releases.is_empty()
    }

    /// Moves the changed rows and the releases into a request.
    pub fn send(&mut self, request: &mut Request) {
        if std::mem::take(&mut self.has_unsent_rows) {
            self.lines.iter_mut().for_each(|line| line.send(&mut request.asks));
        }
        request.release.append(&mut self.releases);
    }

    /// A new attempt starts with no asks, and owns none of the containers that were to be released.
    pub fn begin_attempt(&mut self) {
        self.releases.clear();
        self.resend();
    }

    /// Has every row that wants anything sent again.
    pub fn resend(&mut self) {
        for line in self.lines.iter_mut().filter(|line| line.waiting > 0) {
            line.is_changed = true;
            for (position, row) in line.rows.iter_mut().enumerate().filter(|(_, row)| row.count > 0) {
                row.note_change(position as u32, &mut line.changed_rows);
            }
            self.has_unsent_rows = true;
        }
    }
}

/// Marks the end of a list of links.
const NO_LINK: u32 = u32::MAX;

/// The tasks under one key, oldest first. Those that got a container stay in place until the line is empty.
#[derive(Debug)]
struct Line<T> {
    key: AskKey,
    shape: Shape,
    tickets: Vec<Ticket<T>>,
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
struct Ticket<T> {
    /// `None` once it has a container.
    task: Option<T>,
    /// Its links begin where those of the ticket before it end.
    links_end: u32,
}

/// A host or rack, with the list of tickets that name it.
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
    next: u32,
}

impl<T: Copy> Line<T> {
    fn new(key: AskKey, shape: Shape) -> Self {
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

    #[inline]
    fn add(&mut self, task: T, hosts: &[HostRef], topology: &Topology) {
        for host in hosts {
            let spot = topology.host(*host);
            self.link(spot.host, false);
            self.link(spot.rack, true);
        }
        self.tickets.push(Ticket { task: Some(task), links_end: self.links.len() as u32 });
        self.waiting += 1;
        self.is_changed = true;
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
        if row.count == 0 {
            row.first_link = link;
        } else if self.links[row.last_link as usize].ticket == ticket {
            return;
        } else {
            self.links[row.last_link as usize].next = link;
        }
        (row.count, row.last_link) = (row.count + 1, link);
        row.note_change(position, &mut self.changed_rows);
        self.links.push(Link { ticket, row: position, next: NO_LINK });
    }

    /// Takes the oldest task that wants this level of the spot, and says how far from its input it will be.
    #[inline]
    fn take(&mut self, level: Locality, spot: Spot) -> Option<(T, Locality)> {
        if self.waiting == 0 || (self.shape.is_strict && level != Locality::Node) {
            return None;
        }
        let ticket = match level {
            Locality::Node => self.oldest_at(spot.host)?,
            Locality::Rack => self.oldest_at(spot.rack)?,
            Locality::Any => {
                self.oldest += self.tickets[self.oldest..].iter().position(|ticket| ticket.task.is_some())?;
                self.oldest
            }
        };
        let links_start = ticket.checked_sub(1).map_or(0, |before| self.tickets[before].links_end);
        let links = &self.links[links_start as usize..self.tickets[ticket].links_end as usize];
        for link in links {
            let row = &mut self.rows[link.row as usize];
            row.count -= 1;
            row.note_change(link.row, &mut self.changed_rows);
        }
        self.waiting -= 1;
        self.is_changed = true;
        Some((self.tickets[ticket].task.take()?, if links.is_empty() { Locality::Node } else { level }))
    }

    #[inline]
    fn oldest_at(&mut self, place: PlaceId) -> Option<usize> {
        let row = &mut self.rows[*self.row_of_place.get(&place)? as usize];
        while row.count > 0 {
            let link = self.links[row.first_link as usize];
            if self.tickets[link.ticket as usize].task.is_some() {
                return Some(link.ticket as usize);
            }
            row.first_link = link.next;
        }
        None
    }

    fn send(&mut self, asks: &mut Vec<Ask>) {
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
