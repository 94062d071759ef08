//! Which limit is named as holding an application back.

use yarnsim::model::AppId;
use yarnsim::rm::scheduler::LimitKind;

use crate::bench::Bench;

const HALVES: &str = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50";

/// The kind, the queue, the setting, the limit and what is held.
fn reason(bench: &Bench, app: AppId) -> (LimitKind, &str, &str, i64, i64) {
    let limit = bench.limit_on(app).unwrap();
    let queue = limit.queue.map_or("", |queue| bench.rm.cluster().queues.path(queue));
    (limit.kind, queue, limit.setting, limit.limit, limit.held)
}

/// Two nodes, on which one application in `a` has taken what it could of 100 containers.
fn greedy(settings: &str) -> (Bench, AppId) {
    let mut bench = Bench::new(&format!("{HALVES}; {settings}"), 2);
    let app = bench.submit("ann", "a");
    bench.settle();
    bench.ask(app, 100, 1024);
    assert_eq!(bench.limit_on(app), None);
    bench.settle();
    (bench, app)
}

#[test]
fn one_user_stops_one_container_past_the_guarantee() {
    let (bench, app) = greedy("");
    assert_eq!(reason(&bench, app), (LimitKind::UserLimit, "root.a", "user-limit-factor", 10_240, 11_264));
}

#[test]
fn without_a_user_limit_the_queues_maximum_is_named() {
    let (bench, app) = greedy("root.a.user-limit-factor=-1; root.a.maximum-capacity=75");
    assert_eq!(reason(&bench, app), (LimitKind::QueueMax, "root.a", "maximum-capacity", 15_360, 15_360));
}

#[test]
fn a_cap_on_parallel_applications_is_named_with_its_queue() {
    let (mut bench, _) = greedy("root.max-parallel-apps=1");
    let held = bench.submit("bob", "b");
    assert_eq!(reason(&bench, held), (LimitKind::MaxRunningApps, "root", "max-parallel-apps", 1, 1));
}

#[test]
fn the_share_for_masters_is_named_for_an_application_that_is_not_activated() {
    let (mut bench, _) = greedy("root.a.maximum-capacity=50");
    let waiting = bench.submit("bob", "a");
    assert_eq!(reason(&bench, waiting), (LimitKind::AmLimit, "root.a", "maximum-am-resource-percent", 1024, 1024));
}

#[test]
fn a_reservation_that_fills_the_queue_is_blamed_for_others_but_not_for_its_owner() {
    let settings = "root.a.maximum-capacity=75; root.a.user-limit-factor=-1; maximum-am-resource-percent=1";
    let mut bench = Bench::new(&format!("{HALVES}; {settings}"), 2);
    let [large, small] = ["ann", "bob"].map(|user| bench.submit(user, "a"));
    (0..2).for_each(|_| _ = bench.heartbeat(0));
    bench.ask(large, 2, 6144);
    (0..2).for_each(|_| _ = bench.heartbeat(0));
    bench.ask(small, 1, 2048);
    assert_eq!(reason(&bench, small), (LimitKind::Reserved, "root.a", "maximum-capacity", 15_360, 14_336));
    assert_eq!(bench.limit_on(large), None);
}
