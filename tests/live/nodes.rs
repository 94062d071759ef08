//! Nodes that fall silent, crash, stop or are taken out.

use rustix::process::Signal;

use crate::harness::{GATED, STUBBORN, Site, kill, until_true};

/// Two tasks that do not both fit on the node of their ApplicationMaster.
pub const SPREAD: [&str; 4] = ["-n", "2", "--memory", "2500m"];

pub fn state_of(site: &Site, node: &str) -> String {
    site.get(&format!("nodes/{node}"))["node"]["state"].as_str().unwrap().into()
}

fn runs(site: &Site, started: &str) -> bool {
    site.processes().iter().any(|(_, container)| started.starts_with(container))
}

#[test]
fn a_silent_node_expires_its_task_runs_elsewhere_and_on_its_return_it_kills_the_old_one() {
    let site = Site::new("yarn.nm.liveness-monitor.expiry-interval-ms=5000");
    let (_manager, _first) = (site.manager(), site.node("first"));
    let id = site.detach(&SPREAD, GATED);
    site.until_lines("started", 1);
    let second = site.node("second");
    let abandoned = site.until_lines("started", 2).remove(1);

    second.signal(Signal::STOP);
    let _third = site.node("third");
    assert!(site.until_lines("started", 3)[2].ends_with("third"));
    assert!(state_of(&site, "second") == "LOST" && runs(&site, &abandoned));

    second.signal(Signal::CONT);
    until_true("the old task is killed", || !runs(&site, &abandoned));
    assert_eq!(state_of(&site, "second"), "RUNNING");
    site.write("go", "");
    assert_eq!(site.outcome(&id), "SUCCEEDED");
}

#[test]
fn a_node_that_is_killed_takes_its_containers_along_and_the_work_is_done_again() {
    let site = Site::new("");
    let (_manager, node) = (site.manager(), site.node("only"));
    let id = site.detach(&[], &format!("[ -e @/go ] && exit; {STUBBORN}"));
    site.until_lines("started", 1);

    drop(node);
    site.until_no_process_is_left();
    site.write("go", "");
    let _node = site.node("only");
    assert_eq!(site.outcome(&id), "SUCCEEDED");
}

#[test]
fn a_restarted_node_kills_orphans_whose_guard_was_killed_too() {
    let site = Site::new("");
    let (_manager, node) = (site.manager(), site.node("only"));
    site.detach(&["--master", "--max-attempts", "1"], "echo $PPID >> @/guard; sleep 600 & wait");
    let guard = site.until_lines("guard", 1)[0].parse().unwrap();

    node.signal(Signal::STOP);
    kill(guard);
    drop(node);
    assert!(!site.processes().is_empty());
    let _node = site.node("only");
    site.until_no_process_is_left();
}

#[test]
fn a_node_that_is_stopped_says_so_and_a_second_of_its_name_is_refused() {
    let site = Site::new("");
    let (_manager, mut node) = (site.manager(), site.node("only"));
    assert!(site.fail(2, &["nodemanager", "--name", "only"]).contains("another NodeManager"));
    assert!(site.fail(2, &["nodemanager", "--name", "tiny", "--memory", "64m"]).contains("minimum allocation"));

    node.signal(Signal::TERM);
    assert!(node.wait().success());
    assert_eq!(state_of(&site, "only"), "SHUTDOWN");
}

#[test]
fn graceful_decommissioning_drains_a_node_even_across_a_restart() {
    let site = Site::new("yarn.resourcemanager.nodes.exclude-path=@/exclude");
    site.write("exclude", "");
    let (manager, mut old) = (site.manager(), site.node("old"));
    let id = site.detach(&[], GATED);
    site.until_lines("started", 1);

    site.write("exclude", "\u{feff}# retired\r\nOLD other\r\n");
    site.run(&["rmadmin", "-refreshNodes", "-g"]);
    drop(manager);
    let (_manager, _new) = (site.manager(), site.node("new"));
    until_true("the old node is back", || site.read("manager.log").contains("node old has registered"));
    site.run(&["submit", "--", "[ $NM_HOST = new ]"]);
    assert_eq!(state_of(&site, "old"), "DECOMMISSIONING");

    site.write("go", "");
    assert!(old.wait().success());
    assert_eq!([site.outcome(&id), state_of(&site, "old")], ["SUCCEEDED", "DECOMMISSIONED"]);
    assert_eq!(site.lines("started").len(), 1);
}

#[test]
fn a_node_that_the_include_file_drops_goes_at_once_and_stays_out() {
    let site = Site::new("yarn.resourcemanager.nodes.include-path=@/include");
    site.write("include", "old");
    let (_manager, mut old) = (site.manager(), site.node("old"));
    site.detach(&[], STUBBORN);
    site.until_lines("started", 1);

    site.write("include", "<hosts><host><name>new</name></host></hosts>");
    site.run(&["rmadmin", "-refreshNodes"]);
    assert!(old.wait().success());
    assert_eq!(site.processes(), []);
    assert!(site.fail(2, &["nodemanager", "--name", "old"]).contains("keep node old out"));
}
