use super::*;

const TWO_QUEUES: &str = "root.queues=a,b root.a.capacity=40 root.b.capacity=60";

#[test]
fn shares_multiply_down_the_tree() {
    let more = "root.a.maximum-capacity=50 root.a.queues=x,y root.a.x.capacity=25 root.a.y.capacity=75 \
                root.a.x.maximum-capacity=80 root.a.x.user-limit-factor=2";
    let checked = check(&[capacity(&format!("{TWO_QUEUES} {more}"))]);
    let leaves = checked.leaves(&["guaranteed_percent", "max_percent", "user_percent", "max_mb"]);
    assert_eq!(leaves, ["root.a.x 10.0 40.0 20.0 null", "root.a.y 30.0 50.0 30.0 null", "root.b 60.0 100.0 60.0 null"]);
    assert_eq!((checked.found("warning").len(), checked.status), (0, 0));
    checked.assert_says(&["one user of root.a.x can hold only 20%"]);
}

#[test]
fn nodes_give_amounts_and_numbers_of_applications() {
    let files = [capacity(&format!("{TWO_QUEUES} root.b.max-parallel-apps=3"))];
    let checked = check_with(&files, ". --nodes 10 --memory 10g");
    let leaves = checked.leaves(&["guaranteed_mb", "apps_at_once/busy", "apps_at_once/alone"]);
    assert_eq!(leaves, ["root.a 40960 2 5", "root.b 61440 3 3"]);
}

#[test]
fn absolute_capacities_are_shown_on_a_stated_cluster() {
    let checked = check(&[capacity(
        "root.queues=a,b root.a.capacity=[memory=10240,vcores=1] root.b.capacity=[memory=30720,vcores=3]",
    )]);
    assert_eq!(checked.leaves(&["guaranteed_percent"]), ["root.a 25.0", "root.b 75.0"]);
    checked.assert_says(&["a cluster of 40 GB and 4 vcores is assumed"]);
}

#[test]
fn settings_that_do_nothing_are_found_with_their_lines() {
    let idle = "root.a.user-limit-facter=2 root.c.capacity=5 root.user-limit-factor=3 root.b.state=STOPPED \
                root.b.state=RUNNING maximum-am-resource-percent=20 root.a.acl_submit_applications=ann";
    let checked = check(&[capacity(&format!("{TWO_QUEUES} {idle}"))]);
    let expected =
        ["misplaced 7", "unknown-setting 5", "unlisted-queue 6", "repeated 8", "wrong-unit 10", "open-access 11"];
    assert_eq!(checked.found("warning"), expected);
    checked.assert_says(&["root.a.user-limit-factor?", "the value on line 9 wins", "for 20%, write 0.2"]);
}

#[test]
fn a_file_that_is_read_twice_repeats_nothing() {
    let checked = check(&[site("yarn.scheduler.minimum-allocation-mb=512")]);
    assert_eq!((checked.found("warning").len(), checked.found("note")), (0, vec!["vcores-ignored null".into()]));
}

#[test]
fn preemption_needs_its_monitor() {
    let tuned = "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=1";
    let switch = "yarn.resourcemanager.scheduler.monitor.enable=true";
    assert_eq!(check(&[site(tuned)]).found("warning"), ["preemption-never-fires 2"]);
    assert_eq!(check(&[site(&format!("{tuned} {switch}"))]).found("warning"), [""; 0]);
    check(&[site(switch), capacity(&format!("{TWO_QUEUES} root.disable_preemption=true"))]).assert_says(&["exempt"]);
}

#[test]
fn every_refusal_is_reported_beside_the_tree() {
    let checked = check(&[capacity("root.queues=a,b root.a.capacity=40 root.b.capacity=50 root.a.state=ON")]);
    assert_eq!(checked.found("error"), ["refused 4", "refused 5"]);
    assert_eq!(checked.leaves(&[]), ["root.a", "root.b"]);
    assert_eq!(checked.status, 1);
}

#[test]
fn a_parent_whose_children_are_made_on_demand_ends_the_declared_tree() {
    let checked = check(&[capacity(&format!("{TWO_QUEUES} root.b.auto-queue-creation-v2.enabled=true"))]);
    assert_eq!(checked.leaves(&["is_parent"]), ["root.a false", "root.b true"]);
}

#[test]
fn a_fragment_has_no_tree() {
    let checked = check(&[capacity("root.a.capacity=40")]);
    assert_eq!(checked.status, 2);
    checked.assert_says(&["the root has no queues", "fragment"]);
}
