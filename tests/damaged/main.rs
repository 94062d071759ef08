//! Damaged settings, scenarios and transcripts must be read or refused, but never cause a panic.

#[path = "../mutation/mod.rs"]
mod mutation;

use std::fs::{self, File};
use std::io::{self, read_to_string};
use std::path::Path;

use flate2::read::GzDecoder;
use tempfile::TempDir;
use yarnsim::conf::Conf;
use yarnsim::scenario::Loader;
use yarnsim::{Checked, Machines};

use mutation::damage;

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new("tests/damaged/samples").join(name)).unwrap()
}

#[test]
fn damaged_settings_never_cause_a_panic() {
    let mut samples = ["capacity.txt", "classifications.json", "fair.xml"].map(sample).to_vec();
    samples.push(fs::read("scenarios/guides/products/capacity-scheduler.xml").unwrap());
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("settings");
    let exercise = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        let conf = Conf::load(std::slice::from_ref(&file)).ok()?;
        let _ = conf.to_xml();
        let machines = [None, Some(Machines { count: 3, memory_mb: None, vcores: None })];
        Some(machines.map(|machines| Checked::of_conf(&conf, machines).to_string()))
    };
    samples.iter().for_each(|sample| assert!(exercise(sample).unwrap()[0].contains("0 errors")));
    damage("settings", &samples, |bytes| drop(exercise(bytes)));
}

#[test]
fn damaged_scenarios_never_cause_a_panic() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("scenario.toml");
    fs::write(folder.path().join("jobs.csv"), sample("jobs.csv")).unwrap();
    let exercise = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        let study = Loader::default().read(&file)?;
        let changes = study.sweep.iter().filter_map(|axis| axis.values.last());
        study.recipe.with(changes).build().map(|scenario| Checked::of_scenario(&scenario))
    };
    exercise(&sample("scenario.toml")).unwrap();
    damage("scenario", &[sample("scenario.toml")], |bytes| drop(exercise(bytes)));
}

#[test]
fn damaged_transcripts_never_cause_a_panic() {
    for name in ["fifo-normalise", "capacity-json-mappings", "capacity-one-app", "fair-one-app"] {
        let (case, folder) = (Path::new("conformance/cases").join(name), TempDir::new().unwrap());
        fs::create_dir(folder.path().join("conf")).unwrap();
        for file in fs::read_dir(case.join("conf")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path().join("conf").join(file.file_name())).unwrap();
        }
        let calls = read_to_string(GzDecoder::new(File::open(case.join("calls.jsonl.gz")).unwrap())).unwrap();
        let exercise = |bytes: &[u8]| {
            fs::write(folder.path().join("calls.jsonl"), bytes).unwrap();
            yarnsim::transcript::replay(folder.path(), &mut io::sink())
        };
        exercise(calls.as_bytes()).unwrap();
        damage(name, &[calls.into_bytes()], |bytes| drop(exercise(bytes)));
    }
}
