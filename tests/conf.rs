//! Reading Hadoop's settings in every shape, the catalogue of keys, and writing settings back.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use yarnsim::conf::{Acl, Conf, Fidelity, SchedulerKind, Setting, Site};
use yarnsim::model::{InputError, Resource};

const QUEUES: &str = "yarn.scheduler.capacity.root.queues";
const FAIR_FILE: &str = "<allocations><pool name='etl'><weight>2</weight></pool></allocations>";

fn xml(properties: &[(&str, &str)]) -> String {
    let property =
        |(key, value): &(&str, &str)| format!("<property><name>{key}</name><value>{value}</value></property>\n");
    format!("<configuration>\n{}</configuration>", properties.iter().map(property).collect::<String>())
}

fn load_folder<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Result<Conf, InputError> {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    Conf::load(&[folder.path().into()])
}

fn load(text: impl AsRef<[u8]>) -> Result<Conf, InputError> {
    load_folder(&[("settings", text)])
}

fn with(settings: &[(&str, &str)]) -> Conf {
    let mut conf = Conf::shipped();
    settings.iter().for_each(|(key, value)| conf.set(key, value, None).unwrap());
    conf
}

fn value(conf: &Conf, key: &str) -> String {
    conf.table().get(key).unwrap().unwrap_or_else(|| "unset".into())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, InputError>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_last_value_wins_unless_it_is_empty_or_an_earlier_one_is_final() {
    let core = "<configuration><property name='frozen' value='1' final='true'/></configuration>";
    let site = xml(&[("frozen", "2"), ("twice", "1"), (" twice\n", " 2"), ("kept", "1"), ("kept", "")]);
    let conf = load_folder(&[("core-site.xml", core), ("yarn-site.xml", &site)]).unwrap();
    assert_eq!(["frozen", "twice", "kept"].map(|key| value(&conf, key)), ["1", " 2", "1"]);
}

#[test]
fn references_expand_as_in_hadoop() {
    let conf = with(&[
        ("n", "2"),
        ("size2", "4096"),
        ("nested", "${size${n}}"),
        ("unknown", "${n}-${nobody}-${n}"),
        ("environment", "${env.PATH:-7}"),
        ("own", "x${own}"),
        ("ping", "${pong}"),
        ("pong", "${ping}"),
    ]);
    let values = ["nested", "unknown", "environment", "own"].map(|key| value(&conf, key));
    assert_eq!(values, ["4096", "2-${nobody}-${n}", "7", "x${own}"]);
    assert_refused(conf.table().get("ping"), "circle");
    assert_refused(conf.table().int("unknown", 0), "no file defines `nobody`");
}

#[test]
fn numbers_and_switches_follow_java() {
    let conf = with(&[("hex", " 0x10 "), ("float", "10f"), ("percent", "50%"), ("on", " TRUE"), ("typo", "yes")]);
    let table = conf.table();
    assert_eq!((table.int("hex", 0), table.float("float", 0.0)), (Ok(16), Ok(10.0)));
    assert_eq!((table.bool("on", false), table.bool("typo", false)), (Ok(true), Ok(false)));
    assert_refused(table.float("percent", 0.0), "`50%` is not a number");
}

#[test]
fn a_bad_value_is_reported_with_its_file_and_line() {
    let site = xml(&[("other", "1"), ("yarn.scheduler.minimum-allocation-mb", "1g")]);
    assert_refused(
        Site::read(&load_folder(&[("yarn-site.xml", site)]).unwrap()),
        "yarn-site.xml:3: yarn.scheduler.min",
    );
    assert_refused(Site::read(&with(&[("yarn.scheduler.minimum-allocation-mb", "9000")])), "is above");
    assert_refused(Site::read(&with(&[("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "0")])), "from 1");
}

#[test]
fn resource_types_override_the_older_bounds() {
    let site = Site::read(&with(&[
        ("yarn.resource-types", "yarn.io/gpu"),
        ("yarn.scheduler.maximum-allocation-mb", "2048"),
        ("yarn.resource-types.memory-mb.maximum-allocation", "4096"),
        ("yarn.resource-types.yarn.io/gpu.maximum-allocation", "2"),
    ]));
    assert_eq!(site.unwrap().maximum_allocation, Resource([4096, 4, 2, 0, 0, 0]));
}

#[test]
fn an_acl_is_users_then_a_space_then_groups() {
    let site = Site::read(&with(&[("hadoop.user.group.static.mapping.overrides", "ann=eng,ml;bob=ops")])).unwrap();
    let admitted = |acl| ["ann", "bob"].map(|user| Acl::parse(acl).admits(user, site.groups.of(user)));
    assert_eq!(
        ["*", " ", "bob", " ml", "eng"].map(admitted),
        [[true; 2], [false; 2], [false, true], [true, false], [false; 2]]
    );
}

#[test]
fn includes_are_spliced_in_and_fall_back() {
    let site = "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'><xi:include href='/elsewhere/more.xml'/>\
        <xi:include href='absent.xml'><xi:fallback><property name='b' value='2'/></xi:fallback></xi:include>\
        </configuration>";
    let conf = load_folder(&[("yarn-site.xml", site), ("more.xml", &xml(&[("a", "1")]))]).unwrap();
    assert_eq!([value(&conf, "a"), value(&conf, "b")], ["1", "2"]);
    assert_refused(load("<configuration><include href='absent.xml'/></configuration>"), "is missing");
    assert_refused(load("<configuration><include href='./settings'/></configuration>"), "includes itself");
}

#[test]
fn hostile_or_cut_xml_is_refused() {
    assert_refused(load("<!DOCTYPE c [<!ENTITY a 'b'>]><configuration>&a;</configuration>"), "entities");
    assert_refused(load("<a>".repeat(50_000) + &"</a>".repeat(50_000)), "nested deeper");
    assert_refused(load("<configuration>\n<property>\n<name>a"), ":3: the XML ends too early");
    assert_refused(load("[".repeat(50_000)), "malformed JSON");
    assert_refused(load(" \n"), "empty");
}

#[test]
fn every_shape_gives_the_same_setting_with_its_line() {
    let plain = xml(&[(QUEUES, "a,b")]);
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("# queues\r\n{QUEUES} = a,b \r\n"),
        format!("{{\"property\": [\n{{\"name\": \"{QUEUES}\", \"value\": \"a,b\"}}]}}"),
        format!("{{\"properties\": [\n{{\"key\": \"{QUEUES}\", \"value\": \"a,b\", \"isFinal\": false}}]}}"),
        format!("{{\"items\": [{{\"type\": \"capacity-scheduler\", \"properties\": {{\n\"{QUEUES}\": \"a,b\"}}}}]}}"),
        format!("[{{\"Classification\": \"capacity-scheduler\", \"Properties\": {{\n\"{QUEUES}\": \"a,b\"}}}}]"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let conf = load(bytes).unwrap();
        assert_eq!((value(&conf, QUEUES).as_str(), conf.table().origin(QUEUES).unwrap().line), ("a,b", Some(2)));
    }
}

#[test]
fn shapes_that_are_not_read_are_named() {
    assert_refused(load(r#"{"queues": [{"schedulablePropertiesList": []}]}"#), "Cloudera Manager");
    assert_refused(load("properties:\n  yarn:yarn.scheduler.minimum-allocation-mb: '1'"), "Dataproc");
    assert_refused(load("<allocations><pool name='a'><minShare>2</minShare></pool></allocations>"), "Spark");
    assert_refused(load(r#"{"scheduler": {"schedulerInfo": {}}}"#), "scheduler-conf");
    assert_refused(Conf::load(&[PathBuf::from("no/such/file.xml")]), "no/such/file.xml");
}

#[test]
fn a_lone_allocation_file_selects_fair_but_yarn_site_decides() {
    assert_eq!(load(FAIR_FILE).unwrap().scheduler(), Ok(SchedulerKind::Fair));
    let conf = load_folder(&[("fair-scheduler.xml", FAIR_FILE), ("yarn-site.xml", &xml(&[]))]).unwrap();
    assert_eq!((conf.scheduler(), value(&conf, QUEUES).as_str()), (Ok(SchedulerKind::Capacity), "default"));
    assert!(conf.remarks().unwrap()[0].contains("fair scheduler are not used"));
}

#[test]
fn a_fragment_does_not_get_the_shipped_queue() {
    let conf = load(xml(&[("yarn.scheduler.capacity.root.gold.capacity", "50")])).unwrap();
    assert_eq!(value(&conf, QUEUES), "unset");
}

#[test]
fn the_monitor_switch_does_nothing_in_the_scheduler_file() {
    let key = "yarn.resourcemanager.scheduler.monitor.enable";
    let conf = load_folder(&[("capacity-scheduler.xml", xml(&[(key, "true")]))]).unwrap();
    assert_eq!(value(&conf, key), "unset");
    assert!(conf.remarks().unwrap()[0].contains("capacity-scheduler.xml:2"));
}

#[test]
fn a_misspelt_key_gets_a_suggestion() {
    let cases = [
        ("yarn.scheduler.capacity.root.a.b.user-limit-facter", "yarn.scheduler.capacity.root.a.b.user-limit-factor"),
        ("yarn.scheduler.capacity.etl.capacity", "yarn.scheduler.capacity.root.etl.capacity"),
        ("yarn.sheduler.capacity.root.a.capacity", "yarn.scheduler.capacity.root.a.capacity"),
        ("yarn.scheduler.fair.assignMultiple", "yarn.scheduler.fair.assignmultiple"),
        ("node-locality-delay", "yarn.scheduler.capacity.node-locality-delay"),
        ("fair.root.etl.maxAmShare", "fair.root.etl.maxAMShare"),
        ("fair.etl.weight", "fair.root.etl.weight"),
    ];
    for (written, meant) in cases {
        assert_refused(Conf::shipped().check_setting(written, "1"), &format!("did you mean `{meant}`?"));
    }
}

#[test]
fn a_setting_that_would_do_nothing_is_refused() {
    let conf =
        with(&[(QUEUES, "batch,users"), ("yarn.scheduler.capacity.root.users.auto-queue-creation-v2.enabled", "true")]);
    assert_refused(conf.check_setting("yarn.scheduler.capacity.root.bacth.capacity", "1"), "`root.batch`?");
    assert_refused(conf.check_setting("yarn.scheduler.fair.preemption", "yes"), "not true or false");
    assert_refused(conf.check_setting("yarn.federation.enabled", "true"), "does not model");
    assert_eq!(conf.check_setting("yarn.scheduler.capacity.root.users.ann.capacity", "2w"), Ok(()));
    let labelled =
        Setting::find("yarn.scheduler.capacity.root.a.leaf-queue-template.accessible-node-labels.gpu.capacity");
    assert_eq!(labelled.unwrap().queue, Some("root.a"));
}

#[test]
fn caveats_name_only_what_is_in_force() {
    let conf = with(&[
        ("yarn.scheduler.capacity.schedule-asynchronously.enable", "true"),
        ("yarn.scheduler.fair.continuous-scheduling-enabled", "true"),
        ("yarn.resourcemanager.placement-constraints.handler", "disabled"),
        ("yarn.resourcemanager.reservation-system.enable", "true"),
    ]);
    let caveats: Vec<_> = conf.caveats().unwrap().iter().map(|caveat| (caveat.fidelity, caveat.feature)).collect();
    assert_eq!(
        caveats,
        [(Fidelity::Approximate, "asynchronous scheduling"), (Fidelity::NotModelled, "the reservation system")]
    );
}

#[test]
fn custom_classes_and_workflow_priorities_are_named_but_hadoops_own_classes_are_not() {
    let policy = "yarn.scheduler.capacity.root.default.auto-create-child-queue.management-policy";
    for (key, plain, custom) in [
        ("yarn.scheduler.capacity.workflow-priority-mappings", " ", "nightly:root.default:3"),
        ("yarn.scheduler.queue-placement-rules", "user-group,app-name", "user-group,com.example.Rule"),
        ("yarn.resourcemanager.scheduler.monitor.policies", "a.ProportionalCapacityPreemptionPolicy", "a.Monitor"),
        (policy, "a.GuaranteedOrZeroCapacityOverTimePolicy", "com.example.Policy"),
        ("yarn.resource.dynamic.nodes", " ", "node1:8041"),
    ] {
        assert_eq!(with(&[(key, plain)]).remarks().unwrap(), [""; 0]);
        let remarks = with(&[(key, custom)]).remarks().unwrap();
        assert!(remarks[0].starts_with("Not modelled") && remarks[0].contains(key) && !remarks[0].contains(custom));
    }
}

#[test]
fn an_allocation_file_that_is_named_but_not_given_is_remarked_on() {
    let site = "yarn.resourcemanager.scheduler.class=FairScheduler\nyarn.scheduler.fair.allocation.file=/etc/pools.xml";
    assert!(load(site).unwrap().remarks().unwrap()[0].contains("allocation file named at"));
}

fn written_and_read(conf: &Conf) -> Conf {
    let folder = TempDir::new().unwrap();
    conf.write(folder.path()).unwrap();
    Conf::load(&[folder.path().into()]).unwrap()
}

#[test]
fn written_files_keep_the_meaning_and_leave_out_secrets() {
    let acl = "yarn.scheduler.capacity.root.default.acl_submit_applications";
    let conf = with(&[
        ("ssl.password", "hunter2"),
        ("yarn.scheduler.capacity.ldap.bindPassword", "hunter2"),
        ("mb", "512"),
        ("yarn.scheduler.minimum-allocation-mb", "${mb}"),
        (acl, " r&d<"),
    ]);
    let fair = load("<allocations><password>hunter2</password><queue name='a' token='hunter2'/></allocations>");
    assert!([&conf, &fair.unwrap()].iter().all(|conf| !format!("{:?}", conf.to_xml().unwrap()).contains("hunter2")));
    let copy = written_and_read(&conf);
    assert_eq!(Site::read(&copy), Site::read(&conf));
    assert_eq!([value(&copy, acl), value(&copy, "ssl.password")], [" r&d<", "unset"]);
}

#[test]
fn fair_keys_edit_the_allocation_file() {
    let mut conf = load(FAIR_FILE).unwrap();
    for (key, value) in
        [("fair.root.etl.weight", "3"), ("fair.root.maxRunningApps", "9"), ("fair.user.a.b.maxRunningApps", "1")]
    {
        conf.set(key, value, None).unwrap();
    }
    let (_, text) = written_and_read(&conf).to_xml().unwrap().pop().unwrap();
    let expected = "<allocations><queue name=\"root\"><pool name=\"etl\"><weight>3</weight></pool>\
        <maxRunningApps>9</maxRunningApps></queue><user name=\"a.b\"><maxRunningApps>1</maxRunningApps></user></allocations>";
    assert_eq!(text.lines().skip(1).map(str::trim).collect::<String>(), expected);
}
