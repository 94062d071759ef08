//! What each kind of ApplicationMaster asks for and when, seen from the containers that a run grants.

mod story;

use serde_json::{Value, json};
use story::{Life, Story, assert_within, cluster, recipe, tell};
use yarnsim::am::Launch;
use yarnsim::model::{ContainerId, Exit, InputError, Millis};
use yarnsim::rm::ResourceManager;
use yarnsim::sim::{self, Ending, Machine, Options, TaskExit};
use yarnsim::workload::Job;

const RETRIED_MAP: i32 = 5;
const REDUCE: i32 = 10;
const MAP: i32 = 20;

/// Groups of tasks, each a count and a number of seconds.
fn stage(groups: &[(u32, u32)]) -> Value {
    let tasks = groups.iter().map(|(count, seconds)| json!({"count": count, "duration": format!("{seconds}s")}));
    json!({"memory": "1g", "tasks": tasks.collect::<Vec<_>>()})
}

fn job(framework: &str, settings: Value, stages: &[Value]) -> Value {
    json!({"id": "j", "master": {"memory": "1g"}, framework: settings, "stages": stages})
}

fn of_priority(story: &Story, priority: i32) -> Vec<&Life> {
    story.tasks().into_iter().filter(|life| life.priority == priority).collect()
}

fn held_at(lives: &[&Life], at: Millis) -> usize {
    lives.iter().filter(|life| (life.from..life.to).contains(&at)).count()
}

#[test]
fn reduces_start_after_slow_start_and_work_after_the_last_map() {
    let stages = [stage(&[(1, 10), (1, 30), (2, 60)]), stage(&[(2, 20)])];
    for (slow_start, asked_s) in [(0.0, 4), (0.05, 15), (0.5, 35), (1.0, 65)] {
        let settings = json!({"slow_start": slow_start, "speculation": false});
        let story = tell(&[job("mapreduce", settings, &stages)], &cluster(2, 8));
        let reduces = of_priority(&story, REDUCE);
        assert_within(asked_s..=asked_s + 4, reduces[0].from / 1000);
        assert_within(85..=91, reduces[0].to / 1000);
        // It lingers for 5 s.
        assert_eq!(story.success_s(), (reduces[1].to + 5000) / 1000);
    }
}

#[test]
fn reduces_ramp_up_to_half_of_the_room_while_maps_wait() {
    let maps: Vec<_> = (0..10).map(|offset| (20, 10 + offset)).collect();
    let stages = [stage(&maps), stage(&[(30, 5)])];
    let story = tell(&[job("mapreduce", json!({"speculation": false}), &stages)], &cluster(1, 21));
    let (maps, reduces) = (of_priority(&story, MAP), of_priority(&story, REDUCE));
    let held_when_map_starts = |map: usize| held_at(&reduces, maps[map].from) as i64;
    assert_eq!(held_when_map_starts(19), 0);
    assert_within(2..=6, held_when_map_starts(70));
    assert_within(9..=11, held_when_map_starts(170));
    story.success_s();
}

#[test]
fn a_starved_map_takes_room_from_reduces() {
    // The ApplicationMaster fills node0, the map node1 and reduces node2. Then node1 is lost.
    let stages = [json!({"duration": "100s", "memory": "2g"}), stage(&[(8, 10)])];
    let nodes =
        "[[nodes]]\ncount = 1\nmemory = '2g'\njoins_at = '2s'\n[[nodes]]\ncount = 1\nmemory = '4g'\njoins_at = '10s'\n";
    let outage = "[[faults.node]]\nat = '50s'\nnames = ['node1']\nkind = 'unhealthy'";
    let mapreduce = job("mapreduce", json!({"slow_start": 0}), &stages);
    let story = tell(&[mapreduce], &(cluster(1, 1) + nodes + outage));
    assert_eq!(held_at(&of_priority(&story, REDUCE), 49_000), 4);
    assert_within(2..=4, story.ended_with(Exit::STOPPED_BY_MASTER).len() as i64);
    assert_within(51..=56, of_priority(&story, MAP)[1].from / 1000);
    story.success_s();
}

#[test]
fn a_lost_node_costs_the_maps_that_were_done_there() {
    let stages = [stage(&[(7, 10), (1, 100)]), stage(&[(1, 5)])];
    let settings = json!({"slow_start": 1, "speculation": false});
    let jobs = [job("mapreduce", settings, &stages)];
    let undisturbed = tell(&jobs, &cluster(3, 3));
    let is_busy =
        |node| undisturbed.containers.iter().any(|life| life.node == node && life.to > 50_000 && life.from < 50_000);
    let node = (0..3).find(|node| !is_busy(*node)).unwrap();
    let outage = format!("[[faults.node]]\nat = '50s'\nnames = ['node{node}']\nkind = 'unhealthy'");
    assert_eq!(of_priority(&tell(&jobs, &(cluster(3, 3) + &outage)), RETRIED_MAP).len(), 3);
}

#[test]
fn only_a_reduce_that_starts_after_a_loss_waits_for_the_maps_to_run_again() {
    // The ApplicationMaster, the short map and all else each have a node, and the short map's is lost.
    let nodes =
        "[[nodes]]\ncount = 1\nmemory = '1g'\njoins_at = '2s'\n[[nodes]]\ncount = 1\nmemory = '4g'\njoins_at = '8s'\n";
    let outage = "[[faults.node]]\nat = '95s'\nnames = ['node1']\nkind = 'unhealthy'";
    let stages = [stage(&[(1, 60), (1, 100)]), json!({"duration": "10s", "memory": "2g"})];
    let [early, late] = [0.5, 1.0].map(|slow_start| {
        let jobs = [job("mapreduce", json!({"slow_start": slow_start, "speculation": false}), &stages)];
        tell(&jobs, &(cluster(1, 1) + nodes + outage)).success_s()
    });
    assert_within(124..=130, early);
    assert_within(171..=178, late);
}

#[test]
fn a_failed_map_is_retried_first_until_its_limit() {
    let jobs = [job("mapreduce", json!({"max_task_attempts": 3}), &[stage(&[(1, 10)])])];
    let story = tell(&jobs, &(cluster(1, 4) + "[faults]\ntask_failure = 1"));
    assert_eq!(story.tasks().iter().map(|life| life.priority).collect::<Vec<_>>(), [MAP, RETRIED_MAP, RETRIED_MAP]);
    assert_eq!(story.endings[0].1, Ending::Failed("a task failed 3 times, last with exit status 1".into()));
}

#[test]
fn a_host_with_three_failures_is_avoided_until_a_third_of_the_cluster_is() {
    let maps = json!({"duration": "2s", "memory": "1g"});
    let jobs = [job("mapreduce", json!({"max_task_attempts": 40}), &[maps])];
    let text = cluster(2, 2) + "[[nodes]]\ncount = 2\nmemory = '2g'\n[faults]\ntask_failure = 1";
    let story = tell(&jobs, &text);
    let mut failures = [0; 4];
    for life in story.ended_with(Exit(1)) {
        let listed = failures.iter().filter(|count| **count >= 3).count();
        assert!(failures[life.node as usize] < 3 || listed > 1, "{failures:?}");
        failures[life.node as usize] += 1;
    }
    assert_eq!(failures.iter().sum::<u32>(), 40);
}

#[test]
fn speculation_rescues_stragglers_and_stops_the_loser() {
    let text = cluster(4, 16) + "[faults]\nstraggler = 0.1\nstraggler_slowdown = 20";
    let [plain, speculative] =
        [false, true].map(|on| tell(&[job("mapreduce", json!({"speculation": on}), &[stage(&[(40, 30)])])], &text));
    assert_within(605..=615, plain.success_s());
    assert_within(65..=200, speculative.success_s());
    assert_eq!(speculative.ended_with(Exit::SUCCESS).len(), 40);
    assert!(!speculative.ended_with(Exit::STOPPED_BY_MASTER).is_empty());
}

#[test]
fn a_copy_of_a_task_that_is_long_by_nature_loses() {
    let story = tell(&[job("mapreduce", json!({}), &[stage(&[(5, 10), (1, 100)])])], &cluster(2, 8));
    let [copy] = story.ended_with(Exit::STOPPED_BY_MASTER)[..] else { panic!("{story:#?}") };
    assert_eq!(copy.id, story.containers.last().unwrap().id);
}

#[test]
fn static_executors_run_waves_of_tasks_and_stay_to_the_end() {
    let pause = json!({"duration": "10s", "delay": "100s"});
    let settings = json!({"memory": "2g", "slots": 2, "count": 3});
    let mut spark = job("executors", settings, &[stage(&[(12, 10)]), pause]);
    spark["master"]["exit"] = json!("20s");
    let story = tell(&[spark], &cluster(2, 8));
    assert_eq!((story.tasks().len(), story.ended_with(Exit::SUCCESS).len()), (3, 3));
    assert_within(154..=157, story.success_s());
    assert!(story.tasks().iter().all(|life| life.to / 1000 >= 154));
}

#[test]
fn dynamic_executors_double_while_tasks_wait_and_go_when_idle() {
    let settings = json!({"memory": "1g", "slots": 1, "backlog": "10s", "idle": "30s"});
    let story = tell(&[job("executors", settings, &[stage(&[(19, 200), (1, 500)])])], &cluster(2, 16));
    let held = |seconds: Millis| held_at(&story.tasks(), seconds * 1000);
    assert_eq!([10, 20, 30, 40, 50, 60].map(held), [0, 1, 3, 7, 15, 20]);
    assert_eq!([240, 300].map(held), [20, 1]);
}

#[test]
fn spark_hears_of_a_grant_sooner_the_less_it_has_waited() {
    let blocker = |seconds| json!({"id": "blocker", "master": {"memory": "1g"}, "stages": [stage(&[(1, seconds)])]});
    let mut spark = job("executors", json!({"memory": "1g", "count": 1}), &[stage(&[(1, 10)])]);
    spark["submit"] = json!("2s");
    let fetch_ms = |seconds| {
        let story = tell(&[blocker(seconds), spark.clone()], &cluster(1, 3));
        let executor = story.tasks()[1];
        executor.to - executor.from - 11_001
    };
    let slow: Vec<_> = (30..33).map(fetch_ms).collect();
    assert!(slow.iter().all(|ms| *ms <= 3000) && slow.iter().any(|ms| *ms >= 2000), "{slow:?}");
    let alone = tell(&[spark], &cluster(1, 3));
    assert_within(0..=800, alone.tasks()[0].to - alone.tasks()[0].from - 11_001);
}

#[test]
fn reused_containers_are_asked_for_at_once_and_serve_the_next_stage() {
    let settings = json!({"memory": "1g", "slots": 1, "backlog": "0s", "idle": "5s"});
    let story = tell(&[job("executors", settings, &[stage(&[(8, 10)]), stage(&[(2, 60)])])], &cluster(2, 8));
    assert_eq!(story.tasks().len(), 8);
    assert_eq!([6000, 40_000].map(|at| held_at(&story.tasks(), at)), [8, 2]);
}

#[test]
fn spark_gives_up_a_silent_executor_long_before_its_node_expires() {
    let jobs = [job("executors", json!({"memory": "3g", "count": 1}), &[stage(&[(1, 100)])])];
    let node = tell(&jobs, &cluster(3, 3)).tasks()[0].node;
    let story = tell(&jobs, &(cluster(3, 3) + &format!("[[faults.node]]\nat = '50s'\nnames = ['node{node}']")));
    assert_within(271..=275, story.success_s());
}

#[test]
fn a_second_spark_attempt_starts_from_the_beginning() {
    let crash = cluster(1, 4) + "[[faults.job]]\nat = '100s'\nid = 'j'\nkind = 'am-crash'";
    let stages = [stage(&[(1, 80)]), stage(&[(1, 30)])];
    let [spark, tez] = ["1s", "0s"].map(|backlog| {
        tell(&[job("executors", json!({"memory": "1g", "backlog": backlog}), &stages)], &crash).success_s()
    });
    assert_within(215..=220, spark);
    assert_within(134..=139, tez);
}

#[test]
fn a_service_replaces_its_containers_and_still_ends_on_time() {
    let jobs = [job("framework", json!("service"), &[stage(&[(3, 600)])])];
    let story = tell(&jobs, &(cluster(1, 4) + "[faults]\ntask_failure = 0.8"));
    assert!(story.ended_with(Exit(1)).len() > 4);
    assert_within(604..=608, story.success_s());
}

#[test]
fn a_service_withdraws_the_asks_that_its_time_has_overtaken() {
    let story = tell(&[job("framework", json!("service"), &[stage(&[(5, 60)])])], &cluster(1, 3));
    assert_eq!(story.ended_with(Exit::SUCCESS).len(), 2);
    assert_within(64..=68, story.success_s());
}

#[test]
fn a_task_away_from_its_input_is_slowed_in_every_framework() {
    let remote = json!({"duration": "100s", "memory": "1g", "hosts": ["/far/away"]});
    let kinds = [("framework", json!("stages")), ("mapreduce", json!({})), ("executors", json!({"memory": "1g"}))];
    for (framework, settings) in kinds {
        let jobs = [job(framework, settings, std::slice::from_ref(&remote))];
        assert_within(204..=214, tell(&jobs, &(cluster(1, 4) + "[timing]\nremote_slowdown = 2")).success_s());
    }
}

/// A machine whose clock jumps, and whose tasks last their durations.
#[derive(Default)]
struct PaperMachine {
    now: Millis,
    running: Vec<TaskExit>,
    started: usize,
}

impl Machine for PaperMachine {
    fn start(&mut self, _: &ResourceManager, _: &Job, launch: &Launch, delay_ms: Millis) -> Result<(), InputError> {
        let Launch { node, container, slot, duration_ms, .. } = *launch;
        self.running.push(TaskExit {
            at: self.now + delay_ms + duration_ms,
            node,
            container,
            slot,
            exit: Exit::SUCCESS,
        });
        self.started += 1;
        Ok(())
    }

    fn stop(&mut self, container: ContainerId) {
        self.running.retain(|task| task.container != container);
    }

    fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    fn wait(&mut self, until: Millis) -> Result<Option<TaskExit>, InputError> {
        self.running.sort_by_key(|task| -task.at);
        let ended = self.running.pop_if(|task| task.at <= until);
        self.now = ended.map_or(until, |task| task.at);
        Ok(ended)
    }
}

#[test]
fn every_framework_runs_its_tasks_on_a_machine_as_in_simulation() {
    for (framework, settings) in [
        ("framework", json!("stages")),
        ("framework", json!("service")),
        ("mapreduce", json!({"speculation": false})),
        ("executors", json!({"memory": "1g", "slots": 3})),
    ] {
        let jobs = [job(framework, settings, &[stage(&[(4, 10), (2, 30)]), stage(&[(2, 20)])])];
        let scenario = recipe(&jobs, &cluster(2, 8)).unwrap().build().unwrap();
        let (mut machine, mut story) = (PaperMachine::default(), Story::default());
        sim::run_on(&mut machine, &scenario, &Options::default(), &mut story).unwrap();
        assert_eq!((machine.started, story.success_s()), (8, tell(&jobs, &cluster(2, 8)).success_s()), "{framework}");
    }
}
