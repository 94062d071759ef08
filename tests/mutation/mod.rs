//! Seeded damage to sample files, for the tests that no input causes a panic.
//!
//! `YARNSIM_MUTATIONS=100000 cargo test damaged` tries more of each, and `YARNSIM_MUTATION_SEED` tries others.
//! `YARNSIM_MUTATION_FILES`, a list like `PATH`, names files to damage in place of the samples. A failing input is left
//! in Cargo's `target/tmp`.

use std::panic::{self, RefUnwindSafe};
use std::path::Path;
use std::{env, fs};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use yarnsim::model::random;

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

/// Gives `exercise` damaged copies of each sample, and fails if it panics.
pub fn damage(name: &str, samples: &[Vec<u8>], exercise: impl Fn(&[u8]) + RefUnwindSafe) {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let (rounds, seed) = (setting("YARNSIM_MUTATIONS", 25), setting("YARNSIM_MUTATION_SEED", 1));
    let files: Option<Vec<_>> = env::var_os("YARNSIM_MUTATION_FILES")
        .map(|paths| env::split_paths(&paths).map(|path| fs::read(path).unwrap()).collect());
    let samples = files.as_deref().unwrap_or(samples);
    for round in 0..rounds {
        let mut rng = random::stream(seed, "mutation", round);
        for mut bytes in samples.iter().cloned() {
            (0..rng.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
            if panic::catch_unwind(|| exercise(&bytes)).is_err() {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("damaged-{name}"));
                fs::write(&kept, bytes).unwrap();
                panic!("round {round} of seed {seed} failed; its input is in {}", kept.display());
            }
        }
    }
}
