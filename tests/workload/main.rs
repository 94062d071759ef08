//! Reading, generating, changing and writing workloads.

mod bad_input;
mod commands;
mod files;
mod generator;
#[path = "../mutation/mod.rs"]
mod mutation;
mod mutations;
mod readers;
mod reshape;
mod spreadsheet;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use yarnsim::model::InputError;
use yarnsim::workload::{Host, Job, Workload};

fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workload/samples").join(name)
}

fn sample_text(name: &str) -> String {
    fs::read_to_string(sample_path(name)).unwrap()
}

fn sample(name: &str) -> Workload {
    Workload::read(&[sample_path(name)]).unwrap()
}

/// Reads a file named `trace`, which says nothing of its format.
fn read(content: impl AsRef<[u8]>) -> Result<Workload, InputError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trace"), content).unwrap();
    Workload::read(&[folder.path().join("trace")])
}

/// The line and the cause of the refusal.
fn refusal(content: impl AsRef<[u8]>) -> (Option<usize>, String) {
    let error = read(content).expect_err("the input should be refused");
    assert!(error.origin.as_ref().is_some_and(|origin| origin.file.ends_with("trace")), "no file in: {error}");
    (error.origin.as_ref().and_then(|origin| origin.line), error.to_string())
}

fn cluster(nodes: usize) -> Arc<[Host]> {
    (0..nodes).map(|i| Host { name: format!("node{i}"), rack: None }).collect()
}

fn drawn(workload: &Workload, seed: u64, nodes: usize) -> Vec<Arc<Job>> {
    workload.stream(seed, &cluster(nodes)).unwrap().jobs.map(Result::unwrap).collect()
}

fn jobs(workload: &Workload) -> Vec<Arc<Job>> {
    drawn(workload, 1, 10)
}

fn durations(job: &Job) -> Vec<Vec<i64>> {
    job.stages.iter().map(|stage| stage.tasks.durations_ms().collect()).collect()
}

fn assumes(workload: &Workload, words: &str) -> bool {
    workload.assumptions().iter().filter(|assumption| assumption.contains(words)).count() == 1
}

/// The binary twin of `job_7_0001.jhist`, with counters to step over.
fn binary_history() -> Vec<u8> {
    let schema = r#"{"type":"record","name":"Event","fields":[
        {"name":"type","type":{"type":"enum","name":"T","symbols":["AM_STARTED","JOB_SUBMITTED","TASK_STARTED",
            "MAP_ATTEMPT_STARTED","MAP_ATTEMPT_FINISHED","JOB_FINISHED"]}},
        {"name":"event","type":["null",{"type":"record","name":"Any","fields":[
            {"name":"jobid","type":"string"},{"name":"jobName","type":"string"},{"name":"userName","type":"string"},
            {"name":"jobQueueName","type":"string"},{"name":"taskid","type":"string"},{"name":"taskType","type":"string"},
            {"name":"splitLocations","type":"string"},
            {"name":"counters","type":{"type":"array","items":{"type":"record","name":"Count","fields":[
                {"name":"taskid","type":"string"},{"name":"value","type":"long"}]}}},
            {"name":"acls","type":{"type":"map","values":"x.Count"}},
            {"name":"submitTime","type":"long"},{"name":"startTime","type":"long"},{"name":"finishTime","type":"long"}]}]}]}"#;
    let mut bytes = format!("Avro-Binary\n{}\n", schema.replace('\n', "")).into_bytes();
    let number = |bytes: &mut Vec<u8>, value: i64| {
        let mut rest = (value << 1) as u64;
        while rest > 0x7f {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    };
    for (kind, second) in [600, 0, 602, 605, 615, 617].into_iter().enumerate() {
        bytes.extend([2 * kind as u8, 2]);
        for text in ["job_7_0001", "sum", "ann", "root.ann", "m0", "MAP", "n1,n2"] {
            number(&mut bytes, text.len() as i64);
            bytes.extend(text.bytes());
        }
        // One counter, then one entry of the map.
        bytes.extend(b"\x02\x02x\x0a\x00\x02\x02k\x02y\x0c\x00");
        (0..3).for_each(|_| number(&mut bytes, 1_700_000_000_000 + second * 1000));
    }
    bytes
}
