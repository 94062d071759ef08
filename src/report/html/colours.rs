//! One colour for each queue, throughout a page.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plotters::style::RGBColor;

use super::chart::{GREY, PALETTE};
use crate::report::{Summary, ratio};

/// The share of the work that the coloured queues should hold.
const ENOUGH_WORK: f64 = 0.75;

/// The busiest queues, each with its colour. A queue has that of its ancestor here, or else grey.
pub(super) struct QueueColours<'a>(Vec<(&'a str, RGBColor)>);

impl<'a> QueueColours<'a> {
    /// Takes the deepest level of the tree at which the palette covers enough, or else the leaves.
    pub(super) fn new(summary: &'a Summary) -> Self {
        let depth = summary.queues.iter().map(|queue| queue.queue.matches('.').count()).max().unwrap_or(0);
        let covers_enough = |queues: &Vec<(&str, i64)>| {
            let work = queues.iter().map(|(_, work)| *work as f64).sum();
            queues.len() > 1 && ratio(work, summary.measures.memory_mb_seconds as f64) >= ENOUGH_WORK
        };
        let mut levels = (1..=depth).rev().map(|depth| busiest(summary, depth));
        let mut queues = levels.find(covers_enough).unwrap_or_else(|| busiest(summary, depth));
        // By name, so that a queue keeps its colour from one scenario to the next.
        queues.sort_unstable();
        Self(queues.into_iter().map(|(path, _)| path).zip(PALETTE).collect())
    }

    pub(super) fn of(&self, queue: &str) -> RGBColor {
        self.0.get(self.layer_of(queue)).map_or(GREY, |(_, colour)| *colour)
    }

    /// The coloured queues, then the rest as one: the layers of a chart.
    pub(super) fn layers(&self) -> impl Iterator<Item = (&str, RGBColor)> {
        self.0.iter().copied().chain([("other queues", GREY)])
    }

    pub(super) fn layer_of(&self, queue: &str) -> usize {
        let holds = |path| queue.strip_prefix(path).is_some_and(|rest: &str| rest.is_empty() || rest.starts_with('.'));
        self.0.iter().rposition(|(path, _)| holds(*path)).unwrap_or(self.0.len())
    }
}

/// The queues that did most work, with their MB-seconds, when the tree is cut off at `depth` below the root.
fn busiest(summary: &Summary, depth: usize) -> Vec<(&str, i64)> {
    let mut work = BTreeMap::<&str, i64>::new();
    for leaf in &summary.queues {
        let end = leaf.queue.match_indices('.').nth(depth).map_or(leaf.queue.len(), |(dot, _)| dot);
        *work.entry(&leaf.queue[..end]).or_default() += leaf.measures.memory_mb_seconds;
    }
    let mut queues: Vec<_> = work.into_iter().collect();
    queues.sort_by_key(|(_, work)| Reverse(*work));
    queues.truncate(PALETTE.len());
    queues
}
