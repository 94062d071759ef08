//! A ResourceManager that is killed and started again.

use serde_json::{Value, json};

use crate::applications::submission;
use crate::harness::{GATED, Site, TWO_QUEUES, until, until_true};
use crate::masters::Puppet;
use crate::nodes::SPREAD;

#[test]
fn running_containers_carry_on_and_their_queue_is_charged_as_before() {
    for scheduler in ["Fifo", "Capacity", "Fair"] {
        let site = Site::new(&format!("{TWO_QUEUES}yarn.resourcemanager.scheduler.class={scheduler}Scheduler"));
        let (manager, _node) = (site.manager(), site.node("only"));
        let id = site.detach(&["-n", "5"], GATED);
        site.until_lines("started", 3);
        let queues = || site.client().get::<Value>("/yarnsim/v1/queues").unwrap();
        let before = until("it asks for the rest", || Some(queues()).filter(|all| all[0]["pending_containers"] == 2));

        drop(manager);
        let _manager = site.manager();
        until_true("the queues are as before", || queues() == before);
        site.write("go", "");
        assert_eq!(site.outcome(&id), "SUCCEEDED");
        let started = site.lines("started");
        assert!(started.len() == 5 && started[4].starts_with("container_e01_"), "{started:?}");
    }
}

#[test]
fn what_ends_while_no_manager_listens_is_not_run_again() {
    let site = Site::new("");
    let (manager, _node) = (site.manager(), site.node("only"));
    let id = site.detach(&["-n", "2"], &format!("{GATED}; echo >> @/ended"));
    site.until_lines("started", 2);

    drop(manager);
    site.write("go", "");
    site.until_lines("ended", 2);
    let _manager = site.manager();
    assert_eq!(site.outcome(&id), "SUCCEEDED");
    assert_eq!(site.lines("started").len(), 2);
    assert!(site.run(&["logs", "-applicationId", &id]).contains("ended with status 0"));
}

#[test]
fn an_acknowledged_submission_is_kept_with_its_files_its_move_and_its_outcome() {
    let site = Site::new(TWO_QUEUES);
    let manager = site.manager();
    site.write("input", "kept");
    let id = site.detach(&["--file", "input"], "cat input >> @/output");
    site.run(&["app", "-movetoqueue", &id, "-queue", "etl"]);

    drop(manager);
    let (manager, _node) = (site.manager(), site.node("only"));
    assert_eq!(site.outcome(&id), "SUCCEEDED");
    drop(manager);
    let _manager = site.manager();
    assert_eq!([&site.app(&id)["finalStatus"], &site.app(&id)["queue"]], ["SUCCEEDED", "root.etl"]);
    assert_eq!(site.read("output"), "kept");
}

#[test]
fn a_repeated_submission_runs_once_even_after_its_record_is_dropped() {
    let site = Site::new("yarn.resourcemanager.max-completed-applications=2");
    let (manager, _node) = (site.manager(), site.node("only"));
    let body = submission(&site, &format!("echo >> {}", site.path("runs").display()));
    let submit = || site.client().post::<()>("/ws/v1/cluster/apps", &body);
    submit().and_then(|()| submit()).unwrap();
    site.outcome(body["application-id"].as_str().unwrap());

    drop(manager);
    let _manager = site.manager();
    submit().unwrap();
    for _ in 0..3 {
        site.fail(1, &["submit", "--queue", "nowhere", "true"]);
    }
    assert_eq!(submit().unwrap_err().status, 400);
    assert_eq!(site.get("metrics")["clusterMetrics"]["appsSubmitted"], 2);
    assert_eq!(site.lines("runs").len(), 1);
}

#[test]
fn a_task_whose_node_died_with_the_manager_runs_elsewhere() {
    let site = Site::new("yarn.nm.liveness-monitor.expiry-interval-ms=5000");
    let (manager, _first) = (site.manager(), site.node("first"));
    let id = site.detach(&SPREAD, GATED);
    site.until_lines("started", 1);
    let second = site.node("second");
    site.until_lines("started", 2);

    drop((manager, second));
    site.write("go", "");
    let _manager = site.manager();
    assert_eq!(site.outcome(&id), "SUCCEEDED");
    assert_eq!(site.lines("started").len(), 3);
}

#[test]
fn a_master_that_died_with_the_manager_is_replaced_without_waiting_for_its_expiry() {
    let site = Site::new("");
    let (manager, node) = (site.manager(), site.node("only"));
    let id = site.detach(&[], GATED);
    site.until_lines("started", 1);

    drop((manager, node));
    site.write("go", "");
    let (_manager, _node) = (site.manager(), site.node("only"));
    assert_eq!(site.outcome(&id), "SUCCEEDED");
}

#[test]
fn a_grant_from_before_the_restart_is_void() {
    let site = Site::new("");
    let (manager, _node) = (site.manager(), site.node("only"));
    let mut master = Puppet::start(&site, "token");
    let container = master.container();

    drop(manager);
    let _manager = site.manager();
    until_true("the node is back", || site.read("manager.log").contains("has registered"));
    assert_eq!(master.launch(&container, "true").unwrap_err().status, 409);
    assert_eq!(master.call("allocate", json!({"response_id": 0})).unwrap_err().status, 409);
    master.register(json!({"containers": [{"id": container["id"], "node": "only"}]}));
    assert_eq!(master.next("completed")["exit"], -100);
}

#[test]
fn an_application_whose_queue_is_gone_after_the_restart_fails_and_says_why() {
    let site = Site::new(TWO_QUEUES);
    let (manager, _node) = (site.manager(), site.node("only"));
    let id = site.detach(&["--queue", "etl"], GATED);
    site.until_lines("started", 1);

    drop(manager);
    site.configure("");
    let _manager = site.manager();
    assert_eq!(site.outcome(&id), "FAILED");
    assert!(site.app(&id)["diagnostics"].as_str().unwrap().contains("no place for it"));
    site.until_no_process_is_left();
}

#[test]
fn a_node_that_finds_no_manager_for_too_long_kills_its_containers_and_exits() {
    let site = Site::new("yarn.resourcemanager.connect.max-wait.ms=1000");
    let (manager, mut node) = (site.manager(), site.node("only"));
    site.detach(&[], GATED);
    site.until_lines("started", 1);

    drop(manager);
    assert_eq!(node.wait().code(), Some(2));
    assert_eq!(site.processes(), []);
}
