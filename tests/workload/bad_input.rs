//! A mistake is refused with its file, its line and its cause.

use crate::{binary_history, refusal, sample_text};

#[track_caller]
fn refuses(sample: &str, from: &str, to: &str, line: Option<usize>, cause: &str) {
    let text = sample_text(sample);
    assert!(text.contains(from), "{sample} lacks {from}");
    let refusal = refusal(text.replacen(from, to, 1));
    assert!(refusal.0 == line && refusal.1.contains(cause), "{refusal:?}");
}

#[test]
fn mistakes_in_our_format() {
    refuses("native.json", "\"deadline\"", "\"deadlin\"", Some(5), "did you mean `deadline`?");
    refuses("native.json", "\"nodes\"", "\"node\"", Some(3), "did you mean `nodes`?");
    refuses("native.json", "\"yarnsim_workload\": 1", "\"yarnsim_workload\": 2", Some(2), "version 2");
    refuses("native.json", "\"yarnsim_workload\": 1,", "", None, "missing key `yarnsim_workload`");
    refuses("native.json", "\"10s\"", "10", Some(7), "needs a unit");
    refuses("native.json", "[\"load\"]", "[\"lead\"]", Some(5), "did you mean `load`?");
    refuses("native.json", "\"id\": \"load\",", "\"id\": \"load\", \"after\": [\"report\"],", Some(5), "circle");
    refuses("native.json", "\"id\": \"load\"", "\"id\": \"report\"", Some(8), "already has the id");
    refuses("native.json", "[\"left\", 1]", "[\"join\"]", Some(8), "not an earlier stage");
    refuses("native.json", "\"memory\": 2048", "\"memory\": 0", Some(8), "`memory` in MB is 0");
    refuses("native.json", "\"max\": 8", "\"max\": 0", Some(5), "the most executors");
}

#[test]
fn mistakes_in_other_programs_files() {
    refuses("sls.json", "\"duration.ms\": 50, ", "", Some(2), "no duration");
    refuses("sls.json", "\"container.end.ms\": 400", "\"container.end.ms\": 40", Some(2), "is -60");
    refuses("sls.json", "700", "\"soon\"", Some(4), "a whole number");
    refuses("sls.json", "\"stream\"", "\"storm\"", Some(7), "unknown job type `storm`");
    refuses("rumen.json", "1700000000000", "9223372036854775807", Some(3), "not in 1970 to 2069");
    refuses("resourcemanager.log", "startTime=1700000000000", "startTime=x", Some(15), "`startTime`");
    refuses("spark-events", "\"10g\"", "\"lots\"", None, "spark.executor.memory is `lots`");
    refuses("spark-events", "1700000000000", "1700000000", None, "Unix times in milliseconds");
    refuses("synth.json", "\"mtime_avg\": 30", "\"mtime_avg\": \"n/a\"", None, "`mtime_avg` must be a number");
    refuses("sls.json", "{", "// a note\n{", None, "JSON has no comments");
    refuses("job_7_0001.jhist", "\"hostname\":\"n1", "\"hostname\":\"n1/", Some(8), "a host has no name");
    refuses("sls.json", "\"edge\"", "\":8041.\"", Some(2), "a host has no name");
    refuses("swim.tsv", "\t65\t", "\t-65\t", Some(2), "expected a job's name");
    refuses("apps.json", "\"startedTime\": 1700000060000,", "", Some(7), "missing key `startedTime`");
}

#[test]
fn counts_past_a_limit_are_refused_before_they_cost_memory() {
    refuses("native.json", "\"count\": 30", "\"count\": 99999999999", Some(5), "10,000,000");
    refuses("native.json", "\"min\": 1, \"max\": 8", "\"count\": 1000001", Some(5), "between 0 and 1,000,000");
    refuses("sls.json", "\"count\": 2", "\"count\": 99999999999", Some(2), "10,000,000");
    refuses("sls.json", "\"job.count\": 2", "\"job.count\": 99999999", Some(7), "1,500,000");
    refuses("sls.json", "\"num.nodes\": 3", "\"num.nodes\": 99999999", Some(1), "1,000,000");
    refuses("swim.tsv", "268435456", "18446744073709551615", Some(2), "tasks in one job");
    let copies = "{\"job.count\": 1000000, \"job.tasks\": [{\"count\": 1000, \"duration.ms\": 1}]}";
    assert!(refusal(copies).1.contains("50,000,000 tasks"));
    assert!(
        refusal(format!("{{\"name\": \"\", \"children\": {}", "[{\"children\": ".repeat(999))).1.contains("recursion")
    );
}

#[test]
fn a_cut_file_is_refused_at_its_last_line() {
    for (name, cut_before) in [
        ("native.json", "\"right\""),
        ("sls.json", "ms\": 63000"),
        ("rumen.json", "\"reduceTasks\": [\n"),
        ("job_7_0001.jhist", "0605000"),
        ("resourcemanager.log", "0756000"),
        ("resourcemanager.log", "888,vcoreSeconds"),
        ("resourcemanager.log", "_9_0001_01_000004"),
        ("apps.json", "]}}"),
        ("spark-events", "Submission Time\":1700000020000"),
    ] {
        let text = sample_text(name);
        let kept = &text[..text.find(cut_before).unwrap()];
        let (line, cause) = refusal(kept);
        assert!(line == Some(kept.split('\n').count()) && cause.contains("cut short"), "{name}: {line:?} {cause}");
    }
    let (history, binary) = (sample_text("job_7_0001.jhist"), binary_history());
    assert!(refusal(&history[..history.find("{\"type\":\"JOB_FIN").unwrap()]).1.contains("no event that ends the job"));
    assert!(refusal(&binary[..binary.len() - 3]).1.contains("event 6: the file ends too early"));
}

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    for (content, cause) in [
        ("", "empty"),
        ("<configuration></configuration>", "settings, not jobs"),
        ("<?xml version=\"1.0\"?><apps><app/></apps>", "Accept: application/json"),
        ("PK\x03\x04", "save the sheet as CSV"),
        ("name,when\nx,1", "`submit` and `duration`"),
        ("{\"apps\": null}", "no jobs found"),
        (&sample_text("sls-nodes.json"), "only a cluster"),
    ] {
        assert!(refusal(content).1.contains(cause), "{content}: {}", refusal(content).1);
    }
}
