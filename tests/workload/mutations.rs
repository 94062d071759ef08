//! Damaged copies of the samples must be read or refused, but never cause a panic.

use yarnsim::workload::{Census, JobStream, Reshape, Workload, write_workload};

use crate::files::{TEXT_TRACES, gzip, zstd};
use crate::generator::EXAMPLE;
use crate::mutation::damage;
use crate::{binary_history, cluster, read, sample_text};

fn waits(mut stream: JobStream) -> bool {
    stream.jobs.any(|job| !job.unwrap().after.is_empty())
}

/// What is accepted must be sound: in order, and fit to be written and read again.
fn exercise(bytes: &[u8]) {
    let Ok(workload) = read(bytes) else { return };
    let some = |workload: &Workload| {
        let JobStream { hosts, jobs } = workload.stream(1, &cluster(4)).unwrap();
        let small = jobs.take(4).take_while(|job| job.as_ref().is_ok_and(|job| job.task_count() < 10_000));
        JobStream { hosts, jobs: Box::new(small) }
    };
    assert!(some(&workload).jobs.map(|job| job.unwrap().submit_ms).is_sorted());
    Census::of(some(&workload.reshaped(&Reshape { from_ms: 1, load: 1.5, ..Reshape::default() }))).unwrap();
    let mut written = Vec::new();
    let count = write_workload(&mut written, workload.cluster(), some(&workload)).unwrap();
    // A part of a trace may wait for a job in the rest.
    if count > 0 && (count as f64 == workload.expected_jobs() || !waits(some(&workload))) {
        read(written).unwrap_or_else(|error| panic!("what was written is refused: {error}"));
    }
}

#[test]
fn damaged_samples_never_cause_a_panic() {
    let texts =
        TEXT_TRACES.into_iter().chain(["rest-nodes.json", "sls-nodes.json", "rumen-nodes.json"]).map(sample_text);
    let mut samples: Vec<Vec<u8>> = texts.chain([EXAMPLE.into()]).map(String::into_bytes).collect();
    samples.extend([binary_history(), gzip(&samples[0]), zstd(&samples[0])]);
    damage("trace", &samples, exercise);
}
