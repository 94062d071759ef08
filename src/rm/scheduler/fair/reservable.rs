//! How many nodes one application may reserve, in the cluster and in each rack.

use rustc_hash::FxHashMap;

use crate::model::{Locality, NodeId, PlaceId};
use crate::rm::Cluster;

/// The caps. Racks are numbered densely, because a full cluster makes many reservations for each container.
#[derive(Debug, Default)]
pub(super) struct ReservationCaps {
    pub in_cluster: usize,
    in_rack: Vec<usize>,
    rack_of_node: Vec<u32>,
    rack_numbers: FxHashMap<PlaceId, u32>,
}

/// One application's reservations.
#[derive(Debug, Default)]
pub(super) struct ReservationCounts {
    pub in_cluster: usize,
    in_rack: Vec<u32>,
}

impl ReservationCaps {
    /// Works the caps out for the nodes that are there. In `f32`, as in Hadoop, 5% of 20 nodes is 1.
    pub fn recount(&mut self, cluster: &Cluster, reservable_part: f32) {
        let cap = |nodes: usize| (nodes as f32 * reservable_part).ceil() as usize;
        self.in_cluster = cap(cluster.node_count);
        self.rack_of_node.clear();
        for node in &cluster.nodes {
            let next = self.rack_numbers.len() as u32;
            let rack = *self.rack_numbers.entry(node.rack).or_insert(next);
            self.rack_of_node.push(rack);
            self.in_rack.resize(self.rack_numbers.len(), 0);
            self.in_rack[rack as usize] = cap(cluster.nodes_at(node.rack).len());
        }
    }

    /// Whether an application may reserve one more node. For a host that it named, it always may.
    #[inline]
    pub fn allow(&self, counts: &ReservationCounts, node: NodeId, locality: Locality) -> bool {
        match locality {
            Locality::Node => true,
            Locality::Rack => {
                let rack = self.rack_of_node[node.index()] as usize;
                counts.in_rack.get(rack).map_or(0, |count| *count as usize) < self.in_rack[rack]
            }
            Locality::Any => counts.in_cluster < self.in_cluster,
        }
    }

    /// Counts a reservation that was made (1) or has gone (-1).
    #[inline]
    pub fn count(&self, counts: &mut ReservationCounts, node: NodeId, change: i32) {
        if counts.in_rack.len() < self.in_rack.len() {
            counts.in_rack.resize(self.in_rack.len(), 0);
        }
        let in_rack = &mut counts.in_rack[self.rack_of_node[node.index()] as usize];
        *in_rack = in_rack.wrapping_add_signed(change);
        counts.in_cluster = counts.in_cluster.wrapping_add_signed(change as isize);
    }
}
