//! `yarnsim run --live`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{STUBBORN, Site};

/// Writes `test.toml`, with one job that has these further fields.
fn scenario(site: &Site, nodes: u32, mut job: Value) {
    job["id"] = "job".into();
    job["master"] = json!({"startup": "100ms", "exit": "100ms", "heartbeat": "100ms", "task_launch": "10ms"});
    let workload = json!({"yarnsim_workload": 1, "jobs": [job]}).to_string();
    site.write("test.json", &workload.replace("@/", &site.path("").display().to_string()));
    let fast = "'yarn.resourcemanager.nodemanagers.heartbeat-interval-ms' = 100";
    site.write(
        "test.toml",
        &format!("workload = 'test.json'\n[[nodes]]\ncount = {nodes}\nmemory = '8g'\n[set]\n{fast}"),
    );
}

#[test]
fn only_a_live_run_runs_commands_and_it_retries_one_that_fails() {
    let site = Site::new("");
    let command = "echo $YARNSIM_TASK_INDEX | tee -a @/ran; [ $YARNSIM_TASK_INDEX != 1 ] || ! mkdir @/failed";
    let stages = json!([{"count": 3, "duration": "100ms", "command": command}, {"count": 1, "duration": "500ms"}]);
    scenario(&site, 1, json!({"stages": stages}));
    site.run(&["run", "test.toml"]);
    assert_eq!(site.read("ran"), "");

    let output = site.try_run(&["run", "test.toml", "--live"]);
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("This will take about"));
    let mut ran = site.lines("ran");
    ran.sort();
    assert_eq!(ran, ["0", "1", "1", "2"]);
    let summary: Value = serde_json::from_str(&site.read("reports/test/summary.json")).unwrap();
    assert!(summary["apps"]["succeeded"] == 1 && summary["makespan_ms"].as_i64().unwrap() > 500, "{summary}");
    let logs = glob::glob(site.path("reports/test/live/logs/*/*/stdout").to_str().unwrap()).unwrap();
    assert_eq!(logs.count(), 5);
}

#[test]
fn the_tasks_of_an_executor_are_processes_of_their_own() {
    let site = Site::new("");
    let stages = json!([{"count": 4, "duration": "100ms", "command": "echo $CONTAINER_ID >> @/ran"}]);
    scenario(&site, 1, json!({"executors": {"count": 1, "slots": 2, "memory": "1g"}, "stages": stages}));
    site.run(&["run", "test.toml", "--live"]);
    let ran = site.lines("ran");
    assert_eq!(ran, [ran[0].as_str(); 4]);
}

#[test]
fn too_many_processes_at_once_are_refused_before_any_starts() {
    let site = Site::new("");
    scenario(&site, 100, json!({"stages": [{"count": 700, "duration": "1h", "command": "echo >> @/ran"}]}));
    assert!(site.fail(2, &["run", "test.toml", "--live"]).contains("limited to 500 processes"));
    assert_eq!(site.read("ran"), "");
}

#[test]
fn ctrl_c_stops_a_live_run_with_all_its_processes() {
    let site = Site::new("");
    scenario(&site, 1, json!({"stages": [{"count": 2, "duration": "1h", "command": STUBBORN}]}));
    let mut run = site.spawn("run", &["run", "test.toml", "--live"]);
    site.until_lines("started", 2);

    run.signal(Signal::INT);
    assert_eq!(run.wait().code(), Some(2));
    assert_eq!(site.processes(), []);
}
