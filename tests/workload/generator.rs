//! Workloads drawn from a description.

use std::collections::BTreeSet;

use yarnsim::workload::Workload;

use crate::{drawn, durations, jobs, read, refusal};

pub const EXAMPLE: &str = include_str!("../../workloads/mixed-day.toml");

fn described(top: &str, stage: &str) -> String {
    format!("{top}\n[[kind]]\nname = \"k\"\n[[kind.stage]]\n{stage}\n")
}

fn one_job(stage: &str) -> Workload {
    read(described("jobs = 1\nduration = \"1h\"", stage)).unwrap()
}

#[test]
fn a_seed_gives_the_same_jobs_on_every_platform() {
    let workload = read(EXAMPLE.replace("jobs = 3000", "jobs = 50")).unwrap();
    let first = drawn(&workload, 7, 10);
    let submits: i64 = first.iter().map(|job| job.submit_ms).sum();
    let work: i64 = first.iter().flat_map(|job| durations(job).concat()).sum();
    assert_eq!((submits, work), (2_341_259_317, 633_893_385));
    assert_eq!(first, drawn(&workload, 7, 10));
    assert_ne!(first, drawn(&workload, 8, 10));
}

#[test]
fn the_cluster_changes_only_the_replicas() {
    let workload = one_job("tasks = 4000\nduration = { mean = \"1m\" }\nreplicas = 3\nlocal_fraction = 0.5");
    let (small, large) = (&drawn(&workload, 1, 2)[0], &drawn(&workload, 1, 4)[0]);
    assert_eq!(durations(small), durations(large));
    let replicas = |task| large.stages[0].tasks.hosts(task).iter().map(|host| host.0).collect::<BTreeSet<_>>();
    let local: Vec<_> = (0..4000).map(replicas).filter(|hosts| !hosts.is_empty()).collect();
    assert!((1900..2100).contains(&local.len()));
    assert!(local.iter().all(|hosts| hosts.len() == 3 && hosts.iter().all(|&host| host < 4)));
}

#[test]
fn arrivals_are_in_order_and_follow_the_curve_each_day() {
    let top = "jobs = 9000\nduration = \"2d 6h\"\ndaily_curve = [1, 0, 3, 0]";
    let all = jobs(&read(described(top, "tasks = 1\nduration = \"1s\"")).unwrap());
    assert!(all.len() == 9000 && all.is_sorted_by_key(|job| job.submit_ms));
    for (part, expected) in [1000, 0, 3000, 0, 1000, 0, 3000, 0, 1000, 0].into_iter().enumerate() {
        let count = all.iter().filter(|job| job.submit_ms / 21_600_000 == part as i64).count();
        assert!(count.abs_diff(expected) <= expected / 10, "part {part} has {count}");
    }
}

#[test]
fn each_distribution_has_its_stated_mean_and_median() {
    for (stated, mean, median) in [
        ("[\"1s\", \"2s\", \"6s\"]", 3000, 2000),
        ("{ values = [\"1s\", \"5s\"], weights = [3, 1] }", 2000, 1000),
        ("{ min = \"1s\", max = \"3s\" }", 2000, 2000),
        ("{ mean = \"1s\" }", 1000, 693),
        ("{ mean = \"1s\", sigma = 1 }", 1000, 607),
        ("{ median = \"1s\", sigma = 1 }", 1649, 1000),
        ("{ min = \"2s\", alpha = 3 }", 3000, 2520),
        ("{ mean = \"1s\", max = \"1s\" }", 632, 693),
    ] {
        let mut drawn = durations(&jobs(&one_job(&format!("tasks = 20000\nduration = {stated}")))[0]).concat();
        drawn.sort_unstable();
        let found = (drawn.iter().sum::<i64>() / 20_000, drawn[10_000]);
        assert!((found.0 - mean).abs() < mean / 25 && (found.1 - median).abs() < median / 25, "{stated}: {found:?}");
    }
}

#[test]
fn a_pattern_stands_for_many_queues() {
    let top = "jobs = 1\nduration = \"1h\"\nqueues = \"root.o{0..9}.{a,b,c}.q{00..09}\"";
    let workload = read(described(top, "tasks = 1\nduration = \"1s\"\nmemory = [\"1g\", \"6g\"]")).unwrap();
    let queues = workload.queues();
    assert_eq!((queues.len(), &*queues[0], &*queues[299]), (300, "root.o0.a.q00", "root.o9.c.q09"));
    assert_eq!(workload.largest_container().memory_mb, 6144);
}

#[test]
fn a_billion_jobs_cost_nothing_until_they_are_asked_for() {
    let workload = read(described("jobs = 1_000_000_000\nduration = \"10d\"", "tasks = 9\nduration = \"1s\"")).unwrap();
    assert_eq!(workload.stream(1, &crate::cluster(1)).unwrap().jobs.take(3).count(), 3);
}

#[test]
fn a_mistake_is_refused_at_its_line() {
    for (from, to, line, cause) in [
        ("jobs = 3000", "jobs = 0", 2, "`jobs` is 0"),
        ("daily_curve", "dailycurve", 4, "did you mean `daily_curve`?"),
        ("[3, 2, 2, 3,", "[3, nan, 2, 3,", 4, "NaN"),
        ("{00..39}", "{0..999999}", 5, "20,000 names"),
        ("{00..39}", "{9..0}", 5, "not a name or a pattern"),
        ("median = 60, sigma", "median = 60, alpha", 14, "`tasks` is not a distribution"),
        ("mean = \"6m\"", "mean = 6", 17, "needs a unit"),
        ("weights = [3, 1]", "weights = [3]", 14, "1 weights for 2 values"),
    ] {
        let refusal = refusal(EXAMPLE.replacen(from, to, 1));
        assert!(refusal.0 == Some(line) && refusal.1.contains(cause), "{to}: {refusal:?}");
    }
}
