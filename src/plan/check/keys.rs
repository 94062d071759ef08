//! Settings that do nothing as they are written, whatever the queues turn out to be.

use std::collections::BTreeMap;

use super::{Finding, Kind, Severity};
use crate::conf::{CAPACITY_PREFIX, Conf, Fidelity, SCHEDULER_CLASS, SchedulerKind, Setting, capacity, java};
use crate::model::{InputError, Origin};

/// Every key that Hadoop reads under these affects scheduling, so a stranger here is a mistake.
const SCHEDULERS_OWN: [&str; 3] = [CAPACITY_PREFIX, "yarn.scheduler.fair.", "yarn.resourcemanager.monitor.capacity."];
/// Hadoop reads these, and they have no bearing on a simulation.
const HARMLESS: [&str; 10] = [
    ".queue.auto.refresh.monitoring-interval",
    ".fair.migration.mode",
    ".fair.no-terminal-rule.check",
    ".allocation.file",
    ".eventlog.",
    ".reservation-",
    ".instantaneous-max-capacity",
    ".average-capacity",
    ".show-reservations-as-queues",
    ".multi-node-sorting.",
];
/// Looking for the key that was meant is slow, so it is done for only so many keys.
const MAX_SUGGESTIONS: usize = 2000;

pub(super) fn check(conf: &Conf, findings: &mut Vec<Finding>) -> Result<(), InputError> {
    let scheduler = conf.scheduler()?;
    findings.extend(conf.misplaced().iter().map(|(key, origin)| {
        let message = format!("{key} does nothing in this file");
        Kind::Misplaced.warning(message, "move it to yarn-site.xml").at(Some(origin.clone()))
    }));
    findings.extend(conf.missing_allocation_file().map(|origin| {
        let message = "the allocation file named here was not given, so every queue has the defaults";
        Kind::Misplaced.warning(message, "copy it into the folder, or name it too").at(Some(origin))
    }));
    let keys = || conf.table().keys_under("yarn.").filter(|key| conf.table().origin(key).is_some());
    let unknown = keys().filter(|key| Setting::find(key).is_none()).enumerate();
    findings.extend(unknown.filter_map(|(seen, key)| unknown_key(conf, key, seen < MAX_SUGGESTIONS)));
    let mut unlisted = BTreeMap::new();
    for (key, setting) in keys().filter_map(|key| Some((key, Setting::find(key)?))) {
        if setting.scheduler.is_some_and(|only| only != scheduler) {
            continue;
        }
        if setting.is_switch && conf.table().get(key)?.is_some_and(|value| java::boolean(&value).is_none()) {
            let message = format!("{key} is neither true nor false, so Hadoop takes its default");
            findings.push(Kind::WrongUnit.warning(message, "write true or false").at(conf.table().origin(key)));
        }
        if let Some(queue) = setting.queue {
            unlisted.entry(queue).or_insert(key);
        }
    }
    if capacity::check_size(conf.table()).is_ok() {
        remove_listed(conf, &mut unlisted);
        findings.extend(unlisted.into_iter().filter_map(|(queue, key)| unlisted_queue(conf, queue, key)));
    }
    findings.extend(repeated(conf));
    findings.extend(SchedulerKind::ALL.into_iter().filter_map(|other| other_scheduler(conf, scheduler, other)));
    findings.extend(caveats(conf)?);
    super::fair::check_elements(conf, findings);
    Ok(())
}

/// Whether the user gave any of the ResourceManager's own settings, or only a scheduler's file.
pub(super) fn has_site_settings(conf: &Conf) -> bool {
    let table = conf.table();
    table.keys_under("yarn.").any(|key| !key.starts_with(CAPACITY_PREFIX) && table.origin(key).is_some())
}

fn unknown_key(conf: &Conf, key: &str, may_suggest: bool) -> Option<Finding> {
    if HARMLESS.iter().any(|part| key.contains(part)) {
        return None;
    }
    let is_schedulers = SCHEDULERS_OWN.iter().any(|prefix| key.starts_with(prefix));
    let meant = may_suggest.then(|| Setting::suggest(key)).flatten();
    // Hadoop has a thousand other keys, some of them much like ours.
    let meant = meant.filter(|meant| is_schedulers || strsim::osa_distance(key, meant) <= 2);
    let message = format!("{key} does nothing: Hadoop 3.4.1 has no such setting");
    let finding = match meant {
        Some(meant) => Kind::UnknownSetting.warning(message, format!("did you mean {meant}?")),
        None if is_schedulers => Kind::UnknownSetting.warning(message, "remove it, unless your distribution adds it"),
        None => return None,
    };
    Some(finding.at(conf.table().origin(key)))
}

/// Reads each `queues` list once, where asking about each queue in turn would read it once for every sibling.
fn remove_listed(conf: &Conf, queues: &mut BTreeMap<&str, &str>) {
    let mut listed = vec![String::from("root")];
    while let Some(path) = listed.pop() {
        if queues.remove(path.as_str()).is_some() {
            let children = conf.table().list(&super::capacity::key(&path, "queues")).unwrap_or_default();
            listed.extend(children.iter().map(|child| format!("{path}.{child}")));
        }
    }
}

fn unlisted_queue(conf: &Conf, queue: &str, key: &str) -> Option<Finding> {
    let error = conf.check_listed(queue).err()?;
    let message = format!("the settings of {queue} do nothing: {}", error.cause);
    Some(Kind::UnlistedQueue.warning(message, error.help?).at(conf.table().origin(key)))
}

fn repeated(conf: &Conf) -> impl Iterator<Item = Finding> {
    conf.table().overruled().filter(|lost| Setting::find(lost.key).is_some()).map(|lost| {
        let winner = conf.table().origin(lost.key);
        repetition(lost.key, lost.differs, lost.origin.clone(), winner)
    })
}

/// A setting that is given twice. The one at `origin` loses.
pub(super) fn repetition(name: &str, differs: bool, origin: Option<Origin>, winner: Option<Origin>) -> Finding {
    let place = match winner {
        Some(Origin { file, line: Some(line) }) if origin.as_ref().is_some_and(|it| it.file == file) => {
            format!(" on line {line}")
        }
        other => other.map_or_else(String::new, |winner| format!(" at {winner}")),
    };
    let finding = match differs {
        true => {
            Kind::Repeated.warning(format!("{name} does nothing here: the value{place} wins"), "keep one of the two")
        }
        false => Kind::Repeated.note(format!("{name} is repeated{place}, with the same value"), "keep one of the two"),
    };
    finding.at(origin)
}

fn other_scheduler(conf: &Conf, selected: SchedulerKind, other: SchedulerKind) -> Option<Finding> {
    let is_others = |key: &&str| Setting::find(key).is_some_and(|setting| setting.scheduler == Some(other));
    let keys: Vec<_> =
        conf.table().keys_under("yarn.").filter(is_others).filter(|key| conf.table().origin(key).is_some()).collect();
    let file = conf.allocations().filter(|_| other == SchedulerKind::Fair).map(|top| top.origin.clone());
    let origin = file.or_else(|| keys.first().map(|key| conf.table().origin(key))).filter(|_| other != selected)?;
    // Hadoop ships capacity-scheduler.xml, and a scenario may compare schedulers: only lost queues are alarming.
    let are_queues_lost = conf.declares_queues(other) && !conf.declares_queues(selected);
    let severity = if are_queues_lost && selected != SchedulerKind::Fifo { Severity::Warning } else { Severity::Note };
    let what = if conf.declares_queues(other) { "queues and settings" } else { "settings" };
    let message = format!("the {what} for the {other} scheduler do nothing: the {selected} scheduler is selected");
    let fix = format!("select it with {SCHEDULER_CLASS}, or remove them; --scheduler {other} shows what they mean");
    Some(Kind::OtherScheduler.finding(severity, message, fix).at(origin))
}

fn caveats(conf: &Conf) -> Result<impl Iterator<Item = Finding>, InputError> {
    Ok(conf.caveats()?.into_iter().map(|caveat| {
        let (key, feature) = (caveat.key, caveat.feature);
        let finding = match caveat.fidelity {
            Fidelity::Approximate => Kind::Approximate.note(
                format!("{key} makes simulations approximate, because Hadoop's threads race under {feature}"),
                "trust the trends, not single decisions",
            ),
            Fidelity::NotModelled => Kind::NotModelled.note(
                format!("{key} is not modelled: yarnsim runs without {feature}"),
                "judge whether your jobs depend on it",
            ),
        };
        finding.at(caveat.origin)
    }))
}
