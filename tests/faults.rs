//! Faults and changes over time, seen from the containers that a run grants.

mod story;

use serde_json::{Value, json};
use story::{Story, assert_within, cluster, recipe, tell};
use yarnsim::model::Exit;
use yarnsim::scenario::Change;
use yarnsim::sim::{Ending, Options};

/// A job whose ApplicationMaster and tasks take 1 GB each.
fn job(tasks: u32, seconds: u32) -> Value {
    let stage = json!({"count": tasks, "duration": format!("{seconds}s"), "memory": "1g"});
    json!({"id": "j", "queue": "default", "master": {"memory": "1g"}, "stages": [stage]})
}

/// Three tasks of 100 s and their ApplicationMaster fill two nodes. `OTHER` names the node without the latter.
fn on_two_nodes(rest: &str) -> Story {
    let master_node = tell(&[job(1, 1)], &cluster(2, 2)).containers[0].node;
    let rest = rest.replace("OTHER", &format!("node{}", 1 - master_node));
    tell(&[job(3, 100)], &(cluster(2, 2) + &rest.replace("OWN", &format!("node{master_node}"))))
}

fn attempts(story: &Story) -> usize {
    story.containers.len() - story.tasks().len()
}

#[test]
fn an_unhealthy_node_loses_its_tasks_at_once_and_returns_empty() {
    let story = on_two_nodes("[[faults.node]]\nat = '50s'\nnames = ['OTHER']\nkind = 'unhealthy'\nfor = '20s'");
    assert_eq!(story.node_counts, [(0, 2), (50_000, 1), (70_000, 2)]);
    assert_eq!(story.ended_with(Exit::ABORTED).iter().map(|life| life.to).collect::<Vec<_>>(), [50_000, 50_000]);
    assert_within(171..=174, story.success_s());
}

#[test]
fn a_crashed_node_is_missed_only_when_it_expires() {
    let story = on_two_nodes("[[faults.node]]\nat = '50s'\nnames = ['OTHER']");
    // The monitor wakes every 200 s, and first finds 600 s of silence at 800 s.
    assert_eq!(story.node_counts, [(0, 2), (800_000, 1)]);
    assert_within(1002..=1008, story.success_s());
}

#[test]
fn a_crashed_node_that_returns_early_reveals_the_loss() {
    let story = on_two_nodes("[[faults.node]]\nat = '50s'\nnames = ['OTHER']\nfor = '100s'");
    assert_eq!(story.ended_with(Exit::ABORTED)[0].to, 150_000);
    assert_within(251..=255, story.success_s());
}

#[test]
fn a_master_lost_with_its_node_keeps_the_tasks_that_were_done() {
    let story = on_two_nodes("[[faults.node]]\nat = '50s'\nnames = ['OWN']");
    assert_eq!((attempts(&story), story.tasks().len()), (2, 4));
    assert_within(904..=910, story.success_s());
}

#[test]
fn a_rack_fails_as_one() {
    let story =
        tell(&[job(1, 60)], &(cluster(5, 4) + "[[faults.rack]]\nat = '30s'\nnames = ['rack0']\nkind = 'unhealthy'"));
    assert_eq!(story.node_counts, [(0, 5), (30_000, 2)]);
}

#[test]
fn a_decommissioning_node_waits_for_the_applications_that_ran_on_it() {
    let stage = |count, duration| json!({"count": count, "duration": duration, "memory": "1g"});
    let first = json!({"master": {"memory": "1g"}, "stages": [stage(3, "20s"), stage(1, "100s")]});
    let later = json!({"submit": "200s", "master": {"memory": "1g"}, "stages": []});
    let idle = 1 - tell(&[job(1, 1)], &cluster(2, 2)).containers[0].node;
    let text = cluster(2, 2) + &format!("[[faults.node]]\nat = '10s'\nnames = ['node{idle}']\nkind = 'decommission'\n");

    let story = tell(&[first.clone(), later.clone()], &text);
    assert_eq!(story.node_counts, [(0, 2), (story.endings[0].0 + 1, 1)]);
    assert!(story.ended_with(Exit::ABORTED).is_empty());

    let impatient = text + "[set]\n'yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs' = 5";
    let story = tell(&[first, later], &impatient);
    assert_eq!((story.node_counts[1], story.ended_with(Exit::ABORTED).len()), ((15_000, 1), 2));
}

#[test]
fn nodes_that_join_take_the_waiting_tasks() {
    let story = tell(&[job(5, 100)], &(cluster(1, 2) + "[[nodes]]\ncount = 2\nmemory = '2g'\njoins_at = '30s'"));
    assert_eq!(story.node_counts, [(0, 1), (30_000, 3)]);
    assert_within(131..=134, story.success_s());
}

#[test]
fn drawn_outages_come_at_their_rate_and_follow_the_seed() {
    let late = json!({"submit": "2h", "master": {"memory": "1g"}, "stages": []});
    let text = cluster(10, 2) + "[[faults.node]]\nevery = '10m'\nfor = '1s'\nkind = 'unhealthy'";
    let [one, other] =
        [1, 2].map(|seed| tell(std::slice::from_ref(&late), &format!("seed = {seed}\n{text}")).node_counts);
    assert_within(90..=150, one.len() as i64 / 2);
    assert_ne!(one, other);
}

#[test]
fn outages_without_end_do_not_keep_a_stuck_run_going() {
    let stuck =
        json!({"master": {"memory": "1g"}, "stages": [{"duration": "1s", "hosts": ["gone"], "strict_locality": true}]});
    let story = tell(
        &[stuck],
        &(cluster(2, 2)
            + "[[faults.node]]\nevery = '20m'\nfor = '1m'\nkind = 'decommission'\n[[faults.failover]]\nevery = '10m'"),
    );
    assert!(matches!(story.endings[..], [(_, Ending::Unfinished(_))]), "{:?}", story.endings);
}

#[test]
fn tasks_fail_and_straggle_at_their_chances() {
    let faults = "[faults]\ntask_failure = 0.05\ntask_memory_kill = 0.05\nstraggler = 0.2\nstraggler_slowdown = 3";
    let story = tell(&[job(1000, 10)], &(cluster(8, 32) + faults));
    assert_within(35..=80, story.ended_with(Exit(1)).len() as i64);
    assert_within(35..=80, story.ended_with(Exit::OVER_PHYSICAL_MEMORY).len() as i64);
    let successes = story.ended_with(Exit::SUCCESS);
    assert_eq!(successes.len(), 1000);
    assert_within(160..=240, successes.iter().filter(|life| life.to - life.from > 30_000).count() as i64);
}

#[test]
fn a_task_that_keeps_failing_fails_its_job() {
    let story = tell(&[job(1, 10)], &(cluster(1, 2) + "[faults]\ntask_failure = 1"));
    assert_eq!(story.endings[0].1, Ending::Failed("a task failed 4 times, last with exit status 1".into()));
}

#[test]
fn a_master_may_crash_once_but_not_twice() {
    let crash = |at: &str| format!("[[faults.job]]\nat = '{at}'\nid = 'j'\nkind = 'am-crash'\n");
    assert_within(154..=160, on_two_nodes(&crash("50s")).success_s());
    let twice = on_two_nodes(&(crash("50s") + &crash("70s")));
    assert_eq!(twice.endings, [(70_001, Ending::Failed("its ApplicationMaster failed too often".into()))]);
    assert_eq!(attempts(&on_two_nodes("[faults]\nam_crash_every = '10s'")), 2);
}

#[test]
fn a_hung_master_is_replaced_when_it_expires() {
    let story = on_two_nodes("[[faults.job]]\nat = '50s'\nid = 'j'\nkind = 'am-hang'");
    assert_eq!((story.containers[0].to, attempts(&story)), (1_200_000, 2));
    assert_within(1203..=1205, story.success_s());
}

#[test]
fn a_job_can_be_killed_and_a_fault_that_misses_is_reported() {
    let kill = |at: &str, id: &str| format!("[[faults.job]]\nat = '{at}'\nid = '{id}'\nkind = 'kill'\n");
    let story = on_two_nodes(&(kill("20s", "other") + &kill("50s", "j")));
    assert_eq!(story.endings, [(50_000, Ending::Killed("the scenario killed it".into()))]);
    assert_eq!(story.remarks, ["At 20s, no job `other` was waiting or running, so its fault did nothing."]);
}

/// `default` may hold two containers, and `roomy` all ten.
const NARROW_QUEUE: &str = "[[nodes]]\ncount = 1\nmemory = '10g'\n[set]
yarn.cluster.max-application-priority = 5
yarn.scheduler.capacity.maximum-am-resource-percent = 1
yarn.scheduler.capacity.root.queues = 'default,roomy'
yarn.scheduler.capacity.root.default.capacity = 20
yarn.scheduler.capacity.root.roomy.capacity = 80
";

#[test]
fn a_move_or_a_new_configuration_lifts_a_limit_from_that_moment() {
    let with = |fault: &str| tell(&[job(4, 100)], &format!("{NARROW_QUEUE}{fault}")).success_s();
    assert_within(205..=420, with(""));
    assert_within(131..=137, with("[[faults.job]]\nat = '30s'\nid = 'j'\nkind = 'move'\nqueue = 'root.roomy'"));
    let limit = "yarn.scheduler.capacity.root.default.user-limit-factor = 5";
    assert_within(131..=137, with(&format!("[[faults.reconfigure]]\nat = '30s'\nset = {{ {limit} }}")));
}

#[test]
fn a_refresh_does_not_count_users_who_began_to_wait_while_the_limits_were_cached() {
    let waiter = |user: &str| {
        let stages = [json!({"count": 1, "duration": "10s", "memory": "1g"})];
        json!({"id": user, "user": user, "queue": "default", "submit": "20s", "master": {"memory": "6g"}, "stages": stages})
    };
    let rest =
        "[[faults.reconfigure]]\nat = '60s'\nset = { 'yarn.scheduler.capacity.maximum-am-resource-percent' = 0.5 }
        [set]\n'yarn.scheduler.capacity.root.default.minimum-user-limit-percent' = 20";
    let scenario = cluster(1, 16).replace("fifo", "capacity") + rest;
    let story = tell(&[job(1, 1000), waiter("ann"), waiter("bob")], &scenario);
    // Had both been counted, neither would get more than 4 GB for an ApplicationMaster.
    assert_within(60_000..=61_000, story.containers.iter().find(|life| life.id.app.0 == 2).unwrap().from);
}

#[test]
fn a_higher_priority_puts_a_job_first() {
    let jobs = ["a", "b"].map(|id| json!({"id": id, "queue": "roomy", "stages": [{"count": 30, "duration": "20s"}]}));
    let last_app = |fault: &str| tell(&jobs, &format!("{NARROW_QUEUE}{fault}")).containers.last().unwrap().id.app.0;
    assert_eq!(last_app(""), 2);
    assert_eq!(last_app("[[faults.job]]\nat = '10s'\nid = 'b'\nkind = 'priority'\npriority = 3"), 1);
}

#[test]
fn a_failover_loses_no_work_under_any_scheduler() {
    let late = json!({"id": "late", "queue": "default", "submit": "30s", "stages": [{"duration": "1s"}]});
    for scheduler in ["fifo", "capacity", "fair"] {
        let text = cluster(2, 2).replace("fifo", scheduler) + "[[faults.failover]]\nat = '20s'\nfor = '40s'";
        let story = tell(&[job(7, 25), late.clone()], &text);
        story.success_s();
        assert_eq!((attempts(&story), story.tasks().len(), story.ended_with(Exit::SUCCESS).len()), (2, 8, 8));
        // Nothing is granted while it is away, nor in the 10 s that it waits for the nodes.
        let resumed = story.containers.iter().find(|life| life.from >= 20_000).unwrap();
        assert_within(70_000..=71_000, resumed.from);
    }
}

#[test]
fn a_failover_costs_the_attempt_or_the_job_if_less_is_recovered() {
    let without = |key: &str| {
        on_two_nodes(&format!("[[faults.failover]]\nat = '50s'\n[set]\nyarn.resourcemanager.{key}.enabled = false"))
    };
    let story = without("work-preserving-recovery");
    assert_eq!(attempts(&story), 2);
    assert_within(174..=180, story.success_s());
    assert!(matches!(&without("recovery").endings[..], [(60_000, Ending::Failed(why))] if why.contains("recovery")));
}

#[test]
fn a_ceiling_spreads_the_grants_out() {
    let last_grant_s = |faults: &str| tell(&[job(100, 60)], &(cluster(30, 4) + faults)).containers[100].from / 1000;
    assert_within(3..=4, last_grant_s(""));
    assert_within(21..=24, last_grant_s("[faults]\nallocations_per_second = 5"));
}

#[test]
fn the_report_counts_the_work_lost() {
    let text = cluster(1, 4) + "[[faults.node]]\nat = '64s'\ncount = 1\nkind = 'unhealthy'\nfor = '1s'";
    let report =
        yarnsim::report::measure(&recipe(&[job(3, 100)], &text).unwrap().build().unwrap(), &Default::default(), None)
            .unwrap();
    assert_eq!(report.summary.lost_work.containers, 4);
    assert_within(4 * 59 * 1024..=4 * 64 * 1024, report.summary.lost_work.failed_mb_seconds);
}

#[test]
fn a_shrunken_cluster_loses_what_it_has_but_a_misspelt_name_is_still_refused() {
    let shrunken = |name: &str| {
        let text = cluster(9, 2) + &format!("[[faults.node]]\nat = '1s'\nnames = ['node0', '{name}']");
        recipe(&[job(1, 1)], &text).unwrap().with(&[Change::Nodes(3)]).build()
    };
    let scenario = shrunken("node8").unwrap();
    assert_eq!(scenario.faults.incidents.len(), 1);
    assert!(scenario.assumptions.iter().any(|note| note.contains("no node `node8`")));
    assert!(shrunken("nod8").is_err());
}

#[test]
fn a_transcript_with_every_kind_of_fault_replays_to_its_own_answers() {
    let faults = "[[faults.node]]\nat = '10s'\ncount = 1\nkind = 'decommission'\nfor = '30s'
        [[faults.failover]]\nat = '20s'
        [[faults.job]]\nat = '50s'\nid = 'j'\nkind = 'am-hang'
        [[faults.reconfigure]]\nat = '60s'\nset = { 'fair.root.default.weight' = 2 }
        [set]\n'yarn.am.liveness-monitor.expiry-interval-ms' = 9000";
    let scenario = recipe(&[job(9, 25)], &(cluster(2, 3).replace("fifo", "fair") + faults)).unwrap().build().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let options = Options { transcript: Some(folder.path().into()), ..Options::default() };
    yarnsim::sim::run(&scenario, &options, &mut Story::default()).unwrap();
    let replayed = assert_cmd::cargo::cargo_bin_cmd!("yarnsim").arg("replay").arg(folder.path()).output().unwrap();
    let recorded = std::fs::read_to_string(folder.path().join("answers.jsonl")).unwrap();
    assert_eq!(String::from_utf8(replayed.stdout).unwrap(), recorded);
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, expected) in [
        ("[[faults.node]]\nat = '1s'\nnames = ['node7']", "no node `node7`"),
        ("[[faults.node]]\nat = '1s'", "does not say which"),
        ("[[faults.rack]]\nat = '1s'\ncount = 3", "there are 2 racks"),
        ("[[faults.node]]\nat = '1s'\nevery = '1h'", "either `at`"),
        ("[[faults.node]]\nevery = '1h'\ncount = 1", "`count` goes with `at`"),
        ("[[faults.node]]\nevery = '0s'", "at least 1s"),
        ("[[faults.node]]\nevery = '1h'\nkind = 'crush'", "did you mean `crash`?"),
        ("[[faults.job]]\nat = '1s'\nid = 'j'\nkind = 'move'", "needs a `queue`"),
        ("[faults]\ntask_failure = 5", "not from 0 to 1"),
        ("[faults]\nallocations_per_second = 0", "a whole number from 1"),
        ("[[faults.reconfigure]]\nat = '1s'\nset = { 'yarn.scheduler.fair.premption' = true }", "preemption"),
        ("[[nodes]]\ncount = 999999\njoins_at = '1s'", "limit"),
    ] {
        let error = recipe(&[job(1, 1)], &(cluster(2, 2) + text)).and_then(|recipe| recipe.build()).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(error.origin.unwrap().line >= Some(8), "{text}");
    }
}
