//! The ResourceManager's front door: one call at a time, and what it wants to hear next.

use rustc_hash::FxHashMap;

use super::lifecycle::Steps;
use super::record::Launch;
use super::scheduler::{self, Policy, PolicyBuilder};
use super::{Call, Change, Cluster, Rank, Reason, Refusal, Reply, Tick};
use crate::conf::{Conf, Site};
use crate::model::{ContainerId, InputError, Millis, NodeId, PartitionId, PlaceId};

/// Who decides when periodic heartbeats and ticks happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The caller delivers all that there are: a recording, a live cluster, or a simulation that skips nothing.
    Every,
    /// The caller delivers only those that the ResourceManager names, and the rest are taken to have happened.
    Skipping,
}

/// Hadoop's ResourceManager as a function of its calls.
///
/// A driver that owns the clock repeats: deliver the earliest of its own next event, [`next_tick`](Self::next_tick)
/// and [`next_heartbeat`](Self::next_heartbeat) through [`handle`](Self::handle); then act on
/// [`changes`](Self::changes). In one millisecond, ticks come first and periodic heartbeats last.
pub struct ResourceManager {
    pub(super) cluster: Cluster,
    pub(super) policy: Box<dyn Policy>,
    pub(super) build_policy: PolicyBuilder,
    pub(super) conf: Conf,
    /// The id of each host that has ever registered.
    pub(super) node_ids: FxHashMap<PlaceId, NodeId>,
    pub(super) steps: Steps,
    pub(super) reply: Reply,
    /// Nothing is granted before this time, so that nodes can report their containers after a restart.
    pub(super) paused_until: Millis,
}

impl ResourceManager {
    /// Starts with no nodes, under the scheduler that the configuration selects.
    pub fn new(conf: &Conf, pace: Pace) -> Result<Self, InputError> {
        Self::with_policy(conf, pace, scheduler::configured)
    }

    /// The same, under a scheduler of the caller's own.
    pub fn with_policy(conf: &Conf, pace: Pace, build_policy: PolicyBuilder) -> Result<Self, InputError> {
        let mut cluster = Cluster::new(Site::read(conf)?, pace);
        let policy = build_policy(conf, &mut cluster)?;
        cluster.timers.set(0, &policy.ticks());
        let (steps, reply) = (Steps::default(), Reply::default());
        Ok(Self {
            cluster,
            policy,
            build_policy,
            conf: conf.clone(),
            node_ids: FxHashMap::default(),
            steps,
            reply,
            paused_until: 0,
        })
    }

    /// Carries out a call and all that follows from it. Time never runs backwards.
    #[inline]
    pub fn handle(&mut self, now: Millis, call: Call<'_>) -> Result<(), Refusal> {
        let cluster = &mut self.cluster;
        cluster.changes.clear();
        if now < cluster.now {
            return Err(Reason::Misuse.because(format!("time runs backwards: {now} after {}", cluster.now)));
        }
        let first_node = if let Call::Heartbeat { node, periodic: true, .. } = call { node } else { NodeId(0) };
        self.pass_heartbeats(now, first_node);
        let cluster = &mut self.cluster;
        cluster.now = now;
        if cluster.is_skipping() {
            cluster.timers.advance(now, if let Call::Tick(tick) = call { Some(tick) } else { None });
        }
        let outcome = self.act(call);
        self.follow_through();
        while let Some(node) = self.cluster.touched.pop() {
            let rank = self.rank(node);
            self.cluster.wheel.set_rank(node, rank);
        }
        outcome
    }

    /// Lets the periodic heartbeats go by that come before this node's at `now`.
    #[inline]
    fn pass_heartbeats(&mut self, now: Millis, node: NodeId) {
        let wheel = &self.cluster.wheel;
        if (now, node) > wheel.cursor() && self.cluster.is_skipping() {
            self.policy.count_skipped(&|partition| wheel.due_before(partition, (now, node)));
        }
        self.cluster.wheel.advance(now);
    }

    #[inline]
    fn act(&mut self, call: Call<'_>) -> Result<(), Refusal> {
        match call {
            Call::AddLabel { name, exclusive } => self.add_label(name, exclusive),
            Call::AddNode(registration) => self.add_node(&registration),
            Call::RemoveNode(node) => self.remove_node(node),
            Call::Heartbeat { node, launched, completed, periodic } => {
                self.heartbeat(node, launched, completed, periodic)
            }
            Call::Decommission(node) => self.decommission(node),
            Call::Recommission(node) => self.recommission(node),
            Call::Submit(app, submission) => self.submit(app, submission),
            Call::Register(app) => self.register(app),
            Call::Allocate(app, request) => self.allocate(app, request),
            Call::Finish(app) => self.finish(app),
            Call::Kill(app) => self.kill(app),
            Call::Move(app, queue) => self.move_app(app, queue),
            Call::SetPriority(app, priority) => self.set_priority(app, priority),
            Call::ExpireMaster(app) => self.expire_master(app),
            Call::ExpireContainer(id) => self.expire_container(id),
            Call::Tick(tick) => self.tick(tick),
            Call::Refresh(conf) => self.refresh(conf),
            Call::Restart { epoch, apps } => self.restart(epoch, apps),
        }
    }

    fn tick(&mut self, tick: Tick) -> Result<(), Refusal> {
        if !self.cluster.timers.has(tick) {
            return Err(Reason::Misuse.because(format!("this configuration has no task {}", tick.name())));
        }
        if tick != Tick::Sweep || self.cluster.now >= self.paused_until {
            self.policy.tick(&mut self.cluster, tick);
        }
        self.cluster.timers.note_delivered(self.cluster.now, tick);
        Ok(())
    }

    fn refresh(&mut self, conf: &Conf) -> Result<(), Refusal> {
        self.policy.refresh(&mut self.cluster, conf).map_err(|error| Reason::Conf.because(error.to_string()))?;
        self.conf = conf.clone();
        self.cluster.timers.set(self.cluster.now, &self.policy.ticks());
        Ok(())
    }

    /// What the last call caused, even if it was refused.
    #[inline]
    pub fn changes(&self) -> &[Change] {
        &self.cluster.changes
    }

    /// The answer to the last allocate call.
    #[inline]
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    #[inline]
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// For the questions that only read: limits, queue settings, what fits.
    pub fn policy(&self) -> &dyn Policy {
        self.policy.as_ref()
    }

    /// The configuration in force.
    pub fn conf(&self) -> &Conf {
        &self.conf
    }

    /// The id by which asks name a host, a rack or `*`. The place need not exist.
    pub fn place(&mut self, name: &str) -> PlaceId {
        self.cluster.intern_place(name)
    }

    /// The id by which asks name a label. The label need not be declared.
    pub fn label(&mut self, name: &str) -> PartitionId {
        self.cluster.intern_label(name)
    }

    /// Lets [`next_heartbeat`](Self::next_heartbeat) pace a registered node, starting within one interval from now.
    pub fn start_heartbeats(&mut self, node: NodeId, first: Millis) {
        self.cluster.wheel.start(node, first);
    }

    /// The node falls silent at `now`, which is not before the last call.
    pub fn stop_heartbeats(&mut self, now: Millis, node: NodeId) {
        self.pass_heartbeats(now, NodeId(0));
        self.cluster.wheel.stop(node);
    }

    /// From `now` the node has something to report, so its next periodic heartbeat must not be skipped.
    #[inline]
    pub fn expect_report(&mut self, now: Millis, node: NodeId) {
        self.pass_heartbeats(now, NodeId(0));
        self.cluster.poke(node);
    }

    /// A container has started at `now`. Its node's next heartbeat is taken to report that, and need not be delivered.
    #[inline]
    pub fn assume_launch(&mut self, now: Millis, container: ContainerId) {
        let cluster = &mut self.cluster;
        cluster.wheel.advance(now);
        if let Some(slot) = cluster.slot_of(container) {
            let record = &mut cluster.store[slot];
            record.launch = Launch::AfterHeartbeats(cluster.wheel.count(record.container.node));
        }
    }

    /// The next periodic heartbeat before `before` that has to be delivered.
    #[inline]
    pub fn next_heartbeat(&self, before: Millis) -> Option<(Millis, NodeId)> {
        self.cluster.wheel.next(before, |partition| self.wanted_rank(partition))
    }

    #[inline]
    pub(super) fn wanted_rank(&self, partition: PartitionId) -> Rank {
        match self.cluster.pace {
            Pace::Every => Rank::LOWEST,
            Pace::Skipping => self.policy.wanted_rank(&self.cluster, partition).max(Rank::LOWEST),
        }
    }

    /// The next tick up to `until` that has to be delivered.
    #[inline]
    pub fn next_tick(&self, until: Millis) -> Option<(Millis, Tick)> {
        self.cluster.timers.next(until, |tick| match self.cluster.pace {
            Pace::Every => 0,
            Pace::Skipping => self.policy.tick_useful_from(&self.cluster, tick),
        })
    }
}
