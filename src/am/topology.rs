//! Where the workload's hosts and the cluster's nodes are.

use crate::model::{Locality, NodeId, PlaceId};
use crate::workload::HostRef;

/// A host and its rack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    pub host: PlaceId,
    pub rack: PlaceId,
}

/// What an ApplicationMaster would learn from Hadoop's rack resolver.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// By [`HostRef`]. A host need not be in the cluster.
    pub hosts: Vec<Spot>,
    /// By [`NodeId`].
    pub nodes: Vec<Spot>,
}

impl Topology {
    #[inline]
    pub fn host(&self, host: HostRef) -> Spot {
        self.hosts[host.0 as usize]
    }

    #[inline]
    pub fn node(&self, node: NodeId) -> Spot {
        self.nodes[node.index()]
    }

    /// How far a node is from the nearest of some hosts. `Node` if there are none.
    pub(super) fn distance(&self, hosts: &[HostRef], node: NodeId) -> Locality {
        let node = self.node(node);
        let distances = hosts.iter().map(|host| match self.host(*host) {
            spot if spot.host == node.host => Locality::Node,
            spot if spot.rack == node.rack => Locality::Rack,
            _ => Locality::Any,
        });
        distances.min().unwrap_or(Locality::Node)
    }
}
