//! Which node serves the output of each map that is done.

use rustc_hash::FxHashMap;

use crate::model::NodeId;

/// Most jobs lose no node, so maps are filed by node only once one is lost.
#[derive(Default)]
pub(super) struct Outputs {
    unfiled: Vec<(u32, NodeId)>,
    lost_nodes: Vec<NodeId>,
    by_node: FxHashMap<NodeId, Vec<u32>>,
}

impl Outputs {
    #[inline]
    pub fn add(&mut self, map: u32, node: NodeId) {
        self.unfiled.push((map, node));
    }

    pub fn lose(&mut self, node: NodeId) {
        self.lost_nodes.push(node);
    }

    #[inline]
    pub fn has_lost_nodes(&self) -> bool {
        !self.lost_nodes.is_empty()
    }

    /// The maps whose output was on the nodes lost since the last call.
    pub fn take_lost(&mut self) -> Vec<u32> {
        for (map, node) in self.unfiled.drain(..) {
            self.by_node.entry(node).or_default().push(map);
        }
        self.lost_nodes.drain(..).filter_map(|node| self.by_node.remove(&node)).flatten().collect()
    }
}
