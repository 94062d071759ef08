//! The Fair Scheduler.
//!
//! Hadoop sorts all siblings afresh for every container and recomputes every share at every tick. This makes the same
//! decisions from state that is kept up to date instead:
//!
//! - [`seating`] keeps those that want something in their parent's [`line`], by [`order`], each with its [`appetite`].
//! - [`offer`] is a heartbeat, and [`search`] the walk down those lines. [`delay`] and [`masters`] are two of its tests.
//! - [`update`] is the tick that renews demand and shares, by [`split`]. [`preemption`] follows it.
//! - [`admission`] and [`tree`] deal with applications and queues that come and go.
//! - [`skipping`] says which heartbeats matter, and [`view`] answers questions.

mod admission;
mod appetite;
mod delay;
mod line;
mod masters;

mod offer;
mod order;
mod preemption;
mod reservable;
mod search;
mod seating;
mod skipping;
mod split;
mod state;
mod sweep;
mod tree;
mod update;
mod view;

use std::sync::OnceLock;

use super::roster::Roster;
use super::running_caps::RunningCaps;
use super::{Admission, Limit, Policy, QueueView, Sent};
use crate::conf::fair::{FairSettings, ROOT, Submitter};
use crate::conf::{Conf, Site};
use crate::model::{AppId, AppTable, Ask, Depth, InputError, Millis, NEVER, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{App, Cluster, Container, Demand, DemandChange, Rank, Refusal, Submission, Tick};

pub(super) struct Fair {
    settings: FairSettings,
    root: QueueId,
    queues: state::Queues,
    apps: AppTable<state::Tenant>,
    caps: RunningCaps,
    /// How many times an application has become runnable in a leaf.
    arrivals: u64,
    sizes: appetite::SizeClasses,
    /// Whether nodes have changed since the next four fields and the queues' maximums were worked out.
    cluster_has_changed: bool,
    scale: order::Scale,
    delay: delay::DelayRule,
    /// The least of each type on any node.
    smallest_node: Resource,
    reservation_caps: reservable::ReservationCaps,
    /// Forgotten whenever the queues or the nodes change.
    steady_shares: OnceLock<Vec<view::SteadyShare>>,
    roster: Roster,
    vacancies: Option<sweep::Vacancies>,
    stale: update::Stale,
    awaited_room: masters::AwaitedRoom,
    rest: skipping::Rest,
    preemption: preemption::Preemption,
    /// Buffers, kept so that their memory is.
    findings: search::Findings,
    splitter: split::Splitter,
    scratch: Vec<AppId>,
}

impl Fair {
    pub fn new(conf: &Conf, cluster: &mut Cluster) -> Result<Self, InputError> {
        let settings = FairSettings::read(conf, &cluster.site.resource_types)?;
        let allocations = settings.allocations.clone();
        let mut fair = Self {
            root: QueueId::default(),
            queues: state::Queues::default(),
            apps: AppTable::default(),
            caps: RunningCaps::default(),
            arrivals: 0,
            sizes: appetite::SizeClasses::new(cluster.site.resource_types.count()),
            cluster_has_changed: false,
            scale: order::Scale { total: cluster.total, types: cluster.site.resource_types.count() },
            delay: delay::DelayRule::None,
            smallest_node: Resource::ZERO,
            reservation_caps: reservable::ReservationCaps::default(),
            steady_shares: OnceLock::new(),
            roster: Roster::default(),
            vacancies: settings.continuous_sleep_ms.map(|_| sweep::Vacancies::default()),
            stale: update::Stale::default(),
            awaited_room: masters::AwaitedRoom::default(),
            rest: skipping::Rest::default(),
            preemption: preemption::Preemption::default(),
            findings: search::Findings::default(),
            splitter: split::Splitter::default(),
            scratch: Vec::new(),
            settings,
        };
        fair.root = fair.create_queue(cluster, ROOT, false).map_err(InputError::new)?;
        fair.load(cluster, allocations);
        Ok(fair)
    }

    fn app_ids(&self) -> Vec<AppId> {
        self.apps.iter().map(|(id, _)| id).collect()
    }

    /// Notes that a node's room or reservation may have changed.
    #[inline]
    fn note_room(&mut self, cluster: &Cluster, node: NodeId) {
        self.resurvey_room(cluster, node);
        self.refile_vacancy(cluster, node);
    }

    /// Adds to what an application and its queues hold.
    #[inline]
    fn change_usage(&mut self, cluster: &mut Cluster, id: AppId, more: Resource) {
        self.apps[id].usage += more;
        self.note_demand(cluster, id);
        self.seat_app(cluster, id);
        self.add_usage(cluster, self.apps[id].queue, more);
    }
}

impl Policy for Fair {
    fn admit(
        &mut self,
        cluster: &mut Cluster,
        submission: &Submission,
        recovering: bool,
    ) -> Result<Admission, Refusal> {
        if recovering { self.admit_recovered(cluster, submission) } else { self.admit_new(cluster, submission) }
    }

    fn attempt_added(&mut self, cluster: &mut Cluster, app: AppId) {
        self.add_attempt(cluster, app);
    }

    fn attempt_removed(&mut self, cluster: &mut Cluster, app: AppId) {
        self.remove_attempt(cluster, app);
    }

    fn normalise(&self, cluster: &Cluster, app: &App, size: Resource) -> Result<Resource, Refusal> {
        let rounded = self.round(cluster, Some(app.queue), size)?;
        self.check_types(cluster, app.queue, &size).map(|()| rounded)
    }

    fn asks_stored(&mut self, cluster: &mut Cluster, app: AppId, asks: &[Ask]) {
        self.log_asks(cluster, app, asks);
    }

    fn demand_changed(&mut self, cluster: &mut Cluster, app: AppId, change: DemandChange) {
        let DemandChange { before, after, .. } = change;
        if self.sizes.learn(after.size, cluster.size(after.size)) {
            self.rebuild(cluster);
            (0..cluster.nodes.len() as u32).for_each(|node| cluster.rerank(NodeId(node)));
        }
        self.note_demand(cluster, app);
        self.log_demand(cluster, app, change.slot);
        if (before.count > 0) != (after.count > 0) || before.size != after.size {
            self.wake_reservations(cluster, app);
            self.wake_claims(cluster, app);
        }
        if before != after {
            self.reseat(cluster, app);
        }
    }

    fn master_called(&mut self, cluster: &mut Cluster, app: AppId, sent: Sent) {
        if sent.blacklist {
            self.note_blacklist(cluster, app);
        }
        let asks = &cluster.apps[app].attempt.asks;
        if sent.rows && asks.active().iter().any(|slot| asks[*slot].may_be_strict() || asks[*slot].has_mixed_sizes()) {
            self.wake_reservations(cluster, app);
            self.wake_claims(cluster, app);
        }
        if sent.rows || sent.blacklist {
            self.reseat(cluster, app);
        }
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resource {
        self.headroom_of(cluster, app)
    }

    fn repeats_warnings(&self) -> bool {
        true
    }

    fn offer(&mut self, cluster: &mut Cluster, node: NodeId) {
        self.follow_cluster(cluster);
        self.heartbeat(cluster, node);
    }

    fn container_ended(&mut self, cluster: &mut Cluster, container: &Container) {
        self.note_end_for_preemption(cluster, container);
        self.change_usage(cluster, container.id.app, Resource::ZERO - cluster.size(container.size));
        self.unbar_masters_awaiting_room(cluster);
        self.note_room(cluster, container.node);
    }

    fn container_recovered(&mut self, cluster: &mut Cluster, container: &Container) {
        self.charge_master(cluster, container.id.app, container.size);
        self.change_usage(cluster, container.id.app, cluster.size(container.size));
        self.note_room(cluster, container.node);
    }

    fn cancel_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        self.drop_reservation(cluster, node);
        self.note_room(cluster, node);
    }

    fn node_changed(&mut self, cluster: &mut Cluster, node: NodeId) {
        (self.cluster_has_changed, self.stale.everything) = (true, true);
        self.steady_shares.take();
        self.roster.note(cluster, node);
        self.forget_claims_on_lost(cluster, node);
        self.note_room(cluster, node);
    }

    fn move_app(&mut self, cluster: &mut Cluster, app: AppId, queue: &str) -> Result<QueueId, Refusal> {
        self.move_to(cluster, app, queue)
    }

    fn may_administer(&self, cluster: &Cluster, queue: QueueId, user: &str) -> bool {
        let submitter = Submitter { user, groups: cluster.site.groups.of(user) };
        self.settings.allocations.lets_administer(cluster.queues.path(queue), &submitter)
    }

    /// Hadoop reloads only the allocation file and the maximum allocation. If either is bad it keeps the old one,
    /// and reports success.
    fn refresh(&mut self, cluster: &mut Cluster, conf: &Conf) -> Result<(), InputError> {
        if let Ok(allocations) = self.settings.allocations.reread(conf, &cluster.site.resource_types) {
            self.load(cluster, allocations);
        }
        if let Ok(site) = Site::read(conf) {
            cluster.site.maximum_allocation = site.maximum_allocation;
        }
        Ok(())
    }

    fn ticks(&self) -> Vec<(Tick, Millis)> {
        let FairSettings { update_interval_ms, continuous_sleep_ms, .. } = self.settings;
        let preempt_ms = self.settings.preemption.as_ref().map_or(0, |_| update_interval_ms);
        let ticks = [
            (Tick::FairUpdate, update_interval_ms),
            (Tick::FairPreempt, preempt_ms),
            (Tick::Sweep, continuous_sleep_ms.unwrap_or(0)),
        ];
        ticks.into_iter().filter(|(_, interval)| *interval > 0).collect()
    }

    fn tick(&mut self, cluster: &mut Cluster, tick: Tick) {
        self.follow_cluster(cluster);
        match tick {
            Tick::FairUpdate => {
                self.update(cluster);
                self.scan_for_starvation(cluster);
            }
            Tick::FairPreempt => self.preempt(cluster),
            _ => self.sweep(cluster),
        }
    }

    fn tick_useful_from(&self, cluster: &Cluster, tick: Tick) -> Millis {
        match tick {
            Tick::FairUpdate if !self.stale.is_empty() => 0,
            Tick::FairUpdate => self.next_useful_scan(cluster),
            Tick::FairPreempt => self.preemption.next_useful_round(),
            _ if self.is_sweep_useful() => 0,
            _ => NEVER,
        }
    }

    fn rank(&self, cluster: &Cluster, node: NodeId) -> Rank {
        self.rank_of(cluster, node)
    }

    fn wanted_rank(&self, _: &Cluster, _: PartitionId) -> Rank {
        self.least_useful_rank()
    }

    fn prefetch(&self, app: AppId, depth: Depth) {
        self.apps.prefetch(app, depth);
    }

    fn prefetch_node(&self, node: NodeId) {
        self.preemption.prefetch(node);
    }

    fn limit_on(&self, cluster: &Cluster, app: &App, ask: Demand) -> Option<Limit> {
        self.first_limit(cluster, app.id, cluster.size(ask.size))
    }

    fn describe(&self, cluster: &Cluster, queue: QueueId, _: PartitionId) -> QueueView {
        self.view_of(cluster, queue)
    }
}
