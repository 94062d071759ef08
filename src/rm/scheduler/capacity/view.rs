//! What the scheduler tells ApplicationMasters and operators: headroom, limits and queues.

use super::Capacity;
use super::app::{HeadroomSource, Stage};
use super::queue::Creation;
use super::users::{Among, Terms};
use crate::model::{AppId, MAX_RESOURCE_TYPES, PartitionId, QueueId, Resource};
use crate::rm::scheduler::{Limit, LimitKind, QueueView};
use crate::rm::{App, Cluster, Demand};

impl Capacity {
    /// The partitions over which an attempt's headroom is summed.
    #[inline]
    pub(super) fn headroom_partition(&self, app: AppId, position: usize) -> Option<PartitionId> {
        let asked = self.apps[app].attempt.asked_partitions.get(position).copied();
        asked.or((position == 0).then_some(PartitionId::DEFAULT))
    }

    /// Hadoop works out the headroom in every allocate call, and so fills the caches of user limits.
    #[inline]
    pub(super) fn consult_user_limits(&mut self, cluster: &Cluster, app: AppId) {
        let Some(source) = self.apps[app].attempt.headroom_source else { return };
        for position in 0.. {
            let Some(partition) = self.headroom_partition(app, position) else { break };
            if self.queue(source.leaf).is_leaf {
                self.cached_user_limit(cluster, source.leaf, partition, Among::Active);
            }
        }
    }

    pub(super) fn headroom_of(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        let source = self.apps[app].attempt.headroom_source;
        let Some(source) = source.filter(|source| self.queue(source.leaf).is_leaf) else { return Resource::ZERO };
        self.settle(source.leaf);
        let mut sum = Resource::ZERO;
        for position in 0.. {
            let Some(partition) = self.headroom_partition(app, position) else { break };
            sum += self.headroom_in(cluster, source, partition);
        }
        sum[Resource::MEMORY] = sum.memory_mb().max(0);
        sum
    }

    fn headroom_in(&mut self, cluster: &Cluster, source: HeadroomSource, partition: PartitionId) -> Resource {
        let limit = self.cached_user_limit(cluster, source.leaf, partition, Among::Active);
        let (calc, leaf) = (&self.calc, self.leaf(source.leaf));
        let held = leaf.users[source.user].held_in(source.generation, partition);
        let reach = if partition == PartitionId::DEFAULT {
            leaf.published_limit
        } else {
            self.shares[(source.leaf, partition)].max
        };
        // Hadoop floors only memory and vcores.
        let left = |limit: Resource, used| {
            let left = limit - used;
            Resource(std::array::from_fn(|i| if i <= Resource::VCORES { left[i].max(0) } else { left[i] }))
        };
        let for_user = left(leaf.users.weighted(calc, source.user, limit), held);
        let headroom = calc.round_down(for_user.each_min(left(reach, self.usage(source.leaf, partition).used)));
        let total = &cluster.partitions[partition.index()].total;
        calc.min(total, *total - self.usage(self.root, partition).used, headroom)
    }

    /// The first limit that keeps an application from an ask.
    pub(super) fn first_limit(&self, cluster: &Cluster, app: &App, ask: Demand) -> Option<Limit> {
        let size = cluster.size(ask.size);
        match self.apps.get(app.id)?.attempt.stage {
            Stage::Outside => None,
            Stage::Held => Some(self.running_cap_on(app)),
            Stage::Waiting => Some(self.master_limit_on(cluster, app)),
            Stage::Activated => self
                .user_limit_on(cluster, app, ask.partition)
                .or_else(|| self.queue_limit_on(cluster, app, ask.partition, size, LimitKind::QueueMax))
                .or_else(|| self.queue_limit_on(cluster, app, ask.partition, size, LimitKind::Reserved)),
        }
    }

    fn running_cap_on(&self, app: &App) -> Limit {
        // Hadoop can leave an attempt held although no cap is reached any more.
        let (queue, limit, held) = match self.caps.full_cap(app.user, app.queue) {
            Some(cap) => (cap.queue, cap.limit, cap.running),
            None => (Some(app.queue), self.queue(app.queue).conf.max_parallel_apps, self.caps.running_in(app.queue)),
        };
        let setting = "max-parallel-apps";
        Limit {
            kind: LimitKind::MaxRunningApps,
            queue,
            setting,
            resource: None,
            limit: limit.into(),
            held: held.into(),
        }
    }

    fn master_limit_on(&self, cluster: &Cluster, app: &App) -> Limit {
        let (partition, size) = (app.master_ask.partition, cluster.size(app.master_ask.size));
        let leaf = self.leaf(app.queue);
        let (masters, of_user) =
            (&leaf.masters[partition], leaf.users[self.apps[app.id].user].usage[partition].masters);
        let is_users =
            self.master_fits(app.queue, partition, size) && !self.calc.fits(&(of_user + size), &masters.user_limit);
        let (limit, held) = if is_users { (masters.user_limit, of_user) } else { (masters.limit, masters.used) };
        self.reached(LimitKind::AmLimit, app.queue, "maximum-am-resource-percent", (limit, held), size)
    }

    fn user_limit_on(&self, cluster: &Cluster, app: &App, partition: PartitionId) -> Option<Limit> {
        let (terms, users, user) =
            (self.terms(cluster, app.queue, partition), &self.leaf(app.queue).users, self.apps[app.id].user);
        let held = users[user].usage[partition].used;
        let shared = users.limit(terms, Among::Active);
        if self.user_gate(app.id, partition, shared).is_some() {
            return None;
        }
        let is_factor = !self.calc.less(terms.total, &shared, &terms.most_for_one_user());
        if is_factor && (terms.conf.user_limit_factor.is_none() || terms.share.min.is_zero()) {
            // The user's limit is just the queue's maximum.
            return None;
        }
        let setting = if is_factor { "user-limit-factor" } else { "minimum-user-limit-percent" };
        let limit = users.weighted(&self.calc, user, shared);
        Some(self.reached(LimitKind::UserLimit, app.queue, setting, (limit, held), Resource::ZERO))
    }

    /// The nearest queue in which the ask would not fit: by containers alone, or else with others' reservations too.
    fn queue_limit_on(
        &self,
        cluster: &Cluster,
        app: &App,
        partition: PartitionId,
        size: Resource,
        kind: LimitKind,
    ) -> Option<Limit> {
        let own_reserved = self.apps[app.id].attempt.reserved[partition];
        cluster.queues.lineage(app.queue).filter(|queue| kind == LimitKind::Reserved || *queue != self.root).find_map(
            |queue| {
                let (usage, max) = (self.usage(queue, partition), self.shares[(queue, partition)].max);
                let held = usage.used - if kind == LimitKind::Reserved { own_reserved } else { usage.reserved };
                (!self.calc.fits(&(held + size), &max))
                    .then(|| self.reached(kind, queue, "maximum-capacity", (max, held), size))
            },
        )
    }

    /// Describes a limit by the first resource type that `more` would take past it.
    fn reached(
        &self,
        kind: LimitKind,
        queue: QueueId,
        setting: &'static str,
        (limit, held): (Resource, Resource),
        more: Resource,
    ) -> Limit {
        let types = if self.calc.dominant { MAX_RESOURCE_TYPES } else { 1 };
        let position = (0..types).find(|&i| held[i] + more[i] > limit[i]).unwrap_or(Resource::MEMORY);
        Limit {
            kind,
            queue: Some(queue),
            setting,
            resource: Some(position),
            limit: limit[position],
            held: held[position],
        }
    }

    pub(super) fn view_of(&self, cluster: &Cluster, id: QueueId, partition: PartitionId) -> QueueView {
        let (queue, shares, calc) = (self.queue(id), self.current_shares(cluster), &self.calc);
        let (share, total) = (&shares[(id, partition)], &cluster.partitions[partition.index()].total);
        let maximum =
            cluster.queues.lineage(id).fold(*total, |max, queue| max.each_min(shares[(queue, partition)].max));
        // Rounded, so that 40% does not show the error of an `f32`.
        let percent = |part: f32| (f64::from(part.min(1.0)) * 1e6).round() / 1e4;
        let leaf = queue.conf.leaf.as_ref();
        let for_one_user = |conf| calc.round_up(Terms { calc, conf, share, partition, total }.most_for_one_user());
        let has_app_cap = queue.creation != Creation::Managed;
        QueueView {
            is_leaf: queue.is_leaf,
            is_declared: queue.creation == Creation::Declared,
            is_stopped: queue.is_stopped,
            guaranteed_percent: percent(share.absolute),
            max_percent: percent(share.absolute_max),
            guaranteed: share.min,
            maximum,
            user_limit: leaf.map_or(maximum, |conf| calc.min(total, maximum, for_one_user(conf))),
            master_limit: leaf.map(|_| queue.master_limit(calc, partition, &share.min, &calc.round_down(maximum))),
            max_running_apps: Some(queue.conf.max_parallel_apps)
                .filter(|max| *max < i32::MAX)
                .map(|max| max.max(0) as u32),
            max_apps: leaf.filter(|_| has_app_cap).map(|_| self.max_apps(cluster, shares, id).max(0) as u32),
            maximum_allocation: self.largest_container(cluster, Some(id)),
        }
    }
}
