use super::*;

const SWEEP: &str = "[sweep]\nnodes = [1, 2]\nscheduler = [\"capacity\", \"fair\"]\nseed = [3, 4]";

fn swept() -> Desk {
    Desk::new(&[job("a", 0, 12), job("b", 5, 3), job("c", 9, 6)], &[NODES, SWEEP])
}

#[test]
fn every_combination_runs_with_every_seed() {
    let desk = swept();
    let result = desk.expect(0, "run case.toml --format json").json();
    assert_eq!(desk.read("reports/comparison.csv").lines().count(), 1 + 8);
    assert_says(&desk.read("reports/case/nodes=1_scheduler=fair_seed=4/summary.json"), &["\"fair\"", "\"seed\": 4"]);
    assert_eq!(result["scenarios"][0]["baseline"], "case/nodes=2_scheduler=capacity", "the file's own values");
    assert_says(&desk.read("reports/index.html"), &["p95 wait by nodes"]);
}

#[test]
fn threads_and_skipped_heartbeats_change_no_byte() {
    let desk = swept();
    let alone = desk.expect(0, "run case.toml --jobs 1 --out alone");
    let together = desk.expect(0, "run case.toml --jobs 4 --every-heartbeat --out together");
    assert_eq!(alone.out, together.out);
    desk.assert_same_files("alone", "together");
}

#[test]
fn merged_shards_are_the_whole_byte_for_byte() {
    let desk = swept();
    let whole = desk.expect(0, "run case.toml --out whole");
    desk.expect(0, "run case.toml --shard 1/3 --out one");
    desk.expect(0, "run case.toml --shard 2/3 --out two");
    assert_says(&desk.expect(2, "merge case.toml --from one two --out merged").err, &["missing shard"]);
    desk.expect(0, "run case.toml --shard 3/3 --out two");
    assert_eq!(desk.expect(0, "merge case.toml --from one two --out merged").out, whole.out);
    desk.assert_same_files("whole", "merged");
}

#[test]
fn an_unfinished_sweep_resumes_without_repeating_a_run() {
    let desk = swept();
    desk.expect(0, "run case.toml --out whole");
    desk.expect(0, "run case.toml --shard 1/2");
    let finished = "reports/case/nodes=1_scheduler=capacity_seed=3/apps.csv";
    let original = desk.read(finished);
    let marked = format!("{original}not written again");
    desk.write(finished, &marked);
    assert_says(&desk.expect(0, "run case.toml").err, &["finished 4 of the 8 runs"]);
    assert_eq!(desk.read(finished), marked);
    desk.write(finished, &original);
    desk.assert_same_files("whole", "reports");
}

#[test]
fn runs_of_other_inputs_are_neither_resumed_nor_merged() {
    let desk = swept();
    desk.expect(0, "run case.toml --shard 1/1");
    desk.write("jobs.json", &desk.read("jobs.json").replace("1m", "2m"));
    desk.expect(2, "merge case.toml --from reports --out merged");
    assert!(!desk.expect(0, "run case.toml").err.contains("Resuming"));
}

#[test]
fn a_comparison_names_winners_losers_and_the_settings_that_differ() {
    let jobs = [job("large", 0, 60), with(job("small", 20, 12), "user", "bob")];
    let desk = Desk::new(&jobs, &[NODES, HALF_FOR_MASTERS]);
    let fair_order = "\"yarn.scheduler.capacity.root.default.ordering-policy\" = \"fair\"";
    desk.scenario("shared.toml", &[NODES, HALF_FOR_MASTERS, fair_order]);
    let result = desk.expect(0, "run case.toml shared.toml --seeds 4 --format json").json();
    let effect = &result["scenarios"][1]["against_baseline"];
    let users = |side: &str| {
        let users = effect[side].as_array().unwrap().iter().filter(|group| group["kind"] == "user");
        users.map(|group| group["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((users("winners"), users("losers")), (vec![json!("bob")], vec![json!("ann")]));
    assert!(effect["overall"]["runtime_mean"]["change_ms"]["margin"].is_f64());
    assert_says(&desk.read("reports/index.html"), &["Settings that differ", "root.default.ordering-policy"]);
    let reversed = desk.expect(0, "run case.toml shared.toml --baseline shared --format json").json();
    assert_eq!(reversed["scenarios"][0]["baseline"], "shared");
}

#[test]
fn a_sweep_past_the_limit_is_refused() {
    let ranges = "[sweep]\nnodes = { min = 1, max = 9000, step = 1 }\nseed = { min = 1, max = 9000, step = 1 }";
    assert_says(&Desk::new(&[job("a", 0, 1)], &[NODES, ranges]).expect(2, "run case.toml").err, &["limit of 100000"]);
}

#[test]
fn a_swept_value_cannot_lead_out_of_the_reports_folder() {
    let desk = Desk::new(&[job("a", 0, 1)], &[NODES, "[sweep]\n\"yarn.admin.acl\" = [\"../../x\", \"..:..:x\"]"]);
    desk.expect(0, "run case.toml");
    assert_eq!(desk.files("reports/case").keys().filter(|file| file.ends_with("summary.json")).count(), 2);
}
