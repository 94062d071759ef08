//! `yarnsim sls`, run as `slsrun.sh` would be.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with a trace and a configuration.
struct Case(TempDir);

fn job(start_ms: i64, tasks: &[(&str, u32, i64)]) -> Value {
    let task = |(kind, count, ms): &(&str, u32, i64)| json!({"container.type": kind, "count": count, "container.duration.ms": ms});
    let tasks: Vec<_> = tasks.iter().map(task).collect();
    json!({"job.start.ms": start_ms, "job.end.ms": start_ms + 60_000, "job.queue.name": "default", "job.tasks": tasks})
}

impl Case {
    fn new(entries: &[Value], settings: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(
            folder.path().join("trace.json"),
            entries.iter().map(|entry| format!("{entry}\n")).collect::<String>(),
        )
        .unwrap();
        let property =
            |(key, value): &(&str, &str)| format!("<property><name>{key}</name><value>{value}</value></property>");
        let properties: String = settings.iter().map(property).collect();
        fs::create_dir(folder.path().join("conf")).unwrap();
        fs::write(folder.path().join("conf/yarn-site.xml"), "<configuration/>").unwrap();
        fs::write(folder.path().join("conf/sls-runner.xml"), format!("<configuration>{properties}</configuration>"))
            .unwrap();
        Self(folder)
    }

    fn run_with(&self, arguments: &str) -> Output {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("yarnsim");
        command.current_dir(self.0.path()).env("HADOOP_CONF_DIR", "conf").arg("sls").args(arguments.split(' '));
        command.output().unwrap()
    }

    fn run(&self) -> Output {
        self.run_with("--tracetype=SLS --tracelocation=trace.json --output-dir=out")
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join("out").join(name)).unwrap()
    }

    /// The four times of each row.
    fn rows(&self) -> Vec<Vec<i64>> {
        let output = self.run();
        assert!(output.status.success(), "{output:?}");
        let text = self.read("jobruntime.csv");
        assert!(
            text.starts_with("JobID,real_start_time,real_end_time,simulate_start_time,simulate_end_time\napplication_")
        );
        text.lines().skip(1).map(|row| row.split(',').skip(1).map(|time| time.parse().unwrap()).collect()).collect()
    }
}

fn nodes(count: u32) -> Value {
    json!({"num.nodes": count})
}

#[test]
fn a_tiny_job_spends_whole_heartbeats_on_each_phase_under_every_scheduler() {
    for scheduler in ["CapacityScheduler", "FairScheduler", "FifoScheduler"] {
        let entries = [nodes(20), job(2500, &[("map", 1, 100), ("reduce", 1, 100)])];
        let rows = Case::new(&entries, &[("yarn.resourcemanager.scheduler.class", scheduler)]).rows();
        // One step to ask, then for each phase two until it starts and two or three until its end is acted on.
        assert_eq!(rows[0][..3], [2500, 62_500, 2500]);
        assert!([11_500, 12_500, 13_500].contains(&rows[0][3]), "{scheduler}: {rows:?}");
    }
}

#[test]
fn the_runner_file_sets_sizes_and_heartbeats() {
    let entries = [nodes(1), job(0, &[("map", 4, 100_000)])];
    let waves = |settings: &[(&str, &str)]| Case::new(&entries, settings).rows()[0][3] / 100_000;
    assert_eq!(waves(&[]), 1);
    assert_eq!(waves(&[("yarn.sls.nm.memory.mb", "3072")]), 2);
    assert_eq!(waves(&[("yarn.sls.container.memory.mb", "5120")]), 4);
    assert_eq!(waves(&[("yarn.sls.am.container.memory", "8192")]), 2);
    assert_eq!(Case::new(&entries, &[("yarn.sls.am.heartbeat.interval.ms", "7000")]).rows()[0][3] % 7000, 0);
}

#[test]
fn stream_and_dag_jobs_follow_their_type() {
    let mut stream = job(0, &[("map", 2, 1000)]);
    stream["am.type"] = json!("stream");
    let mut dag = job(1, &[("map", 1, 1000)]);
    (dag["am.type"], dag["job.tasks"][0]["container.request.delay"]) = (json!("dag"), json!(30_000));
    let rows = Case::new(&[nodes(4), stream, dag], &[]).rows();
    assert!((35_001..=36_001).contains(&rows[0][3]), "{rows:?}");
    assert_eq!(rows[1][3], 61_000);
}

#[test]
fn the_track_follows_the_cluster_and_its_queues_each_second() {
    let case = Case::new(&[nodes(2), job(0, &[("map", 3, 20_000)]), job(86_400_000, &[("map", 1, 1000)])], &[]);
    case.rows();
    let track: Vec<Value> = serde_json::from_str(&case.read("realtimetrack.json")).unwrap();
    let expected = json!({
        "time": 15_000, "running.applications": 1, "running.containers": 4,
        "cluster.allocated.memory": 4.0, "cluster.allocated.vcores": 4,
        "cluster.available.memory": 16.0, "cluster.available.vcores": 16,
        "queue.root.default.allocated.memory": 4.0, "queue.root.default.allocated.vcores": 4,
    });
    assert_eq!(track[15], expected);
    assert!(track.len() < 60, "the idle day is left out");
}

#[test]
fn a_job_that_cannot_run_is_named_and_fails_the_run() {
    let mut huge = job(0, &[("map", 1, 1000)]);
    (huge["job.id"], huge["job.tasks"][0]["container.memory-mb"]) = (json!("huge"), json!(99_999));
    let case = Case::new(&[nodes(2), huge, job(0, &[("map", 1, 1000)])], &[]);
    let output = case.run();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("warning: huge failed: its ask was refused"),
        "{output:?}"
    );
    assert!(String::from_utf8_lossy(&output.stdout).starts_with("1 of 2 jobs finished"));
    assert_eq!(case.read("jobruntime.csv").lines().count(), 2);
}

#[test]
fn the_typical_run_names_the_seed_that_repeats_it() {
    let jobs = (0..6).map(|start| job(start * 700, &[("map", 9, 2300), ("reduce", 3, 1700)]));
    let case = Case::new(&jobs.chain([nodes(3)]).collect::<Vec<_>>(), &[]);
    let notes = String::from_utf8(case.run().stderr).unwrap();
    let (_, flag) = notes.split_once("the most typical of 15 runs: ").unwrap();
    let typical = case.read("jobruntime.csv");
    case.run_with(&format!("--tracelocation=trace.json --output-dir=out {}", flag.split_once('.').unwrap().0));
    assert_eq!(case.read("jobruntime.csv"), typical);
}

#[test]
fn the_older_flags_and_a_topology_file_work() {
    let case = Case::new(&[job(0, &[("map", 1, 1000)])], &[]);
    fs::write(case.0.path().join("nodes.json"), r#"{"rack": "r", "nodes": [{"node": "a"}, {"node": "b"}]}"#).unwrap();
    let output =
        case.run_with("--input-sls=trace.json --nodes=nodes.json --output-dir=out --print-simulation --track-jobs=1");
    assert!(output.status.success() && output.stdout.starts_with(b"Nodes: 2 in 1 racks"), "{output:?}");
}

#[test]
fn bad_input_exits_with_2_and_names_its_cause() {
    let refusal = |output: Output| (output.status.code(), String::from_utf8(output.stderr).unwrap());
    let entries = [nodes(1), job(0, &[("map", 1, 1000)])];
    for (output, expected) in [
        (Case::new(&entries[1..], &[]).run(), "--nodes"),
        (Case::new(&entries, &[("yarn.sls.nm.heartbeat.interval.ms", "0")]).run(), "sls-runner.xml:1"),
        (Case::new(&entries, &[]).run_with("--output-dir=out"), "--tracelocation"),
        (Case::new(&entries, &[]).run_with("--tracelocation=none.json --output-dir=out"), "none.json"),
    ] {
        let (status, text) = refusal(output);
        assert!(status == Some(2) && text.contains(expected), "{status:?} {text}");
    }
}
