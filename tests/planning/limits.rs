//! Settings and scenarios past their limits, by every way that one can be stated.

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

#[test]
fn settings_that_would_fill_the_memory_or_the_screen_are_refused_in_a_few_lines() {
    let desk = Desk::new(&[job("a", 0, 1)], &["conf = \"settings\"", NODES]);
    let minimum = "yarn.scheduler.minimum-allocation-mb";
    for (settings, complaint) in [
        (format!("<configuration>{}</configuration>", "<a xmlns:b='c'/>".repeat(2001)), "2000 XML namespace"),
        (format!("<configuration{}/>", (0..51).map(|n| format!(" a{n}=''")).collect::<String>()), "50 attributes"),
        ("yarn.a=1\n".repeat(1_000_001), "settings:1000001: the limit is 1000000 settings"),
        (format!("{minimum}={}", "é".repeat(100_000)), "é` is not a whole number"),
        (format!("{minimum}=${{{minimum}}}"), "refers to itself"),
    ] {
        desk.write("settings", &settings);
        let said = desk.expect(2, "run case.toml").err;
        assert_says(&said, &[complaint]);
        assert!(said.len() < 4000);
    }
}

#[test]
fn tables_of_a_scenario_that_multiply_are_refused() {
    let weights = |count, value: &str| -> String {
        (0..count).map(|number| format!("\"fair.root.q{number}.weight\" = {value}\n")).collect()
    };
    for (table, complaint) in [
        (format!("[set]\n{}", weights(20_001, "1")), "limit of 20,000 queues"),
        (format!("[sweep]\n{}", weights(101, "{ min = 1, max = 10000, step = 1 }")), "in all ranges together"),
        (format!("[set]\n\"yarn.scheduler.capacity.root{}.capacit\" = 1", ".a".repeat(100_000)), "unknown setting"),
    ] {
        assert_says(&Desk::new(&[job("a", 0, 1)], &[NODES, &table]).expect(2, "run case.toml").err, &[complaint]);
    }
}

#[test]
fn too_many_jobs_are_refused_before_any_is_simulated() {
    let desk = Desk::new(&[], &[]);
    desk.write(
        "day.toml",
        "jobs = 1000000\nduration = '1d'\n[[kind]]\nname = 'a'\n[[kind.stage]]\ntasks = 1\nduration = '1s'",
    );
    desk.write("case.toml", &format!("workload = 'day.toml'\nload = 21\n{NODES}"));
    assert_says(&desk.expect(2, "run case.toml").err, &["21,000,000 jobs", "lower `load`"]);
}

#[test]
fn a_negative_count_is_refused_in_plain_words() {
    let desk = Desk::new(&[job("a", 0, 1)], &["[[nodes]]\ncount = -1"]);
    assert_says(&desk.expect(2, "run case.toml").err, &["case.toml:3", "expected a whole number"]);
}
