//! What a newcomer meets first: the help, `init`, the schemas, the completions and the guides.

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

/// Runs yarnsim in a folder, checks its exit status, and returns what it printed on both streams.
#[track_caller]
fn yarnsim(folder: impl AsRef<Path>, status: i32, line: &str) -> String {
    let output = cargo_bin_cmd!("yarnsim").current_dir(folder).args(line.split_whitespace()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "yarnsim {line}\n{text}");
    text
}

fn commands_in(help: &str) -> Vec<&str> {
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).collect()
}

#[test]
fn every_help_has_an_example() {
    let (mut unvisited, mut visited) = (vec![String::new()], 0);
    while let Some(command) = unvisited.pop() {
        let help = yarnsim(".", 0, &format!("{command} --help"));
        let example = help.split_once("\nExample").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("yarnsim{command}")), "yarnsim{command} --help has no example");
        unvisited.extend(commands_in(&help).iter().map(|name| format!("{command} {name}")));
        visited += 1;
    }
    assert!(visited > 10);
}

#[test]
fn the_copies_of_the_schemas_are_current() {
    for kind in ["scenario", "workload", "generator"] {
        let file = format!("schemas/{kind}.schema.json");
        let is_current = yarnsim(".", 0, &format!("schema {kind}")) == fs::read_to_string(&file).unwrap();
        assert!(is_current, "run: cargo run -- schema {kind} > {file}");
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(yarnsim(".", 0, &format!("completions {shell}")).contains("every-heartbeat"));
    }
}

#[test]
fn the_starter_project_is_whole_and_never_overwritten() {
    let folder = TempDir::new().unwrap();
    let listing = yarnsim(&folder, 0, "init");
    let scenarios = listing.split_whitespace().filter(|word| word.starts_with("scenarios/") && !word.contains('*'));
    let scenarios: Vec<_> = scenarios.filter(|file| file.ends_with(".toml")).collect();
    yarnsim(&folder, 0, &format!("check --strict {}", scenarios.join(" ")));

    let (edited, removed) = (folder.path().join(scenarios[1]), folder.path().join(scenarios[0]));
    fs::write(&edited, "mine").unwrap();
    fs::remove_file(&removed).unwrap();
    assert!(yarnsim(&folder, 2, "init").contains("already there"));
    assert_eq!((fs::read_to_string(edited).unwrap().as_str(), removed.exists()), ("mine", false));
}

#[test]
fn a_project_from_the_users_own_files_runs() {
    let conf = "yarn.scheduler.capacity.root.queues=web\nyarn.scheduler.capacity.root.web.capacity=100\n\
                yarn.scheduler.maximum-allocation-mb=32768\nyarn.acl.enable=true\nyarn.admin.acl=root\nyarn.scheduler.capacity.root.acl_administer_queue=root\n\
                yarn.scheduler.capacity.root.acl_submit_applications=default\nssl.password=hunter2";
    let trace = "id,submit,queue,tasks,duration,memory\na,0s,etl,4,1m,20g\nb,9s,default,2,1m,1g\n";
    let with_trace = ["--trace jobs.csv", "--conf site.txt --trace jobs.csv", "--conf fair.xml --trace jobs.csv"];
    for given in with_trace.into_iter().chain(["--conf site.txt --nodes 2 --memory 8g"]) {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("site.txt"), conf).unwrap();
        fs::write(folder.path().join("fair.xml"), "<allocations><queue name='etl'/></allocations>").unwrap();
        fs::write(folder.path().join("jobs.csv"), trace).unwrap();
        yarnsim(&folder, 0, &format!("init plan {given}"));
        for file in glob::glob(&format!("{}/plan/**/*.*", folder.path().display())).unwrap() {
            assert!(!fs::read_to_string(file.unwrap()).unwrap().contains("hunter2"));
        }
        yarnsim(folder.path().join("plan"), 0, "run scenarios/baseline.toml scenarios/growth.toml");
    }
}

/// The words of a text that hold no digit, so that a page can wrap its lines and outlive a small change of timing.
fn wording(text: &str) -> String {
    let words = text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    words.collect::<Vec<_>>().join(" ")
}

/// Runs each `$ yarnsim` line of a page, and looks for the output below it. `...` stands for any text.
fn follow(page: &str) {
    let reports = TempDir::new().unwrap();
    let text = fs::read_to_string(page).unwrap();
    let sessions: Vec<_> = text.split("\n$ yarnsim ").skip(1).collect();
    assert!(!sessions.is_empty());
    for session in sessions {
        let (command, shown) = session.split("```").next().unwrap().split_once('\n').unwrap();
        let out = if command.starts_with("run ") { format!("--out {}", reports.path().display()) } else { "".into() };
        let printed = yarnsim(".", 0, &format!("{command} {out}"));
        for piece in shown.split("...") {
            assert!(wording(&printed).contains(&wording(piece)), "{page} shows\n{piece}\nbut it prints\n{printed}");
        }
    }
}

#[test]
fn the_guide_to_waiting_jobs_holds() {
    follow("docs/guides/why-jobs-wait.md");
}

#[test]
fn the_guide_to_changing_scheduler_holds() {
    follow("docs/guides/fair-to-capacity.md");
}

#[test]
fn the_guide_to_sizing_holds() {
    follow("docs/guides/sizing.md");
}
