use super::*;

fn scenario(task_mb: u32, rest: &str) -> [(&'static str, String); 2] {
    let jobs = format!("id,submit,tasks,duration,memory\na,0s,4,1m,{task_mb}m\n");
    [("jobs.csv", jobs), ("case.toml", format!("workload = 'jobs.csv'\n[[nodes]]\ncount = 2\nmemory = '16g'\n{rest}"))]
}

#[test]
fn a_queue_can_be_too_small_for_a_container_or_for_a_master() {
    let checked = check(&[fair(
        "<queue name='a'><maxResources>1000 mb, 8 vcores</maxResources></queue>
         <queue name='b'><maxResources>9000 mb, 8 vcores</maxResources><maxAMShare>0.1</maxAMShare></queue>",
    )]);
    assert_eq!(checked.found("warning"), ["queue-too-small 2", "queue-too-small 3"]);
    checked.assert_says(&["less than one container", "raise its <maxAMShare>"]);
}

#[test]
fn a_tiny_guarantee_can_leave_a_queue_no_application() {
    let checked = check(&[capacity("root.queues=a,b root.a.capacity=0.001 root.b.capacity=99.999")]);
    checked.assert_says(&["root.a rejects every application"]);
}

#[test]
fn the_rest_of_a_node_is_stranded() {
    let checked = check(&[site("yarn.nodemanager.resource.memory-mb=10000 yarn.scheduler.minimum-allocation-mb=4096")]);
    assert_eq!(checked.found("warning"), ["stranded-memory 2"]);
    checked.assert_says(&["1,808 MB (18%)"]);
}

#[test]
fn a_scenarios_tasks_are_rounded_up_or_too_large() {
    check_with(&scenario(1280, ""), "case.toml").assert_says(&["38% of the tasks' memory is stranded"]);
    assert_eq!(check_with(&scenario(9216, ""), "case.toml").found("warning"), ["container-too-large null"]);
    assert_eq!(check_with(&scenario(2048, ""), "case.toml").found("warning"), [""; 0]);
}

#[test]
fn each_label_of_a_scenario_gets_its_own_tree() {
    let gpu = "[[nodes]]\ncount = 1\nmemory = '64g'\nlabel = 'gpu'\n[set]\n\
               'yarn.scheduler.capacity.root.default.accessible-node-labels.gpu.capacity' = 100";
    let checked = check_with(&scenario(1024, gpu), "case.toml");
    assert_eq!(checked.leaves(&["guaranteed_mb"]), ["root.default 32768"]);
    assert_eq!(checked.json["labels"][0]["queues"][0]["guaranteed_mb"], 65536);
}
