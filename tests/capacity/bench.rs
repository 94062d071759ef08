//! A ResourceManager that a test drives by hand.

use yarnsim::conf::Conf;
use yarnsim::model::{AppId, Ask, AskKey, Millis, NodeId, PartitionId, PlaceId, Resource};
use yarnsim::rm::scheduler::{Limit, QueueView};
use yarnsim::rm::{Call, Change, NodeRegistration, Pace, Refusal, Request, ResourceManager, Submission, Tick};

pub const NODE: Resource = Resource::new(10_240, 10);

/// The properties in a text such as `root.queues=a,b; root.a.capacity=40`. Keys get the scheduler's prefix unless
/// they start with `yarn.`.
pub fn properties(settings: &str) -> impl Iterator<Item = (String, &str)> {
    settings.split(';').filter_map(|setting| setting.trim().split_once('=')).map(|(key, value)| {
        (if key.starts_with("yarn.") { key.into() } else { format!("yarn.scheduler.capacity.{key}") }, value)
    })
}

pub struct Bench {
    pub rm: ResourceManager,
    pub now: Millis,
    apps: u32,
}

impl Bench {
    pub fn new(settings: &str, nodes: u32) -> Self {
        let mut conf = Conf::shipped();
        properties(settings).for_each(|(key, value)| conf.set(&key, value, None).unwrap());
        let mut bench = Self { rm: ResourceManager::new(&conf, Pace::Every).unwrap(), now: 0, apps: 0 };
        for name in (0..nodes).map(|number| format!("node{number}")) {
            let node = NodeRegistration { name: &name, rack: "/rack", resource: NODE, label: None, survivors: &[] };
            bench.call(Call::AddNode(node)).unwrap();
        }
        bench
    }

    /// Returns the nodes of the containers that the call granted.
    pub fn call(&mut self, call: Call) -> Result<Vec<u32>, Refusal> {
        self.rm.handle(self.now, call)?;
        let node =
            |change: &Change| if let Change::Allocated(container) = change { Some(container.node.0) } else { None };
        Ok(self.rm.changes().iter().filter_map(node).collect())
    }

    pub fn submit(&mut self, user: &str, queue: &str) -> AppId {
        self.apps += 1;
        let submission = Submission::new(user.into(), queue.into(), Resource::new(1024, 1));
        self.call(Call::Submit(AppId(self.apps), &submission)).unwrap();
        AppId(self.apps)
    }

    pub fn heartbeat(&mut self, node: u32) -> Vec<u32> {
        self.call(Call::Heartbeat { node: NodeId(node), launched: &[], completed: &[], periodic: false }).unwrap()
    }

    pub fn tick(&mut self, tick: Tick) -> Vec<u32> {
        self.call(Call::Tick(tick)).unwrap()
    }

    /// Registers an application whose ApplicationMaster has been granted, and asks for containers anywhere.
    pub fn ask(&mut self, app: AppId, count: i32, memory_mb: i64) {
        let size = Resource::new(memory_mb, 1);
        let ask = Ask { key: AskKey::of(20), place: PlaceId::ANY, size, count, relax: true, label: None };
        self.call(Call::Register(app)).unwrap();
        self.call(Call::Allocate(app, &Request { asks: vec![ask], ..Request::default() })).unwrap();
    }

    /// Gives every node heartbeats until they have all that they can get.
    pub fn settle(&mut self) {
        let nodes = self.rm.cluster().node_count as u32;
        (0..nodes * 12).for_each(|turn| _ = self.heartbeat(turn % nodes));
    }

    pub fn queue(&self, path: &str) -> Option<QueueView> {
        let cluster = self.rm.cluster();
        Some(self.rm.policy().describe(cluster, cluster.queues.find(path)?, PartitionId::DEFAULT))
    }

    /// What holds back the application's most urgent ask.
    pub fn limit_on(&self, app: AppId) -> Option<Limit> {
        let app = &self.rm.cluster().apps[app];
        let asks = &app.attempt.asks;
        self.rm.policy().limit_on(self.rm.cluster(), app, asks[asks.active()[0]].demand())
    }
}
