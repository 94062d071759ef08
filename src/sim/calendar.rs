//! The queue of future events.
//!
//! A large cluster has hundreds of thousands of tasks running, and a heap of their ends would miss the cache at every
//! level. Here an event is appended to the page for its quarter of a second, and a page is sorted when its time comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::Millis;

/// A page covers 256 ms, and all pages together a little over an hour.
const PAGE_SHIFT: u32 = 8;
const PAGES: usize = 1 << 14;

/// Hands out events by time, and those of one time in their own order.
#[derive(Debug)]
pub struct Calendar<E> {
    /// The number of the open page, counted from time 0.
    open_page: i64,
    /// The open page, sorted with the earliest last.
    open: Vec<(Millis, E)>,
    /// Events for the open page or an earlier one that came after it was sorted.
    late: BinaryHeap<Reverse<(Millis, E)>>,
    /// The pages after the open one, as a ring, and a bit for each that is not empty.
    pages: Vec<Vec<(Millis, E)>>,
    filled: Vec<u64>,
    paged_count: usize,
    /// Events that were beyond the ring when they came.
    distant: BinaryHeap<Reverse<(Millis, E)>>,
}

impl<E: Ord + Copy> Default for Calendar<E> {
    fn default() -> Self {
        Self {
            open_page: 0,
            open: Vec::new(),
            late: BinaryHeap::new(),
            pages: vec![Vec::new(); PAGES],
            filled: vec![0; PAGES / 64],
            paged_count: 0,
            distant: BinaryHeap::new(),
        }
    }
}

impl<E: Ord + Copy> Calendar<E> {
    #[inline]
    pub fn push(&mut self, time: Millis, event: E) {
        let page = time >> PAGE_SHIFT;
        if page <= self.open_page {
            self.late.push(Reverse((time, event)));
        } else if page - self.open_page < PAGES as i64 {
            let slot = page as usize % PAGES;
            self.pages[slot].push((time, event));
            self.filled[slot / 64] |= 1 << (slot % 64);
            self.paged_count += 1;
        } else {
            self.distant.push(Reverse((time, event)));
        }
    }

    /// The earliest event, which stays in the calendar.
    #[inline]
    pub fn peek(&mut self) -> Option<(Millis, E)> {
        if self.open.is_empty() && self.late.is_empty() {
            self.turn_page();
        }
        match (self.open.last(), self.late.peek()) {
            (Some(open), Some(Reverse(late))) => Some(*open.min(late)),
            (open, late) => open.or(late.map(|late| &late.0)).copied(),
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Millis, E)> {
        let earliest = self.peek()?;
        if self.late.peek().is_some_and(|late| late.0 == earliest) {
            self.late.pop();
        } else {
            self.open.pop();
        }
        Some(earliest)
    }

    /// A guess at the event that comes after `distance` others.
    #[inline]
    pub fn upcoming(&self, distance: usize) -> Option<E> {
        self.open.iter().nth_back(distance).map(|(_, event)| *event)
    }

    fn turn_page(&mut self) {
        let distant = self.distant.peek().map(|Reverse((time, _))| time >> PAGE_SHIFT);
        let Some(page) = self.next_filled_page().into_iter().chain(distant).min() else { return };
        self.open_page = page;
        let slot = page as usize % PAGES;
        self.open = std::mem::take(&mut self.pages[slot]);
        self.filled[slot / 64] &= !(1 << (slot % 64));
        self.paged_count -= self.open.len();
        while self.distant.peek().is_some_and(|Reverse((time, _))| time >> PAGE_SHIFT == page) {
            self.open.extend(self.distant.pop().map(|Reverse(event)| event));
        }
        self.open.sort_unstable_by(|a, b| b.cmp(a));
    }

    fn next_filled_page(&self) -> Option<i64> {
        let mut page = self.open_page + 1;
        while self.paged_count > 0 {
            let slot = page as usize % PAGES;
            let later_bits = self.filled[slot / 64] >> (slot % 64);
            if later_bits != 0 {
                return Some(page + i64::from(later_bits.trailing_zeros()));
            }
            page += 64 - (slot % 64) as i64;
        }
        None
    }
}
