//! The search for containers whose end would make room for one of a starved application's.

use rustc_hash::FxHashMap;

use super::rows::Wanted;
use super::what_is_left;
use crate::model::{NodeId, PlaceId, Resource, SizeId};
use crate::rm::scheduler::fair::Fair;
use crate::rm::{Cluster, Held, java_order};

/// The searches of one round of preemption.
#[derive(Debug, Default)]
pub(super) struct Hunt {
    /// For each size, how many nodes at the start of Hadoop's order cannot make room. Within a round, they never will.
    hopeless: FxHashMap<SizeId, usize>,
}

/// The containers to end on one node.
struct Victims {
    node: NodeId,
    containers: Vec<Held>,
    masters: usize,
}

impl Hunt {
    /// The victims for one container, and their node. `None` also when a node has room without any.
    pub fn find(&mut self, fair: &Fair, cluster: &Cluster, wanted: &Wanted) -> Option<(NodeId, Vec<Held>)> {
        let size = cluster.size(wanted.size);
        let mut anywhere = || {
            let (all, hopeless) = (fair.roster.hadoop_order(), self.hopeless.entry(wanted.size).or_default());
            *hopeless +=
                all[*hopeless..].iter().take_while(|node| !fair.might_make_room(cluster, **node, &size)).count();
            all[*hopeless..].iter().copied()
        };
        let mut best = match wanted.place {
            PlaceId::ANY => fair.best_victims(cluster, anywhere(), &size)?,
            place => fair.best_victims(cluster, cluster.nodes_at(place).iter().copied(), &size)?,
        };
        if best.masters > 0 && wanted.relax && wanted.place != PlaceId::ANY {
            let others =
                anywhere().filter(|node| ![cluster.node(*node).host, cluster.node(*node).rack].contains(&wanted.place));
            best =
                fair.best_victims(cluster, others, &size).filter(|other| other.masters < best.masters).unwrap_or(best);
        }
        // Hadoop gathers them by application, in a map.
        let found = best.containers.clone();
        best.containers.sort_by_key(|victim| found.iter().position(|first| first.id.app == victim.id.app));
        java_order::sort_by_bucket(&mut best.containers, java_order::map_buckets(0), |victim| {
            java_order::app_hash(victim.id.app)
        });
        (!found.is_empty()).then_some((best.node, best.containers))
    }
}

impl Fair {
    /// Those of the first node that needs no ApplicationMaster to end, or else of the first that needs the fewest.
    fn best_victims(&self, cluster: &Cluster, nodes: impl Iterator<Item = NodeId>, size: &Resource) -> Option<Victims> {
        let mut best: Option<Victims> = None;
        for node in nodes.filter(|node| self.might_make_room(cluster, *node, size)) {
            let is_better = |victims: &Victims| best.as_ref().is_none_or(|best| victims.masters < best.masters);
            best = self.victims_on(cluster, node, size).filter(is_better).or(best);
            if best.as_ref().is_some_and(|best| best.masters == 0) {
                break;
            }
        }
        best
    }

    fn unpromised_room(&self, cluster: &Cluster, node: NodeId) -> Resource {
        let reserved =
            cluster.node(node).reservation.map_or(Resource::ZERO, |reservation| cluster.size(reservation.size));
        what_is_left(cluster.node(node).free, reserved + self.claimed_on(node))
    }

    /// A quick test that needs no order: whether there would be room if each container were judged alone.
    fn might_make_room(&self, cluster: &Cluster, node: NodeId, size: &Resource) -> bool {
        let mut room = self.unpromised_room(cluster, node);
        let mut spare = cluster.held_on(node).filter(|held| self.can_spare(cluster, held, Resource::ZERO));
        size.fits_in(&room)
            || spare.any(|held| {
                room += cluster.size(held.size);
                size.fits_in(&room)
            })
    }

    /// Takes every container that can be spared until there is room: ApplicationMasters last, the others in reverse.
    fn victims_on(&self, cluster: &Cluster, node: NodeId, size: &Resource) -> Option<Victims> {
        let held = cluster.held_in_hadoop_order(node);
        let in_order =
            held.iter().rev().filter(|held| !held.is_master).chain(held.iter().filter(|held| held.is_master));
        let mut victims = Victims { node, containers: Vec::new(), masters: 0 };
        let mut room = self.unpromised_room(cluster, node);
        for held in
            in_order.filter(|held| self.apps.get(held.id.app).is_some() && !self.preemption.marked.contains(&held.id))
        {
            let of_same_app = victims.containers.iter().filter(|victim| victim.id.app == held.id.app);
            if self.can_spare(cluster, held, of_same_app.map(|victim| cluster.size(victim.size)).sum()) {
                victims.containers.push(*held);
                victims.masters += usize::from(held.is_master);
                room += cluster.size(held.size);
            }
            if size.fits_in(&room) {
                return Some(victims);
            }
        }
        None
    }

    /// Whether the container's owner keeps its fair share without it, all its victims so far, and `also_taken`.
    #[inline]
    fn can_spare(&self, cluster: &Cluster, held: &Held, also_taken: Resource) -> bool {
        let Some(app) = self.apps.get(held.id.app) else { return false };
        let (leaf, left) =
            (&self.queues[app.queue], app.usage - app.preemption.marked - also_taken - cluster.size(held.size));
        leaf.settings.preemptable
            && !self.scale.is_below(leaf.policy, &left, &leaf.share_of(app))
            && (!held.is_master || app.preemption.may_lose_master)
            && !self.preemption.marked.contains(&held.id)
            && cluster.container(held.id).is_some()
    }
}
