//! The commands that simulate scenarios, tested through the binary.

mod explain;
mod limits;
mod outputs;
mod run;
mod size;
mod sweep;
mod tune;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Two nodes, each with room for eight containers of 1 GB.
const NODES: &str = "[[nodes]]\ncount = 2\nmemory = \"8g\"\nvcores = 8\n";
/// Lets ApplicationMasters take half of the cluster.
const HALF_FOR_MASTERS: &str = "[set]\n\"yarn.scheduler.capacity.maximum-am-resource-percent\" = 0.5\n";

/// A job of `ann` in the default queue, with `tasks` tasks of 1 GB and one minute.
fn job(id: &str, submit_s: u32, tasks: u32) -> Value {
    let stages = json!([{ "count": tasks, "duration": "1m" }]);
    json!({ "id": id, "user": "ann", "queue": "default", "submit": format!("{submit_s}s"), "stages": stages })
}

fn with(mut job: Value, key: &str, value: impl Into<Value>) -> Value {
    job[key] = value.into();
    job
}

fn slo(metric: &str, max: &str) -> String {
    format!("[[slo]]\nmetric = \"{metric}\"\nmax = \"{max}\"\n")
}

/// A folder in which to run yarnsim, with `jobs.json` and `case.toml`.
struct Desk(TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new(jobs: &[Value], scenario: &[&str]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("jobs.json", &json!({ "yarnsim_workload": 1, "jobs": jobs }).to_string());
        desk.scenario("case.toml", scenario);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn scenario(&self, name: &str, parts: &[&str]) {
        let up = "../".repeat(name.matches('/').count());
        self.write(name, &format!("workload = \"{up}jobs.json\"\n{}", parts.join("\n")));
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Runs yarnsim with the words of `line`, and checks its exit status.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> Ran {
        let ran = self.yarnsim(line);
        assert_eq!(ran.status, status, "yarnsim {line}\n{}{}", ran.out, ran.err);
        ran
    }

    fn yarnsim(&self, line: &str) -> Ran {
        let output = cargo_bin_cmd!("yarnsim").current_dir(self.0.path()).args(line.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Every file below a folder, by its relative path.
    fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let found = glob::glob(&format!("{}/**/*", root.display())).unwrap().map(Result::unwrap);
        let read = |file: &Path| (file.strip_prefix(&root).unwrap().to_owned(), fs::read(file).unwrap());
        found.filter(|path| path.is_file()).map(|file| read(&file)).collect()
    }

    #[track_caller]
    fn assert_same_files(&self, one: &str, other: &str) {
        let (one, other) = (self.files(one), self.files(other));
        assert_eq!(Vec::from_iter(one.keys()), Vec::from_iter(other.keys()));
        assert_eq!(one.iter().find(|(name, bytes)| other[*name] != **bytes).map(|(name, _)| name), None);
    }
}

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}
