//! `yarnsim inspect`, `convert` and `generate`.

use std::fs;

use assert_cmd::assert::Assert;
use serde_json::Value;
use yarnsim::model::units::DurationMs;

use crate::files::TEXT_TRACES;
use crate::generator::EXAMPLE;
use crate::{drawn, durations, jobs, read, sample, sample_path, sample_text};

fn yarnsim(args: &[&str]) -> Assert {
    assert_cmd::cargo::cargo_bin_cmd!("yarnsim").current_dir(sample_path("")).args(args).assert()
}

fn printed(args: &[&str]) -> String {
    String::from_utf8(yarnsim(args).success().get_output().stdout.clone()).unwrap()
}

#[test]
fn inspect_counts_tasks_as_the_trace_recorded_them() {
    let facts: Value = serde_json::from_str(&printed(&["inspect", "rumen.json", "--format", "json"])).unwrap();
    assert_eq!((facts["apps"].as_u64(), facts["tasks"].as_u64()), (Some(2), Some(4)));
    assert_eq!(facts["task_seconds"], 109.0);
    assert!(printed(&["inspect", "rumen.json"]).contains("- no queue is stated, so `default` is used (1 job)"));
    assert!(printed(&["inspect", "sls-nodes.json"]).contains("2 nodes in 2 racks"));
}

#[test]
fn inspect_shows_what_the_files_hold_in_their_own_terms() {
    let text = printed(&["inspect", "spark-events", "swim.tsv", "resourcemanager.log", "--format", "json"]);
    let held = &serde_json::from_str::<Value>(&text).unwrap()["in_files"];
    assert_eq!(held["Spark event log"]["executor-seconds"], 19.0);
    assert_eq!(held["SWIM sample"]["shuffle bytes"], 2_147_483_648u64);
    assert_eq!(held["ResourceManager log"]["containers granted"], 5);
    assert!(printed(&["inspect", "job_7_0001.jhist"]).contains("In files   events 8;"));
}

#[test]
fn durations_are_written_in_seconds_without_trailing_zeros() {
    let written = serde_json::to_string(&[0, 5, 50, 1500, 60_000, -1001].map(DurationMs)).unwrap();
    assert_eq!(written, r#"["0s","0.005s","0.05s","1.5s","60s","-1.001s"]"#);
}

#[test]
fn converting_any_trace_loses_nothing() {
    for name in TEXT_TRACES {
        let (original, converted) = (sample(name), read(printed(&["convert", name])).unwrap());
        assert_eq!(jobs(&converted), jobs(&original), "{name}");
        assert_eq!((converted.cluster(), converted.hosts()), (original.cluster(), original.hosts()), "{name}");
    }
}

#[test]
fn anonymising_leaves_no_name_but_keeps_the_work() {
    let text = printed(&["convert", "native.json", "resourcemanager.log", "--anonymise"]);
    for name in
        ["ann", "bob", "etl", "report", "load\"]", "left", "sleep", "\"gpu", "/r1", "/r2", "application_", "a,b"]
    {
        assert!(!text.contains(name), "{name} is still in {text}");
    }
    let all = jobs(&read(text).unwrap());
    assert_eq!(durations(&all[0]), durations(&jobs(&sample("native.json"))[0]));
    assert_eq!(all.iter().flat_map(|job| &job.after).collect::<Vec<_>>(), [&all[0].id]);
    assert!(printed(&["convert", "native.json", "--anonymise", "--keep-queues"]).contains("root.etl"));
}

#[test]
fn convert_does_not_write_over_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace");
    fs::write(&trace, sample_text("sls.json")).unwrap();
    yarnsim(&["convert", folder.path().to_str().unwrap(), "--out", trace.to_str().unwrap()]).code(2);
    assert_eq!(fs::read_to_string(trace).unwrap(), sample_text("sls.json"));
}

#[test]
fn generate_writes_the_jobs_that_a_scenario_would_draw() {
    let folder = tempfile::tempdir().unwrap();
    let [description, out] = ["day.toml", "day.json"].map(|name| folder.path().join(name).display().to_string());
    let text = EXAMPLE.replace("jobs = 3000", "jobs = 20");
    fs::write(&description, &text).unwrap();
    yarnsim(&["generate", &description, "--seed", "9", "--out", &out]).success();
    let outline = |job: &std::sync::Arc<yarnsim::workload::Job>| (job.id.clone(), job.submit_ms, durations(job));
    let (written, expected) = (jobs(&read(fs::read(out).unwrap()).unwrap()), drawn(&read(text).unwrap(), 9, 100));
    assert_eq!(written.iter().map(outline).collect::<Vec<_>>(), expected.iter().map(outline).collect::<Vec<_>>());
    yarnsim(&["generate", "sls.json"]).code(2);
}
