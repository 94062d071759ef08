use yarnsim::conf::SchedulerKind;
use yarnsim::report::{AppState, Deadlines, Times};
use yarnsim::workload::{Framework, Job, MapReduce, Recorded};

use crate::{job, run, run_fifo, scenario};

#[test]
fn percentiles_are_by_nearest_rank() {
    let times = Times::of((1..=20).rev().map(|n| n * 10)).unwrap();
    assert_eq!(times, Times { mean_ms: 105, p50_ms: 100, p95_ms: 190, p99_ms: 200, max_ms: 200 });
    assert_eq!(Times::of([]), None);
}

#[test]
fn the_timeline_and_the_applications_account_for_the_same_memory() {
    let report = run_fifo(2, (0..12).map(|i| job(&format!("job{i}"), i * 150, 9, 2048, 100)).collect());
    let (summary, timeline) = (&report.summary, &report.timeline);
    assert_eq!((summary.measures.containers, timeline.step_ms), (120, 8000));
    let length_s = |step: usize| timeline.step_ms.min(timeline.end_ms - step as i64 * timeline.step_ms) as f64 / 1000.0;
    let area: f64 =
        (0..timeline.cluster_memory_mb.len()).map(|step| timeline.total(step).memory_mb * length_s(step)).sum();
    let mb_seconds = summary.measures.memory_mb_seconds as f64;
    assert!((area - mb_seconds).abs() < 12.0, "{area} against {mb_seconds}");
    let offered = 16384.0 * summary.measures.makespan_ms as f64 / 1000.0;
    assert!((summary.utilisation.memory - mb_seconds / offered).abs() < 1e-3);
}

#[test]
fn the_warm_up_is_counted_but_not_timed() {
    let mut scenario =
        scenario(SchedulerKind::Fifo, 1, &[], vec![job("early", 0, 21, 1024, 100), job("late", 1000, 1, 1024, 10)]);
    scenario.warmup_ms = 500_000;
    let report = run(&scenario);
    let measures = &report.summary.measures;
    assert_eq!(measures.apps.succeeded, 2);
    assert_eq!(Some(measures.makespan_ms), report.apps[1].runtime_ms());
    assert_eq!(measures.runtime.unwrap().max_ms, measures.makespan_ms);
    assert!(report.summary.utilisation.memory < 0.25);
}

#[test]
fn slowdown_deadlines_and_recorded_runtimes_are_set_against_the_run() {
    let recorded = Recorded { runtime_ms: Some(200_000), ..Recorded::default() };
    let three_waves = Job { deadline_ms: Some(250_000), recorded, ..job("three waves", 0, 21, 1024, 100) };
    let one_wave = Job { deadline_ms: Some(250_000), ..job("one wave", 1000, 7, 1024, 100) };
    let report = run_fifo(1, vec![three_waves, one_wave]);
    assert_eq!(report.apps.iter().map(|app| app.slowdown().unwrap().round()).collect::<Vec<_>>(), [3.0, 1.0]);
    assert_eq!(report.summary.measures.deadlines, Deadlines { met: 1, missed: 1 });
    assert!((0.5..0.6).contains(&report.summary.replay.unwrap().runtime_error_p50));
}

#[test]
fn memory_on_a_node_without_vcores_is_stranded() {
    let mut hungry = job("hungry", 0, 2, 1024, 1000);
    hungry.stages[0].size.vcores = 4;
    hungry.master.size.vcores = 4;
    let report = run(&scenario(SchedulerKind::Fair, 1, &[("fair.queueMaxAMShareDefault", "-1")], vec![hungry]));
    assert!((0.73..0.76).contains(&report.summary.utilisation.stranded), "{:?}", report.summary.utilisation);
}

#[test]
fn preemption_shows_as_lost_work_and_time_below_guarantee() {
    let settings = [("yarn.scheduler.fair.preemption", "true"), ("fair.defaultFairSharePreemptionTimeout", "60")];
    let urgent = Job { user: "bob".into(), ..job("urgent", 100, 4, 1024, 50) };
    let report = run(&scenario(SchedulerKind::Fair, 2, &settings, vec![job("hog", 0, 15, 1024, 1000), urgent]));
    let (hog, lost) = (&report.apps[0], report.summary.lost_work);
    // A victim ran until the urgent job came, then through the timeout and the wait before a kill.
    assert!(
        hog.preempted_containers > 0 && hog.lost_mb_seconds > hog.preempted_containers as i64 * 1024 * 160,
        "{hog:?}"
    );
    assert_eq!(
        (lost.containers, lost.preempted_mb_seconds, lost.failed_mb_seconds),
        (hog.preempted_containers, hog.lost_mb_seconds, 0)
    );
    assert!(report.summary.queues[1].below_guarantee_ms >= 75_000);
}

#[test]
fn a_deadlock_is_reported_with_what_holds_it() {
    let settings = [("fair.queueMaxAMShareDefault", "-1"), ("yarn.scheduler.fair.assignmultiple", "true")];
    let report = run(&scenario(
        SchedulerKind::Fair,
        1,
        &settings,
        (0..8).map(|i| job(&format!("job{i}"), 0, 1, 8192, 10)).collect(),
    ));
    assert!(report.apps.iter().all(|app| app.state == AppState::Unfinished && app.wait_ms.is_none()));
    let finding = &report.findings()[0].text;
    assert!(
        finding.contains("8 of 8 applications never finished") && finding.contains("the cluster was full"),
        "{finding}"
    );
}

#[test]
fn faults_show_as_lost_work_and_a_smaller_cluster() {
    let folder = tempfile::TempDir::new().unwrap();
    let jobs = r#"{"yarnsim_workload": 1, "jobs": [{"id": "a", "user": "ann", "queue": "default", "submit": "0s",
        "stages": [{"count": 90, "duration": "5m", "memory": "1g"}]}]}"#;
    let text = r#"workload = "jobs.json"
        nodes = [{ count = 4, memory = "8g", vcores = 8 }]
        faults.node = [{ at = "2m", count = 2, kind = "unhealthy" }, { at = "8m", count = 1, kind = "decommission" }]"#;
    std::fs::write(folder.path().join("jobs.json"), jobs).unwrap();
    std::fs::write(folder.path().join("scenario.toml"), text).unwrap();
    let study = yarnsim::scenario::Loader::default().read(&folder.path().join("scenario.toml")).unwrap();
    let report = run(&study.recipe.build().unwrap());
    let lost = report.summary.lost_work;
    assert!(
        lost.containers >= 16 && lost.failed_mb_seconds > 16 * 1024 * 100 && lost.preempted_mb_seconds == 0,
        "{lost:?}"
    );
    let sizes = &report.timeline.cluster_memory_mb;
    assert!(sizes[0] == 32768.0 && sizes[sizes.len() - 1] <= 16384.0, "{sizes:?}");
    assert_eq!(report.apps[0].main_wait_cause(), Some(yarnsim::report::Cause::ClusterFull));
}

#[test]
fn the_sleep_of_a_mapreduce_master_is_no_slowdown() {
    let plain = job("plain", 0, 1, 1024, 10);
    let mapreduce = Job { framework: Framework::MapReduce(MapReduce::default()), ..job("mapreduce", 100, 1, 1024, 10) };
    let report = run_fifo(1, vec![plain, mapreduce]);
    let lost_ms = |row: usize| report.apps[row].runtime_ms().unwrap() - report.apps[row].ideal_runtime_ms;
    assert!(report.apps[1].ideal_runtime_ms > report.apps[0].ideal_runtime_ms);
    assert!((lost_ms(1) - lost_ms(0)).abs() < 2000, "{} against {}", lost_ms(1), lost_ms(0));
}
