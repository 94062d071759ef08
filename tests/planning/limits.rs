//! Trees of queues past their limits, by every way that one can be stated.

use super::*;

#[test]
fn a_queue_that_is_too_deep_is_refused() {
    let (deep, fair) = ("a.".repeat(20_000) + "b", "scheduler = \"fair\"");
    let refuses = |job: Value, more: &str| {
        assert_says(&Desk::new(&[job], &[fair, NODES, more]).expect(2, "run case.toml").err, &["at most 64 deep"]);
    };
    refuses(with(job("a", 0, 1), "queue", &*deep), "");
    refuses(job("a", 0, 1), &format!("[move_jobs]\ndefault = \"{deep}\""));
    refuses(job("a", 0, 1), &format!("[set]\n\"fair.root.{deep}.weight\" = 1"));
    refuses(job("a", 0, 1), &format!("[[faults.job]]\nat = \"9s\"\nid = \"a\"\nkind = \"move\"\nqueue = \"{deep}\""));
}

#[test]
fn too_many_queues_are_refused() {
    let names = || (0..20_001).map(|number| format!("q{number}"));
    let desk = Desk::new(&[job("a", 0, 1)], &["conf = \"queues\"", NODES]);
    let allocations: String = names().map(|name| format!("<queue name=\"{name}\"/>")).collect();
    let listed = format!("yarn.scheduler.capacity.root.queues={}", Vec::from_iter(names()).join(","));
    for settings in [format!("<allocations>{allocations}</allocations>"), listed] {
        desk.write("queues", &settings);
        assert_says(&desk.expect(2, "run case.toml").err, &["queues:1", "limit of 20,000 queues"]);
    }
}

#[test]
fn a_share_that_is_not_a_number_is_refused() {
    let desk = Desk::new(&[job("a", 0, 1)], &[NODES, &HALF_FOR_MASTERS.replace("0.5", "\"NaN\"")]);
    assert_says(&desk.expect(2, "run case.toml").err, &["case.toml:8", "`NaN`"]);
}
