//! Reading fair-scheduler.xml and the scheduler's keys.

use std::fs;

use yarnsim::conf::fair::{FairSettings, KnownQueue, QueueSettings, SharingPolicy, Submitter};
use yarnsim::conf::{Conf, Site};
use yarnsim::model::{InputError, Resource};

const CLUSTER: Resource = Resource([10_000, 100, 8, 0, 0, 0]);

fn read(allocations: &str, keys: &[(&str, &str)]) -> Result<FairSettings, InputError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("fair-scheduler.xml"), format!("<allocations>\n{allocations}\n</allocations>"))
        .unwrap();
    let mut conf = Conf::load(&[folder.path().into()])?;
    for (key, value) in [("yarn.resource-types", "gpu")].iter().chain(keys) {
        conf.set(key, value, None)?;
    }
    FairSettings::read(&conf, &Site::read(&conf)?.resource_types)
}

fn settings_of(allocations: &str, path: &str) -> QueueSettings {
    let allocations = read(allocations, &[]).unwrap().allocations;
    let paths = path.match_indices('.').map(|(dot, _)| &path[..dot]).chain([path]);
    paths.fold(None, |parent, path| Some(allocations.settings_of(path, parent.as_ref()))).unwrap()
}

#[test]
fn maximums_are_read_in_every_spelling() {
    for (text, expected) in [
        ("2048 mb, 2 vcores", [2048, 2, 0]),
        ("2VCORES 2048.9MB", [2048, 2, 0]),
        ("vcores=2, memory-mb=2048", [2048, 2, i64::MAX]),
        ("gpu=1", [i64::MAX, i64::MAX, 1]),
        ("12.5%", [1250, 12, 1]),
        ("25% CPU, 50% memory", [5000, 25, 0]),
        ("memory-mb=50%", [5000, 100, 8]),
    ] {
        let settings = settings_of(&format!("<queue name='a'><maxResources>{text}</maxResources></queue>"), "root.a");
        assert_eq!(settings.max_within(&CLUSTER).0[..3], expected, "{text}");
    }
}

#[test]
fn a_minimum_raises_the_maximum() {
    let file = "<pool name='a'><minResources>vcores=9</minResources><maxResources>1 mb, 1 vcores</maxResources></pool>";
    assert_eq!(settings_of(file, "root.a").max_within(&CLUSTER), Resource::new(1, 9));
}

#[test]
fn timeouts_are_inherited_and_policies_are_not() {
    let file = "<queue name='a'>
                  <schedulingPolicy>DRF</schedulingPolicy><minSharePreemptionTimeout>3</minSharePreemptionTimeout>
                  <allowPreemptionFrom>no</allowPreemptionFrom><maxChildResources>10%</maxChildResources>
                  <queue name='b'><allowPreemptionFrom>true</allowPreemptionFrom></queue>
                </queue>
                <defaultFairSharePreemptionTimeout>7</defaultFairSharePreemptionTimeout>";
    let declared = settings_of(file, "root.a.b");
    assert_eq!((declared.min_share_timeout_ms, declared.fair_share_timeout_ms), (3000, 7000));
    assert_eq!((declared.policy, declared.preemptable), (SharingPolicy::Fair, false));
    assert_eq!(declared.max_within(&CLUSTER).memory_mb(), i64::MAX);
    assert_eq!(settings_of(file, "root.a.undeclared").max_within(&CLUSTER).memory_mb(), 1000);
}

#[test]
fn what_hadoop_refuses_is_refused_with_its_line() {
    let policy = |rules| format!("<queuePlacementPolicy>{rules}</queuePlacementPolicy>");
    for (file, cause) in [
        ("<queue name='a.b'/>".into(), "holds a dot"),
        ("<queue name=' '/>".into(), "no name"),
        ("<queue name='root'/><queue name='a'/>".into(), "beside the root"),
        ("<queue name='a'><weight>heavy</weight></queue>".into(), "finite number"),
        ("<queue name='a'><aclSubmitApps/></queue>".into(), "empty"),
        ("<queue name='a'><maxResources>2 gb, 1 vcores</maxResources></queue>".into(), "`mb` is missing"),
        ("<queue name='a'><minResources>memory=1</minResources></queue>".into(), "resource types"),
        ("<queue name='a'><maxResources>-5%</maxResources></queue>".into(), "0 or more"),
        ("<queue name='a' type='parent'><maxAMShare>1</maxAMShare></queue>".into(), "only a leaf"),
        ("<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>".into(), "cannot be the default"),
        (policy("<rule name='specified'/>"), "get past"),
        (policy("<rule name='user'/><rule name='default'/>"), "never be reached"),
        (policy("<rule name='nestedUserQueue'/>"), "needs a rule inside"),
        (policy("<rule name='user'><rule name='user'/></rule>"), "cannot be nested"),
        (policy("<rule name='group'/>"), "not a placement rule"),
    ] {
        let error = read(&file, &[]).unwrap_err();
        assert!(error.cause.contains(cause), "{file}: {error}");
        assert_eq!(error.origin.and_then(|origin| origin.line), Some(2), "{file}");
    }
}

#[test]
fn what_hadoop_ignores_is_kept_with_the_reason() {
    let file = "<weight>2</weight>
                <queue name='a'>
                  <wieght>2</wieght><minResources>5%</minResources><queueMaxAppsDefault>1</queueMaxAppsDefault>
                </queue>";
    let ignored = read(file, &[]).unwrap().allocations.ignored;
    let found: Vec<_> = ignored.iter().map(|each| (each.element.as_str(), each.reason)).collect();
    let expected = [
        ("weight", "it belongs inside a <queue>"),
        ("wieght", "Hadoop knows no such element"),
        ("minResources", "a percentage has no effect here"),
        ("queueMaxAppsDefault", "it belongs directly under <allocations>"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_first_rule_that_names_a_queue_decides() {
    let file = "<queuePlacementPolicy>
                  <rule name='specified' create='false'/>
                  <rule name='nestedUserQueue'><rule name='secondaryGroupExistingQueue'/></rule>
                  <rule name='default' queue='rest'/>
                </queuePlacementPolicy>";
    let placement = read(file, &[]).unwrap().allocations.placement;
    let look_up = |path: &str| {
        ["root.etl", "root.team"]
            .contains(&path)
            .then_some(KnownQueue { is_leaf: path == "root.etl", is_declared: true })
    };
    let place = |requested, group: &str| {
        placement.place(requested, &Submitter { user: "a.b", groups: &["staff".into(), group.into()] }, &look_up)
    };
    assert_eq!(place("etl", "team").unwrap(), "root.etl");
    assert_eq!(place("unknown", "team").unwrap(), "root.team.a_dot_b");
    assert_eq!(place("default", "etl").unwrap(), "root.rest");
    assert!(place(".etl", "team").is_err());
}

#[test]
fn increments_take_units_and_must_be_positive() {
    let settings = read("", &[("yarn.resource-types.memory-mb.increment-allocation", "2 Gi")]).unwrap();
    assert_eq!((settings.increment, settings.smallest_reservation), (Resource::new(2048, 1), Resource::new(4096, 2)));
    let error = read("", &[("yarn.scheduler.increment-allocation-vcores", "0")]).unwrap_err();
    assert!(error.cause.contains("increment-allocation-vcores"), "{error}");
}
