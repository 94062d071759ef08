use std::path::Path;

use super::*;

fn two_jobs() -> [Value; 2] {
    [job("first", 0, 2), job("second", 1, 2)]
}

#[test]
fn a_run_writes_its_reports_and_prints_a_table() {
    let desk = Desk::new(&two_jobs(), &[NODES]);
    assert_says(&desk.expect(0, "run case.toml --containers").out, &["case", "capacity", "2/2"]);
    let files = desk.files("reports");
    let own = ["summary.json", "apps.csv", "queues.csv", "timeline.csv", "report.html", "containers.csv"];
    assert!(own.iter().all(|name| files.contains_key(&Path::new("case").join(name))));
    assert!(["index.html", "comparison.csv"].iter().all(|name| files.contains_key(Path::new(name))));
}

#[test]
fn the_seed_flag_wins_over_the_file() {
    let desk = Desk::new(&two_jobs(), &["seed = 7", NODES]);
    assert_eq!(desk.expect(0, "run case.toml --seed 9 --format json").json()["scenarios"][0]["runs"][0]["seed"], 9);
}

#[test]
fn a_missed_slo_exits_with_1_and_is_in_every_output() {
    let desk = Desk::new(&two_jobs(), &[NODES, &slo("runtime_max", "30s"), &slo("makespan", "1h")]);
    assert_says(&desk.expect(1, "run case.toml").out, &["SLO missed: `runtime_max`", "SLO met: `makespan`"]);
    let summary: Value = serde_json::from_str(&desk.read("reports/case/summary.json")).unwrap();
    assert_eq!([&summary["slos"][0]["met"], &summary["slos"][1]["met"]], [false, true]);
    assert_says(&desk.read("reports/case/report.html"), &["SLO missed"]);
    assert_says(&desk.read("reports/index.html"), &["SLO was missed"]);
}

#[test]
fn a_rejected_application_waits_for_ever_in_an_slo() {
    let jobs = [job("a", 0, 1), job("b", 0, 1), with(job("lost", 0, 1), "queue", "nowhere")];
    let desk = Desk::new(&jobs, &[NODES, &slo("wait_mean", "1h"), &slo("wait_p50", "1h")]);
    assert_says(&desk.expect(1, "run case.toml").out, &["`wait_mean` was endless", "SLO met: `wait_p50`", "`lost`"]);
}

#[test]
fn an_slo_that_covers_no_application_is_missed() {
    let desk = Desk::new(&two_jobs(), &[NODES, &slo("wait_p95", "1h"), "user = \"nobody\""]);
    assert_says(&desk.expect(1, "run case.toml").out, &["covers no application"]);
}

#[test]
fn a_missed_deadline_exits_with_1() {
    Desk::new(&[with(job("late", 0, 1), "deadline", "30s")], &[NODES]).expect(1, "run case.toml");
    Desk::new(&[with(job("early", 0, 1), "deadline", "5m")], &[NODES]).expect(0, "run case.toml");
}

#[test]
fn the_warm_up_is_left_out_of_an_slo() {
    let jobs = [job("long", 0, 40), job("short", 600, 1)];
    Desk::new(&jobs, &[NODES, &slo("runtime_max", "2m")]).expect(1, "run case.toml");
    Desk::new(&jobs, &[NODES, &slo("runtime_max", "2m"), "[window]\nwarmup = \"5m\""]).expect(0, "run case.toml");
}

#[test]
fn a_mistake_in_any_scenario_stops_everything_before_it_runs() {
    let desk = Desk::new(&two_jobs(), &[NODES]);
    desk.scenario("bad.toml", &[NODES, "[sweep]\n\"yarn.scheduler.capacity.root.default.capacity\" = [100, 70]"]);
    assert_says(&desk.expect(2, "run case.toml bad.toml").err, &["bad.toml:8"]);
    assert!(!desk.path("reports").exists());
}

#[test]
fn scenarios_with_one_stem_are_told_apart_by_their_folders() {
    let desk = Desk::new(&two_jobs(), &[NODES]);
    desk.scenario("old/plan.toml", &[NODES]);
    desk.scenario("new/plan.toml", &["scheduler = \"fair\"", NODES]);
    desk.expect(0, "run old/plan.toml new/plan.toml case.toml ./case.toml");
    assert_says(&desk.read("reports/new-plan/summary.json"), &["\"fair\""]);
    assert_says(&desk.read("reports/old-plan/summary.json"), &["\"capacity\""]);
    assert_eq!(desk.read("reports/comparison.csv").lines().count(), 4);
}

#[test]
fn an_assumption_is_said_once_for_a_whole_sweep() {
    let desk = Desk::new(&[with(job("a", 0, 1), "queue", "etl")], &[NODES, "[sweep]\nnodes = [1, 2, 3]"]);
    assert_eq!(desk.expect(0, "run case.toml").err.matches("the workload's are assumed").count(), 1);
}

#[test]
fn every_example_scenario_is_sound() {
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/**/*.toml");
    let mut loader = yarnsim::scenario::Loader::default();
    let studies: Vec<_> = glob::glob(pattern).unwrap().map(|file| loader.read(&file.unwrap()).unwrap()).collect();
    assert!(studies.len() > 10);
    yarnsim::Grid::new(studies).unwrap().check().unwrap();
}
