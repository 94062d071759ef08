//! Every case recorded from real Hadoop must get the same answers from us.

use std::fs::{self, File};
use std::io::read_to_string;
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;

fn answers(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn first_difference(case: &Path) -> Option<String> {
    let mut out = Vec::new();
    let outcome = yarnsim::transcript::replay(case, &mut out);
    let ours = answers(&String::from_utf8(out).unwrap());
    let hadoops = answers(&read_to_string(GzDecoder::new(File::open(case.join("answers.jsonl.gz")).unwrap())).unwrap());
    let show = |answer: Option<&Value>| answer.map_or("nothing".into(), Value::to_string);
    let differing = (0..ours.len().max(hadoops.len())).find(|&i| ours.get(i) != hadoops.get(i));
    let difference =
        differing.map(|i| format!("\n  Hadoop  {}\n  yarnsim {}", show(hadoops.get(i)), show(ours.get(i))));
    match outcome {
        Ok(()) => difference,
        Err(error) => Some(format!("{error}{}", difference.unwrap_or_default())),
    }
}

fn replays_exactly(prefix: &str) {
    let cases: Vec<_> = glob::glob(&format!("conformance/cases/{prefix}*")).unwrap().map(Result::unwrap).collect();
    assert!(!cases.is_empty());
    let failures: Vec<_> =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case.display(), first_difference(case)?))).collect();
    assert!(failures.is_empty(), "{} of {} cases differ:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

#[test]
fn fifo_decides_as_hadoop_does() {
    replays_exactly("fifo-");
}

#[test]
fn capacity_decides_as_hadoop_does() {
    replays_exactly("capacity-");
}

#[test]
fn fair_decides_as_hadoop_does() {
    replays_exactly("fair-");
}

#[test]
fn every_case_is_named_for_its_scheduler() {
    for case in fs::read_dir("conformance/cases").unwrap() {
        let name = case.unwrap().file_name().into_string().unwrap();
        assert!(["fifo-", "capacity-", "fair-"].iter().any(|prefix| name.starts_with(prefix)), "{name}");
    }
}

#[test]
fn a_bad_call_is_named_with_its_line() {
    let node = r#"{"t":5,"op":"add_node","node":"n1","rack":"/r","resource":{"memory-mb":8192,"vcores":8}}"#;
    for (call, cause) in [
        (r#"{"t":5,"op":"node_heartbeat","node":"n2"}"#, "there is no node \"n2\""),
        (r#"{"t":4,"op":"node_heartbeat","node":"n1"}"#, "time runs backwards"),
        (r#"{"t":5,"op":"allocate","app":7}"#, "application 7 is unknown"),
        (r#"{"t":5,"op":"submit","app":1}"#, "needs the field `user`"),
        (r#"{"t":5,"op":"tick","task":"fair_update"}"#, "has no task fair_update"),
        (
            r#"{"t":5,"op":"restart","stored":[{"submit":{"t":0,"op":"submit"},"attempt":1,"failures":4294967295,"finishing":false}]}"#,
            "out of range",
        ),
        (r#"{"t":5,"op":"node_heart"#, "EOF"),
    ] {
        let case = tempfile::tempdir().unwrap();
        fs::create_dir(case.path().join("conf")).unwrap();
        fs::copy("conformance/cases/fifo-basic/conf/yarn-site.xml", case.path().join("conf/yarn-site.xml")).unwrap();
        fs::write(case.path().join("calls.jsonl"), format!("{node}\r\n{call}\r\n")).unwrap();
        let error = yarnsim::transcript::replay(case.path(), &mut Vec::new()).unwrap_err().to_string();
        assert!(error.contains("calls.jsonl:2: ") && error.contains(cause), "{error}");
    }
}
