use super::*;

/// One ApplicationMaster and 39 tasks: a single round needs five nodes of 8 GB.
fn wide() -> [Value; 1] {
    [job("wide", 0, 39)]
}

#[test]
fn run_confirms_the_fewest_nodes() {
    let desk = Desk::new(&wide(), &[NODES, &slo("makespan", "100s")]);
    assert_eq!(desk.expect(0, "size case.toml --format json").json()["nodes"], 5);
    for (count, status) in [(5, 0), (4, 1)] {
        desk.scenario(
            "sized.toml",
            &[&NODES.replace("count = 2", &format!("count = {count}")), &slo("makespan", "100s")],
        );
        desk.expect(status, "run sized.toml");
    }
}

#[test]
fn the_cheapest_shape_wins_at_each_growth() {
    let shapes = "[size]\ngrowth = [1, 2]\nshapes = [{ name = \"small\", memory = \"8g\", vcores = 8, price = 10 }, \
                  { name = \"large\", memory = \"20g\", vcores = 8, price = 30 }]";
    let desk = Desk::new(&wide(), &[NODES, &slo("makespan", "100s"), shapes]);
    let result = desk.expect(0, "size case.toml --format json --out sizes").json();
    let answers = result["answers"].as_array().unwrap().iter();
    let answers: Vec<_> = answers.map(|it| json!([it["found"]["nodes"], it["found"]["cost"], it["is_best"]])).collect();
    assert_eq!(json!(answers), json!([[5, 50.0, true], [2, 60.0, false], [10, 100.0, true], [4, 120.0, false]]));
    assert_says(&desk.read("sizes/index.html"), &["makespan by nodes"]);
}

#[test]
fn the_most_load_is_what_still_fits() {
    let desk = Desk::new(&[job("a", 0, 4)], &[NODES, HALF_FOR_MASTERS, &slo("makespan", "100s")]);
    let load = desk.expect(0, "size case.toml --max-load --format json").json()["load"].as_f64().unwrap();
    assert!((3.0..4.0).contains(&load), "three jobs of 5 GB fit in 16 GB, not {load}");
}

#[test]
fn when_no_size_helps_the_limit_is_named() {
    let cap = "[set]\n\"yarn.scheduler.capacity.root.default.max-parallel-apps\" = 1";
    let desk = Desk::new(&[job("a", 0, 1), job("b", 0, 1)], &[NODES, cap, &slo("wait_max", "30s")]);
    assert_says(&desk.expect(1, "size case.toml").out, &["does not help", "max-parallel-apps` = 1, at case.toml:8"]);
}

#[test]
fn a_job_rejected_at_any_size_does_not_hide_the_answer() {
    let jobs = [job("wide", 0, 39), with(job("lost", 0, 1), "queue", "nowhere")];
    let desk = Desk::new(&jobs, &[NODES, &slo("makespan", "100s"), "queue = \"default\""]);
    assert_says(&desk.expect(0, "size case.toml").out, &["needs 5 nodes", "`lost` ended as rejected"]);
}

#[test]
fn a_fault_that_names_a_node_does_not_keep_a_cluster_large() {
    let fault = "[[faults.node]]\nat = \"1h\"\nnames = [\"node1\"]\nfor = \"1m\"";
    let desk = Desk::new(&[job("small", 0, 1)], &[NODES, &slo("makespan", "100s"), fault]);
    assert_eq!(desk.expect(0, "size case.toml --format json").json()["nodes"], 1);
}

#[test]
fn sizing_needs_an_objective() {
    assert_says(&Desk::new(&wide(), &[NODES]).expect(2, "size case.toml").err, &["[[slo]]"]);
}

#[test]
fn nodes_bought_to_get_around_a_setting_are_doubted() {
    let limits = "[set]\n\"yarn.scheduler.capacity.root.default.user-limit-factor\" = 0.1";
    let desk = Desk::new(&[job("wide", 0, 20)], &[NODES, limits, &slo("runtime_max", "4m")]);
    assert_says(&desk.expect(0, "size case.toml --seeds 1").out, &["`user-limit`", "A setting may do more"]);
}
