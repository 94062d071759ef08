//! Which node serves the output of each map that is done.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::{Millis, NEVER, NodeId};

/// Most jobs lose no node, so maps are filed by node only once one is lost.
#[derive(Default)]
pub(super) struct Outputs {
    unfiled: Vec<(u32, NodeId)>,
    lost_nodes: Vec<NodeId>,
    by_node: FxHashMap<NodeId, Vec<u32>>,
    /// The maps whose output has been lost and not made again, and since when: by map, and by time.
    lost_at: FxHashMap<u32, Millis>,
    losses: BTreeSet<(Millis, u32)>,
}

impl Outputs {
    #[inline]
    pub fn add(&mut self, map: u32, node: NodeId) {
        self.unfiled.push((map, node));
        if let Some(at) = (self.lost_count() > 0).then(|| self.lost_at.remove(&map)).flatten() {
            self.losses.remove(&(at, map));
        }
    }

    /// How many maps were done and must run again.
    #[inline]
    pub fn lost_count(&self) -> u32 {
        self.lost_at.len() as u32
    }

    /// A reduce that was running by this time has fetched all that has been lost since.
    pub fn earliest_loss(&self) -> Millis {
        self.losses.first().map_or(NEVER, |(at, _)| *at)
    }

    pub fn lose(&mut self, node: NodeId) {
        self.lost_nodes.push(node);
    }

    #[inline]
    pub fn has_lost_nodes(&self) -> bool {
        !self.lost_nodes.is_empty()
    }

    /// The maps whose output was on the nodes lost since the last call.
    pub fn take_lost(&mut self, now: Millis) -> Vec<u32> {
        for (map, node) in self.unfiled.drain(..) {
            self.by_node.entry(node).or_default().push(map);
        }
        let lost: Vec<u32> =
            self.lost_nodes.drain(..).filter_map(|node| self.by_node.remove(&node)).flatten().collect();
        self.lost_at.extend(lost.iter().map(|map| (*map, now)));
        self.losses.extend(lost.iter().map(|map| (now, *map)));
        lost
    }
}
