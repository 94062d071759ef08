//! The answers that change nothing: headroom, the limit that holds an application back, and a queue's settings.

use super::Fair;
use super::split::{Claim, Splitter};
use super::state::{AvoidedNode, Queue};
use crate::conf::fair::{Amount, SharingPolicy};
use crate::model::{AppId, QueueId, Resource};
use crate::rm::Cluster;
use crate::rm::scheduler::{Limit, LimitKind, QueueView};

/// What a queue would get if every queue were busy.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SteadyShare {
    share: Resource,
    /// Its weight, as a part of that of its declared siblings. An undeclared queue competes with all.
    part_by_weight: f64,
}

impl Fair {
    /// Hadoop looks up the nodes of a blacklist only when that changes.
    pub(super) fn note_blacklist(&mut self, cluster: &Cluster, id: AppId) {
        let mut nodes: Vec<_> =
            cluster.apps[id].attempt.blacklist().iter().flat_map(|place| cluster.nodes_at(*place)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        let avoided =
            |&id| AvoidedNode { id, registration: self.roster.registration(id), total: cluster.node(id).total };
        self.apps[id].avoided_nodes = nodes.into_iter().map(avoided).collect();
    }

    pub(super) fn headroom_of(&self, cluster: &Cluster, id: AppId) -> Resource {
        let (app, mut free) = (&self.apps[id], cluster.total - cluster.used);
        for node in &app.avoided_nodes {
            // Hadoop goes on subtracting a node that has left, as it was at the end: empty.
            let is_there = self.roster.registration(node.id) == node.registration;
            free = (free - if is_there { cluster.node(node.id).free } else { node.total }).each_max(Resource::ZERO);
        }
        let leaf = &self.queues[app.queue];
        let room = free.each_min(self.max_of(cluster, leaf) - leaf.usage);
        let within_share = room.each_min((leaf.share - leaf.usage).each_max(Resource::ZERO));
        let vcores = if leaf.policy == SharingPolicy::Drf { within_share.vcores() } else { room.vcores() };
        Resource::new(within_share.memory_mb(), vcores)
    }

    /// A queue's maximum, even before the scheduler has caught up with a change of nodes.
    pub(super) fn max_of(&self, cluster: &Cluster, queue: &Queue) -> Resource {
        if self.cluster_has_changed { queue.settings.max_within(&cluster.total) } else { queue.max }
    }

    pub(super) fn first_limit(&self, cluster: &Cluster, id: AppId, size: Resource) -> Option<Limit> {
        let app = self.apps.get(id)?;
        if app.runnable_as.is_none() {
            let cap = self.caps.full_cap(app.user, app.queue)?;
            let (limit, held) = (cap.limit.into(), cap.running.into());
            let (kind, setting) = (LimitKind::MaxRunningApps, "maxRunningApps");
            return Some(Limit { kind, queue: cap.queue, setting, resource: None, limit, held });
        }
        let leaf = &self.queues[app.queue];
        let first_broken = |kind, queue, setting, limit: Resource, held: Resource| {
            let i = (0..self.scale.types).find(|&i| held[i] + size[i] > limit[i])?;
            Some(Limit { kind, queue: Some(queue), setting, resource: Some(i), limit: limit[i], held: held[i] })
        };
        let of_masters = || {
            let free = (cluster.total - cluster.used).each_min(self.max_of(cluster, leaf));
            let limit = leaf.master_limit(leaf.share, free).filter(|_| app.master.is_none())?;
            first_broken(LimitKind::AmLimit, app.queue, "maxAMShare", limit, leaf.leaf.master_usage)
        };
        of_masters().or_else(|| {
            let mut capped = self.queues.lineage(app.queue).filter(|(_, queue)| queue.is_bounded);
            capped.find_map(|(id, queue)| {
                first_broken(LimitKind::QueueMax, id, "maxResources", self.max_of(cluster, queue), queue.usage)
            })
        })
    }

    pub(super) fn view_of(&self, cluster: &Cluster, id: QueueId) -> QueueView {
        let (queue, steady) = (&self.queues[id], self.steady_shares(cluster));
        let maximum =
            self.queues.lineage(id).fold(cluster.total, |most, (_, queue)| most.each_min(self.max_of(cluster, queue)));
        let mut share_alone = Resource::ZERO;
        let split_types = queue.parent.map(|parent| self.scale.types_split_by(self.queues[parent].policy));
        split_types.into_iter().flatten().for_each(|i| share_alone[i] = maximum[i]);
        QueueView {
            is_leaf: queue.is_leaf,
            is_declared: queue.is_declared,
            is_stopped: false,
            guaranteed_percent: 100.0
                * self.queues.lineage(id).map(|(id, _)| steady[id.index()].part_by_weight).product::<f64>(),
            max_percent: 100.0 * self.queues.lineage(id).map(|(_, queue)| max_part(cluster, queue)).fold(1.0, f64::min),
            guaranteed: steady[id.index()].share,
            maximum,
            user_limit: maximum,
            master_limit: queue.master_limit(share_alone, maximum).filter(|_| queue.is_leaf),
            max_running_apps: Some(queue.settings.max_running_apps)
                .filter(|most| *most < i32::MAX)
                .map(|most| most.max(0) as u32),
            max_apps: None,
            maximum_allocation: self.maximum_allocation(cluster, Some(id)),
        }
    }

    /// By queue. Siblings are worked out together, because one alone would cost as much.
    fn steady_shares(&self, cluster: &Cluster) -> &[SteadyShare] {
        self.steady_shares.get_or_init(|| {
            let mut shares = vec![SteadyShare::default(); cluster.queues.id_count()];
            shares[self.root.index()] = SteadyShare { share: cluster.total, part_by_weight: 1.0 };
            // A parent comes before its children.
            cluster.queues.iter().for_each(|parent| self.split_steadily(cluster, parent, &mut shares));
            shares
        })
    }

    fn split_steadily(&self, cluster: &Cluster, parent: QueueId, shares: &mut [SteadyShare]) {
        let (whole, children) = (shares[parent.index()].share, cluster.queues.children(parent));
        for i in self.scale.types_split_by(self.queues[parent].policy) {
            let claim =
                |id: QueueId| Claim { max: self.max_of(cluster, &self.queues[id])[i], ..self.queues[id].claim(i) };
            let rate = Splitter::default().rate(whole[i], children.iter().map(|child| (claim(*child), 1)));
            children.iter().for_each(|child| shares[child.index()].share[i] = claim(*child).part(rate));
        }
        let weight = |id: &QueueId| f64::from(self.queues[*id].settings.weight.max(0.0));
        let of_all: f64 = children.iter().map(weight).sum();
        let of_declared: f64 = children.iter().filter(|id| self.queues[**id].is_declared).map(weight).sum();
        for child in children.iter().filter(|child| weight(child) > 0.0) {
            let rivals = if self.queues[*child].is_declared { of_declared } else { of_all };
            shares[child.index()].part_by_weight = weight(child) / rivals;
        }
    }
}

/// A queue's own maximum, as a part of the cluster's memory.
fn max_part(cluster: &Cluster, queue: &Queue) -> f64 {
    let part_of_cluster = |mb: i64| mb as f64 / cluster.total.memory_mb() as f64;
    let stated = match queue.settings.stated_max() {
        Amount::Share(parts) => parts[Resource::MEMORY],
        Amount::Fixed(max) => part_of_cluster(max.memory_mb()),
    };
    stated.max(part_of_cluster(queue.settings.min.memory_mb()))
}
