//! What is known of a workload without going through its jobs.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Figures, Format, Node, Reshape};
use crate::model::{Millis, Size};

/// What a set of files says besides jobs.
#[derive(Clone, Debug, Default)]
pub struct About {
    /// Each format met, with the number of files in it.
    pub(crate) formats: Vec<(Format, usize)>,
    pub assumptions: Vec<String>,
    pub(crate) figures: Figures,
    pub nodes: Vec<Node>,
    /// The Unix time of the workload's time 0, where the trace has real times.
    pub epoch_ms: Option<Millis>,
}

/// Each queue's largest container.
#[derive(Clone, Debug, Default)]
pub(super) struct Demands(FxHashMap<Arc<str>, Size>);

impl Demands {
    pub(super) fn add<'a>(&mut self, queue: &Arc<str>, sizes: impl IntoIterator<Item = &'a Size>) {
        let largest = match self.0.get_mut(queue) {
            Some(largest) => largest,
            None => self.0.entry(queue.clone()).or_default(),
        };
        sizes.into_iter().for_each(|size| grow(largest, size));
    }

    /// In alphabetical order, so that the order of the table reaches no result.
    fn sorted(&self) -> impl Iterator<Item = (&Arc<str>, &Size)> {
        self.0.iter().collect::<BTreeMap<_, _>>().into_iter()
    }

    pub(super) fn queues(&self) -> impl Iterator<Item = &Arc<str>> {
        self.sorted().map(|(queue, _)| queue)
    }

    /// An assumption, if two queues' names differ so little that one may be a slip of the pen.
    pub(super) fn lookalikes(&self) -> Option<String> {
        let plain = |name: &str| name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
        let mut seen = FxHashMap::default();
        let (one, other) = self.queues().find_map(|name| Some((seen.insert(plain(name), name)?, name)))?;
        Some(format!("queues whose names only look alike stay apart, as in YARN, such as `{one}` and `{other}`"))
    }

    pub(super) fn largest_container(&self) -> Size {
        largest(self.sorted().map(|(_, size)| size))
    }

    pub(super) fn reshaped(&self, reshape: &Reshape) -> Self {
        let mut reshaped = Self::default();
        for (queue, largest) in self.sorted() {
            let mut largest = largest.clone();
            reshape.resize(queue, &mut largest);
            reshaped.add(reshape.destination(queue).unwrap_or(queue), [&largest]);
        }
        reshaped
    }
}

/// The most of each resource in any of `sizes`.
pub(super) fn largest<'a>(sizes: impl Iterator<Item = &'a Size>) -> Size {
    let mut largest = Size::default();
    sizes.for_each(|size| grow(&mut largest, size));
    largest
}

fn grow(largest: &mut Size, size: &Size) {
    largest.memory_mb = largest.memory_mb.max(size.memory_mb);
    largest.vcores = largest.vcores.max(size.vcores);
    for (name, amount) in &size.custom {
        match largest.custom.iter_mut().find(|(known, _)| known == name) {
            Some((_, most)) => *most = (*most).max(*amount),
            None => largest.custom.push((name.clone(), *amount)),
        }
    }
}
