//! The REST API, and the commands that operators know.

use serde_json::{Value, json};

use crate::harness::{GATED, Site, TWO_QUEUES, until, until_true};

/// A submission as Hadoop's documentation writes one.
pub fn submission(site: &Site, command: &str) -> Value {
    let new: Value = site.client().post("/ws/v1/cluster/apps/new-application", &()).unwrap();
    json!({
        "application-id": new["application-id"],
        "application-name": "report",
        "application-type": "SHELL",
        "application-tags": {"tag": ["Nightly"]},
        "am-container-spec": {"commands": {"command": command}, "environment": {"entry": {"key": "A", "value": "1"}}},
        "unmanaged-AM": false,
        "max-app-attempts": 1,
        "resource": {"memory": 256, "vCores": 1},
    })
}

#[test]
fn applications_are_filtered_as_hadoop_filters_them() {
    let site = Site::new(TWO_QUEUES);
    let _cluster = site.cluster(&["--nodes", "1"]);
    let done = site.run(&["submit", "--queue", "etl", "--", "true"]);
    let body = submission(&site, "sleep 600");
    site.client().post::<()>("/ws/v1/cluster/apps", &body).unwrap();
    let waiting = body["application-id"].as_str().unwrap();

    let started = site.app(waiting)["startedTime"].to_string();
    let cases = [
        ("", vec![done.as_str(), waiting]),
        ("states=accepted,RUNNING", vec![waiting]),
        ("finalStatus=SUCCEEDED", vec![&done]),
        ("queue=etl", vec![&done]),
        ("queue=root.default", vec![waiting]),
        ("user=nobody", vec![]),
        ("applicationTypes=shell,spark", vec![waiting]),
        ("applicationTags=nightly", vec![waiting]),
        ("name=true", vec![&done]),
        ("limit=1", vec![&done]),
        ("finishedTimeBegin=1", vec![&done]),
        (&format!("startedTimeBegin={started}"), vec![waiting]),
    ];
    for (query, expected) in cases {
        let apps = site.get(&format!("apps?{query}"));
        let ids: Vec<_> =
            apps["apps"]["app"].as_array().unwrap().iter().map(|app| app["id"].as_str().unwrap()).collect();
        assert_eq!(ids, expected, "{query}");
    }
    let listed = site.run(&["application", "-list", "-appStates", "ALL", "-appTypes", "YARN"]);
    assert!(listed.contains(&done) && !listed.contains(waiting), "{listed}");
    assert_eq!(site.get("appstatistics?states=finished")["appStatInfo"]["statItem"][0]["count"], 1);
}

#[test]
fn mistakes_get_hadoops_status_codes() {
    let site = Site::new("");
    let _manager = site.manager();
    let status = |path: &str| site.client().get::<Value>(&format!("/ws/v1/cluster/{path}")).unwrap_err().status;
    for path in ["apps/nonsense", "apps?states=NAPPING", "apps?limit=0", "apps?startedTimeBegin=9&startedTimeEnd=1"] {
        assert_eq!(status(path), 400, "{path}");
    }
    for path in ["apps/application_1_0001", "nodes/nowhere:1", "nothing"] {
        assert_eq!(status(path), 404, "{path}");
    }
    let changes = [
        ("/resource/memory", json!(1 << 20), "maximum allocation"),
        ("/resource/memory", json!(-1), "maximum allocation"),
        ("/unmanaged-AM", json!(true), "unmanaged-AM"),
        ("/application-id", json!("application_1_0001"), "new-application"),
        ("/application-name", json!("n".repeat(300)), "limit"),
        ("/application-tags/tag", json!(vec![""; 1_000_001]), "1000000 values"),
        ("/am-container-spec/commands/command", json!([]), "empty"),
    ];
    for (pointer, value, word) in changes {
        let mut body = submission(&site, "true");
        *body.pointer_mut(pointer).unwrap() = value;
        let problem = site.client().post::<()>("/ws/v1/cluster/apps", &body).unwrap_err();
        assert!(problem.status == 400 && problem.message.contains(word), "{pointer}: {problem}");
    }
    assert_eq!(site.get("metrics")["clusterMetrics"]["appsSubmitted"], 0);
    assert!(site.fail(1, &["submit", "--detach", "--queue", "nowhere", "true"]).contains("rejected"));
}

#[test]
fn a_running_application_can_be_looked_at_moved_and_given_a_priority() {
    let site = Site::new(&format!("{TWO_QUEUES}yarn.cluster.max-application-priority=9"));
    let _cluster = site.cluster(&["--nodes", "1"]);
    let id = site.detach(&[], GATED);
    let task = site.until_lines("started", 1)[0].split(' ').next().unwrap().to_owned();
    let attempt = id.replace("application", "appattempt") + "_000001";

    site.run(&["app", "-movetoqueue", &id, "-queue", "etl"]);
    site.run(&["app", "-appId", &id, "-updatePriority", "5"]);
    let shown = [
        (vec!["app", "-status", &id], "Queue : root.etl\n    Application Priority : 5"),
        (vec!["applicationattempt", "-list", &id], &attempt),
        (vec!["applicationattempt", "-status", &attempt], "State : RUNNING"),
        (vec!["container", "-list", &attempt], "containers: 2"),
        (vec!["container", "-status", &task], "Host : node0:"),
        (vec!["node", "-list"], "Total Nodes:1"),
        (vec!["node", "-status", "node0"], "Memory-Used : 1536MB"),
        (vec!["queue", "-status", "etl"], "Current Capacity : 75.00%"),
        (vec!["top"], "1 running, 0 waiting"),
    ];
    for (command, expected) in shown {
        let text = site.run(&command);
        assert!(text.contains(expected), "{text}");
    }
    let etl = &site.get("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"][1];
    assert_eq!((&etl["queueName"], &etl["capacity"], &etl["numContainers"]), (&json!("etl"), &json!(50.0), &json!(2)));
    assert!(site.fail(2, &["app", "-movetoqueue", &id, "-queue", "nowhere"]).contains("nowhere"));
}

#[test]
fn a_waiting_application_says_why_and_a_refresh_lifts_the_limit() {
    let site = Site::new(TWO_QUEUES);
    let _cluster = site.cluster(&["--nodes", "1"]);
    let id = site.detach(&["--queue", "etl", "-n", "3"], GATED);
    until_true("it is held back", || site.app(&id)["wait"]["cause"] == "user-limit");
    assert!(site.run(&["app", "-status", &id]).contains("yarn.scheduler.capacity.root.etl.user-limit-factor"));

    site.configure(&TWO_QUEUES.replace("etl.capacity=50", "etl.capacity=70"));
    assert!(site.fail(2, &["rmadmin", "-refreshQueues"]).contains("120"));
    site.configure(&format!("{TWO_QUEUES}yarn.scheduler.capacity.root.etl.user-limit-factor=2"));
    site.run(&["rmadmin", "-refreshQueues"]);
    site.until_lines("started", 3);
}

#[test]
fn what_a_cluster_ran_replays_exactly_and_simulates_as_a_workload() {
    for scheduler in ["Fifo", "Capacity", "Fair"] {
        let site = Site::new(&format!("yarn.resourcemanager.scheduler.class={scheduler}Scheduler"));
        let mut cluster = site.cluster(&["--nodes", "2", "--transcript", "case"]);
        let id = site.run(&["submit", "-n", "3", "--", "sleep 1"]);
        let kind = site.get("scheduler")["scheduler"]["schedulerInfo"]["type"].take();
        assert_eq!(kind, format!("{}Scheduler", scheduler.to_lowercase()));
        until("the work is saved", || {
            site.try_run(&["rmadmin", "-saveWorkload", "ran.json"]).status.success().then_some(())
        });
        cluster.signal(rustix::process::Signal::INT);
        cluster.wait();

        assert!(site.read("case/calls.jsonl").contains("\"op\":\"finish\""));
        assert_eq!(site.run(&["replay", "case"]), site.read("case/answers.jsonl").trim_end());
        let described: Value = serde_json::from_str(&site.run(&["inspect", "ran.json", "--format", "json"])).unwrap();
        assert!(described["tasks"] == 3 && described["task_seconds"].as_f64().unwrap() >= 3.0, "{described}");
        site.write("again.toml", "workload = 'ran.json'\nconf = 'case/conf'");
        site.run(&["run", "again.toml"]);
        assert!(site.read("reports/again/apps.csv").contains(&id));
    }
}
