//! The siblings that want something, kept in the order in which they are offered a node.

use super::appetite::Appetite;
use super::order::{Precedence, Seniority};

/// One sibling in a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat<T> {
    pub precedence: Precedence,
    pub appetite: Appetite,
    pub member: T,
}

/// What a member keeps in order to find its seat.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket(u32);

/// Seats stay where they are and only their numbers are sorted, so a move shifts few bytes.
#[derive(Debug)]
pub(super) struct Line<T> {
    seats: Vec<Seat<T>>,
    vacant: Vec<u32>,
    order: Vec<u32>,
    appetite: Appetite,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { seats: Vec::new(), vacant: Vec::new(), order: Vec::new(), appetite: Appetite::default() }
    }
}

impl<T: Copy> Line<T> {
    /// That of all members together.
    #[inline]
    pub fn appetite(&self) -> Appetite {
        self.appetite
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Seat<T>> {
        self.order.iter().map(|number| &self.seats[*number as usize])
    }

    /// The members of this line and another in one order, each with whether it is from the other.
    #[inline]
    pub fn merged<'a>(
        &'a self,
        other: Option<&'a Self>,
        is_wanted: impl Fn(&T) -> bool + Copy,
    ) -> impl Iterator<Item = (&'a Seat<T>, bool)> {
        let wanted = |line: &'a Self, order: &'a [u32]| {
            order
                .iter()
                .map(|number| &line.seats[*number as usize])
                .filter(move |seat| is_wanted(&seat.member))
                .peekable()
        };
        let mut ours = wanted(self, &self.order);
        let mut theirs = other.map_or_else(|| wanted(self, &[]), |other| wanted(other, &other.order));
        std::iter::from_fn(move || {
            let goes_first = |seat: &&Seat<T>| ours.peek().is_none_or(|own| seat.precedence.is_before(&own.precedence));
            theirs.next_if(goes_first).map(|seat| (seat, true)).or_else(|| ours.next().map(|seat| (seat, false)))
        })
    }

    /// Seats, moves or (with `None`) removes a member, and gives its ticket from now on.
    #[inline]
    pub fn update(&mut self, ticket: Option<Ticket>, seat: Option<Seat<T>>) -> Option<Ticket> {
        match (ticket, seat) {
            (None, None) => None,
            (None, Some(seat)) => Some(self.insert(seat)),
            (Some(Ticket(number)), None) => {
                self.order.remove(self.position_of(number));
                self.vacant.push(number);
                self.combine(self.seats[number as usize].appetite, Appetite::default());
                None
            }
            (Some(Ticket(number)), Some(seat)) => {
                if seat.precedence != self.seats[number as usize].precedence {
                    self.shift(number, &seat.precedence);
                }
                let old = std::mem::replace(&mut self.seats[number as usize], seat);
                self.combine(old.appetite, seat.appetite);
                ticket
            }
        }
    }

    pub fn member_mut(&mut self, Ticket(number): Ticket) -> &mut T {
        &mut self.seats[number as usize].member
    }

    /// Gives the members new seniorities that are in the same order as the old.
    pub fn renumber(&mut self, seniority_of: impl Fn(T) -> Seniority) {
        self.seats.iter_mut().for_each(|seat| seat.precedence.seniority = seniority_of(seat.member));
    }

    fn insert(&mut self, seat: Seat<T>) -> Ticket {
        let number = self.vacant.pop().unwrap_or(self.seats.len() as u32);
        match self.seats.get_mut(number as usize) {
            Some(vacant) => *vacant = seat,
            None => self.seats.push(seat),
        }
        self.order.insert(self.count_before(&self.order, &seat.precedence), number);
        self.appetite = self.appetite | seat.appetite;
        Ticket(number)
    }

    #[inline]
    fn shift(&mut self, number: u32, precedence: &Precedence) {
        let from = self.position_of(number);
        let to = if precedence.is_before(&self.seats[number as usize].precedence) {
            let to = self.count_before(&self.order[..from], precedence);
            self.order.copy_within(to..from, to + 1);
            to
        } else {
            let to = from + self.count_before(&self.order[from + 1..], precedence);
            self.order.copy_within(from + 1..=to, from);
            to
        };
        self.order[to] = number;
    }

    #[inline]
    fn position_of(&self, number: u32) -> usize {
        const WORTH_A_SCAN: usize = 32;
        let near_front = self.order.iter().take(WORTH_A_SCAN).position(|other| *other == number);
        near_front.unwrap_or_else(|| self.count_before(&self.order, &self.seats[number as usize].precedence))
    }

    #[inline]
    fn count_before(&self, numbers: &[u32], precedence: &Precedence) -> usize {
        numbers.partition_point(|number| self.seats[*number as usize].precedence.is_before(precedence))
    }

    /// Brings the joint appetite up to date after one member's has changed.
    #[inline]
    fn combine(&mut self, old: Appetite, new: Appetite) {
        let at_most = self.appetite | new;
        if old | new == new {
            self.appetite = at_most;
            return;
        }
        let mut joint = new;
        let _ = self.iter().any(|seat| {
            joint = joint | seat.appetite;
            joint == at_most
        });
        self.appetite = joint;
    }
}
