use super::*;

const PREFIX: &str = "yarn.scheduler.capacity";

fn burst() -> Vec<Value> {
    (0..6).map(|number| job(&format!("job{number}"), number, 1)).collect()
}

#[test]
fn the_written_settings_give_the_promised_gain_and_hold_no_needless_change() {
    let settings = format!(
        "[tune.settings]\n\"{PREFIX}.maximum-am-resource-percent\" = {{ min = 0.1, max = 0.5 }}\n\
         \"{PREFIX}.node-locality-delay\" = {{ min = 0, max = 100 }}"
    );
    let desk = Desk::new(&burst(), &[NODES, &slo("wait_max", "20s"), &settings]);
    desk.expect(1, "run case.toml");
    let result = desk.expect(0, "tune case.toml --candidates 12 --format json").json();
    let (searched, confirmed) = (&result["search_seeds"], &result["confirmation"]["seeds"]);
    assert!(confirmed.as_array().unwrap().iter().all(|seed| !searched.as_array().unwrap().contains(seed)));
    let diff = desk.read("reports/case-tuned/changes.diff");
    let diff = diff.strip_prefix("# Written by yarnsim tune.\n").unwrap();
    assert!(
        diff.starts_with(&format!("+ {PREFIX}.maximum-am-resource-percent = ")) && diff.lines().count() == 1,
        "{diff}"
    );
    desk.scenario("tuned.toml", &["conf = \"reports/case-tuned\"", NODES, &slo("wait_max", "20s")]);
    desk.expect(0, "run tuned.toml");
    assert_eq!(desk.expect(0, "tune case.toml --candidates 12 --format json --jobs 1").json(), result);
}

#[test]
fn siblings_give_up_what_a_tuned_capacity_gains() {
    let queues = format!(
        "[set]\n\"{PREFIX}.root.queues\" = \"default,a,b\"\n\"{PREFIX}.root.default.capacity\" = 25\n\
         \"{PREFIX}.root.a.capacity\" = 50\n\"{PREFIX}.root.b.capacity\" = 25\n\
         [tune]\nminimise = \"makespan\"\nsettings = {{ \"{PREFIX}.root.default.capacity\" = [10, 70, 120] }}"
    );
    let desk = Desk::new(&[job("wide", 0, 10)], &[NODES, &queues]);
    assert_says(&desk.expect(0, "tune case.toml").out, &["refuse 1 of them"]);
    let diff = desk.read("reports/case-tuned/changes.diff");
    assert_says(&diff, &["default.capacity = 70\n", "a.capacity = 20\n", "b.capacity = 10\n"]);
}

#[test]
fn a_gain_that_another_window_does_not_show_is_not_written() {
    let jobs = [burst(), vec![job("alone", 3600, 1)]].concat();
    let tune = format!(
        "[window]\nto = \"30m\"\n[tune]\nconfirm_window = {{ from = \"30m\" }}\n\
         settings = {{ \"{PREFIX}.maximum-am-resource-percent\" = [0.5] }}"
    );
    let desk = Desk::new(&jobs, &[NODES, &tune]);
    assert_says(&desk.expect(0, "tune case.toml").out, &["does not bear out"]);
    assert!(!desk.path("reports").exists());
}

#[test]
fn a_key_that_can_never_work_is_refused() {
    for key in ["yarn.scheduler.capacity.user-limit-facter", "fair.root.default.weight"] {
        let desk = Desk::new(&burst(), &[NODES, &format!("[tune.settings]\n\"{key}\" = [1, 2]")]);
        assert_says(&desk.expect(2, "tune case.toml").err, &["case.toml:8", key]);
    }
}
