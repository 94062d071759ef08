//! Windows, load and changes to queues.

use std::collections::BTreeSet;

use yarnsim::workload::{Framework, Reshape, Workload};

use crate::{jobs, read, sample};

/// A job each second.
fn steady(count: usize) -> Workload {
    read((0..count).map(|second| format!("j{second} {second} 1 0 0 0\n")).collect::<String>()).unwrap()
}

#[test]
fn a_window_starts_at_time_zero() {
    let window = steady(10).reshaped(&Reshape { from_ms: 2500, to_ms: Some(5000), ..Reshape::default() });
    let kept: Vec<_> = jobs(&window).iter().map(|job| (job.id.clone(), job.submit_ms)).collect();
    assert_eq!(kept, [("j3".into(), 500), ("j4".into(), 1500)]);
}

#[test]
fn a_job_does_not_wait_for_one_outside_the_window() {
    let window = sample("native.json").reshaped(&Reshape { from_ms: 1, ..Reshape::default() });
    assert_eq!(jobs(&window).iter().map(|job| job.after.len()).collect::<Vec<_>>(), [0]);
}

#[test]
fn a_higher_load_keeps_the_jobs_of_a_lower_one_and_the_length_of_the_day() {
    let (workload, mut lower) = (steady(1000), BTreeSet::new());
    for load in [0.3, 0.8, 1.0, 1.25, 3.5] {
        let all = jobs(&workload.reshaped(&Reshape { load, ..Reshape::default() }));
        let ids: BTreeSet<String> = all.iter().map(|job| job.id.clone()).collect();
        assert!(ids.len() == all.len() && (ids.len() as f64 - 1000.0 * load).abs() < 4.0, "{load}: {}", ids.len());
        assert!(all.is_sorted_by_key(|job| job.submit_ms) && all.iter().all(|job| job.submit_ms < 1_000_000));
        assert!(ids.is_superset(&lower));
        lower = ids;
    }
}

#[test]
fn a_queue_is_resized_and_moved_with_or_without_root() {
    let view = sample("native.json").reshaped(&Reshape {
        queue_map: vec![("etl".into(), "bi".into())],
        size_factors: vec![("root.bi".into(), 1.5)],
        ..Reshape::default()
    });
    let [load, report] = &jobs(&view)[..] else { panic!("expected two jobs") };
    assert_eq!((&*load.queue, load.stages[0].size.memory_mb), ("bi", 2048));
    assert!(matches!(&report.framework, Framework::Executors(pool) if pool.size.memory_mb == 6144));
    assert_eq!((view.queues(), view.largest_container().memory_mb), (vec!["bi".into()], 6144));
}

#[test]
fn the_jobs_of_a_window_are_counted_without_a_pass() {
    let described = "jobs = 4000\nduration = \"24h\"\ndaily_curve = [1, 3]\n[[kind]]\nname = \"k\"\nstage = []";
    let afternoon = Reshape { from_ms: 43_200_000, load: 2.0, ..Reshape::default() };
    assert_eq!(read(described).unwrap().reshaped(&afternoon).expected_jobs().round(), 6000.0);
    let window = Reshape { from_ms: 2500, to_ms: Some(5000), load: 3.0, ..Reshape::default() };
    assert_eq!(steady(10).reshaped(&window).expected_jobs(), 6.0);
}
