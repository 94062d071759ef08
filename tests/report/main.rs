//! What a run measures, and what it writes.

mod causes;
mod files;
mod measures;

use yarnsim::conf::{Conf, SchedulerKind};
use yarnsim::model::{Millis, Size};
use yarnsim::report::{RunReport, measure};
use yarnsim::scenario::{NodeSpec, Scenario};
use yarnsim::sim::Options;
use yarnsim::workload::{Job, Master, Stage, Tasks, Workload};

/// A job of ann's in the default queue, with a 1 GB ApplicationMaster and tasks that are all alike.
fn job(id: &str, submit_s: Millis, tasks: usize, task_mb: i64, task_s: Millis) -> Job {
    let mut stage = Stage { size: Size::new(task_mb, 1), tasks: Tasks::default(), ..Stage::default() };
    (0..tasks).for_each(|_| stage.tasks.push(task_s * 1000, &[]));
    Job {
        id: id.into(),
        user: "ann".into(),
        queue: "default".into(),
        submit_ms: submit_s * 1000,
        master: Master { size: Size::new(1024, 1), ..Master::default() },
        stages: vec![stage],
        ..Job::default()
    }
}

/// The jobs on nodes of 8 GB and 8 vcores.
fn scenario(scheduler: SchedulerKind, nodes: usize, settings: &[(&str, &str)], jobs: Vec<Job>) -> Scenario {
    let mut conf = Conf::shipped();
    conf.set_scheduler(scheduler);
    settings.iter().for_each(|(key, value)| conf.set(key, value, None).unwrap());
    let node = |i| NodeSpec { name: format!("node{i}"), rack: "/rack".into(), size: Size::new(8192, 8), label: None };
    Scenario::new("test", Workload::from_jobs(Vec::new(), jobs), conf, (0..nodes).map(node).collect())
}

/// Runs with and without skipping, which must give the same report.
fn run(scenario: &Scenario) -> RunReport {
    let report = measure(scenario, &Options::default(), None).unwrap();
    assert_eq!(report, measure(scenario, &Options { every_heartbeat: true, ..Options::default() }, None).unwrap());
    report
}

fn run_fifo(nodes: usize, jobs: Vec<Job>) -> RunReport {
    run(&scenario(SchedulerKind::Fifo, nodes, &[], jobs))
}
