//! What the recorded cases cannot show: continuous scheduling, the limits that reports blame, and views of queues.

use yarnsim::conf::{Conf, SchedulerKind};
use yarnsim::model::{AppId, Ask, AskKey, Locality, Millis, NodeId, PartitionId, PlaceId, Resource};
use yarnsim::rm::scheduler::{LimitKind, QueueView};
use yarnsim::rm::{Call, Change, NodeRegistration, Pace, Reason, Refusal, Request, ResourceManager, Submission, Tick};

const GB: i64 = 1024;
const CONTINUOUS: (&str, &str) = ("yarn.scheduler.fair.continuous-scheduling-enabled", "true");

/// Two nodes of 8 GB and 8 vcores, in racks of their own.
struct TwoNodes {
    rm: ResourceManager,
    now: Millis,
}

fn conf(settings: &[(&str, &str)]) -> Conf {
    let mut conf = Conf::shipped();
    conf.set_scheduler(SchedulerKind::Fair);
    settings.iter().for_each(|(key, value)| conf.set(key, value, None).unwrap());
    conf
}

impl TwoNodes {
    fn new(settings: &[(&str, &str)]) -> Self {
        let mut cluster = Self { rm: ResourceManager::new(&conf(settings), Pace::Every).unwrap(), now: 0 };
        for (name, rack) in [("node0", "/rack0"), ("node1", "/rack1")] {
            let resource = Resource::new(8 * GB, 8);
            cluster.call(Call::AddNode(NodeRegistration { name, rack, resource, label: None, survivors: &[] }));
        }
        cluster
    }

    /// Returns the node and locality of each grant.
    fn call(&mut self, call: Call<'_>) -> Vec<(u32, Locality)> {
        self.rm.handle(self.now, call).unwrap();
        let grant = |change: &Change| match change {
            Change::Allocated(container) => Some((container.node.0, container.locality)),
            _ => None,
        };
        self.rm.changes().iter().filter_map(grant).collect()
    }

    fn submit(&mut self, app: u32, queue: &str) -> Result<(), Refusal> {
        let submission = Submission::new("ann".into(), queue.into(), Resource::new(GB, 1));
        self.rm.handle(self.now, Call::Submit(AppId(app), &submission))?;
        self.call(Call::Tick(Tick::FairUpdate));
        Ok(())
    }

    fn heartbeat(&mut self, node: u32) -> Vec<(u32, Locality)> {
        self.call(Call::Heartbeat { node: NodeId(node), launched: &[], completed: &[], periodic: false })
    }

    /// Starts application 1 on node 0, and has it ask for containers of 2 GB.
    fn start_and_ask(&mut self, queue: &str, count: i32, places: &[&str]) {
        self.submit(1, queue).unwrap();
        assert_eq!(self.heartbeat(0).len(), 1);
        self.call(Call::Register(AppId(1)));
        let places = places.iter().map(|name| self.rm.place(name)).chain([PlaceId::ANY]);
        let (key, size) = (AskKey::of(20), Resource::new(2 * GB, 1));
        let asks = places.map(|place| Ask { key, place, size, count, relax: true, label: None }).collect();
        self.call(Call::Allocate(AppId(1), &Request { asks, ..Request::default() }));
        self.call(Call::Tick(Tick::FairUpdate));
    }

    /// The kind of limit, the queue that has it, its size and what is held.
    fn limit_on(&self, app: u32) -> Option<(LimitKind, Option<&str>, i64, i64)> {
        let (cluster, app) = (self.rm.cluster(), &self.rm.cluster().apps[AppId(app)]);
        let ask = app.attempt.asks[app.attempt.asks.active()[0]].demand();
        let limit = self.rm.policy().limit_on(cluster, app, ask)?;
        Some((limit.kind, limit.queue.map(|queue| cluster.queues.path(queue)), limit.limit, limit.held))
    }

    fn view(&self, path: &str) -> QueueView {
        let cluster = self.rm.cluster();
        self.rm.policy().describe(cluster, cluster.queues.find(path).unwrap(), PartitionId::DEFAULT)
    }
}

#[test]
fn a_sweep_offers_the_emptiest_node_first_and_one_node_for_each_amount() {
    let mut cluster = TwoNodes::new(&[CONTINUOUS]);
    cluster.start_and_ask("a", 3, &[]);
    assert_eq!(cluster.call(Call::Tick(Tick::Sweep)), [(1, Locality::Any), (0, Locality::Any)]);

    let mut cluster = TwoNodes::new(&[CONTINUOUS]);
    (1..=2).for_each(|app| cluster.submit(app, "a").unwrap());
    assert_eq!(cluster.call(Call::Tick(Tick::Sweep)).len(), 1);
}

#[test]
fn under_continuous_scheduling_the_locality_delay_is_a_time() {
    let node_delay = ("yarn.scheduler.fair.locality-delay-node-ms", "100");
    let mut cluster = TwoNodes::new(&[CONTINUOUS, node_delay, ("yarn.scheduler.fair.locality-delay-rack-ms", "200")]);
    cluster.start_and_ask("a", 1, &["elsewhere", "/rack9"]);
    let first_grant = (0..1000).step_by(5).find(|&now| {
        cluster.now = now;
        !cluster.call(Call::Tick(Tick::Sweep)).is_empty()
    });
    assert_eq!(first_grant, Some(310));
}

#[test]
fn each_limit_is_named_with_its_queue_and_numbers() {
    let mut cluster = TwoNodes::new(&[
        ("fair.root.team.maxResources", "4096 mb, 8 vcores"),
        ("fair.root.team.maxRunningApps", "2"),
        ("fair.root.team.a.maxAMShare", "0.25"),
    ]);
    cluster.start_and_ask("team.a", 2, &[]);
    assert_eq!(cluster.limit_on(1), None);
    assert_eq!(cluster.heartbeat(1).len(), 1);
    (2..=3).for_each(|app| cluster.submit(app, "team.a").unwrap());

    assert_eq!(cluster.limit_on(1), Some((LimitKind::QueueMax, Some("root.team"), 4 * GB, 3 * GB)));
    assert_eq!(cluster.limit_on(2), Some((LimitKind::AmLimit, Some("root.team.a"), GB, GB)));
    assert_eq!(cluster.limit_on(3), Some((LimitKind::MaxRunningApps, Some("root.team"), 2, 2)));
    assert_eq!(cluster.heartbeat(0), []);
}

#[test]
fn a_view_gives_the_share_by_weight_and_the_tightest_maximum() {
    let cluster = TwoNodes::new(&[
        ("fair.root.team.weight", "3"),
        ("fair.root.team.maxResources", "50%"),
        ("fair.root.team.a.weight", "1"),
        ("fair.root.team.b.weight", "1"),
        ("fair.root.other.weight", "1"),
    ]);
    let view = cluster.view("root.team.a");
    assert_eq!((view.guaranteed_percent, view.max_percent), (37.5, 50.0));
    assert_eq!((view.guaranteed.memory_mb(), view.maximum), (4 * GB, Resource::new(8 * GB, 8)));
}

#[test]
fn a_queue_whose_policy_its_parent_forbids_is_refused_with_the_cause() {
    let mut cluster = TwoNodes::new(&[("fair.root.a.schedulingPolicy", "drf")]);
    let refusal = cluster.submit(1, "a").unwrap_err();
    assert_eq!(refusal.reason, Reason::Queue);
    assert!(refusal.detail.contains("policy drf"), "{refusal}");
}

#[test]
fn a_refresh_turns_only_an_empty_leaf_into_a_parent() {
    let mut cluster = TwoNodes::new(&[("fair.root.busy.weight", "1"), ("fair.root.idle.weight", "1")]);
    cluster.submit(1, "busy").unwrap();
    cluster.call(Call::Refresh(&conf(&[("fair.root.busy.x.weight", "1"), ("fair.root.idle.x.weight", "1")])));
    assert!(cluster.view("root.busy").is_leaf);
    assert_eq!(cluster.submit(2, "busy.x").unwrap_err().reason, Reason::Queue);
    cluster.submit(3, "idle.x").unwrap();
}
