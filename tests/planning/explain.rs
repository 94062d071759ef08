use super::*;

fn explain_question(case: &str, flags: &[&str]) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/questions").join(case);
    let ran = cargo_bin_cmd!("yarnsim").current_dir(folder).args(["explain", "scenario.toml"]).args(flags).assert();
    String::from_utf8(ran.success().get_output().stdout.clone()).unwrap()
}

#[test]
fn a_default_is_named_with_its_numbers_and_a_change_is_tried() {
    let text = explain_question("am-share-default", &["--app", "second"]);
    assert_says(&text, &["`am-limit`", "limit 1,024 MB, held 2,048 MB", "default of 0.1", "= 0.5\n  This helps"]);
}

#[test]
fn a_limit_on_a_parent_is_traced_to_its_line() {
    let text = explain_question("parent-cap", &["--queue", "search"]);
    assert_says(&text, &["`fair.root.teams.maxResources` = 75.0%, at conf/fair-scheduler.xml:5", "This helps"]);
}

#[test]
fn a_deadlock_is_named_as_one() {
    let text = explain_question("masters-deadlock", &[]);
    assert_says(&text, &["deadlock: 8 ApplicationMasters", "= 1, at scenario.toml:11", "12 more applications can now"]);
}

#[test]
fn a_label_without_nodes_is_neither_a_full_cluster_nor_a_deadlock() {
    let labels = "[labels.gpu]\nexclusive = true\n[set]\n\"yarn.node-labels.enabled\" = true\n\
                  \"yarn.scheduler.capacity.root.default.accessible-node-labels.gpu.capacity\" = 100";
    let mut labelled = job("a", 0, 1);
    labelled["stages"][0]["label"] = "gpu".into();
    let desk = Desk::new(&[labelled], &[NODES, labels]);
    for text in [desk.expect(0, "explain case.toml").out, desk.expect(1, "run case.toml").out] {
        assert_says(&text, &["it was stuck, because no node had the label `gpu`"]);
        assert!(!text.contains("cluster was full") && !text.contains("deadlock"), "{text}");
    }
}

#[test]
fn a_rejection_is_traced_to_its_cap() {
    let text = explain_question("flooded-queue", &["--app", "during"]);
    assert_says(&text, &["maximum-applications` = 10, at scenario.toml:11", "This helps: it now succeeds"]);
}

#[test]
fn a_fix_that_only_moves_the_wait_is_shown_up() {
    let limits = "[set]\n\"yarn.scheduler.capacity.root.default.max-parallel-apps\" = 1\n\
                  \"yarn.scheduler.capacity.maximum-am-resource-percent\" = 0.01";
    let desk = Desk::new(&[job("a", 0, 1), job("b", 1, 1)], &[NODES, limits]);
    let text = desk.expect(0, "explain case.toml --app b").out;
    assert_says(&text, &["`max-running-apps`", "This does not help", "remaining wait", "`am-limit`"]);
}

#[test]
fn a_limit_that_binds_in_several_queues_is_lifted_in_all_at_once() {
    let queues = "[set]\nyarn.scheduler.capacity.root.queues = 'a,b,c'\nyarn.scheduler.capacity.root.a.capacity = 15\n\
                  yarn.scheduler.capacity.root.b.capacity = 15\nyarn.scheduler.capacity.root.c.capacity = 70";
    let desk = Desk::new(&["a", "b"].map(|name| with(job(name, 0, 6), "queue", name)), &[NODES, queues]);
    let answer = desk.expect(0, "explain case.toml --seeds 1 --format json").json();
    assert_eq!(answer["trials"][0]["changes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_limit_is_lifted_everywhere_when_it_costs_most_only_in_sum() {
    let mut settings = String::from("[set]\nyarn.scheduler.capacity.root.queues = 'a,b,c,d'\n");
    for (queue, capacity) in [("a", 5), ("b", 5), ("c", 5), ("d", 85)] {
        settings += &format!("yarn.scheduler.capacity.root.{queue}.capacity = {capacity}\n");
    }
    settings += "yarn.scheduler.capacity.root.d.max-parallel-apps = 1";
    let jobs = [("a", 18), ("b", 18), ("c", 18), ("d", 1), ("d", 1), ("d", 1), ("d", 1)];
    let jobs = jobs.iter().zip(1..).map(|(&(queue, tasks), id)| with(job(&format!("j{id}"), 0, tasks), "queue", queue));
    let desk = Desk::new(&Vec::from_iter(jobs), &[&NODES.replace("count = 2", "count = 8"), &settings]);
    let answer = desk.expect(0, "explain case.toml --seeds 1 --format json").json();
    assert_eq!(answer["holdups"][0]["cause"], "max-running-apps");
    assert_eq!(answer["trials"][0]["changes"].as_array().unwrap().len(), 3);
}

#[test]
fn an_unknown_application_is_bad_usage() {
    let desk = Desk::new(&[job("nightly", 0, 1)], &[NODES]);
    assert_says(&desk.expect(2, "explain case.toml --app nightyl").err, &["did you mean `nightly`?"]);
}

#[test]
fn a_full_cluster_is_named_although_the_wait_is_for_others_turns() {
    // The small job would fit in the gap of 3 GB, but a larger ask stands ahead of it in the queue.
    let large = with(job("large", 0, 0), "stages", json!([{ "count": 150, "duration": "1m", "memory": "4g" }]));
    let nodes = "[[nodes]]\ncount = 2\nmemory = \"32g\"\nvcores = 32";
    let desk = Desk::new(
        &[large, with(job("small", 30, 1), "user", "bob"), with(job("next", 30, 1), "user", "bob")],
        &[nodes],
    );
    assert_says(&desk.expect(0, "run case.toml").out, &["`heartbeat`", "in effect full: 9"]);
    assert_says(&desk.expect(0, "explain case.toml --app small").out, &["in effect full", "nodes = 3\n  This helps"]);
}

#[test]
fn a_fix_for_a_small_queue_is_not_dismissed_because_the_cluster_hardly_notices() {
    let queues = "[set]\nyarn.scheduler.capacity.root.queues = 'default,small'\n\
                  yarn.scheduler.capacity.root.default.capacity = 95\nyarn.scheduler.capacity.root.small.capacity = 5";
    let long = with(job("long", 0, 0), "stages", json!([{ "count": 1, "duration": "10h" }]));
    let nodes = NODES.replace("count = 2", "count = 8");
    let desk = Desk::new(&[long, with(job("short", 0, 9), "queue", "small")], &[&nodes, queues]);
    assert_says(
        &desk.expect(0, "explain case.toml --seeds 1").out,
        &["This helps some, but not", "queue `root.small`"],
    );
}
