//! The Capacity scheduler: a tree of queues with guaranteed and maximum capacities, and limits for each user.
//!
//! A heartbeat ([`heartbeat`]) takes its node down the tree ([`walk`]), the least loaded child first ([`lane`]), to
//! the first ask that wants it ([`placement`]). Most walks give nothing, and [`memo`] keeps them from being repeated.
//! One rule holds throughout: call `touch` on a leaf before changing anything that a walk through it reads.

mod accounting;
mod activation;
mod admission;
mod amount;
mod app;
mod attempts;
mod auto_queues;
mod by_partition;
mod calculator;
mod gates;
mod heartbeat;
mod idle_calls;
mod lane;
mod leaf;
mod managed;
mod memo;
mod mixed;
mod placement;
mod preemption;
mod queue;
mod recompute;
mod refresh;
mod reservations;
mod reserved_nodes;
mod shares;
mod sorted;
mod sweep;
mod users;
mod view;
mod walk;

use std::sync::OnceLock;

use self::app::AppState;
use self::by_partition::grown_to;
use self::calculator::Calculator;
use self::lane::Lane;
use self::leaf::Leaf;
use self::preemption::Monitor;
use self::queue::Queue;
use self::reservations::{NodeNotes, rerank_reserved};
use self::shares::Shares;
use self::sweep::Sweeper;
use super::running_caps::RunningCaps;
use super::{Admission, Limit, Policy, QueueView, Sent, check_size};
use crate::conf::Conf;
use crate::conf::capacity::{CapacityConf, Directory};
use crate::model::{
    AppId, AppTable, Ask, Depth, InputError, Millis, NEVER, NodeId, PartitionId, QueueId, Resource, prefetch,
    prefetch_head,
};
use crate::rm::{App, Cluster, Container, Demand, DemandChange, Rank, Refusal, Submission, Tick, java_order};

pub(super) struct Capacity {
    conf: CapacityConf,
    calc: Calculator,
    /// The size of the cluster, of which dominant shares are taken.
    total: Resource,
    root: QueueId,
    directory: Directory,
    /// By queue, as are `leaves` and `shares`. A parent has a leaf that is never used.
    queues: Vec<Queue>,
    leaves: Vec<Leaf>,
    shares: Shares,
    /// Set while `shares` is behind the cluster's size.
    postponed_shares: Option<OnceLock<Shares>>,
    apps: AppTable<AppState>,
    caps: RunningCaps,
    monitor: Monitor,
    /// By node.
    nodes: Vec<NodeNotes>,
    lanes: Vec<Lane>,
    /// Only if the scheduler picks the nodes that it offers.
    sweeper: Option<Sweeper>,
    /// Rises with every change to what walks read.
    version: u64,
    /// How many walks and how many attempts there have been.
    walks: u64,
    arrivals: u64,
    /// Whether a leaf of a managed parent may have filled or emptied since capacity was last shared among them.
    funding_is_stale: bool,
}

impl Capacity {
    pub fn new(conf: &Conf, cluster: &mut Cluster) -> Result<Self, InputError> {
        let conf = CapacityConf::read(conf, &cluster.site)?;
        let mut capacity = Self {
            calc: Calculator { dominant: conf.dominant_resources, step: cluster.site.minimum_allocation },
            conf: conf.clone(),
            total: cluster.total,
            root: QueueId::default(),
            directory: Directory::default(),
            queues: Vec::new(),
            leaves: Vec::new(),
            shares: Shares::default(),
            postponed_shares: None,
            apps: AppTable::default(),
            caps: RunningCaps::default(),
            monitor: Monitor::default(),
            nodes: Vec::new(),
            lanes: Vec::new(),
            sweeper: (conf.asynchronous.is_some() || conf.multi_node.is_some()).then(Sweeper::default),
            version: 0,
            walks: 0,
            arrivals: 0,
            funding_is_stale: false,
        };
        capacity.put_in_force(cluster, conf)?;
        Ok(capacity)
    }
}

impl Policy for Capacity {
    fn admit(
        &mut self,
        cluster: &mut Cluster,
        submission: &Submission,
        recovering: bool,
    ) -> Result<Admission, Refusal> {
        self.catch_up(cluster);
        self.funding_is_stale = true;
        if recovering { self.readmit(cluster, submission) } else { self.check_submission(cluster, submission) }
    }

    fn attempt_added(&mut self, cluster: &mut Cluster, app: AppId) {
        self.add_attempt(cluster, app);
    }

    fn attempt_removed(&mut self, cluster: &mut Cluster, app: AppId) {
        self.funding_is_stale = true;
        self.remove_attempt(cluster, app);
    }

    fn app_removed(&mut self, cluster: &mut Cluster, app: AppId) {
        self.remove_app(cluster, app);
    }

    fn normalise(&self, cluster: &Cluster, app: &App, size: Resource) -> Result<Resource, Refusal> {
        check_size(cluster, &size, &self.largest_container(cluster, Some(app.queue)))?;
        Ok(self.normalised(size, &cluster.maximum_allocation()))
    }

    fn partition_for(&self, cluster: &Cluster, app: &App, label: Option<PartitionId>) -> Result<PartitionId, Refusal> {
        self.check_label(cluster, app.queue, label)
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, change: DemandChange) {
        if change.before != change.after || change.after.count <= 0 {
            self.note_demand(cluster, app, change);
        }
        let asked = &mut self.apps[app].attempt.asked_partitions;
        if !asked.contains(&change.after.partition) {
            asked.push(change.after.partition);
        }
        if cluster.apps[app].attempt.master.is_some() {
            self.demand_restated(app);
        }
    }

    /// Even rows that change nothing bring another sweep, whose offers count toward delays.
    fn asks_stored(&mut self, _: &mut Cluster, _: AppId, _: &[Ask]) {
        self.version += 1;
    }

    fn master_called(&mut self, cluster: &mut Cluster, app: AppId, sent: Sent) {
        if sent.rows || sent.blacklist {
            self.touch(self.apps[app].leaf);
            for position in 0..cluster.apps[app].attempt.asks.active().len() {
                self.review_sleep(cluster, app, cluster.apps[app].attempt.asks.active()[position]);
            }
        }
        if sent.blacklist {
            rerank_reserved(cluster, app);
        }
        self.consult_user_limits(cluster, app);
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        self.headroom_of(cluster, app)
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        match cluster.node(node).reservation {
            _ if self.sweeper.is_some() => self.report_to_sweeper(cluster, node),
            Some(reservation) => self.serve_reservation(cluster, reservation),
            None => self.fill(cluster, node),
        }
    }

    fn container_ended(&mut self, cluster: &mut Cluster, container: &Container) {
        self.refund(cluster, container.id.app, container.partition, cluster.size(container.size));
        self.discharge(cluster, container.id);
        self.note_room(cluster, container.node);
    }

    fn container_recovered(&mut self, cluster: &mut Cluster, container: &Container) {
        self.charge(cluster, container.id.app, container.partition, cluster.size(container.size));
        self.usage_changed(container.id.app);
    }

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        self.drop_reservation(cluster, node);
    }

    fn node_changed(&mut self, cluster: &mut Cluster, node: NodeId) {
        grown_to(&mut self.nodes, node.index()).hash = java_order::node_hash(cluster.node_name(node));
        self.monitor.node_changed(cluster, node);
        self.sweeper.iter_mut().for_each(Sweeper::nodes_changed);
        self.cluster_changed(cluster);
    }

    fn uses_labels(&self) -> bool {
        true
    }

    fn move_app(&mut self, cluster: &mut Cluster, app: AppId, queue: &str) -> Result<QueueId, Refusal> {
        let target = self.check_move(cluster, app, queue)?;
        self.funding_is_stale = true;
        self.move_to(cluster, app, target);
        Ok(target)
    }

    fn set_priority(&mut self, cluster: &mut Cluster, id: AppId, priority: i32) -> Result<(), Refusal> {
        let app = &cluster.apps[id];
        let priority = self.check_priority(cluster, Some(app.queue), &app.submission.user, Some(priority))?;
        self.reprioritise(cluster, id, priority);
        Ok(())
    }

    fn may_administer(&self, cluster: &Cluster, queue: QueueId, user: &str) -> bool {
        let admits =
            |queue: &Queue| queue.is_registered && queue.conf.acls[1].admits(user, cluster.site.groups.of(user));
        !cluster.site.acls_enabled || cluster.queues.lineage(queue).any(|queue| admits(self.queue(queue)))
    }

    fn refresh(&mut self, cluster: &mut Cluster, conf: &Conf) -> Result<(), InputError> {
        self.reload(cluster, conf)
    }

    fn ticks(&self) -> Vec<(Tick, Millis)> {
        let conf = &self.conf;
        let ticks = [
            (Tick::CapacityPreempt, conf.preemption.map(|monitor| monitor.interval_ms)),
            (Tick::ManageQueues, conf.queue_management_interval_ms),
            (Tick::DeleteQueues, conf.queue_expiry_ms),
            (Tick::Sweep, conf.asynchronous.map(|asynchronous| asynchronous.interval_ms)),
        ];
        ticks.into_iter().filter_map(|(tick, interval)| Some((tick, interval?))).collect()
    }

    fn tick(&mut self, cluster: &mut Cluster, tick: Tick) {
        match tick {
            Tick::CapacityPreempt => self.preempt(cluster),
            Tick::ManageQueues => self.manage_queues(cluster),
            Tick::DeleteQueues => self.delete_unused_queues(cluster),
            Tick::Sweep => self.sweep(cluster),
            _ => {}
        }
    }

    fn tick_useful_from(&self, cluster: &Cluster, tick: Tick) -> Millis {
        match tick {
            Tick::CapacityPreempt => self.preemption_useful_from(),
            Tick::ManageQueues if self.funding_is_stale => 0,
            Tick::DeleteQueues => self.deletion_useful_from(cluster),
            Tick::Sweep => self.sweep_useful_from(cluster),
            _ => NEVER,
        }
    }

    fn rank(&self, cluster: &Cluster, node: NodeId) -> Rank {
        self.rank_node(cluster, node)
    }

    fn wanted_rank(&self, cluster: &Cluster, partition: PartitionId) -> Rank {
        self.useful_rank(cluster, partition)
    }

    fn prefetch(&self, app: AppId, depth: Depth) {
        match depth {
            Depth::Entry => _ = self.apps.prefetch(app, depth),
            Depth::Value => _ = self.apps.get(app).inspect(|state| prefetch_head(*state, 1)),
            Depth::Part => _ = self.apps.get(app).inspect(|state| self.prefetch_leaf(state.leaf)),
            Depth::Detail => _ = self.apps.get(app).inspect(|state| self.leaf(state.leaf).users.prefetch(state.user)),
        }
    }

    fn prefetch_node(&self, node: NodeId) {
        self.nodes.get(node.index()).inspect(|notes| prefetch(*notes));
    }

    fn count_skipped(&mut self, skipped_in: &dyn Fn(PartitionId) -> u64) {
        self.count_sleepers(skipped_in);
    }

    fn fits(&self, size: &Resource, room: &Resource) -> bool {
        self.calc.fits(size, room)
    }

    fn limit_on(&self, cluster: &Cluster, app: &App, ask: Demand) -> Option<Limit> {
        self.first_limit(cluster, app, ask)
    }

    fn describe(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId) -> QueueView {
        self.view_of(cluster, queue, partition)
    }
}
