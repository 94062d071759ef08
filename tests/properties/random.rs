//! Small, crowded scenarios that use as many settings as they can.

use std::fmt::{Display, Write};
use std::fs;
use std::path::{Path, PathBuf};

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const CAPACITY: &str = "yarn.scheduler.capacity";
const PREEMPTION: &str = "yarn.resourcemanager.monitor.capacity.preemption";

struct Draft {
    rng: ChaCha8Rng,
    node_count: u32,
    leaves: Vec<&'static str>,
    has_label: bool,
    has_gpus: bool,
    settings: String,
}

pub fn write_scenario(folder: &Path, scheduler: &str, seed: u64) -> PathBuf {
    let mut rng = yarnsim::model::random::stream(seed, scheduler, 0);
    let mut draft = Draft {
        node_count: 0,
        leaves: vec!["root.a", "root.b.x", "root.b.y", "root.c"],
        has_label: scheduler == "capacity" && rng.random_bool(0.3),
        has_gpus: scheduler != "fifo" && rng.random_bool(0.2),
        settings: String::new(),
        rng,
    };
    let nodes = draft.nodes();
    draft.site();
    match scheduler {
        "capacity" => draft.capacity(),
        "fair" => draft.fair(),
        _ => {}
    }
    let timing = format!(
        "am_startup = \"{}ms\"\nam_exit = \"{}s\"\nam_heartbeat = \"{}ms\"\nheartbeat_on_exit = {}\nremote_slowdown = 1.5",
        draft.pick(&[0, 1000, 3000]),
        draft.pick(&[0, 5]),
        draft.pick(&[1000, 1000, 500, 3000]),
        draft.chance(0.8),
    );
    let jobs: Vec<Value> = (0..draft.rng.random_range(3..25)).map(|number| draft.job(number)).collect();
    fs::write(folder.join("jobs.json"), json!({"yarnsim_workload": 1, "jobs": jobs}).to_string()).unwrap();
    let faults = if draft.chance(0.5) { draft.faults(scheduler, jobs.len()) } else { String::new() };
    let settings = draft.settings;
    let text = format!(
        "workload = \"jobs.json\"\nscheduler = \"{scheduler}\"\nseed = {seed}\n{nodes}\n[timing]\n{timing}\n\n[set]\n{settings}\n{faults}"
    );
    fs::write(folder.join("scenario.toml"), text).unwrap();
    folder.join("scenario.toml")
}

impl Draft {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    fn set(&mut self, key: impl Display, value: impl Display) {
        writeln!(self.settings, "\"{key}\" = \"{value}\"").unwrap();
    }

    /// Sets the key to one of the values, or leaves it at its default.
    fn maybe<T: Copy + Display>(&mut self, probability: f64, key: impl Display, values: &[T]) {
        if self.chance(probability) {
            let value = self.pick(values);
            self.set(key, value);
        }
    }

    fn nodes(&mut self) -> String {
        let mut text = String::new();
        for group in 0..2 {
            let (count, racks) = (self.rng.random_range(1..8), self.rng.random_range(1..4));
            let (memory, vcores) = (self.pick(&[8192, 10240, 16384, 20000]), self.pick(&[4, 8, 16]));
            write!(text, "\n[[nodes]]\ncount = {count}\nracks = {}\n", u32::min(racks, count)).unwrap();
            writeln!(text, "memory = {memory}\nvcores = {vcores}").unwrap();
            if group == 1 && self.has_gpus {
                text += "resources = { \"yarn.io/gpu\" = 2 }\n";
            }
            if group == 1 && self.has_label {
                write!(text, "label = \"big\"\n\n[labels.big]\nexclusive = {}\n", self.chance(0.5)).unwrap();
            }
            self.node_count += count;
        }
        text
    }

    fn site(&mut self) {
        self.maybe(0.3, "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", &[300, 1500, 3000]);
        self.maybe(0.2, "yarn.scheduler.minimum-allocation-mb", &[512, 2048]);
        if self.has_gpus {
            self.set("yarn.resource-types", "yarn.io/gpu");
        }
        if self.has_label {
            self.set("yarn.node-labels.enabled", true);
        }
    }

    fn capacity(&mut self) {
        let key = |name: &str| format!("{CAPACITY}.{name}");
        self.set(key("root.queues"), "a,b,c");
        self.set(key("root.b.queues"), "x,y");
        let shares = self.pick(&[[40, 40, 20, 50, 50], [10, 70, 20, 90, 10], [33, 33, 34, 25, 75]]);
        let unit = self.pick(&["", "w"]);
        for (queue, share) in ["root.a", "root.b", "root.c", "root.b.x", "root.b.y"].into_iter().zip(shares) {
            self.set(key(&format!("{queue}.capacity")), format!("{share}{unit}"));
            self.maybe(0.25, key(&format!("{queue}.maximum-capacity")), &[share, 90]);
            self.maybe(0.15, key(&format!("{queue}.max-parallel-apps")), &[1, 3]);
            self.maybe(0.2, key(&format!("{queue}.priority")), &[1, 2]);
            if self.has_label {
                self.set(key(&format!("{queue}.accessible-node-labels.big.capacity")), format!("{share}{unit}"));
            }
        }
        for leaf in self.leaves.clone() {
            self.maybe(0.7, key(&format!("{leaf}.user-limit-factor")), &[-1.0, 1.5, 10.0]);
            self.maybe(0.4, key(&format!("{leaf}.minimum-user-limit-percent")), &[25, 50]);
            self.maybe(0.3, key(&format!("{leaf}.ordering-policy")), &["fair"]);
            self.maybe(0.2, key(&format!("{leaf}.ordering-policy.fair.enable-size-based-weight")), &[true]);
            self.maybe(0.05, key(&format!("{leaf}.maximum-application-lifetime")), &[90]);
        }
        if self.has_gpus || self.chance(0.4) {
            self.set(key("resource-calculator"), "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator");
        }
        self.set("yarn.cluster.max-application-priority", 3);
        self.maybe(0.2, key("root.ordering-policy"), &["priority-utilization"]);
        self.maybe(0.8, key("maximum-am-resource-percent"), &[0.3, 0.5]);
        self.maybe(0.4, key("node-locality-delay"), &[-1, 2, 5]);
        self.maybe(0.3, key("rack-locality-additional-delay"), &[0, 4]);
        self.maybe(0.2, key("rack-locality-full-reset"), &[false]);
        self.maybe(0.2, key("reservations-continue-look-all-nodes"), &[false]);
        self.maybe(0.3, key("per-node-heartbeat.maximum-offswitch-assignments"), &[3, 100]);
        self.maybe(0.1, key("per-node-heartbeat.multiple-assignments-enabled"), &[false]);
        self.maybe(0.1, key("schedule-asynchronously.enable"), &[true]);
        if self.chance(0.1) {
            self.set(key("multi-node-placement-enabled"), true);
            self.set(key("multi-node-sorting.policy"), "usage");
            self.set(key("multi-node-sorting.policy.usage.class"), "ResourceUsageMultiNodeLookupPolicy");
        }
        if self.chance(0.5) {
            self.set("yarn.resourcemanager.scheduler.monitor.enable", true);
            self.maybe(0.7, format!("{PREEMPTION}.max_wait_before_kill"), &[1000, 6000]);
            self.maybe(0.7, format!("{PREEMPTION}.natural_termination_factor"), &[0.5, 1.0]);
            self.maybe(0.7, format!("{PREEMPTION}.total_preemption_per_round"), &[0.3, 1.0]);
            self.maybe(0.4, format!("{PREEMPTION}.intra-queue-preemption.enabled"), &[true]);
            self.maybe(0.3, format!("{PREEMPTION}.select_based_on_reserved_containers"), &[true]);
        }
    }

    fn fair(&mut self) {
        let key = |name: &str| format!("yarn.scheduler.fair.{name}");
        let is_drf = self.has_gpus || self.chance(0.3);
        if is_drf {
            self.set("fair.defaultQueueSchedulingPolicy", "drf");
        }
        for queue in ["root.a", "root.b", "root.c", "root.b.x", "root.b.y"] {
            let weight = self.pick(&[1.0, 1.0, 2.0, 0.5]);
            self.set(format!("fair.{queue}.weight"), weight);
            self.maybe(0.25, format!("fair.{queue}.minResources"), &["8192 mb, 4 vcores", "20480 mb, 10 vcores"]);
            self.maybe(0.2, format!("fair.{queue}.maxResources"), &["memory-mb=24576, vcores=12", "memory-mb=60%"]);
            self.maybe(0.2, format!("fair.{queue}.maxRunningApps"), &[1, 3]);
        }
        for leaf in self.leaves.clone() {
            self.maybe(0.4, format!("fair.{leaf}.maxAMShare"), &[0.3, 0.8, -1.0]);
            self.maybe(0.2, format!("fair.{leaf}.schedulingPolicy"), &["fifo", "fair"]);
        }
        self.maybe(0.15, "fair.userMaxAppsDefault", &[2]);
        self.maybe(0.6, key("assignmultiple"), &[true]);
        self.maybe(0.3, key("dynamic.max.assign"), &[false]);
        self.maybe(0.2, key("sizebasedweight"), &[true]);
        self.maybe(0.3, key("reservable-nodes"), &[0.3, 1.0]);
        self.maybe(0.2, key("update-interval-ms"), &[200, 2000]);
        if self.chance(0.35) {
            self.maybe(1.0, key("locality.threshold.node"), &[0.0, 0.5, 1.0]);
            self.maybe(1.0, key("locality.threshold.rack"), &[0.2, 1.0]);
        }
        if self.chance(0.2) {
            self.set(key("continuous-scheduling-enabled"), true);
            self.maybe(1.0, key("continuous-scheduling-sleep-ms"), &[150, 700]);
            self.maybe(0.7, key("locality-delay-node-ms"), &[0, 2000]);
            self.maybe(0.7, key("locality-delay-rack-ms"), &[500, 4000]);
        }
        if self.chance(0.5) {
            self.set(key("preemption"), true);
            self.maybe(0.5, key("preemption.cluster-utilization-threshold"), &[0.3]);
            self.maybe(0.5, key("waitTimeBeforeKill"), &[2000]);
            self.maybe(0.8, "fair.defaultFairSharePreemptionTimeout", &[0, 5, 20]);
            self.maybe(0.5, "fair.defaultMinSharePreemptionTimeout", &[2, 10]);
            self.maybe(0.5, "fair.defaultFairSharePreemptionThreshold", &[0.9]);
        }
    }

    fn faults(&mut self, scheduler: &str, job_count: usize) -> String {
        self.maybe(0.8, "yarn.nm.liveness-monitor.expiry-interval-ms", &[20_000, 60_000]);
        self.maybe(0.8, "yarn.am.liveness-monitor.expiry-interval-ms", &[30_000]);
        self.maybe(0.1, "yarn.resourcemanager.work-preserving-recovery.enabled", &[false]);
        self.maybe(0.3, "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", &[30]);
        let mut text = String::from("[faults]\n");
        for rate in ["task_failure = 0.1", "task_memory_kill = 0.05", "straggler = 0.1", "am_crash_every = \"10m\""] {
            text.extend(self.chance(0.25).then(|| format!("{rate}\n")));
        }
        for _ in 0..self.rng.random_range(1..8) {
            let kind = self.pick(&["crash", "unhealthy", "decommission"]);
            let outage = format!("kind = '{kind}'\nfor = '{}s'", self.pick(&[0, 5, 40, 200]));
            let at = format!("at = '{}ms'", self.rng.random_range(0..200) * self.pick(&[1000, 997]));
            let job = format!("[[faults.job]]\n{at}\nid = 'job{}'", self.rng.random_range(0..job_count));
            let setting = match scheduler {
                "capacity" => format!("'{CAPACITY}.root.a.user-limit-factor' = 3"),
                _ => "'fair.root.a.weight' = 4".into(),
            };
            let tables = [
                format!("[[faults.node]]\n{at}\ncount = 1\n{outage}"),
                format!("[[faults.node]]\nevery = '20m'\n{outage}"),
                format!("[[faults.rack]]\n{at}\nnames = ['/rack0']\n{outage}"),
                format!("[[faults.failover]]\n{at}\nfor = '{}s'", self.pick(&[0, 10, 45])),
                format!("[[faults.reconfigure]]\n{at}\nset = {{ {setting} }}"),
                format!("[[nodes]]\njoins_{at}\ncount = 2\nmemory = 8192\nvcores = 8"),
                format!("{job}\nkind = '{}'", self.pick(&["kill", "am-crash", "am-hang"])),
                format!("{job}\nkind = 'move'\nqueue = '{}'", self.pick(&["root.a", "root.b.y"])),
                format!("{job}\nkind = 'priority'\npriority = 3"),
            ];
            writeln!(text, "{}", tables[self.rng.random_range(0..tables.len())]).unwrap();
        }
        text
    }

    fn job(&mut self, number: u32) -> Value {
        let stages: Vec<Value> = (0..self.rng.random_range(1..3)).map(|_| self.stage()).collect();
        let leaves = self.leaves.clone();
        let mut job = json!({
            "id": format!("job{number}"),
            "user": self.pick(&["ann", "bob", "cat"]),
            "queue": self.pick(&leaves),
            "submit": format!("{}ms", self.rng.random_range(0..120) * self.pick(&[1000, 997])),
            "priority": self.pick(&[0, 0, 0, 2]),
            "master": {"memory": self.pick(&[1024, 1024, 2048])},
            "stages": stages,
        });
        if number > 0 && self.chance(0.1) {
            job["after"] = json!([format!("job{}", number - 1)]);
        }
        match self.rng.random_range(0..10) {
            0 | 1 => job["mapreduce"] = json!({"slow_start": self.pick(&[0.05, 0.8])}),
            2 => job["executors"] = json!({"memory": 3072, "slots": 2, "max": 6, "idle": "10s"}),
            3 => job["executors"] = json!({"memory": 2048, "count": 3}),
            4 => job["executors"] = json!({"memory": 2048, "slots": 1, "max": 20, "idle": "5s", "backlog": "0s"}),
            5 => job["framework"] = json!("service"),
            _ => {}
        }
        job
    }

    fn stage(&mut self) -> Value {
        let replicas = self.pick(&[0, 0, 1, 3]);
        let longest_s = self.pick(&[5, 20, 90]);
        let tasks: Vec<Value> = (0..self.rng.random_range(1..30))
            .map(|_| {
                // One host too many, so that some tasks prefer a host that the cluster lacks.
                let hosts: Vec<_> =
                    (0..replicas).map(|_| format!("node{}", self.rng.random_range(0..=self.node_count))).collect();
                let duration_ms = self.rng.random_range(0..longest_s) * self.pick(&[1000, 1013]);
                json!({"duration": format!("{duration_ms}ms"), "hosts": hosts})
            })
            .collect();
        let mut stage = json!({
            "memory": self.pick(&[1024, 1024, 1500, 2048, 4096, 7168]),
            "vcores": self.pick(&[1, 1, 1, 2, 4]),
            "priority": self.pick(&[20, 20, 10]),
            "delay": format!("{}s", self.pick(&[0, 0, 0, 7])),
            "strict_locality": replicas == 3 && self.chance(0.1),
            "tasks": tasks,
        });
        if self.has_gpus && self.chance(0.2) {
            stage["resources"] = json!({"yarn.io/gpu": 1});
        }
        if self.has_label && self.chance(0.25) {
            stage["label"] = json!("big");
        }
        stage
    }
}
