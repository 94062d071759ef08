use std::fs;

use tempfile::TempDir;
use yarnsim::conf::SchedulerKind;
use yarnsim::report::{Comparison, Entry, RunReport, Summary, measure};
use yarnsim::sim::Options;
use yarnsim::workload::Job;

use crate::{job, run_fifo, scenario};

fn written(report: &RunReport) -> impl Fn(&str) -> String + use<> {
    let folder = TempDir::new().unwrap();
    report.write(folder.path()).unwrap();
    let entry = Entry {
        name: report.summary.scenario.clone(),
        folder: Some("javascript:x".into()),
        summary: report.summary.clone(),
        ..Entry::default()
    };
    Comparison { entries: vec![entry], ..Comparison::default() }.write(folder.path()).unwrap();
    move |name| fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn the_fixed_fields_are_there_and_the_summary_reads_back() {
    let report = run_fifo(1, vec![job("a", 0, 3, 1024, 10), job("too large", 1, 1, 99_999, 10)]);
    let file = written(&report);
    let columns =
        "app,user,queue,state,submit_ms,start_ms,finish_ms,wait_ms,containers,memory_mb_seconds,main_wait_cause,";
    assert!(file("apps.csv").starts_with(columns));
    let json: serde_json::Value = serde_json::from_str(&file("summary.json")).unwrap();
    let fields = ["/apps/submitted", "/apps/succeeded", "/apps/failed", "/containers", "/preempted_containers"];
    assert_eq!(fields.map(|field| json.pointer(field).unwrap().as_u64().unwrap()), [2, 1, 1, 5, 0]);
    assert_eq!(serde_json::from_value::<Summary>(json).unwrap(), report.summary);
}

#[test]
fn names_stay_text_everywhere() {
    let name = "=<script>alert(1)</script>\u{1b}[2J";
    let mut report = run_fifo(1, vec![Job { user: name.into(), queue: name.into(), ..job(name, 0, 1, 1024, 10) }]);
    report.summary.scenario = name.into();
    let file = written(&report);
    for page in ["report.html", "index.html"].map(&file) {
        assert!(page.contains("alert(1)") && !page.contains("<script>alert") && !page.contains("href=\"javascript:"));
    }
    for table in ["apps.csv", "users.csv", "comparison.csv"].map(&file) {
        assert!(table.lines().nth(1).unwrap().starts_with("'="));
    }
    let entries = vec![Entry { name: name.into(), ..Entry::default() }];
    assert!(!Comparison { entries, ..Comparison::default() }.table().to_string().contains('\u{1b}'));
}

#[test]
fn a_run_without_jobs_still_has_reports() {
    assert_eq!(written(&run_fifo(1, Vec::new()))("apps.csv").lines().count(), 1);
}

#[test]
fn the_page_stays_small_with_many_queues_users_and_applications() {
    let each = |i: i64| Job {
        user: format!("user{i}").into(),
        queue: format!("org{}.queue{}", i % 6, i % 300).into(),
        ..job(&format!("job{i}"), i * 7, 1, 1024, 5 + i % 50)
    };
    let scenario = scenario(SchedulerKind::Fifo, 4, &[], (0..3000).map(each).collect());
    let page = written(&measure(&scenario, &Options::default(), None).unwrap())("report.html");
    assert!(page.len() < 400_000, "{} bytes", page.len());
    assert!(page.contains("The 50 of 3,000"));
    assert!(page.contains("</i>root.org5</li>") && !page.contains("other queues"), "the parents get the colours");
}

#[test]
fn containers_are_listed_on_request() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("new/containers.csv");
    measure(&scenario(SchedulerKind::Fifo, 1, &[], vec![job("a", 0, 3, 2048, 10)]), &Options::default(), Some(&file))
        .unwrap();
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text.lines().count(), 5);
    assert!(text.lines().last().unwrap().starts_with("1.1.1,a,root.default,node0,1024,1,true,any,"), "{text}");
}
