//! The order in which Hadoop walks the nodes of a cluster.

use crate::model::NodeId;
use crate::rm::{Cluster, NodeState, java_order};

/// When each node registered.
#[derive(Debug, Default)]
pub(super) struct Roster {
    /// By node: the number of its registration, or 0 while it is gone.
    registrations: Vec<u64>,
    latest: u64,
    most_nodes: usize,
    /// Empty when it has to be sorted again.
    hadoop_order: Vec<NodeId>,
}

impl Roster {
    pub fn note(&mut self, cluster: &Cluster, node: NodeId) {
        self.registrations.resize(cluster.nodes.len(), 0);
        let (registration, is_there) =
            (&mut self.registrations[node.index()], cluster.node(node).state != NodeState::Gone);
        if is_there != (*registration != 0) {
            self.latest += 1;
            *registration = if is_there { self.latest } else { 0 };
            self.most_nodes = self.most_nodes.max(cluster.node_count);
            self.hadoop_order.clear();
        }
    }

    pub fn registration(&self, node: NodeId) -> u64 {
        self.registrations[node.index()]
    }

    /// Makes [`Self::hadoop_order`] current.
    pub fn sort(&mut self, cluster: &Cluster) {
        if self.hadoop_order.is_empty() {
            let mut nodes: Vec<_> = cluster.live_nodes().map(|node| node.id).collect();
            nodes.sort_by_key(|node| self.registration(*node));
            let mut hashed: Vec<_> =
                nodes.iter().map(|node| (java_order::node_hash(cluster.node_name(*node)), *node)).collect();
            java_order::sort_by_bucket(&mut hashed, java_order::map_buckets(self.most_nodes), |(hash, _)| *hash);
            self.hadoop_order = hashed.into_iter().map(|(_, node)| node).collect();
        }
    }

    /// All nodes, in the order in which Hadoop walks them.
    pub fn hadoop_order(&self) -> &[NodeId] {
        &self.hadoop_order
    }
}
