//! Planners' questions, each with the answer that Hadoop gave. README.md beside this file describes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use serde::Deserialize;
use serde_json::Value;

/// One line of an `expect.json`.
#[derive(Debug, Deserialize)]
struct Check {
    of: String,
    #[serde(flatten)]
    wanted: Wanted,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Equals(Value),
    OneOf(Vec<Value>),
    Between(f64, f64),
}

impl Wanted {
    fn holds(&self, value: &Value) -> bool {
        match self {
            Self::Equals(wanted) => value == wanted,
            Self::OneOf(wanted) => wanted.contains(value),
            Self::Between(low, high) => value.as_f64().is_some_and(|value| (*low..=*high).contains(&value)),
        }
    }
}

/// The exit status, `summary.json` and `apps.csv` of a case's run, as one tree.
fn facts(case: &Path) -> Value {
    let out = tempfile::tempdir().unwrap();
    let run =
        cargo_bin_cmd!("yarnsim").arg("run").arg(case.join("scenario.toml")).arg("--out").arg(out.path()).output();
    let (run, reports) = (run.unwrap(), out.path().join("scenario"));
    assert!(reports.is_dir(), "no reports: {}", String::from_utf8_lossy(&run.stderr));
    let summary: Value = serde_json::from_slice(&fs::read(reports.join("summary.json")).unwrap()).unwrap();
    let mut apps = BTreeMap::new();
    for row in csv::Reader::from_path(reports.join("apps.csv")).unwrap().deserialize() {
        let row: BTreeMap<String, Value> = row.unwrap();
        apps.insert(row["app"].as_str().unwrap().to_owned(), row);
    }
    serde_json::json!({ "exit": run.status.code(), "summary": summary, "apps": apps })
}

fn answers_as_hadoop_does(name: &str) {
    let case = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/questions").join(name.replace('_', "-"));
    let checks: Vec<Check> = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
    let facts = facts(&case);
    for Check { of, wanted } in checks {
        let value = of.split('.').fold(&facts, |tree, key| &tree[key]);
        assert!(wanted.holds(value), "{of} is {value}, expected {wanted:?}");
    }
}

macro_rules! questions {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            answers_as_hadoop_does(stringify!($name));
        }
    )*};
}

questions! {
    am_share_default am_share_raised flooded_queue locality_delay masters_deadlock one_user_limit oversized_task
    parent_cap preemption_never_fires preemption_repaired reserved_nodes rounded_up vcores_counted vcores_ignored
}
