//! Asynchronous and multi-node scheduling.

use yarnsim::rm::Tick;

use crate::bench::Bench;

#[test]
fn asynchronous_sweeps_grant_one_container_a_node_and_heartbeats_none() {
    let mut bench = Bench::new("schedule-asynchronously.enable=true", 3);
    let app = bench.submit("ann", "default");
    assert!(bench.heartbeat(0).is_empty());
    assert_eq!(bench.tick(Tick::Sweep), [0]);
    bench.ask(app, 5, 1024);
    assert_eq!([(); 3].map(|()| bench.tick(Tick::Sweep)), [vec![1, 2, 0], vec![1, 2], vec![]]);
}

#[test]
fn multi_node_placement_fills_the_node_that_was_emptiest_at_the_last_sort() {
    let settings = "multi-node-placement-enabled=true; multi-node-sorting.policy=usage;
        multi-node-sorting.policy.usage.class=ResourceUsageMultiNodeLookupPolicy";
    let mut bench = Bench::new(settings, 3);
    let app = bench.submit("ann", "default");
    assert_eq!(bench.heartbeat(2), [0]);
    bench.ask(app, 4, 4096);
    bench.now = 1000;
    assert_eq!([(); 3].map(|()| bench.heartbeat(0)), [[1], [1], [2]]);
    bench.now = 2000;
    assert_eq!(bench.heartbeat(2), [0]);
}
