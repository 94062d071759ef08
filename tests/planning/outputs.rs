//! What becomes of the files that are already in an output folder.

#[cfg(unix)]
use std::process::Command;

use super::*;

#[cfg(unix)]
const BINARY: &str = env!("CARGO_BIN_EXE_yarnsim");

fn desk() -> Desk {
    Desk::new(&[job("a", 0, 2)], &[NODES])
}

#[test]
fn files_that_yarnsim_did_not_write_are_left_alone() {
    let desk = desk();
    let mine = ["notes.txt", "receipt.json", "containers.csv"].map(|name| format!("reports/case/{name}"));
    mine.iter().for_each(|file| desk.write(file, "mine"));
    desk.expect(0, "run case.toml");
    desk.expect(0, "run case.toml");
    assert!(mine.iter().all(|file| desk.read(file) == "mine"));
}

#[test]
fn no_output_replaces_a_file_of_the_users_own() {
    let reports = desk();
    reports.expect(0, "run case.toml --containers");
    let reports = reports.files("reports").into_keys();
    let reports = reports.map(|file| (format!("reports/{}", file.display()), "run case.toml --containers"));
    let others = [
        ("reports/case/seed=2/receipt.json", "run case.toml --seeds 2"),
        ("conf/yarn-site.xml", "run case.toml --transcript ."),
        ("case/answers.jsonl", "run case.toml --transcript case"),
        ("notes.json", "convert jobs.json --out notes.json"),
    ];
    for (file, command) in reports.chain(others.map(|(file, command)| (file.to_owned(), command))) {
        let desk = desk();
        desk.write(&file, "my notes on yarnsim");
        assert_says(&desk.expect(2, command).err, &[&file, "did not write this file"]);
        assert_eq!(desk.read(&file), "my notes on yarnsim");
    }
}

#[test]
fn yarnsim_replaces_what_it_wrote_and_an_empty_file() {
    let desk = desk();
    desk.write("copy.json", "");
    for command in ["run case.toml --containers --transcript case", "convert jobs.json --out copy.json"] {
        desk.expect(0, command);
        desk.expect(0, command);
    }
}

#[test]
fn a_rerun_leaves_nothing_stale_beside_its_results() {
    let desk = desk();
    desk.expect(0, "run case.toml --containers --transcript saved");
    desk.scenario("case.toml", &["scheduler = \"fair\"", NODES]);
    desk.expect(0, "run case.toml --transcript saved");
    desk.expect(0, "run case.toml --out fresh");
    desk.assert_same_files("reports", "fresh");
    assert!(!desk.path("saved/conf/capacity-scheduler.xml").exists());
    desk.expect(0, "run case.toml --seeds 2");
    desk.expect(0, "run case.toml --seeds 2 --out seeds");
    desk.assert_same_files("reports", "seeds");
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_link_stays_one() {
    let desk = desk();
    desk.write("target.json", "");
    std::os::unix::fs::symlink("target.json", desk.path("link.json")).unwrap();
    desk.expect(0, "convert jobs.json --out link.json");
    assert!(desk.path("link.json").is_symlink());
    assert_says(&desk.read("target.json"), &["yarnsim_workload"]);
}

#[test]
fn names_stay_text_in_every_output() {
    let names = ["\u{1b}[31m", "\u{9b}31m", "\u{202e}", "<script>alert(1)</script>", " =1+1"];
    let desk = Desk::new(&names.map(|name| with(job(name, 0, 1), "user", name)), &[NODES]);
    let printed = desk.expect(0, "inspect jobs.json --format json");
    assert!(names.iter().all(|name| printed.json()["users"].get(name.trim()).is_some()));
    desk.expect(0, "run case.toml --containers");
    let files = desk.files("reports").into_iter().filter(|(name, _)| name.extension().unwrap() != "json");
    for (name, text) in files.map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())) {
        let live = if name.extension().unwrap() == "csv" { ", =" } else { "<script>alert" };
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains(live), "{name:?}");
    }
    assert!(!printed.out.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
}

/// The same inputs give the same bytes, so a file that differs after an interrupted rerun is a torn one.
#[cfg(unix)]
#[track_caller]
fn assert_whole(desk: &Desk, earlier: &BTreeMap<PathBuf, Vec<u8>>) {
    let now = desk.files("reports");
    assert_eq!(earlier.iter().find(|(name, bytes)| now.get(*name) != Some(bytes)).map(|(name, _)| name), None);
}

#[cfg(unix)]
#[test]
fn a_run_that_dies_in_the_middle_of_a_file_leaves_earlier_reports_whole() {
    let desk = Desk::new(&[job("a", 0, 60)], &[NODES]);
    desk.expect(0, "run case.toml --containers");
    let earlier = desk.files("reports");
    for blocks in [0, 1, 4, 16] {
        let script = format!("ulimit -c 0; ulimit -f {blocks}; exec \"$0\" run case.toml --containers");
        let rerun = Command::new("sh").current_dir(desk.path("")).args(["-c", &script, BINARY]).output().unwrap();
        assert!(!rerun.status.success());
        assert_whole(&desk, &earlier);
    }
}

#[cfg(unix)]
#[test]
fn a_sweep_that_is_interrupted_or_killed_leaves_earlier_reports_whole_and_resumes() {
    const SWEEP: &str = "run case.toml --seeds 30 --jobs 1";
    let desk = desk();
    desk.expect(0, SWEEP);
    let earlier = desk.files("reports");
    for (signal, finished) in [("INT", 1), ("KILL", 10)] {
        let mut rerun = Command::new(BINARY).current_dir(desk.path("")).args(SWEEP.split(' ')).spawn().unwrap();
        let receipt = desk.path(&format!("reports/case/seed={finished}/receipt.json"));
        while !receipt.exists() && rerun.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        if rerun.try_wait().unwrap().is_none() {
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", rerun.id())]).status().unwrap();
        }
        rerun.wait().unwrap();
        assert_whole(&desk, &earlier);
    }
    desk.expect(0, SWEEP);
    assert_whole(&desk, &earlier);
    assert!(desk.files("reports").keys().all(|name| !name.ends_with("receipt.json")));
}
