//! The background work on auto-created queues.

use yarnsim::rm::{Call, Tick};

use crate::bench::Bench;

fn with_monitor(class: &str, settings: &str) -> Bench {
    let monitor = "yarn.resourcemanager.scheduler.monitor";
    Bench::new(&format!("{monitor}.enable=true; {monitor}.policies={class}; {settings}"), 2)
}

#[test]
fn a_managed_parent_moves_capacity_from_an_idle_leaf_to_the_one_that_has_waited_longest() {
    let settings = "root.queues=users; root.users.capacity=100; root.users.auto-create-child-queue.enabled=true;
        root.users.leaf-queue-template.capacity=50; queue-mappings=u:%user:users.%user";
    let mut bench = with_monitor("QueueManagementDynamicEditPolicy", settings);
    let users = ["ann", "bob", "cat", "dan"];
    let percents =
        |bench: &Bench| users.map(|user| bench.queue(&format!("root.users.{user}")).unwrap().guaranteed_percent);
    let apps = users.map(|user| bench.submit(user, "default"));
    bench.tick(Tick::ManageQueues);
    assert_eq!(percents(&bench), [50.0, 50.0, 0.0, 0.0]);

    bench.call(Call::Kill(apps[0])).unwrap();
    bench.tick(Tick::ManageQueues);
    assert_eq!(percents(&bench), [0.0, 50.0, 50.0, 0.0]);
}

#[test]
fn an_unused_queue_is_deleted_on_its_second_round_and_its_weight_goes_to_the_rest() {
    let settings = "root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true";
    let mut bench = with_monitor("AutoCreatedQueueDeletionPolicy", settings);
    let app = bench.submit("ann", "root.ann");
    bench.call(Call::Kill(app)).unwrap();
    for (now, exists, percent_of_rest) in [(300_000, true, 50.0), (600_000, false, 100.0)] {
        bench.now = now;
        bench.tick(Tick::DeleteQueues);
        assert_eq!(bench.queue("root.ann").is_some(), exists);
        assert_eq!(bench.queue("root.a").unwrap().guaranteed_percent, percent_of_rest);
    }
    bench.submit("ann", "root.ann");
    assert_eq!(bench.heartbeat(0), [0]);
}
