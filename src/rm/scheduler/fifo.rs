//! The FIFO scheduler: one queue, applications in order of number, memory only.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::{Admission, Policy, QueueView, check_size, refuse_labels, round_amount};
use crate::model::{AppId, AppTable, Locality, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{App, Cluster, Container, DemandChange, KeySlot, Rank, Refusal, Submission};

const QUEUE: &str = "default";

pub(super) struct Fifo {
    queue: QueueId,
    /// The applications that ask for anything, by the least memory that could serve their most urgent key.
    /// A nearly full node then passes over all that are too large for it at once.
    asking: BTreeMap<i64, BTreeSet<AppId>>,
    apps: AppTable<Entry>,
    /// Every heartbeat of a node with room copies the cluster's free resources to all attempts, as their headroom.
    headroom: Resource,
    headroom_copies: u64,
    headroom_is_stale: bool,
    /// What Hadoop has taken off its usage twice, and so tells applications is free for ever after.
    phantom_room: Resource,
}

struct Entry {
    filed_under: Option<i64>,
    /// The headroom is 0 until it has been copied again after the attempt began.
    copies_at_start: u64,
}

impl Fifo {
    pub fn new(cluster: &mut Cluster) -> Self {
        Self {
            queue: cluster.queues.add(QUEUE),
            asking: BTreeMap::new(),
            apps: AppTable::default(),
            headroom: Resource::ZERO,
            headroom_copies: 0,
            headroom_is_stale: false,
            phantom_room: Resource::ZERO,
        }
    }

    fn refile(&mut self, cluster: &Cluster, app: AppId) {
        let asks = &cluster.apps[app].attempt.asks;
        let least_mb = asks.active().first().map(|slot| {
            let key = &asks[*slot];
            if key.has_mixed_sizes() { 0 } else { cluster.size(key.any.size).memory_mb() }
        });
        let filed_under = std::mem::replace(&mut self.apps[app].filed_under, least_mb);
        if filed_under == least_mb {
            return;
        }
        if let Some(mb) = filed_under
            && self.asking.get_mut(&mb).is_some_and(|apps| apps.remove(&app) && apps.is_empty())
        {
            self.asking.remove(&mb);
        }
        if let Some(mb) = least_mb {
            self.asking.entry(mb).or_default().insert(app);
        }
    }

    fn next_that_could_fit(&self, after: Bound<AppId>, free_mb: i64) -> Option<AppId> {
        let first_of = |apps: &BTreeSet<AppId>| apps.range((after, Bound::Unbounded)).next().copied();
        self.asking.range(..=free_mb).filter_map(|(_, apps)| first_of(apps)).min()
    }

    /// Serves the keys in order, until one gets nothing.
    fn serve(cluster: &mut Cluster, app: AppId, node: NodeId) {
        let mut position = 0;
        while let Some(&slot) = cluster.apps[app].attempt.asks.active().get(position) {
            let levels = [Locality::Node, Locality::Rack, Locality::Any];
            if levels.into_iter().map(|level| Self::fill(cluster, app, slot, node, level)).sum::<i64>() == 0 {
                break;
            }
            // A key that is satisfied leaves the list, and the next takes its position.
            position += usize::from(cluster.apps[app].attempt.asks[slot].any.count > 0);
        }
    }

    /// Grants all that the key wants and the node can hold at one level, and says how many that was.
    fn fill(cluster: &mut Cluster, app: AppId, slot: KeySlot, node: NodeId, level: Locality) -> i64 {
        let (key, host) = (&cluster.apps[app].attempt.asks[slot], cluster.node(node));
        let (row, wanted) = match level {
            // Hadoop forgets the rack's count here, and crashes when it runs out part of the way through.
            Locality::Node => (key.row(host.host), key.row(host.rack).count),
            Locality::Rack => (key.row(host.rack), key.any.count),
            Locality::Any => (key.any, key.any.count),
        };
        let wanted = wanted.min(row.count).min(key.any.count);
        if wanted <= 0 {
            return 0;
        }
        let count = i64::from(wanted).min(host.free.memory_mb() / cluster.size(row.size).memory_mb()).max(0);
        for _ in 0..count {
            cluster.grant(app, slot, node, level, row.size);
        }
        count
    }

    fn has_room(cluster: &Cluster, node: NodeId) -> bool {
        cluster.node(node).free.memory_mb() >= cluster.site.minimum_allocation.memory_mb()
    }

    fn round(cluster: &Cluster, size: Resource) -> Result<Resource, Refusal> {
        let (least_mb, maximum) = (cluster.site.minimum_allocation.memory_mb(), cluster.maximum_allocation());
        check_size(cluster, &size, &maximum)?;
        Ok(Resource::new(round_amount(size.memory_mb(), least_mb, least_mb, maximum.memory_mb()), 1))
    }

    fn copy_headroom(&mut self, cluster: &Cluster) {
        self.headroom = (cluster.total - cluster.used + self.phantom_room).each_max(Resource::ZERO);
        self.headroom_copies += 1;
        self.headroom_is_stale = false;
    }
}

impl Policy for Fifo {
    fn admit(&mut self, cluster: &mut Cluster, submission: &Submission, _: bool) -> Result<Admission, Refusal> {
        let master = Self::round(cluster, submission.master)?;
        let master_partition = refuse_labels(submission.label.as_deref().is_some_and(|label| !label.is_empty()))?;
        Ok(Admission { queue: self.queue, priority: 0, master, master_partition, lifetime_ms: submission.lifetime_ms })
    }

    fn attempt_added(&mut self, _: &mut Cluster, app: AppId) {
        self.apps.insert(app, Entry { filed_under: None, copies_at_start: self.headroom_copies });
        self.headroom_is_stale = true;
    }

    fn app_removed(&mut self, _: &mut Cluster, app: AppId) {
        self.apps.remove(app);
    }

    fn normalise(&self, cluster: &Cluster, _: &App, size: Resource) -> Result<Resource, Refusal> {
        Self::round(cluster, size)
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, _: DemandChange) {
        self.refile(cluster, app);
    }

    fn master_called(&mut self, cluster: &mut Cluster, app: AppId, sent: super::Sent) {
        if sent.rows {
            self.refile(cluster, app);
        }
    }

    fn headroom(&mut self, _: &Cluster, app: AppId) -> Resource {
        if self.apps[app].copies_at_start == self.headroom_copies { Resource::ZERO } else { self.headroom }
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        if !Self::has_room(cluster, node) {
            return;
        }
        let mut after = Bound::Unbounded;
        while Self::has_room(cluster, node)
            && let Some(app) = self.next_that_could_fit(after, cluster.node(node).free.memory_mb())
        {
            if !cluster.apps[app].attempt.avoids(cluster.node(node)) {
                Self::serve(cluster, app, node);
                self.refile(cluster, app);
            }
            after = Bound::Excluded(app);
        }
        self.copy_headroom(cluster);
    }

    fn container_ended(&mut self, _: &mut Cluster, _: &Container) {
        self.headroom_is_stale = true;
    }

    fn container_ended_again(&mut self, size: Resource) {
        self.phantom_room += size;
    }

    fn container_recovered(&mut self, cluster: &mut Cluster, _: &Container) {
        self.copy_headroom(cluster);
    }

    fn node_changed(&mut self, _: &mut Cluster, _: NodeId) {
        self.headroom_is_stale = true;
    }

    fn rank(&self, cluster: &Cluster, node: NodeId) -> Rank {
        if Self::has_room(cluster, node) { Rank::of(cluster.node(node).free.memory_mb()) } else { Rank::IDLE }
    }

    fn wanted_rank(&self, _: &Cluster, _: PartitionId) -> Rank {
        if self.headroom_is_stale {
            return Rank::LOWEST;
        }
        self.asking.first_key_value().map_or(Rank::ALWAYS, |(least_mb, _)| Rank::of(*least_mb))
    }

    fn fits(&self, size: &Resource, room: &Resource) -> bool {
        size.memory_mb() <= room.memory_mb()
    }

    fn describe(&self, cluster: &Cluster, _: QueueId, _: PartitionId) -> QueueView {
        QueueView {
            is_leaf: true,
            is_declared: true,
            guaranteed_percent: 100.0,
            max_percent: 100.0,
            guaranteed: cluster.total,
            maximum: cluster.total,
            user_limit: cluster.total,
            maximum_allocation: cluster.maximum_allocation(),
            ..QueueView::default()
        }
    }
}
