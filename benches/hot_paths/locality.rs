//! The paths whose cost follows the hosts that tasks name, and the nodes that heartbeat.

use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, Throughput};
use rand::RngExt;
use yarnsim::am::{self, Assignment, Spot, Topology};
use yarnsim::conf::Conf;
use yarnsim::model::{AppId, NEVER, NodeId, Resource, random};
use yarnsim::rm::{Call, Change, NodeRegistration, Pace, Request, ResourceManager, Submission};
use yarnsim::workload::{HostRef, Job, Stage};

const TASK: Resource = Resource::new(4096, 1);

/// An empty cluster whose nodes all heartbeat.
struct Site {
    rm: ResourceManager,
    topology: Topology,
    apps: u32,
}

impl Site {
    fn new(nodes: u32) -> Self {
        let mut rm = ResourceManager::new(&Conf::shipped(), Pace::Every).expect("valid settings");
        let mut spots = Vec::new();
        for node in 0..nodes {
            let (name, rack) = (&format!("node{node}"), &format!("/rack{}", node / 40));
            let registration = NodeRegistration { name, rack, resource: TASK * 32, label: None, survivors: &[] };
            rm.handle(0, Call::AddNode(registration)).expect("a new node");
            rm.start_heartbeats(NodeId(node), 1 + i64::from(node) * 7919 % 1000);
            spots.push(Spot { host: rm.place(name), rack: rm.place(rack) });
        }
        Self { rm, topology: Topology { hosts: spots.clone(), nodes: spots }, apps: 0 }
    }

    fn call(&mut self, call: Call<'_>) {
        self.rm.handle(self.rm.cluster().now, call).expect("a valid call");
    }

    /// Says whether it granted anything.
    fn next_heartbeat(&mut self) -> bool {
        let (now, node) = self.rm.next_heartbeat(NEVER).expect("the nodes are beating");
        let call = Call::Heartbeat { node, launched: &[], completed: &[], periodic: true };
        self.rm.handle(now, call).expect("a known node");
        self.rm.changes().iter().any(|change| matches!(change, Change::Allocated(_)))
    }

    /// Asks for a job's tasks, and matches each grant to one of them.
    fn place(&mut self, job: &Arc<Job>) {
        self.apps += 1;
        let (app, mut actions) = (AppId(self.apps), Vec::new());
        let mut master = am::master_for(Assignment {
            job: job.clone(),
            stages: vec![(TASK, None)],
            executor_size: Resource::ZERO,
            submitted_at: 0,
            heartbeat_ms: 1000,
            launch_ms: 0,
            exit_ms: 0,
            counts_vcores: false,
            acts_as_sls: false,
        });
        self.call(Call::Submit(app, &Submission::new("ann".into(), "default".into(), TASK)));
        while !self.next_heartbeat() {}
        self.call(Call::Register(app));
        master.begin_attempt(0, &self.topology, &[]);
        while actions.len() < job.task_count() {
            let mut request = Request::default();
            master.request(0, &self.topology, &mut request);
            self.call(Call::Allocate(app, &request));
            master.receive(0, &self.topology, self.rm.reply(), &mut actions);
            (0..50).for_each(|_| _ = self.next_heartbeat());
        }
        self.call(Call::Kill(app));
    }
}

pub fn wheel(c: &mut Criterion) {
    let mut group = c.benchmark_group("periodic heartbeat");
    for nodes in [100, 10_000] {
        let mut site = Site::new(nodes);
        group.bench_function(BenchmarkId::new("nodes", nodes), |b| b.iter(|| site.next_heartbeat()));
    }
}

pub fn local_tasks(c: &mut Criterion) {
    const NODES: u32 = 10_000;
    let mut group = c.benchmark_group("tasks with three hosts");
    for tasks in [100, 10_000] {
        let (mut stage, mut rng) = (Stage::default(), random::stream(1, "hosts", 0));
        (0..tasks).for_each(|_| stage.tasks.push(1000, &[(); 3].map(|()| HostRef(rng.random_range(0..NODES)))));
        let (job, mut site) = (Arc::new(Job { stages: vec![stage], ..Job::default() }), Site::new(NODES));
        group.throughput(Throughput::Elements(tasks));
        group.bench_function(BenchmarkId::new("ask, grant and match", tasks), |b| b.iter(|| site.place(&job)));
    }
}
