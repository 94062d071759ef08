use std::collections::BTreeMap;

use yarnsim::conf::SchedulerKind::{self, Capacity, Fair, Fifo};
use yarnsim::model::{AppId, Millis};
use yarnsim::report::{Cause, Obstacle, RunReport};
use yarnsim::rm::ResourceManager;
use yarnsim::sim::{self, Observer, Options};
use yarnsim::workload::{Host, HostRef, Job, Workload};

use crate::{job, run, run_fifo, scenario};

/// The obstacle behind the last application's main cause.
fn main_obstacle(report: &RunReport) -> &Obstacle {
    &report.apps.last().unwrap().waits.iter().max_by_key(|wait| wait.ms).unwrap().obstacle
}

#[test]
fn no_room_is_a_full_cluster_or_fragmentation() {
    let cause = |task_mb| main_obstacle(&run_fifo(4, vec![job("a", 0, 40, task_mb, 100)])).cause;
    assert_eq!([1024, 5120].map(cause), [Cause::ClusterFull, Cause::Fragmentation]);
    assert_eq!(main_obstacle(&run_fifo(4, vec![job("a", 0, 2, 1024, 100)])).cause, Cause::Heartbeat);
}

#[test]
fn a_limit_is_named_with_its_setting() {
    let cases = [
        (Capacity, "yarn.scheduler.capacity.root.default.max-parallel-apps", "1", 1, Cause::MaxRunningApps),
        (Capacity, "yarn.scheduler.capacity.root.default.maximum-am-resource-percent", "0.01", 1, Cause::AmLimit),
        (Capacity, "yarn.scheduler.capacity.root.default.user-limit-factor", "0.1", 20, Cause::UserLimit),
        (Fair, "fair.user.ann.maxRunningApps", "1", 1, Cause::MaxRunningApps),
        (Fair, "fair.root.ann.maxAMShare", "0.04", 1, Cause::AmLimit),
        (Fair, "fair.root.maxRunningApps", "1", 1, Cause::MaxRunningApps),
        (Fair, "fair.root.ann.maxResources", "6144 mb, 8 vcores", 20, Cause::QueueMax),
    ];
    for (scheduler, key, value, tasks, cause) in cases {
        let jobs = vec![job("first", 0, 1, 1024, 100), job("second", 5, tasks, 1024, 100)];
        let report = run(&scenario(scheduler, 4, &[(key, value)], jobs));
        let obstacle = main_obstacle(&report);
        assert_eq!((obstacle.cause, obstacle.setting.as_deref()), (cause, Some(key)));
    }
}

#[test]
fn applications_that_wait_together_can_have_different_causes() {
    let settings = [("fair.root.ann.maxRunningApps", "2"), ("fair.root.ann.maxAMShare", "0.04")];
    let jobs = vec![job("runs", 0, 1, 1024, 100), job("runnable", 5, 1, 1024, 10), job("held", 6, 1, 1024, 10)];
    let report = run(&scenario(Fair, 4, &settings, jobs));
    let causes: Vec<_> = report.apps[1..].iter().map(|app| app.main_wait_cause().unwrap()).collect();
    assert_eq!(causes, [Cause::AmLimit, Cause::MaxRunningApps]);
}

#[test]
fn a_preference_is_blamed_only_where_the_scheduler_waits_for_it() {
    let cause = |settings: &[(&str, &str)]| {
        let mut hot = job("hot", 0, 0, 1024, 0);
        (0..30).for_each(|_| hot.stages[0].tasks.push(100_000, &[HostRef(0)]));
        let mut scenario = scenario(Fair, 8, settings, Vec::new());
        scenario.workload = Workload::from_jobs(vec![Host { name: "node0".into(), rack: None }], vec![hot]);
        main_obstacle(&run(&scenario)).cause
    };
    assert_eq!(
        [cause(&[("yarn.scheduler.fair.locality.threshold.node", "1")]), cause(&[])],
        [Cause::Locality, Cause::Heartbeat]
    );
}

/// Looks at every application and node whenever time passes: slow, and plainly right.
#[derive(Default)]
struct Scan {
    scanned_until: Millis,
    held_ms: BTreeMap<AppId, Millis>,
    without_room_ms: Millis,
}

impl Observer for Scan {
    fn next_sample_ms(&self) -> Millis {
        self.scanned_until
    }

    fn sample(&mut self, until: Millis, rm: &ResourceManager) {
        let elapsed_ms = until - std::mem::replace(&mut self.scanned_until, until);
        for (id, app) in rm.cluster().apps.iter() {
            let Some(&slot) = app.attempt.asks.active().first() else { continue };
            let size = rm.cluster().size(app.attempt.asks[slot].any.size);
            *self.held_ms.entry(id).or_default() += elapsed_ms;
            if !rm.cluster().live_nodes().any(|node| rm.policy().fits(&size, &node.free)) {
                self.without_room_ms += elapsed_ms;
            }
        }
    }
}

#[test]
fn the_clocks_agree_with_a_scan_of_every_application() {
    for scheduler in SchedulerKind::ALL {
        let mixed = |i: i64| Job {
            user: format!("user{}", i % 3).into(),
            ..job(&format!("job{i}"), i * 9, 20 + (i * 37 % 90) as usize, 1024 * (1 + i % 5), 20 + i * 13 % 60)
        };
        let scenario = scenario(scheduler, if scheduler == Fifo { 70 } else { 40 }, &[], (0..25).map(mixed).collect());
        let (report, mut scan) = (run(&scenario), Scan::default());
        sim::run(&scenario, &Options::default(), &mut scan).unwrap();

        let held_ms = |number| scan.held_ms.get(&AppId(number)).copied().unwrap_or(0);
        assert!(report.apps.iter().zip(1..).all(|(app, number)| app.held_ms() == held_ms(number)), "{scheduler}");
        let measures = &report.summary.measures;
        let without_room_ms: Millis = measures.held_ms.range(..=Cause::Fragmentation).map(|(_, ms)| ms).sum();
        let error = (without_room_ms - scan.without_room_ms) as f64 / measures.total_held_ms() as f64;
        assert!(scan.without_room_ms > 0 && error.abs() < 0.03, "{scheduler}: {error}");
    }
}
