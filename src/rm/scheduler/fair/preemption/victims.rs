//! The search for containers whose end would make room for one of a starved application's.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::rows::Wanted;
use super::surveys::Candidates;
use super::what_is_left;
use crate::model::{ContainerId, NodeId, PlaceId, Resource, SizeId};
use crate::rm::scheduler::fair::Fair;
use crate::rm::scheduler::fair::state::Tenant;
use crate::rm::{Cluster, Held, java_order};

/// The searches of one round of preemption.
#[derive(Debug, Default)]
pub(super) struct Hunt {
    /// For each aim and place, the nodes that are still worth a look. Within a round, no node gains anything to yield.
    prospects: FxHashMap<(Aim, PlaceId), Prospects>,
    /// The searches that have found nothing since the last that found something.
    in_vain: FxHashSet<(PlaceId, SizeId, bool)>,
}

/// Positions in a list of nodes.
#[derive(Debug, Default)]
struct Prospects {
    /// Those that earlier searches reached and could not rule out, ascending.
    passed: SmallVec<usize, 4>,
    first_unseen: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Aim {
    size: SizeId,
    /// Whether ApplicationMasters may be among the victims.
    takes_masters: bool,
}

/// The containers to end on one node.
struct Victims {
    node: NodeId,
    containers: Vec<Held>,
    masters: usize,
}

impl Hunt {
    /// The victims for one container, and their node. `None` also when a node has room without any.
    pub fn find(&mut self, fair: &mut Fair, cluster: &Cluster, wanted: &Wanted) -> Option<(NodeId, Vec<Held>)> {
        if !self.in_vain.insert((wanted.place, wanted.size, wanted.relax)) {
            return None;
        }
        let mut best = self.best_at(fair, cluster, wanted.place, wanted.size)?;
        if best.masters > 0 && wanted.relax && wanted.place != PlaceId::ANY {
            let elsewhere = self.best_at(fair, cluster, PlaceId::ANY, wanted.size);
            best = elsewhere.filter(|other| other.masters < best.masters).unwrap_or(best);
        }
        if best.containers.is_empty() {
            return None;
        }
        self.in_vain.clear();
        // Hadoop gathers them by application, in a map.
        let (found, victims) = (best.containers.clone(), &mut best.containers);
        victims.sort_by_key(|victim| found.iter().position(|first| first.id.app == victim.id.app));
        java_order::sort_by_bucket(victims, java_order::map_buckets(0), |victim| java_order::app_hash(victim.id.app));
        Some((best.node, best.containers))
    }

    /// Those of the first node that needs no ApplicationMaster to end, or else of the first that needs the fewest.
    fn best_at(&mut self, fair: &mut Fair, cluster: &Cluster, place: PlaceId, size: SizeId) -> Option<Victims> {
        self.first_at(fair, cluster, place, Aim { size, takes_masters: false })
            .or_else(|| self.first_at(fair, cluster, place, Aim { size, takes_masters: true }))
    }

    fn first_at(&mut self, fair: &mut Fair, cluster: &Cluster, place: PlaceId, aim: Aim) -> Option<Victims> {
        let (mut best, size) = (None::<Victims>, cluster.size(aim.size));
        let in_place = (place != PlaceId::ANY).then(|| cluster.nodes_at(place));
        let Prospects { passed, first_unseen } = self.prospects.entry((aim, place)).or_default();
        let mut kept = 0;
        loop {
            if kept == passed.len() {
                let nodes = &in_place.unwrap_or(fair.roster.hadoop_order())[*first_unseen..];
                let is_ruled_out = |node: &&NodeId| fair.yields_less(**node, &size, aim.takes_masters);
                let ruled_out = nodes.iter().take_while(is_ruled_out).count();
                *first_unseen += ruled_out;
                if ruled_out == nodes.len() {
                    return best;
                }
                passed.push(*first_unseen);
                *first_unseen += 1;
            }
            let node = in_place.unwrap_or(fair.roster.hadoop_order())[passed[kept]];
            let Some(candidates) = fair.survey(cluster, node, &size, aim.takes_masters) else {
                passed.remove(kept);
                continue;
            };
            kept += 1;
            let Some(victims) = fair.victims_on(cluster, node, &size, candidates) else { continue };
            if victims.masters <= usize::from(aim.takes_masters) {
                return Some(victims);
            }
            if aim.takes_masters && best.as_ref().is_none_or(|best| victims.masters < best.masters) {
                best = Some(victims);
            }
        }
    }
}

impl Fair {
    /// The node's free room, less its reservation and the claims on it.
    pub(super) fn unpromised_room(&self, cluster: &Cluster, node: NodeId) -> Resource {
        let reserved = cluster.node(node).reservation.map(|reservation| cluster.size(reservation.size));
        what_is_left(cluster.node(node).free, reserved.unwrap_or_default() + self.claimed_on(node))
    }

    /// Takes every container that can be spared until there is room: ApplicationMasters last, the others in reverse.
    fn victims_on(&self, cluster: &Cluster, node: NodeId, size: &Resource, mut held: Candidates) -> Option<Victims> {
        let mut room = self.unpromised_room(cluster, node);
        // With room to begin with, the first container ends the search, whether it can be spared or not.
        if size.fits_in(&room) {
            held = cluster.held_on(node).collect();
        }
        cluster.sort_as_on(node, &mut held);
        let (workers, masters) =
            (held.iter().rev().filter(|held| !held.is_master), held.iter().filter(|held| held.is_master));
        let mut victims = Victims { node, containers: Vec::new(), masters: 0 };
        for held in workers.chain(masters) {
            let Some(app) = self.apps.get(held.id.app).filter(|app| !self.is_marked(app, held.id)) else { continue };
            let of_same_app = victims.containers.iter().filter(|victim| victim.id.app == held.id.app);
            let taken = of_same_app.chain([held]).map(|victim| cluster.size(victim.size)).sum();
            if self.may_lose(app, held) && self.keeps_share_without(app, taken) {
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

    /// Whether a container may become a victim, if its application can spare it.
    #[inline]
    pub(super) fn may_lose(&self, app: &Tenant, held: &Held) -> bool {
        !held.has_ended && (!held.is_master || app.preemption.may_lose_master) && !self.is_marked(app, held.id)
    }

    #[inline]
    fn is_marked(&self, app: &Tenant, id: ContainerId) -> bool {
        !app.preemption.marked.is_zero() && self.preemption.marked.contains(&id)
    }

    /// Whether an application can be preempted by this much, on top of its victims so far, and keep its fair share.
    #[inline]
    pub(super) fn keeps_share_without(&self, app: &Tenant, amount: Resource) -> bool {
        let (leaf, left) = (&self.queues[app.queue], app.usage - app.preemption.marked - amount);
        leaf.settings.preemptable && !self.scale.is_below(leaf.policy, &left, &leaf.share_of(app))
    }
}
