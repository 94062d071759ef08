//! Damaged copies of the samples must be read or refused, but never cause a panic.
//!
//! `YARNSIM_MUTATIONS=100000 cargo test --test workload mutations` tries more of each, and `YARNSIM_MUTATION_SEED`
//! tries others. A failing input is left in Cargo's `target/tmp`.

use std::path::Path;
use std::{env, fs, panic};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use yarnsim::model::random;
use yarnsim::workload::{Census, JobStream, Reshape, Workload, write_workload};

use crate::files::{TEXT_TRACES, gzip, zstd};
use crate::generator::EXAMPLE;
use crate::{binary_history, cluster, read, sample_text};

const NUMBERS: [&str; 14] = [
    "0",
    "-1",
    "1",
    "0.5",
    "1e308",
    "nan",
    "null",
    "\"\"",
    "4294967296",
    "3153600000000",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "99999999999999999999999",
];
const PIECES: [&str; 14] = ["\"", "{", "}", "[", "]", ",", ":", "\n", "\t", "\\", "é", "/", " ", "_"];

fn mutate(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.random_range(0..=bytes.len());
    let end = (at + rng.random_range(1..40)).min(bytes.len());
    let next = |from: usize, wanted: fn(&u8) -> bool| bytes[from..].iter().position(wanted).map(|gap| from + gap);
    let (range, with) = match rng.random_range(0..10) {
        0 => (at..end, Vec::new()),
        1 => (at..at, PIECES.choose(rng).unwrap().as_bytes().into()),
        2 => (at..end.min(at + 1), vec![rng.random()]),
        3 => (at..bytes.len(), Vec::new()),
        4 | 5 => {
            let start = next(at, |&byte| byte == b'\n').unwrap_or(at);
            let line = start..next(end.max(start + 1).min(bytes.len()), |&byte| byte == b'\n').unwrap_or(start);
            (line.clone(), bytes[line].repeat(rng.random_range(0..2) * 2))
        }
        _ => {
            let start = next(at, u8::is_ascii_digit).unwrap_or(at);
            let number = start..next(start, |byte| !byte.is_ascii_digit()).unwrap_or(start);
            (number, NUMBERS.choose(rng).unwrap().as_bytes().into())
        }
    };
    bytes.splice(range, with);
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
    if write_workload(&mut written, workload.cluster(), some(&workload)).unwrap() > 0 {
        read(written).unwrap_or_else(|error| panic!("what was written is refused: {error}"));
    }
}

#[test]
fn damaged_samples_never_cause_a_panic() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let (rounds, seed) = (setting("YARNSIM_MUTATIONS", 25), setting("YARNSIM_MUTATION_SEED", 1));
    let texts =
        TEXT_TRACES.into_iter().chain(["rest-nodes.json", "sls-nodes.json", "rumen-nodes.json"]).map(sample_text);
    let mut samples: Vec<Vec<u8>> = texts.chain([EXAMPLE.into()]).map(String::into_bytes).collect();
    samples.extend([binary_history(), gzip(&samples[0]), zstd(&samples[0])]);
    for round in 0..rounds {
        let mut rng = random::stream(seed, "mutation", round);
        for mut bytes in samples.iter().cloned() {
            (0..rng.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
            if panic::catch_unwind(|| exercise(&bytes)).is_err() {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutation");
                fs::write(&kept, bytes).unwrap();
                panic!("round {round} of seed {seed} failed; its input is in {}", kept.display());
            }
        }
    }
}
