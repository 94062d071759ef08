//! A full cluster whose applications always want more.

use std::collections::VecDeque;

use yarnsim::conf::{Conf, SchedulerKind};
use yarnsim::model::{AppId, Ask, AskKey, ContainerId, Exit, Millis, NodeId, PlaceId, Resource};
use yarnsim::rm::{Call, Change, NodeRegistration, Pace, Request, ResourceManager, Submission, Tick};

const NODES: u32 = 500;
const SLOTS_PER_NODE: i64 = 32;
const CONTAINER: Resource = Resource::new(4096, 1);

pub struct BusyCluster {
    rm: ResourceManager,
    now: Millis,
    leaves: Vec<String>,
    /// Oldest first.
    apps: VecDeque<AppId>,
    tasks: VecDeque<(NodeId, ContainerId)>,
}

impl BusyCluster {
    pub fn new(scheduler: SchedulerKind, queues: usize, apps: u32) -> Self {
        let leaves: Vec<String> = (0..queues).map(|queue| format!("root.q{queue}")).collect();
        let rm = ResourceManager::new(&conf(scheduler, &leaves), Pace::Every).expect("valid settings");
        let mut cluster = Self { rm, now: 0, leaves, apps: VecDeque::new(), tasks: VecDeque::new() };
        for node in 0..NODES {
            let (name, resource) = (&format!("node{node}"), CONTAINER * SLOTS_PER_NODE);
            cluster.call(Call::AddNode(NodeRegistration {
                name,
                rack: "/rack",
                resource,
                label: None,
                survivors: &[],
            }));
        }
        (1..=apps).for_each(|app| cluster.submit(AppId(app)));
        for _ in 0..SLOTS_PER_NODE {
            if scheduler == SchedulerKind::Fair {
                cluster.tick(Tick::FairUpdate);
            }
            (0..NODES).for_each(|node| cluster.heartbeat(NodeId(node), &[]));
        }
        cluster
    }

    pub fn replace_container(&mut self) {
        let (node, container) = self.tasks.pop_front().expect("the cluster is busy");
        self.heartbeat(node, &[(container, Exit::SUCCESS)]);
    }

    pub fn replace_app(&mut self) {
        self.submit(AppId(self.apps[self.apps.len() - 1].0 + 1));
        let oldest = self.apps.pop_front().expect("one was just added");
        self.call(Call::Kill(oldest));
    }

    pub fn tick(&mut self, tick: Tick) {
        self.call(Call::Tick(tick));
    }

    fn submit(&mut self, app: AppId) {
        let (user, queue) = (format!("user{}", app.0 % 50), self.leaves[app.index() % self.leaves.len()].as_str());
        self.call(Call::Submit(app, &Submission::new(user.into(), queue.into(), CONTAINER)));
        self.apps.push_back(app);
    }

    /// Each application that gets a container fetches it at once.
    fn heartbeat(&mut self, node: NodeId, completed: &[(ContainerId, Exit)]) {
        self.call(Call::Heartbeat { node, launched: &[], completed, periodic: false });
        let granted: Vec<_> = (self.rm.changes().iter())
            .filter_map(|change| if let Change::Allocated(container) = change { Some(*container) } else { None })
            .collect();
        for container in granted {
            let mut request = Request::default();
            if container.is_master {
                self.call(Call::Register(container.id.app));
                let (key, place) = (AskKey::of(20), PlaceId::ANY);
                request.asks.push(Ask { key, place, size: CONTAINER, count: i32::MAX, relax: true, label: None });
            } else {
                self.tasks.push_back((node, container.id));
            }
            self.call(Call::Allocate(container.id.app, &request));
        }
    }

    fn call(&mut self, call: Call<'_>) {
        self.now += 1;
        self.rm.handle(self.now, call).expect("a valid call");
    }
}

fn conf(scheduler: SchedulerKind, leaves: &[String]) -> Conf {
    let mut conf = Conf::shipped();
    conf.set_scheduler(scheduler);
    let mut set = |key: &str, value: &str| conf.set(key, value, None).expect("a known setting");
    let names: Vec<&str> = leaves.iter().map(|leaf| &leaf["root.".len()..]).collect();
    set("yarn.scheduler.capacity.root.queues", &names.join(","));
    set("yarn.scheduler.capacity.maximum-applications", "1000000");
    set("yarn.scheduler.capacity.maximum-am-resource-percent", "0.5");
    set("yarn.resourcemanager.scheduler.monitor.enable", "true");
    for leaf in leaves {
        set(&format!("yarn.scheduler.capacity.{leaf}.capacity"), "1w");
        set(&format!("fair.{leaf}.weight"), "1");
    }
    conf
}
