//! Reading scenario files: what they build, what is assumed, and how mistakes are reported.

use std::fs;

use tempfile::TempDir;
use yarnsim::conf::{SchedulerKind, Site};
use yarnsim::model::units::{format_duration, parse_duration_ms, parse_memory_mb};
use yarnsim::model::{InputError, Size};
use yarnsim::scenario::{Change, Loader, Scenario, Study, is_within};

const NODES: &str = "[[nodes]]\ncount = 2\n";
const ROOT_QUEUES: &str = "yarn.scheduler.capacity.root.queues";

/// A workload with one job in each queue. Its tasks prefer two hosts.
fn workload(queues: &[&str], memory: &str) -> String {
    let job = |queue: &&str| {
        let stage = format!(r#"{{"duration": "1s", "memory": "{memory}", "hosts": ["/r1/a", "/r2/b"]}}"#);
        format!(r#"{{"id": "{queue}", "queue": "{queue}", "user": "ann", "submit": "1h", "stages": [{stage}]}}"#)
    };
    format!(r#"{{"yarnsim_workload": 1, "jobs": [{}]}}"#, queues.iter().map(job).collect::<Vec<_>>().join(","))
}

/// Reads a scenario whose first line names `jobs` and whose second line starts `rest`.
fn read_with(jobs: &str, rest: &str) -> Result<Study, InputError> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("jobs.json"), jobs).unwrap();
    fs::write(folder.path().join("case.toml"), format!("workload = \"jobs.json\"\n{rest}")).unwrap();
    Loader::default().read(&folder.path().join("case.toml"))
}

fn read(rest: &str) -> Result<Study, InputError> {
    read_with(&workload(&["default"], "1g"), rest)
}

fn build(rest: &str) -> Scenario {
    read(rest).unwrap().recipe.build().unwrap()
}

fn value(scenario: &Scenario, key: &str) -> Option<String> {
    scenario.conf.table().get(key).unwrap()
}

#[test]
fn nodes_are_numbered_across_groups_and_dealt_to_racks_within_each() {
    let scenario =
        build("[[nodes]]\ncount = 3\nracks = 2\nmemory = \"1.5g\"\n[[nodes]]\ncount = 1\nmemory = 4096\nvcores = 2");
    let nodes: Vec<_> = scenario.nodes.iter().map(|node| (&*node.name, &*node.rack, node.size.clone())).collect();
    let (small, large) = (Size::new(1536, 8), Size::new(4096, 2));
    let expected = [("node0", "/rack0", small.clone()), ("node1", "/rack1", small.clone()), ("node2", "/rack0", small)];
    assert_eq!(nodes, [&expected[..], &[("node3", "/rack0", large)]].concat());
}

#[test]
fn without_nodes_the_hosts_of_the_trace_get_the_configured_size() {
    let scenario = build("[set]\n\"yarn.nodemanager.resource.memory-mb\" = 20480");
    let nodes: Vec<_> = scenario.nodes.iter().map(|node| (&*node.name, &*node.rack, node.size.memory_mb)).collect();
    assert_eq!(nodes, [("a", "/r1", 20480), ("b", "/r2", 20480)]);
    assert!(scenario.assumptions.iter().any(|note| note.contains("20,480 MB")));
}

#[test]
fn another_total_keeps_the_proportions_of_groups_and_the_fixed_ones() {
    let groups = "[[nodes]]\ncount = 6\nvcores = 1\n[[nodes]]\ncount = 2\nvcores = 2\n[[nodes]]\ncount = 3\nvcores = 3\nfixed = true";
    let recipe = read(groups).unwrap().recipe;
    let nodes = recipe.with(&[Change::Nodes(23)]).build().unwrap().nodes;
    assert_eq!([1, 2, 3].map(|vcores| nodes.iter().filter(|node| node.size.vcores == vcores).count()), [15, 5, 3]);
    assert!(recipe.with(&[Change::Nodes(2)]).build().unwrap_err().cause.contains("3 are fixed"));
}

#[test]
fn more_nodes_than_the_trace_has_are_copies_in_the_same_racks() {
    let nodes = read("").unwrap().recipe.with(&[Change::Nodes(4)]).build().unwrap().nodes;
    let nodes: Vec<_> = nodes.iter().map(|node| (&*node.name, &*node.rack)).collect();
    assert_eq!(nodes, [("a", "/r1"), ("a-copy1", "/r1"), ("b", "/r2"), ("b-copy3", "/r2")]);
}

#[test]
fn a_set_key_means_the_same_with_or_without_quotes() {
    let scenario = build(
        "[set]\nyarn.scheduler.capacity.root.queues = [\"default\", \"b\"]\n\"yarn.scheduler.capacity.root.b.capacity\" = 0",
    );
    assert_eq!(value(&scenario, ROOT_QUEUES).as_deref(), Some("default,b"));
}

#[test]
fn a_bare_scenario_gets_the_queues_and_room_that_its_trace_needs() {
    let scenario = read_with(&workload(&["default", "root.team.etl"], "20g"), "").unwrap().recipe.build().unwrap();
    assert_eq!(value(&scenario, ROOT_QUEUES).as_deref(), Some("default,team"));
    assert_eq!(value(&scenario, "yarn.scheduler.capacity.root.team.queues").as_deref(), Some("etl"));
    assert_eq!(Site::read(&scenario.conf).unwrap().maximum_allocation.memory_mb(), 20480);
    assert_eq!(scenario.nodes[0].size.memory_mb, 40960);
    for assumed in ["root.team.etl", "maximum-allocation-mb"] {
        assert_eq!(scenario.assumptions.iter().filter(|note| note.contains(assumed)).count(), 1);
    }
}

#[test]
fn a_described_cluster_keeps_what_hadoop_ships_unless_that_rejects_every_job() {
    let built = |queues| read_with(&workload(queues, "20g"), NODES).unwrap().recipe.build().unwrap();
    let mixed = built(&["default", "etl"]);
    assert_eq!(value(&mixed, ROOT_QUEUES).as_deref(), Some("default"));
    assert_eq!(Site::read(&mixed.conf).unwrap().maximum_allocation.memory_mb(), 8192);
    assert!(mixed.assumptions.iter().any(|note| note.contains("root.etl are rejected")));
    assert_eq!(value(&built(&["etl"]), ROOT_QUEUES).as_deref(), Some("etl"));
}

#[test]
fn queues_that_the_user_gave_are_never_added_to() {
    let rest = format!("[set]\n\"{ROOT_QUEUES}\" = \"default\"");
    let scenario = read_with(&workload(&["etl"], "1g"), &rest).unwrap().recipe.build().unwrap();
    assert_eq!(value(&scenario, ROOT_QUEUES).as_deref(), Some("default"));
}

#[test]
fn timing_labels_windows_and_moves_reach_the_scenario() {
    let scenario = build(
        "scheduler = \"Fair\"\n[[nodes]]\ncount = 1\nlabel = \"gpu\"\n[labels]\nspot = { exclusive = false }\n\
         [timing]\nam_startup = \"10s\"\nremote_slowdown = 2\n[window]\nto = \"2h\"\nwarmup = \"15m\"\n\
         [move_jobs]\nroot.default = \"root.batch\"\n[scale_containers]\ndefault = 1.5",
    );
    assert_eq!(scenario.conf.scheduler(), Ok(SchedulerKind::Fair));
    let labels: Vec<_> = scenario.labels.iter().map(|label| (&*label.name, label.exclusive)).collect();
    assert_eq!(labels, [("gpu", true), ("spot", false)]);
    assert!(Site::read(&scenario.conf).unwrap().labels_enabled);
    assert_eq!((scenario.timing.master_startup_ms, scenario.timing.remote_slowdown), (10_000, 2.0));
    assert_eq!(scenario.warmup_ms, 900_000);
    assert_eq!(scenario.workload.queues(), ["root.batch".into()]);
    assert_eq!(scenario.workload.largest_container().memory_mb, 1536);
}

#[test]
fn a_cluster_that_is_closed_to_jobs_without_a_label_gets_a_note() {
    let is_noted = |more: &str| {
        let scenario = build(&format!("[[nodes]]\ncount = 1\nlabel = \"gpu\"\n{more}"));
        scenario.assumptions.iter().any(|note| note.contains("Every node has a label"))
    };
    assert_eq!(["", "[[nodes]]\ncount = 1"].map(is_noted), [true, false]);
}

#[test]
fn a_range_gets_a_round_step() {
    let values = |range: &str| {
        let sweep = read(&format!("[sweep]\n\"fair.root.a.weight\" = {range}")).unwrap().sweep;
        sweep[0].values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(values("{ min = 1, max = 4 }"), "1 2 3 4");
    assert_eq!(values("{ min = 0.1, max = 0.4, step = 0.1 }"), "0.1 0.2 0.3 0.4");
    assert!(values("{ min = 0.1, max = 1 }").starts_with("0.1 0.15 0.2 "));
}

#[test]
fn each_mistake_is_reported_with_its_line_and_cause() {
    let mistakes = [
        ("schedular = \"fair\"", 2, "did you mean `scheduler`?"),
        ("scheduler = \"lottery\"", 2, "choose fifo, capacity or fair"),
        ("conf = \"nowhere\"", 2, "nowhere"),
        ("cluster = \"nowhere.json\"", 2, "nowhere.json"),
        ("seed = -1", 2, "-1"),
        ("seeds = 0", 2, "from 1 to 1000"),
        ("load = nan", 2, "not from 0.001 to 1000"),
        ("[[nodes]]\ncount = 2\nmemroy = 1", 4, "did you mean `memory`?"),
        ("[[nodes]]\ncount = 0", 2, "at least 1"),
        ("[[nodes]]\ncount = 4000000000", 2, "limit of 200000"),
        ("[[nodes]]\ncount = 1\nmemory = 64", 2, "a bare number of memory is MB"),
        ("[[nodes]]\ncount = 1\nmemory = \"-4g\"", 4, "not an amount of memory"),
        ("[[nodes]]\ncount = 1\nresources = { \"yarn.io/gpu\" = 1 }", 2, "yarn.resource-types"),
        ("[[nodes]]\ncount = 1\nmemory = \"4", 4, "string"),
        ("[set]\n\"yarn.scheduler.capacity.root.default.user-limit-facter\" = 2", 3, "user-limit-factor`?"),
        ("[set]\n\"yarn.scheduler.capacity.root.defualt.capacity\" = 2", 3, "did you mean `root.default`?"),
        ("[set]\n\"yarn.scheduler.capacity.root.default.capacity\" = 70", 3, "70"),
        ("[set]\nseed = 3", 3, "above the first [heading]"),
        ("[set]\n\"fair.root.a.weight\" = 1\nfair.root.a.weight = 2", 4, "given twice"),
        ("[sweep]\nnodes = []", 3, "empty"),
        ("[sweep]\nnodes = [3, 3]", 3, "listed twice"),
        ("[sweep]\nload = { min = 1, max = 2, step = 0 }", 3, "step > 0"),
        ("[[slo]]\nmetric = \"wait_p90\"\nmax = \"1m\"", 3, "not a metric"),
        ("[[slo]]\nmetric = \"makespan\"\nmax = 120", 4, "needs a unit"),
        ("[[slo]]\nqueue = \"defalt\"\nmetric = \"makespan\"\nmax = \"1m\"", 2, "did you mean `default`?"),
        ("[timing]\nam_heartbeat = \"0s\"", 2, "at least 1ms"),
        ("[window]\nfrom = \"2h\"\nto = \"1h\"", 2, "nothing to measure"),
        ("[window]\nfrom = \"2h\"", 2, "no job is submitted"),
        ("[nodes]\ncount = 2", 2, "such as [[nodes]]"),
        ("[[nodes]]\ncount = 2\nseed = 3", 4, "above the first [heading]"),
        ("[sweep]\nnode = [1, 2]", 3, "only nodes, scheduler"),
        ("[move_jobs]\ndefalt = \"etl\"", 3, "did you mean `default`?"),
        ("[tune.settings]\nnodes = [1, 2]", 3, "not a Hadoop setting"),
    ];
    for (rest, line, words) in mistakes {
        let error = read(rest).and_then(|study| study.recipe.build()).expect_err(rest).to_string();
        assert!(error.contains(&format!("case.toml:{line}: ")) && error.contains(words), "{rest}\ngave: {error}");
    }
}

#[test]
fn a_file_saved_by_notepad_reads_the_same() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("jobs.json"), workload(&["default"], "1g")).unwrap();
    let text = "\u{feff}workload = \"jobs.json\"\r\nseed = 9\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        fs::write(folder.path().join("case.toml"), bytes).unwrap();
        assert_eq!(Loader::default().read(&folder.path().join("case.toml")).unwrap().recipe.seed, 9);
    }
}

#[test]
fn a_workload_is_read_once_for_all_the_scenarios_that_name_it() {
    let folder = TempDir::new().unwrap();
    let (jobs, case) = (folder.path().join("jobs.json"), folder.path().join("case.toml"));
    fs::write(&jobs, workload(&["default"], "1g")).unwrap();
    fs::write(&case, "workload = \"jobs.json\"").unwrap();
    let mut loader = Loader::default();
    loader.read(&case).unwrap();
    fs::write(&jobs, "no longer a workload").unwrap();
    assert!(loader.read(&case).is_ok());
}

#[test]
fn a_queue_is_named_by_its_path_its_end_or_an_ancestor() {
    for wanted in ["root", "root.team", "team", "team.etl", "etl", "root.team.etl"] {
        assert!(is_within("root.team.etl", wanted), "{wanted}");
    }
    for other in ["root.etl", "tea", "root.team.et", "root.team.etl.night"] {
        assert!(!is_within("root.team.etl", other), "{other}");
    }
}

#[test]
fn units_are_those_of_a_hadoop_user() {
    assert_eq!(
        ["1h30m", "1M", "1.5 s", "0"].map(|text| parse_duration_ms(text).ok()),
        [5_400_000, 60_000, 1500, 0].map(Some)
    );
    assert_eq!(
        ["8g", "8 GB", "512", "1t"].map(|text| parse_memory_mb(text).ok()),
        [8192, 8192, 512, 1 << 20].map(Some)
    );
    assert!(["", "-1s", "1h30", "5 weeks", "1e9d", "999999d"].iter().all(|text| parse_duration_ms(text).is_err()));
    assert_eq!([850, 4200, 59_900, 12_000_000].map(format_duration), ["850ms", "4.2s", "1m 00s", "3h 20m"]);
}
