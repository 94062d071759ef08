//! Reading capacity-scheduler.xml.

use std::fs;

use yarnsim::conf::capacity::CapacityConf;
use yarnsim::conf::{Conf, Site};
use yarnsim::model::{InputError, Resource};

use crate::bench::{Bench, properties};

const TWO_QUEUES: &str = "root.queues=a,b; root.a.capacity=40; root.b.capacity=60";

/// Reads a file with one setting on each line, and gives the line of the last.
fn read(settings: &str) -> (Result<CapacityConf, InputError>, usize) {
    let lines: Vec<_> =
        properties(settings).map(|(key, value)| format!("<property name='{key}' value='{value}'/>")).collect();
    let folder = tempfile::tempdir().unwrap();
    let text = format!("<configuration>\n{}\n</configuration>", lines.join("\n"));
    fs::write(folder.path().join("capacity-scheduler.xml"), text).unwrap();
    let conf = Conf::load(&[folder.path().into()]).unwrap();
    (CapacityConf::read(&conf, &Site::read(&conf).unwrap()), lines.len() + 1)
}

#[test]
fn what_hadoop_refuses_is_refused_with_its_line() {
    let json = |rule| format!(r#"mapping-rule-format=json; mapping-rule-json={{"rules": [{rule}]}}"#);
    let any_group = json(r#"{"type": "group", "matches": "*", "policy": "user"}"#);
    let no_policy = json(r#"{"type": "user", "matches": "*"}"#);
    for (settings, cause) in [
        ("root.b.capacity=50", "add up to 90%"),
        ("root.b.capacity=60%", "not a capacity"),
        ("root.b.capacity=NaN", "not a capacity"),
        ("root.b.capacity=160", "not from 0 to 100"),
        ("root.b.capacity=2w", "mix percentages"),
        ("root.b.capacity=20000w", "not from 0 to 10000"),
        ("root.b.maximum-capacity=2w", "cannot be a weight"),
        ("root.b.maximum-capacity=[memory=1024]; root.b.capacity=[memory=2Gi]", "above the maximum"),
        ("root.b.queues=x; root.b.x.capacity=[memory=1024]", "or none of them"),
        ("root.b.accessible-node-labels.gpu.capacity=50", "for the label `gpu`"),
        ("root.b.accessible-node-labels=x; root.b.default-node-label-expression=y", "may not use the label"),
        ("root.b.accessible-node-labels=x; root.b.queues=c; root.b.c.accessible-node-labels=*", "may not use all"),
        ("root.queues=a,b,a", "listed twice"),
        ("root.queues=a,b.c", "has a dot"),
        ("root.a.state=PAUSED", "RUNNING or STOPPED"),
        ("root.state=STOPPED; root.a.state=RUNNING", "is stopped"),
        ("root.a.maximum-allocation-mb=99999", "above the cluster's"),
        ("root.a.maximum-allocation=memory-mb=lots", "a size such as"),
        ("root.user-settings.ann.weight=2", "not from 0 to 1"),
        ("root.a.ordering-policy=drf", "applications of a leaf"),
        ("root.ordering-policy=fair", "children of a parent"),
        ("root.a.maximum-application-lifetime=5; root.a.default-application-lifetime=9", "above the maximum"),
        ("root.a.acl_application_max_priority=[user=ann]", "a list such as"),
        ("root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=[memory=1]", "template"),
        ("resource-calculator=DominantResourceCalculator", "resource calculators"),
        ("yarn.resource-types=gpu", "counts only memory"),
        ("multi-node-sorting.policy=usage", "has no class"),
        ("queue-mappings=u:ann", "not of the form"),
        ("queue-mappings=u:ann:c", "no queue `c`"),
        ("queue-mappings=u:%user:a.%user", "is a leaf"),
        ("queue-mappings=g:eng:root", "not a leaf"),
        ("mapping-rule-format=yaml", "neither legacy nor json"),
        ("mapping-rule-format=json; mapping-rule-json-file=missing.json", "no file"),
        (&any_group, "cannot match `*`"),
        (&no_policy, "missing field `policy`"),
    ] {
        let (outcome, last_line) = read(&format!("{TWO_QUEUES}; {settings}"));
        let error = outcome.expect_err(settings);
        assert!(error.cause.contains(cause), "{settings}: {error}");
        assert_eq!(error.origin.and_then(|origin| origin.line), Some(last_line), "{settings}");
    }
}

#[test]
fn a_tree_that_is_too_deep_is_refused() {
    let level = |depth| format!("root{0}.queues=q; root{0}.q.capacity=100;", ".q".repeat(depth));
    let error = read(&(0..70).map(level).collect::<String>()).0.unwrap_err();
    assert!(error.cause.contains("at most 64 deep"), "{error}");
}

#[test]
fn a_percentage_is_as_low_as_hadoops_float_makes_it() {
    let bench = Bench::new("root.queues=a,b; root.a.capacity=70; root.b.capacity=30", 10);
    let queue = bench.queue("root.a").unwrap();
    assert_eq!((queue.guaranteed.memory_mb(), queue.guaranteed_percent), (71_679, 70.0));
}

#[test]
fn mixed_mode_serves_resources_then_percentages_then_weights() {
    let settings = "legacy-queue-mode.enabled=false; root.queues=w,p,r,v; root.w.capacity=3w; root.p.capacity=50;
        root.r.capacity=[memory=20Gi,vcores=20]; root.v.capacity=[memory=1w,vcores=25%]; root.p.maximum-capacity=25";
    let bench = Bench::new(settings, 10);
    let guaranteed = ["root.r", "root.p", "root.w", "root.v"].map(|path| bench.queue(path).unwrap().guaranteed);
    let expected = [(20_480, 20), (25_600, 25), (42_240, 35), (14_080, 20)];
    assert_eq!(guaranteed, expected.map(|(memory_mb, vcores)| Resource::new(memory_mb, vcores)));
}

#[test]
fn lifetimes_are_inherited_and_a_default_is_cut_to_the_maximum() {
    let lifetimes = "root.default-application-lifetime=60; root.maximum-application-lifetime=90;
        root.b.maximum-application-lifetime=30";
    let mut bench = Bench::new(&format!("{TWO_QUEUES}; {lifetimes}"), 1);
    let apps = ["a", "b"].map(|queue| bench.submit("ann", queue));
    assert_eq!(apps.map(|app| bench.rm.cluster().apps[app].deadline), [60_000, 30_000]);
}
