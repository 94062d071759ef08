//! The queue of future events.
//!
//! A large cluster has hundreds of thousands of tasks running, and a heap of their ends would miss the cache at every
//! level. Here an event is appended to the chapter for its minute. When a chapter's time comes it is dealt into pages
//! of a quarter of a second, and when a page's time comes it is sorted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::model::{Millis, NEVER};

const PAGE_SHIFT: u32 = 8;
const CHAPTER_SHIFT: u32 = 16;
const PAGES_PER_CHAPTER: usize = 1 << (CHAPTER_SHIFT - PAGE_SHIFT);

/// Events in no order.
#[derive(Clone, Debug)]
struct Bundle<E> {
    events: Vec<(Millis, E)>,
    earliest: Millis,
}

impl<E> Default for Bundle<E> {
    fn default() -> Self {
        Self { events: Vec::new(), earliest: NEVER }
    }
}

impl<E> Bundle<E> {
    #[inline(always)]
    fn push(&mut self, time: Millis, event: E) {
        self.events.push((time, event));
        self.earliest = self.earliest.min(time);
    }
}

/// Hands out events by time, and those of one time in their own order.
#[derive(Debug)]
pub struct Calendar<E> {
    /// A time in the open page: that of the last event handed out, or a little earlier.
    opened_at: Millis,
    /// The open page, sorted with the earliest last.
    open: Vec<(Millis, E)>,
    /// Events for the open page that came after it was sorted.
    late: BinaryHeap<Reverse<(Millis, E)>>,
    /// The pages of the open page's chapter.
    pages: Vec<Bundle<E>>,
    /// The later chapters, and their numbers.
    chapters: FxHashMap<i64, Bundle<E>>,
    chapter_numbers: BinaryHeap<Reverse<i64>>,
    /// The earliest event that is not in the open page.
    earliest_closed: Millis,
}

impl<E: Ord + Copy> Default for Calendar<E> {
    fn default() -> Self {
        Self {
            opened_at: 0,
            open: Vec::new(),
            late: BinaryHeap::new(),
            pages: vec![Bundle::default(); PAGES_PER_CHAPTER],
            chapters: FxHashMap::default(),
            chapter_numbers: BinaryHeap::new(),
            earliest_closed: NEVER,
        }
    }
}

impl<E: Ord + Copy> Calendar<E> {
    #[inline(always)]
    pub fn push(&mut self, time: Millis, event: E) {
        if time >> PAGE_SHIFT <= self.opened_at >> PAGE_SHIFT {
            return self.late.push(Reverse((time, event)));
        }
        self.earliest_closed = self.earliest_closed.min(time);
        if time >> CHAPTER_SHIFT == self.opened_at >> CHAPTER_SHIFT {
            self.pages[page_of(time)].push(time, event);
        } else {
            let chapter = self.chapters.entry(time >> CHAPTER_SHIFT).or_insert_with_key(|number| {
                self.chapter_numbers.push(Reverse(*number));
                Bundle::default()
            });
            chapter.push(time, event);
        }
    }

    /// The time of the earliest event; [`NEVER`] if there is none.
    #[inline]
    pub fn next_at(&self) -> Millis {
        let open = self.open.last().map_or(self.earliest_closed, |(time, _)| *time);
        self.late.peek().map_or(open, |Reverse((late, _))| open.min(*late))
    }

    /// The next event, if it is in the same page as the last one handed out.
    #[inline]
    pub fn peek_near(&self) -> Option<&(Millis, E)> {
        match (self.open.last(), self.late.peek()) {
            (Some(open), Some(Reverse(late))) => Some(open.min(late)),
            (open, late) => open.or(late.map(|late| &late.0)),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(Millis, E)> {
        match (self.open.last(), self.late.peek()) {
            (Some(open), Some(Reverse(late))) if open < late => {}
            (_, Some(_)) => return self.late.pop().map(|Reverse(late)| late),
            (None, None) if self.earliest_closed < NEVER => self.turn_page(),
            (_, None) => {}
        }
        self.open.pop()
    }

    /// Whether the next event is the first of its page.
    #[inline]
    pub fn is_at_page_end(&self) -> bool {
        self.open.is_empty() && self.late.is_empty()
    }

    /// A guess at the event that comes after `distance` others.
    #[inline]
    pub fn upcoming(&self, distance: usize) -> Option<&E> {
        self.open.iter().nth_back(distance).map(|(_, event)| event)
    }

    fn turn_page(&mut self) {
        self.opened_at = self.earliest_closed;
        if let Some(chapter) = self.chapters.remove(&(self.opened_at >> CHAPTER_SHIFT)) {
            self.chapter_numbers.pop();
            for (time, event) in chapter.events {
                self.pages[page_of(time)].push(time, event);
            }
        }
        let page = &mut self.pages[page_of(self.opened_at)];
        std::mem::swap(&mut self.open, &mut page.events);
        page.earliest = NEVER;
        self.open.sort_unstable_by(|a, b| b.cmp(a));
        let next_chapter = self.chapter_numbers.peek().into_iter().map(|Reverse(number)| &self.chapters[number]);
        let later = self.pages[page_of(self.opened_at)..].iter().chain(next_chapter);
        self.earliest_closed = later.map(|bundle| bundle.earliest).find(|time| *time < NEVER).unwrap_or(NEVER);
    }
}

#[inline]
fn page_of(time: Millis) -> usize {
    (time >> PAGE_SHIFT) as usize % PAGES_PER_CHAPTER
}
