//! Continuous scheduling.
//!
//! Hadoop's continuous mode races with heartbeats on a thread of its own. Here it is a sweep on a fixed grid: from
//! the most free memory down, one node for each amount, as in Hadoop. A reserved node waits for its heartbeat.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Fair;
use crate::model::NodeId;
use crate::rm::{Cluster, NodeState};

/// The unreserved nodes that have room for the minimum allocation. Kept only for continuous scheduling.
#[derive(Debug, Default)]
pub(super) struct Vacancies {
    by_free_mb: BTreeSet<(Reverse<i64>, NodeId)>,
    filed_under: Vec<Option<i64>>,
}

impl Fair {
    #[inline]
    pub(super) fn refile_vacancy(&mut self, cluster: &Cluster, id: NodeId) {
        let (Some(vacancies), node) = (&mut self.vacancies, cluster.node(id)) else { return };
        let is_vacant = node.state != NodeState::Gone
            && node.reservation.is_none()
            && cluster.site.minimum_allocation.fits_in(&node.free);
        let free_mb = is_vacant.then_some(node.free.memory_mb());
        vacancies.filed_under.resize(cluster.nodes.len(), None);
        let old = std::mem::replace(&mut vacancies.filed_under[id.index()], free_mb);
        if old != free_mb {
            old.map(|mb| vacancies.by_free_mb.remove(&(Reverse(mb), id)));
            vacancies.by_free_mb.extend(free_mb.map(|mb| (Reverse(mb), id)));
            self.rest.has_swept = false;
        }
    }

    pub(super) fn is_sweep_useful(&self) -> bool {
        self.cluster_has_changed || !self.rest.has_swept && !self.queues[self.root].appetite.is_empty()
    }

    pub(super) fn sweep(&mut self, cluster: &mut Cluster) {
        let Some(vacancies) = self.vacancies.as_ref().filter(|_| self.is_sweep_useful()) else { return };
        let first_below = |mb: i64| vacancies.by_free_mb.range((Reverse(mb - 1), NodeId(0))..).next();
        let nodes = std::iter::successors(vacancies.by_free_mb.first(), |(Reverse(mb), _)| first_below(*mb));
        let nodes: Vec<NodeId> = nodes.map(|(_, node)| *node).collect();
        self.rest.has_swept = true;
        for node in nodes {
            self.fill(cluster, node, &(cluster.total - cluster.used));
            self.note_room(cluster, node);
            if self.queues[self.root].appetite.is_empty() {
                break;
            }
        }
    }
}
