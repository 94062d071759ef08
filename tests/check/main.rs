//! `yarnsim check`, tested through the binary.

mod capacity;
mod fair;
mod sizes;

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::TempDir;

const CAPACITY_FILE: &str = "capacity-scheduler.xml";
const FAIR_FILE: &str = "fair-scheduler.xml";
const SITE_FILE: &str = "yarn-site.xml";
const SELECTS_FAIR: &str = "yarn.resourcemanager.scheduler.class=FairScheduler";

/// Hadoop's XML for the `key=value` words of a text. The first is on line 2, and each further one on the next.
fn properties(prefix: &str, settings: &str) -> String {
    let lines = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    let lines =
        lines.map(|(key, value)| format!("<property><name>{prefix}{key}</name><value>{value}</value></property>\n"));
    format!("<configuration>\n{}</configuration>", lines.collect::<String>())
}

fn site(settings: &str) -> (&'static str, String) {
    (SITE_FILE, properties("", settings))
}

fn capacity(settings: &str) -> (&'static str, String) {
    (CAPACITY_FILE, properties("yarn.scheduler.capacity.", settings))
}

fn fair(elements: &str) -> (&'static str, String) {
    (FAIR_FILE, format!("<allocations>\n{elements}\n</allocations>"))
}

struct Checked {
    status: i32,
    json: Value,
    /// What the same command prints for people, on both streams.
    text: String,
}

/// Checks a folder with these files.
fn check(files: &[(&str, String)]) -> Checked {
    check_with(files, ".")
}

fn check_with(files: &[(&str, String)], arguments: &str) -> Checked {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let run = |format| {
        let mut command = cargo_bin_cmd!("yarnsim");
        command.current_dir(&folder).args(["check", "--format", format]).args(arguments.split(' ')).output().unwrap()
    };
    let (json, text) = (run("json"), run("text"));
    Checked {
        status: json.status.code().unwrap(),
        json: serde_json::from_slice(&json.stdout).unwrap_or_default(),
        text: String::from_utf8([text.stdout, text.stderr].concat()).unwrap(),
    }
}

impl Checked {
    /// For each leaf, its path and the values of some of its fields.
    fn leaves(&self, fields: &[&str]) -> Vec<String> {
        let row = |leaf: &Value| {
            let values = fields.iter().map(|field| format!(" {}", leaf.pointer(&format!("/{field}")).unwrap()));
            leaf["path"].as_str().unwrap().to_owned() + &values.collect::<String>()
        };
        self.json["queues"].as_array().unwrap().iter().map(row).collect()
    }

    /// The kind and line of each finding of one severity.
    fn found(&self, severity: &str) -> Vec<String> {
        let all = self.json["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == severity);
        all.map(|finding| format!("{} {}", finding["kind"].as_str().unwrap(), finding["line"])).collect()
    }

    #[track_caller]
    fn assert_says(&self, phrases: &[&str]) {
        phrases.iter().for_each(|phrase| assert!(self.text.contains(phrase), "no `{phrase}` in:\n{}", self.text));
    }
}

#[test]
fn the_value_of_a_setting_that_is_not_used_is_never_shown() {
    let settings = "yarn.scheduler.fair.pasword=hunter2 yarn.scheduler.minimum-alocation-mb=hunter2 \
                    yarn.acl.enable=hunter2 ssl.password=hunter2 ssl.password=hunter3";
    let checked = check(&[site(settings), fair("<queue name='a'><token>hunter2</token></queue>")]);
    checked.assert_says(&["pasword", "did you mean yarn.scheduler.minimum-allocation-mb?", "neither true", "<token>"]);
    assert!(!format!("{}{}", checked.text, checked.json).contains("hunter"));
}

#[test]
fn json_gives_each_files_properties_and_the_configured_sizes() {
    let checked = check(&[
        site("a=1 a=2 yarn.nodemanager.resource.memory-mb=4096"),
        capacity("root.queues=a root.a.capacity=100"),
    ]);
    assert_eq!(checked.json["files"], json!({"./yarn-site.xml": 3, "./capacity-scheduler.xml": 2}));
    let sizes = ["node_mb", "minimum_allocation_mb"].map(|name| &checked.json["sizes"][name]);
    assert_eq!(sizes, [4096, 1024]);
}

#[test]
fn other_keys_of_hadoop_are_no_misspellings() {
    let checked =
        check(&[site("yarn.resourcemanager.scheduler.address=rm:8030 yarn.nodemanager.recovery.enabled=true")]);
    assert_eq!(checked.found("warning"), [""; 0]);
}

#[test]
fn warnings_fail_only_a_strict_check() {
    let files = [fair("<queue name='a'><wieght>2</wieght></queue>")];
    assert_eq!((check(&files).status, check_with(&files, ". --strict").status), (0, 1));
    assert_eq!(check_with(&[site("a=b")], ". --strict").status, 0);
}

#[test]
fn queues_for_a_scheduler_that_is_not_selected_are_pointed_out_and_still_read() {
    let files = [site("a=b"), fair("<queue name='a'>\n<userMaxAppsDefault>1</userMaxAppsDefault></queue>")];
    let checked = check(&files);
    assert_eq!(checked.leaves(&[]), ["root.default"]);
    assert_eq!(checked.found("warning"), ["other-scheduler 1", "misplaced 3"]);
    assert_eq!(check_with(&files, ". --scheduler fair").leaves(&[]), ["root.a"]);
}

#[test]
fn a_list_of_nodes_with_gpus_is_no_configuration() {
    let checked = check(&[("nodes.json", r#"{"resources": [{"name": "yarn.io/gpu", "value": 2}]}"#.into())]);
    checked.assert_says(&["no Hadoop settings"]);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let checked = check(&[("settings.txt", "yarn.scheduler.capacity.\u{1b}[2J=1".into())]);
    checked.assert_says(&["\\u{1b}[2J"]);
    assert!(!checked.text.contains('\u{1b}'));
}

#[test]
fn settings_that_are_not_exact_are_named() {
    let checked =
        check(&[site("yarn.federation.enabled=true yarn.scheduler.capacity.schedule-asynchronously.enable=true")]);
    assert_eq!(checked.found("note"), ["vcores-ignored null", "not-modelled 2", "approximate 3"]);
}
