//! A planner's CSV, as spreadsheets save it.

use std::sync::Arc;

use yarnsim::model::Size;
use yarnsim::workload::Job;

use crate::{assumes, durations, jobs, read, refusal, sample};

#[test]
fn headings_give_units_and_a_deadline_is_the_next_such_hour() {
    let [load, report] = &jobs(&sample("jobs.csv"))[..] else { panic!("expected two jobs") };
    assert_eq!(durations(load), [[150_000; 1200]]);
    assert_eq!((report.submit_ms, &report.stages[0].size), (1_800_000, &Size::new(512, 2)));
    assert_eq!((&report.after[..], report.deadline_ms), (&["load".into()][..], Some(27_000_000)));
}

#[test]
fn a_european_sheet_with_a_title_reads_alike() {
    let sheet = "Nightly plan;;\n;;\nJob ID;Submit;Queue;User;Tasks;Duration [min];Memory (GB);vCores;Depends on;Deadline;Notes\n\
        load; 2024-03-01T23:00+01:00 ;etl;ann;1 200;2,5;4;1,0;;;first\n;;;;;;;;;;\n\
        report;1.3.2024 10:30:00 PM;bi;bob;10;0:30:00;512m;2;load;7h30m;\"a;b\"\n";
    let workload = read(sheet).unwrap();
    assert_eq!(jobs(&workload), jobs(&sample("jobs.csv")));
    assert!(assumes(&workload, "these columns are ignored: Notes"));
}

#[test]
fn queues_that_only_look_alike_are_named() {
    let with_queue = |name| read(format!("submit,duration,queue\n0,1m,café\n0,1m,{name}")).unwrap();
    for name in ["CAFÉ", "café.", "cafe\u{301}", "ｃafé"] {
        assert!(assumes(&with_queue(name), &format!("`{name}`")), "{name}");
    }
    assert!(!assumes(&with_queue("café2"), "look alike"));
}

#[test]
fn times_of_day_count_from_midnight() {
    let submits = jobs(&read("submit,duration\n9:30,1m\n25:00,1m\n90s,1m").unwrap());
    assert_eq!(submits.iter().map(|job| job.submit_ms / 1000).collect::<Vec<_>>(), [90, 34_200, 90_000]);
}

#[test]
fn what_is_ambiguous_is_refused() {
    for (sheet, line, cause) in [
        ("submit,duration\n0,5", 2, "needs a unit"),
        ("submit,duration\n0,1m\n0,05:00", 3, "hours or minutes"),
        ("submit,duration\n01/02/2024 09:00,5m", 2, "year first"),
        ("submit,duration\n1 Mar 2024 09:00,5m", 2, "year first"),
        ("submit;duration_s\n0;1,500", 2, "decimal comma"),
        ("submit,duration\n0,1m\n\n2024-01-01,1m", 4, "have a date"),
        ("submit,duration,tasks\n0,1m,1,000", 2, "more cells"),
        ("submit,duration,tasks\n0,1m,1.200", 2, "not a whole number"),
        ("id,submit,duration\r\na,0,1m\r\nTotal,,1m", 3, "no `submit`"),
        ("submit,duration,id\n0,1m,\"a\n0,1m,b\n", 2, "never closed"),
        ("submit,duration,memroy\n0,1m,4g", 1, "did you mean `memory`?"),
        ("submit,start,duration\n0,0,1m", 1, "mean the same"),
    ] {
        let refusal = refusal(sheet);
        assert!(refusal.0 == Some(line) && refusal.1.contains(cause), "{sheet}: {refusal:?}");
    }
}

#[test]
fn a_row_may_have_exactly_a_mebibyte() {
    let sheet = |bytes: usize| format!("submit,duration,name\n0,1m,a\n0,1m,{}\n0,1m,b\n", "n".repeat(bytes - 5));
    assert_eq!(jobs(&read(sheet(1 << 20)).unwrap()).len(), 3);
    let (line, cause) = refusal(sheet((1 << 20) + 1));
    assert!(line == Some(3) && cause.contains("limit of 1 MiB"), "{cause}");
}

#[test]
fn an_id_is_refused_a_second_time_in_any_series() {
    let sheet = |ids: &str| ids.split(' ').fold("id,submit,duration\n".to_owned(), |rows, id| rows + id + ",0,1m\n");
    assert_eq!(jobs(&read(sheet("b1 a2 b10 a1 7 b2")).unwrap()).len(), 6);
    for ids in ["a1 b1 a2 b1", "a2 a1 b1 a1", "a1 7 b1 7"] {
        assert_eq!(refusal(sheet(ids)).0, Some(5), "{ids}");
    }
}

#[test]
fn natural_headings_are_understood() {
    let sheet =
        "App ID,Submission time (s),Task runtime (hrs),Num containers,Memory per task (GB),vCPUs,Queue name,Username";
    let plain = "id,submit,duration,tasks,memory,vcores,queue,user\na,5s,2h,7,3g,4,etl,ann";
    assert_eq!(jobs(&read(format!("{sheet}\na,5,2,7,3,4,etl,ann")).unwrap()), jobs(&read(plain).unwrap()));
}

#[test]
fn rows_of_one_size_share_nothing_else() {
    let sheet = "id,name,submit,duration,tasks,user,deadline,label\nb,late,2s,2m,3,ann,1h,gpu\na,,1s,1m,1,bob,,gpu\nc,,3s,1m,1,bob,,";
    let workload = read(sheet).unwrap();
    let told = |job: Arc<Job>| {
        format!("{} {:?} {} {:?} {:?} {:?}", job.id, job.name, job.user, job.deadline_ms, job.label, durations(&job))
    };
    let expected = [
        r#"a None bob None Some("gpu") [[60000]]"#,
        r#"b Some("late") ann Some(3600000) Some("gpu") [[120000, 120000, 120000]]"#,
        "c None bob None None [[60000]]",
    ];
    let one_at_a_time = workload.stream(1, &Arc::default()).unwrap().jobs.map(Result::unwrap);
    assert_eq!(one_at_a_time.map(told).collect::<Vec<_>>(), expected);
    assert_eq!(jobs(&workload).into_iter().map(told).collect::<Vec<_>>(), expected);
}

#[test]
fn a_job_may_wait_for_one_far_above_or_below_it() {
    let between: String = (0..20).map(|number| format!("j{number},0,1m,\n")).collect();
    let sheet =
        |last_waits_for| format!("id,submit,duration,after\na,0,1m,\nb,0,1m,z\n{between}z,0,1m,{last_waits_for}\n");
    let all = jobs(&read(sheet("a")).unwrap());
    assert_eq!([1, 2, 22].map(|position| all[position].after.concat()), ["z", "", "a"]);
    let (line, cause) = refusal(sheet("a;b"));
    assert!(line == Some(3) && cause.contains("circle"), "{cause}");
}
