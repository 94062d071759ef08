//! What a container gets, and how it ends.

use std::fs::{self, File};
use std::io::Write;

use rustix::process::Signal;

use crate::harness::{STUBBORN, Site, TWO_QUEUES, until_true};

#[test]
fn the_greeting_example_succeeds_and_its_output_is_in_the_logs() {
    let site = Site::new("");
    let _cluster = site.cluster(&[]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello.sh");
    let id = site.run(&["submit", "--file", example, "--", "./hello.sh"]);

    assert_eq!(site.app(&id)["finalStatus"], "SUCCEEDED");
    let container = id.replace("application", "container") + "_01_000002";
    assert!(site.run(&["logs", "-applicationId", &id]).contains(&format!("Hello from {container} on node")));
    let tail = site.run(&["logs", "-containerId", &container, "-log_files", "stdout", "-size", "-6"]);
    assert!(tail.contains("LogContents:\nnode"), "{tail}");
}

#[test]
fn a_container_gets_yarns_variables_and_markers_and_no_secret() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let line = "env > @/env; echo '{\"a\":{\"b\":1}}' {{USER}} > <LOG_DIR>/extra";
    let id = site.run(&["submit", "--env", "WHERE={{NM_HOST}}<CPS><LOG_DIR>", "--env", "USER=root", "--", line]);

    let env = site.lines("env");
    let value = |name: &str| env.iter().find_map(|line| line.strip_prefix(&format!("{name}=")));
    assert_eq!(value("USER"), Some("olga"));
    assert!(value("PWD").unwrap().ends_with(&format!("{id}/{}", value("CONTAINER_ID").unwrap())));
    assert_eq!(value("WHERE").unwrap(), format!("node0:{}", value("LOG_DIRS").unwrap()));
    assert_eq!(["YARNSIM_TOKEN", "YARNSIM_HOME", "YARNSIM_JOB"].map(value), [None; 3]);
    assert!(site.run(&["logs", "-applicationId", &id]).contains("{\"a\":{\"b\":1}} olga"));
    until_true("the work folders are deleted", || !site.path(&format!("home/nodes/node0/local/{id}")).exists());
}

#[test]
fn several_words_reach_the_program_as_they_were_typed() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let id = site.run(&["submit", "--", "printf", "[%s]", "it's", "$HOME; `id`", "", "by {{USER}}"]);
    assert!(site.run(&["logs", "-applicationId", &id]).contains("[it's][$HOME; `id`][][by olga]"));
}

#[test]
fn uploads_are_fetched_once_for_a_node_and_archives_are_unpacked() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    // Larger than one value of the store.
    site.write("large data.txt", &"x".repeat(1_500_000));
    site.write("inner", "from tar\n");
    let mut tar = tar::Builder::new(File::create(site.path("a.tar")).unwrap());
    tar.append_path_with_name(site.path("inner"), "inner").and_then(|()| tar.finish()).unwrap();
    let mut zip = zip::ZipWriter::new(File::create(site.path("b.zip")).unwrap());
    zip.start_file("inner", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"from zip\n").and_then(|()| Ok(zip.finish()?)).unwrap();

    let line = "echo $(stat -Lc '%s %i' large*) $(cat a.tar/inner b.zip/inner) >> @/seen";
    site.run(&[
        "submit",
        "-n",
        "3",
        "--file",
        "large data.txt",
        "--archive",
        "a.tar",
        "--archive",
        "b.zip",
        "--",
        line,
    ]);
    let seen = site.lines("seen");
    assert!(seen[0].starts_with("1500000 ") && seen[0].ends_with(" from tar from zip"), "{seen:?}");
    assert_eq!(seen, [seen[0].as_str(); 3]);
    assert!(site.fail(1, &["submit", "--archive", "large data.txt", "true"]).contains("the file large data.txt"));
}

#[test]
fn a_failed_task_is_retried_and_one_that_keeps_failing_fails_the_application() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    site.run(&["submit", "--", "echo try >> @/tries; [ $(wc -l < @/tries) = 3 ]"]);
    assert_eq!(site.lines("tries").len(), 3);

    let complaint = site.fail(1, &["submit", "--", "echo no such table >&2; exit 7"]);
    assert!(complaint.contains("failed 4 times") && complaint.contains("status 7"), "{complaint}");
    assert!(complaint.contains("no such table"), "{complaint}");
}

/// Holds about 300 MB in a grandchild.
const HOG: &str = "(head -c 300000000 /dev/zero; sleep 600) | (tail -c 300000000; true)";

#[test]
fn a_container_over_its_physical_memory_is_killed() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let complaint = site.fail(1, &["submit", "--master", "--max-attempts", "1", "--memory", "128m", "--", HOG]);
    assert!(complaint.contains("status -104") && complaint.contains("limit is 128 MB"), "{complaint}");
    site.until_no_process_is_left();
}

#[test]
fn a_container_over_its_virtual_memory_is_killed() {
    let site = Site::new("yarn.nodemanager.pmem-check-enabled=false\nyarn.nodemanager.vmem-check-enabled=true");
    let _cluster = site.cluster(&["--nodes", "1"]);
    site.run(&["submit", "sleep", "1"]);
    let complaint = site.fail(1, &["submit", "--master", "--max-attempts", "1", "--memory", "128m", "--", HOG]);
    assert!(complaint.contains("status -103") && complaint.contains("limit is 269 MB"), "{complaint}");
}

#[test]
fn a_kill_gives_sigterm_first_and_leaves_no_process() {
    let site = Site::new("yarn.nodemanager.sleep-delay-before-sigkill.ms=3000");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let polite = site.detach(&[], "trap 'echo term > @/heard; exit' TERM; echo >> @/started; sleep 600 & wait");
    let stubborn = site.detach(&[], STUBBORN);
    site.until_lines("started", 2);

    assert!(site.run(&["app", "-kill", &polite, &stubborn]).contains(&format!("Killed application {stubborn}")));
    site.until_no_process_is_left();
    assert_eq!(site.read("heard"), "term\n");
    assert_eq!(site.app(&stubborn)["diagnostics"], "killed by olga");
}

#[test]
fn what_a_task_leaves_running_ends_with_it() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    site.run(&["submit", "--", "(setsid sleep 600 &); sleep 600 &"]);
    site.until_no_process_is_left();
}

#[test]
fn preemption_leaves_no_process_of_its_victims() {
    let monitor = "yarn.resourcemanager.scheduler.monitor.enable=true
yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval=100
yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=100
yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=1
yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor=1";
    let site = Site::new(&format!("{TWO_QUEUES}{monitor}"));
    let _cluster = site.cluster(&["--nodes", "1"]);
    let greedy = site.detach(&["-n", "3", "--master-memory", "1g"], STUBBORN);
    let first = site.until_lines("started", 3);

    site.run(&["submit", "--queue", "etl", "--", "true"]);
    let preempted = site.app(&greedy)["numNonAMContainerPreempted"].as_u64().unwrap() as usize;
    assert!(preempted > 0);
    let alive = || first.iter().filter(|id| site.processes().iter().any(|(_, container)| container == *id)).count();
    until_true("the victims are gone", || alive() == 3 - preempted);
    site.until_lines("started", 3 + preempted);
}

#[test]
fn ctrl_c_stops_a_local_cluster_with_all_its_processes() {
    let site = Site::new("");
    let mut cluster = site.cluster(&[]);
    let id = site.detach(&["-n", "2"], STUBBORN);
    site.until_lines("started", 2);

    cluster.signal(Signal::INT);
    assert!(cluster.wait().success());
    assert_eq!(site.processes(), []);
    let _again = site.cluster(&[]);
    assert_eq!(site.app(&id)["state"], "KILLED");
}

#[test]
fn ctrl_c_on_submit_kills_its_application() {
    let site = Site::new("");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let mut submit = site.spawn("submit", &["submit", "--", STUBBORN]);
    site.until_lines("started", 1);

    submit.signal(Signal::INT);
    assert_eq!(submit.wait().code(), Some(1));
    site.until_no_process_is_left();
}

#[test]
fn logs_are_deleted_after_their_retention_time_and_no_sooner() {
    let site = Site::new("yarn.nodemanager.log.retain-seconds=1");
    let _cluster = site.cluster(&["--nodes", "1"]);
    let running = site.detach(&[], "echo still here; echo >> @/started; sleep 600");
    site.until_lines("started", 1);
    site.run(&["submit", "--", "echo gone"]);

    until_true("one folder is left", || fs::read_dir(site.path("home/nodes/node0/log")).unwrap().count() == 1);
    assert!(site.run(&["logs", "-applicationId", &running]).contains("still here"));
}
