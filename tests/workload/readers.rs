//! What each format's reader makes of a small file.

use yarnsim::model::Size;
use yarnsim::workload::{Framework, ReadOptions, Workload, read_cluster};

use crate::{assumes, binary_history, durations, jobs, read, sample, sample_path, sample_text};

fn host_names(workload: &Workload) -> Vec<String> {
    let full = |node: &yarnsim::workload::Node| format!("{}/{}", node.rack, node.name);
    workload.cluster().iter().map(full).collect()
}

#[test]
fn our_format_holds_stages_dependencies_and_frameworks() {
    let workload = sample("native.json");
    let [load, report] = &jobs(&workload)[..] else { panic!("expected two jobs") };
    assert_eq!(durations(load), [vec![60_000; 3], vec![1500, 2000, 2000], vec![5000]]);
    assert_eq!(load.stages.iter().map(|stage| stage.after.clone()).collect::<Vec<_>>(), [vec![], vec![], vec![0, 1]]);
    assert_eq!((load.stages[1].tasks.hosts(0).len(), load.stages[1].tasks.hosts(1).len()), (2, 0));
    assert_eq!((load.master.size.memory_mb, load.master.startup_ms, load.stages[2].delay_ms), (2048, Some(4000), 3000));
    assert_eq!(
        (report.submit_ms, report.deadline_ms, &report.after[..]),
        (300_000, Some(3_600_000), &["load".into()][..])
    );
    assert!(
        matches!(&report.framework, Framework::Executors(pool) if (pool.slots, pool.initial, pool.max) == (2, 1, 8))
    );
    assert_eq!(host_names(&workload), ["/r1/a"]);
    assert_eq!(workload.largest_container(), Size { custom: vec![("yarn.io/gpu".into(), 1)], ..Size::new(4096, 2) });
}

#[test]
fn an_sls_job_runs_its_maps_and_then_its_reduces() {
    let workload = sample("sls.json");
    let sort = &jobs(&workload)[0];
    assert_eq!((sort.submit_ms, sort.recorded.runtime_ms, &sort.framework), (2000, Some(7000), &Framework::Stages));
    assert_eq!(durations(sort), [vec![300, 300, 50], vec![700]]);
    let shapes: Vec<_> = sort.stages.iter().map(|s| (s.priority, s.size.memory_mb, s.after.clone())).collect();
    assert_eq!(shapes, [(Some(20), 1024, vec![]), (Some(10), 2048, vec![0])]);
    assert_eq!(host_names(&workload), ["/rack0/node0", "/rack1/node1", "/rack0/node2", "/rack9/Edge"]);
    assert!(assumes(&workload, "a task has SLS's default of 1024 MB"));
}

#[test]
fn sls_streams_are_services_and_its_dags_are_delays() {
    let [_, first, second, graph] = &jobs(&sample("sls.json"))[..] else { panic!("expected four jobs") };
    assert_eq!((&first.framework, durations(first)), (&Framework::Service, vec![vec![60_000]]));
    assert_ne!(first.id, second.id);
    assert_eq!(graph.stages.iter().map(|s| (s.delay_ms, s.after.len())).collect::<Vec<_>>(), [(1500, 0), (0, 0)]);
}

#[test]
fn unix_times_in_an_sls_trace_count_from_the_first_job() {
    let job = |ms: i64| format!("{{\"job.start.ms\": {ms}, \"job.tasks\": []}}");
    let all = jobs(&read(job(1_700_000_005_000) + &job(1_700_000_000_000)).unwrap());
    assert_eq!(all.iter().map(|job| job.submit_ms).collect::<Vec<_>>(), [0, 5000]);
}

#[test]
fn the_caller_can_replace_sls_default_sizes() {
    let options = ReadOptions { sls_task: Size::new(3000, 3), ..ReadOptions::default() };
    let sort = &jobs(&Workload::read_with(&[sample_path("sls.json")], &options).unwrap())[0];
    assert_eq!([&sort.stages[0].size, &sort.stages[1].size], [&Size::new(3000, 3), &Size::new(2048, 2)]);
}

#[test]
fn rumen_replays_every_attempt_and_not_the_wait_for_maps() {
    let workload = sample("rumen.json");
    let [done, killed] = &jobs(&workload)[..] else { panic!("expected two jobs") };
    assert_eq!(durations(done), [vec![4000, 40_000, 0], vec![30_000]]);
    assert_eq!(done.recorded.shuffle_wait_ms, 35_000);
    assert_eq!([done.stages[0].size.memory_mb, done.stages[1].size.memory_mb], [2048, 3000]);
    assert!(matches!(&done.framework, Framework::MapReduce(job) if job.slow_start == 0.5 && !job.speculation));
    assert_eq!(
        (killed.submit_ms, killed.recorded.failed, killed.task_count(), &*killed.queue),
        (30_000, true, 0, "default")
    );
    assert_eq!(host_names(&workload), ["/10.0/n1.example", "/10.1/N2.example", "/default-rack/n3"]);
    assert_eq!(workload.about().epoch_ms, Some(1_700_000_000_000));
    assert!(assumes(&workload, "tasks that never started are left out (1 task)"));
    assert!(!format!("{workload:?}").contains("hunter2"));
}

#[test]
fn rumen_read_as_sls_keeps_only_last_attempts() {
    let options = ReadOptions { rumen_as_sls: true, ..ReadOptions::default() };
    let workload = Workload::read_with(&[sample_path("rumen.json")], &options).unwrap();
    let done = &jobs(&workload)[0];
    assert_eq!((&done.framework, durations(done)), (&Framework::Stages, vec![vec![40_000, 0], vec![65_000]]));
    assert_eq!(workload.hosts()[done.stages[1].tasks.hosts(0)[0].0 as usize].name, "n3");
}

#[test]
fn a_job_history_takes_sizes_from_its_configuration_and_drops_the_queueing() {
    let job = &jobs(&sample("job_7_0001.jhist"))[0];
    assert_eq!((&*job.queue, durations(job)), ("root.ann", vec![vec![10_000]]));
    assert_eq!((job.master.size.memory_mb, job.stages[0].size.memory_mb), (2048, 3072));
    assert_eq!((job.master.startup_ms, job.master.exit_ms), (Some(5000), Some(7000)));
    assert_eq!(job.recorded.runtime_ms, Some(617_000));
}

#[test]
fn a_binary_job_history_gives_the_same_job_as_its_json() {
    assert_eq!(jobs(&read(binary_history()).unwrap()), jobs(&read(sample_text("job_7_0001.jhist")).unwrap()));
}

#[test]
fn a_resourcemanager_log_is_replayed_without_its_queueing() {
    let workload = sample("resourcemanager.log");
    let job = &jobs(&workload)[0];
    assert_eq!((job.name.as_deref(), &*job.queue), (Some("a,b=c"), "root.etl"));
    assert_eq!((job.master.size.memory_mb, job.master.startup_ms, job.master.exit_ms), (2048, Some(5000), Some(6000)));
    assert_eq!((job.recorded.runtime_ms, job.recorded.linger_ms), (Some(756_000), 5000));
    assert_eq!(durations(job), [vec![30_000, 20_000], vec![10_000]]);
    assert_eq!((job.stages[1].size.memory_mb, &job.stages[1].after[..]), (4096, &[0][..]));
    assert_eq!(host_names(&workload), ["/r1/n1"]);
    assert_eq!(workload.cluster()[0].memory_mb, Some(16384));
}

#[test]
fn a_log_keeps_jobs_that_have_only_a_summary_or_only_audit_lines() {
    let all = jobs(&sample("resourcemanager.log"));
    let times: Vec<_> = all.iter().map(|job| (&job.id[..], job.submit_ms)).collect();
    // The stamps are an hour ahead of UTC, which the summaries give away.
    assert_eq!(times, [("application_9_0001", 0), ("application_9_0003", 960_000), ("application_9_0002", 1_000_000)]);
}

#[test]
fn a_spark_job_in_a_log_keeps_the_timing_of_its_grants() {
    let job = &jobs(&read(sample_text("resourcemanager.log").replace("MAPREDUCE", "SPARK")).unwrap())[0];
    assert_eq!(job.stages.iter().map(|stage| stage.delay_ms).collect::<Vec<_>>(), [0, 20_000, 45_000]);
}

#[test]
fn hadoop_2_states_sizes_in_the_schedulers_own_lines() {
    let line =
        |second: u32, text: &str| format!("19/06/10 04:50:{second:02} INFO resourcemanager.SchedulerNode: {text}\n");
    let on =
        "on host w7:4000, which has 1 containers, <memory:2048, vCores:1> used and <memory:6144, vCores:7> available";
    let log = [
        line(1, &format!("Assigned container container_1_0001_01_000001 of capacity <memory:2048, vCores:1> {on}")),
        line(5, &format!("Assigned container container_1_0001_01_000002 of capacity <memory:3072, vCores:2> {on}")),
        line(9, &format!("Released container container_1_0001_01_000002 of capacity <memory:3072, vCores:2> {on}")),
    ];
    let workload = read(log.concat()).unwrap();
    let job = &jobs(&workload)[0];
    assert_eq!((&job.stages[0].size, durations(job)), (&Size::new(3072, 2), vec![vec![4000]]));
    assert_eq!(workload.cluster()[0].size_or(&Size::default()), Size::new(8192, 8));
}

#[test]
fn totals_become_containers_that_hold_as_much_for_as_long() {
    let [finished, running] = &jobs(&sample("apps.json"))[..] else { panic!("expected two jobs") };
    let (master, stage) = (&finished.master, &finished.stages[0]);
    let task_ms = stage.tasks.duration_ms(0);
    assert_eq!(master.startup_ms.unwrap() + task_ms + master.exit_ms.unwrap(), 100_000);
    let held = master.size.memory_mb * 100_000 + stage.size.memory_mb * task_ms * stage.tasks.len() as i64;
    assert!((held / 1000 - 4_096_000).abs() < 100, "{held}");
    assert_eq!((running.master.size.memory_mb, running.master.startup_ms), (2048, Some(50_000)));
    assert_eq!((running.task_count(), running.recorded.runtime_ms), (0, None));
}

#[test]
fn answers_are_merged_by_id_and_the_latest_wins() {
    let earlier = sample_text("apps.json");
    let later = earlier.replace("\"finishedTime\": 0, \"elapsedTime\": 50000", "\"finishedTime\": 1700000130000");
    let merged = jobs(&read([&later, "{\"apps\": null}", &earlier].concat()).unwrap());
    assert_eq!(merged.iter().map(|job| job.recorded.runtime_ms).collect::<Vec<_>>(), [Some(1_000_000), Some(70_000)]);
}

#[test]
fn a_spark_log_gives_executors_with_overhead_and_the_drivers_pauses() {
    let workload = sample("spark-events");
    assert_eq!(host_names(&workload), ["/default-rack/n1"]);
    let job = &jobs(&workload)[0];
    let Framework::Executors(pool) = &job.framework else { panic!("expected executors") };
    assert_eq!((&pool.size, pool.slots, pool.min, pool.max, pool.idle_ms), (&Size::new(11_264, 4), 2, 0, 9, 30_000));
    assert_eq!((job.master.size.memory_mb, job.master.startup_ms, job.master.exit_ms), (2432, Some(6000), Some(4000)));
    assert_eq!(durations(job), [vec![7000, 3000], vec![1000]]);
    assert_eq!(job.stages.iter().map(|s| (s.delay_ms, s.after.len())).collect::<Vec<_>>(), [(2000, 0), (5000, 1)]);
}

#[test]
fn synth_draws_both_of_its_forms() {
    let workload = sample("synth.json");
    let (old, new): (Vec<_>, Vec<_>) = jobs(&workload).into_iter().partition(|job| &*job.queue == "old");
    assert!(old.len() + new.len() == 40 && old.len() > 10 && new.len() > 10);
    for job in old {
        assert!((10_000..20_000).contains(&job.submit_ms));
        assert_eq!((&durations(&job)[0][..], job.stages[0].size.memory_mb), (&[30_000; 4][..], 1024));
    }
    assert!(new.iter().all(|job| job.framework == Framework::Service && durations(job) == [[300_000; 3]]));
    assert_eq!(host_names(&workload)[5], "/rack1/node5");
}

#[test]
fn dynoyarn_has_a_container_for_each_runtime() {
    let workload = sample("dynoyarn.json");
    assert_eq!(durations(&jobs(&workload)[0]), [vec![100, 200], vec![900]]);
    assert!(assumes(&workload, "numInstances"));
}

#[test]
fn dynoyarn_knows_mapreduce_in_any_letter_case() {
    let job = &jobs(&read(sample_text("dynoyarn.json").replace("MAPREDUCE", " MapReduce")).unwrap())[0];
    assert_eq!(job.stages[1].after, [0]);
}

#[test]
fn a_type_that_is_nearly_mapreduce_is_named_among_the_assumptions() {
    let of_type = |kind| read(sample_text("dynoyarn.json").replace("MAPREDUCE", kind)).unwrap();
    assert!(assumes(&of_type("MAPREDUCE."), "`MAPREDUCE.` is taken as another framework"));
    assert!(!assumes(&of_type("SPARK"), "another framework"));
}

#[test]
fn sls_reads_escapes_and_unusual_numbers_as_it_does_plain_ones() {
    let plain = sample_text("sls.json");
    let unusual = plain.replace("job.user", "job\\u002euser").replace("/rack9/", "\\/rack9\\/").replace("700", "7e2");
    let [plain, unusual] = [plain, unusual].map(|text| read(text).unwrap());
    assert_eq!((jobs(&unusual), unusual.hosts()), (jobs(&plain), plain.hosts()));
}

#[test]
fn swim_says_that_further_columns_are_ignored() {
    assert!(assumes(&sample("swim.tsv"), "of 9 columns"));
    assert!(!assumes(&read("job0\t5\t5\t0\t0\t0\r\n").unwrap(), "columns"));
}

#[test]
fn swim_turns_bytes_into_tasks() {
    let [empty, large] = &jobs(&sample("swim.tsv"))[..] else { panic!("expected two jobs") };
    assert_eq!(durations(empty), [[2000]]);
    assert_eq!((large.submit_ms, durations(large)), (65_000, vec![vec![146_000; 2], vec![130_000; 2]]));
    let writer = &jobs(&read("job0 0 0 0 0 3221225472").unwrap())[0];
    assert_eq!(durations(writer), [[130_000; 3]]);
}

#[test]
fn a_nodes_answer_gives_the_running_nodes_at_their_full_size() {
    let [node] = &read_cluster(&sample_path("rest-nodes.json")).unwrap().nodes[..] else { panic!("expected one node") };
    assert_eq!(node.size_or(&Size::default()), Size { custom: vec![("yarn.io/gpu".into(), 4)], ..Size::new(8192, 8) });
    assert_eq!((&*node.rack, node.label.as_deref()), ("/r1", Some("gpu")));
}

#[test]
fn an_sls_topology_may_state_part_of_a_size() {
    let nodes = read_cluster(&sample_path("sls-nodes.json")).unwrap().nodes;
    let sizes: Vec<_> = nodes.iter().map(|node| node.size_or(&Size::new(1, 5))).collect();
    assert_eq!(sizes, [Size::new(2048, 5), Size::new(1, 5)]);
    assert_eq!((nodes[0].label.as_deref(), nodes[0].label_is_shared), (Some("fast"), true));
}

#[test]
fn a_topology_beside_a_trace_replaces_the_hosts_of_its_tasks() {
    let workload = Workload::read(&["rumen.json", "rumen-nodes.json"].map(sample_path)).unwrap();
    assert_eq!(host_names(&workload), ["/10.7/n1.example", "/10.7/n9"]);
}
