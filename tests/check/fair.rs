use super::*;

#[test]
fn a_lone_file_selects_its_scheduler_and_shares_go_by_weight() {
    let queues =
        "<queue name='a'><weight>3</weight><maxRunningApps>7</maxRunningApps><queue name='x'/><queue name='y'/></queue>
                  <queue name='b'><maxResources>50%</maxResources></queue>";
    let checked = check_with(&[("pools.bak", fair(queues).1)], "pools.bak");
    let leaves = checked.leaves(&["guaranteed_percent", "max_percent", "max_running_apps"]);
    assert_eq!(leaves, ["root.a.x 37.5 100.0 7", "root.a.y 37.5 100.0 7", "root.b 25.0 50.0 null"]);
    assert_eq!(checked.found("warning"), [""; 0]);
}

#[test]
fn halves_of_preemption_are_found() {
    let checked = check(&[fair(
        "<queue name='a'>
           <fairSharePreemptionThreshold>600</fairSharePreemptionThreshold>
           <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
         </queue>",
    )]);
    assert_eq!(checked.found("warning"), ["wrong-unit 3", "preemption-never-fires 3", "preemption-never-fires 4"]);
    checked.assert_says(&["if 600 seconds are meant", "add <minResources>"]);
}

#[test]
fn preemption_needs_both_the_switch_and_a_timeout() {
    let (on, timeout) = (
        site(&format!("{SELECTS_FAIR} yarn.scheduler.fair.preemption=true")),
        fair("<queue name='a'/><defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout>"),
    );
    check(&[on.clone(), fair("<queue name='a'/>")]).assert_says(&["no queue has a timeout"]);
    check(&[site(SELECTS_FAIR), timeout.clone()]).assert_says(&["there are timeouts, but it is off"]);
    assert_eq!(check(&[on, timeout]).found("warning"), [""; 0]);
}

#[test]
fn elements_that_do_nothing_are_found_with_their_lines() {
    let checked = check(&[fair(
        "<queue name='a'>
           <queueMaxAppsDefault>5</queueMaxAppsDefault>
           <maxRuningApps>5</maxRuningApps>
           <maxRunningJobs>5</maxRunningJobs>
           <weight>1</weight>
           <weight>2</weight>
           <aclSubmitApps>ann</aclSubmitApps>
         </queue>",
    )]);
    let expected = ["misplaced 3", "unknown-setting 4", "unknown-setting 5", "repeated 6", "open-access 8"];
    assert_eq!(checked.found("warning"), expected);
    checked.assert_says(&["did you mean <maxRunningApps>?", "from Hadoop 1"]);
}

#[test]
fn minimums_must_fit() {
    let files = [fair(
        "<queue name='a'><minResources>90000 mb, 9 vcores</minResources><maxResources>9000 mb, 9 vcores</maxResources></queue>",
    )];
    check(&files).assert_says(&["are above its <maxResources>", "is assumed"]);
    check_with(&files, ". --nodes 2").assert_says(&["in a cluster of 16 GB"]);
}

#[test]
fn a_file_that_hadoop_refuses_still_shows_its_tree() {
    let checked = check(&[fair(
        "<queue name='a'/><defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>
         <queuePlacementPolicy><rule name='default'/><rule name='reject'/></queuePlacementPolicy>",
    )]);
    assert_eq!(checked.found("error"), ["refused 2", "refused 3"]);
    assert_eq!(checked.leaves(&["guaranteed_percent"]), ["root.a 100.0"]);
    assert_eq!(checked.status, 1);
}
