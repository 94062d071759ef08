//! The Fair Scheduler's traps.

use std::collections::BTreeMap;

use super::cluster::Probe;
use super::keys::{has_site_settings, repetition};
use super::{Basis, Finding, Kind};
use crate::conf::fair::{
    Allocations, Amount, DeclaredQueue, FairSettings, Ignored, QueueSettings, ROOT, SharingPolicy, Submitter, lineage,
};
use crate::conf::{Conf, Element, Setting, Site, java};
use crate::model::units::format_memory;
use crate::model::{InputError, NEVER, Origin};

const PREEMPTION: &str = "yarn.scheduler.fair.preemption";
const UTILISATION: &str = "yarn.scheduler.fair.preemption.cluster-utilization-threshold";
const MIN_TIMEOUT: &str = "minSharePreemptionTimeout";
const THRESHOLD: &str = "fairSharePreemptionThreshold";

/// Hadoop 1's elements, and what took the place of each.
const RETIRED: [(&str, &str); 8] = [
    ("userMaxJobsDefault", "<userMaxAppsDefault>, directly under <allocations>"),
    ("poolMaxJobsDefault", "<queueMaxAppsDefault>, directly under <allocations>"),
    ("defaultPoolSchedulingMode", "<defaultQueueSchedulingPolicy>, directly under <allocations>"),
    ("maxRunningJobs", "<maxRunningApps>"),
    ("minMaps", "<minResources>"),
    ("minReduces", "<minResources>"),
    ("maxMaps", "<maxResources>"),
    ("maxReduces", "<maxResources>"),
];

type Declared<'a> = (&'a DeclaredQueue, QueueSettings);

/// Each declared queue with the settings in force, parents first.
pub(super) fn declared(allocations: &Allocations) -> Vec<Declared<'_>> {
    let in_force = |path: &str| {
        lineage(path)
            .fold(None, |parent, path| Some(allocations.settings_of(path, parent.as_ref())))
            .unwrap_or_default()
    };
    allocations.queues.iter().rev().map(|queue| (queue, in_force(&queue.path))).collect()
}

/// What is wrong with the allocation file as it is written, even if another scheduler is selected.
pub(super) fn check_elements(conf: &Conf, findings: &mut Vec<Finding>) {
    let Some(top) = conf.allocations() else { return };
    check_children(top, findings);
    if let Ok(settings) = Site::read(conf).and_then(|site| FairSettings::read(conf, &site.resource_types)) {
        findings.extend(settings.allocations.ignored.iter().map(ignored));
    }
}

fn check_children(parent: &Element, findings: &mut Vec<Finding>) {
    let mut winners: BTreeMap<&str, &Element> = BTreeMap::new();
    for child in parent.children.iter().rev() {
        let name = if child.name == "schedulingMode" { "schedulingPolicy" } else { &child.name };
        if ["queue", "pool", "user"].contains(&name) {
            check_children(child, findings);
        } else if let Some(winner) = winners.get(name).filter(|_| is_known(name)) {
            let differs = winner.trimmed_text() != child.trimmed_text();
            findings.push(repetition(&format!("<{name}>"), differs, child.origin.clone(), winner.origin.clone()));
        } else {
            winners.insert(name, child);
            findings.extend(not_a_fraction(child));
        }
    }
}

fn is_known(element: &str) -> bool {
    ["fair.root.", "fair."].iter().any(|owner| Setting::find(&format!("{owner}{element}")).is_some())
}

fn not_a_fraction(element: &Element) -> Option<Finding> {
    let name = element.name.as_str();
    let value = java::real::<f64>(element.trimmed_text()).filter(|value| *value > 1.0)?;
    let fix = match name {
        THRESHOLD | "defaultFairSharePreemptionThreshold" => {
            format!("if {value} seconds are meant, rename it <{}>", name.replace("Threshold", "Timeout"))
        }
        "maxAMShare" | "queueMaxAMShareDefault" => format!("for {value}%, write {}", value / 100.0),
        _ => return None,
    };
    let message = format!("<{name}> is a fraction from 0 to 1, so Hadoop reads {value} as 1");
    Some(Kind::WrongUnit.warning(message, fix).at(element.origin.clone()))
}

fn ignored(Ignored { element, reason, origin }: &Ignored) -> Finding {
    let message = format!("<{element}> does nothing: {reason}");
    let meant = || {
        let suggested = ["fair.root.", "fair."].iter().find_map(|owner| Setting::suggest(&format!("{owner}{element}")));
        Some(suggested?.rsplit('.').next()?.to_owned()).filter(|meant| meant != element)
    };
    let finding = if let Some((_, successor)) = RETIRED.iter().find(|(retired, _)| retired == element) {
        Kind::UnknownSetting.warning(message, format!("it is from Hadoop 1; write {successor}"))
    } else if reason.starts_with("it belongs") {
        Kind::Misplaced.warning(message, "move it there")
    } else if is_known(element) {
        Kind::Misplaced.warning(message, "correct it, or remove it")
    } else {
        let fix =
            meant().map_or("remove it, unless another program reads it".into(), |it| format!("did you mean <{it}>?"));
        Kind::UnknownSetting.warning(message, fix)
    };
    finding.at(origin.clone())
}

pub(super) fn check(probe: &Probe, findings: &mut Vec<Finding>) -> Result<(), InputError> {
    let settings = FairSettings::read(probe.conf(), &probe.site().resource_types)?;
    let queues = declared(&settings.allocations);
    let stated = probe.conf().stated()?;
    let mut leaves_of: BTreeMap<&str, Vec<&Declared<'_>>> = BTreeMap::new();
    for leaf in queues.iter().filter(|(queue, _)| !queue.is_parent) {
        lineage(&leaf.0.path).for_each(|path| leaves_of.entry(path).or_default().push(leaf));
    }
    for declared @ (queue, _) in &queues {
        let leaves = leaves_of.remove(queue.path.as_str()).unwrap_or_default();
        findings.extend(idle_timeouts(queue, &leaves));
        findings.extend(contradiction(declared, &leaves));
        let is_closed = stated.get(&format!("fair.{}.aclSubmitApps", queue.path)).is_some_and(|it| it.value != "*");
        if is_closed && settings.allocations.admits(&queue.path, &Submitter { user: "", groups: &[] }) {
            let message = format!("anyone may submit to {}, whatever its <aclSubmitApps> says", queue.path);
            let fix = "set <aclSubmitApps> and <aclAdministerApps> of root and each parent to one space";
            findings.push(Kind::OpenAccess.warning(message, fix).at(queue.origin_of("aclSubmitApps")));
        }
    }
    let timeout = stated.iter().find(|(key, _)| key.ends_with("PreemptionTimeout")).map(|(_, it)| it.origin.clone());
    findings.extend(idle_preemption(probe.conf(), &settings, &queues, timeout));
    findings.extend(minimums_above_cluster(probe, &queues));
    if settings.allocations.settings_of(ROOT, None).policy != SharingPolicy::Drf {
        let message = "vcores are ignored in fair shares, which count only memory; a node's vcores still limit it";
        findings
            .push(Kind::VcoresIgnored.note(message, "to share vcores too, set <defaultQueueSchedulingPolicy> to drf"));
    }
    Ok(())
}

/// Settings of preemption that lack their other half, in every one of the `leaves` that they are for.
fn idle_timeouts(queue: &DeclaredQueue, leaves: &[&Declared<'_>]) -> Vec<Finding> {
    let all = |lacks: fn(&QueueSettings) -> bool| !leaves.is_empty() && leaves.iter().all(|(_, leaf)| lacks(leaf));
    let halves = [
        (MIN_TIMEOUT, "minResources", all(|leaf| leaf.min.is_zero())),
        (THRESHOLD, "fairSharePreemptionTimeout", all(|leaf| leaf.fair_share_timeout_ms == NEVER)),
    ];
    let idle = halves.into_iter().filter(|(element, _, is_lacking)| *is_lacking && queue.states(element));
    let findings = idle.map(|(element, missing, _)| {
        let message = format!("{} can never preempt by its <{element}>, because it has no <{missing}>", queue.path);
        Kind::PreemptionNeverFires.warning(message, format!("add <{missing}>")).at(queue.origin_of(element))
    });
    findings.collect()
}

fn contradiction((queue, settings): &Declared<'_>, leaves: &[&Declared<'_>]) -> Option<Finding> {
    let path = &queue.path;
    let max = if let Amount::Fixed(max) = settings.stated_max() { Some(max) } else { None };
    let promised_mb = promised_mb(leaves.iter().copied());
    let (message, fix, element) = if max.is_some_and(|max| !settings.min.fits_in(&max)) {
        let message =
            format!("the <minResources> of {path} are above its <maxResources>, so Hadoop raises the maximum");
        (message, "lower the minimum, or raise the maximum", "minResources")
    } else if let Some(max) = max.filter(|max| promised_mb > max.memory_mb()) {
        let (promised, most) = (format_memory(promised_mb), format_memory(max.memory_mb()));
        let message = format!("the minimums under {path} add up to {promised}, but it may hold only {most}");
        (message, "lower the minimums, or raise the maximum", "maxResources")
    } else if path != ROOT && !settings.min.is_zero() && promised_mb > settings.min.memory_mb() {
        let (promised, own) = (format_memory(promised_mb), format_memory(settings.min.memory_mb()));
        let message = format!("the minimums under {path} add up to {promised}, but its own is only {own}");
        (message, "raise the parent's minimum to the sum", "minResources")
    } else {
        return None;
    };
    Some(Kind::Contradiction.warning(message, fix).at(queue.origin_of(element)))
}

fn promised_mb<'a>(queues: impl Iterator<Item = &'a Declared<'a>>) -> i64 {
    let leaves = queues.filter(|(queue, _)| !queue.is_parent);
    leaves.fold(0, |sum, (_, settings)| sum.saturating_add(settings.min.memory_mb()))
}

fn minimums_above_cluster(probe: &Probe, queues: &[Declared<'_>]) -> Option<Finding> {
    let (promised_mb, total_mb) = (promised_mb(queues.iter()), probe.rm.cluster().total.memory_mb());
    let (largest, _) = queues.iter().max_by_key(|(_, settings)| settings.min.memory_mb())?;
    (probe.basis == Basis::Given && promised_mb > total_mb).then(|| {
        let (promised, total) = (format_memory(promised_mb), format_memory(total_mb));
        let message = format!("the minimums add up to {promised} in a cluster of {total}, so weights count for little");
        Kind::Contradiction.warning(message, "lower <minResources>").at(largest.origin_of("minResources"))
    })
}

/// `timeout` is the place of some timeout, if the file has one.
fn idle_preemption(
    conf: &Conf,
    settings: &FairSettings,
    queues: &[Declared<'_>],
    timeout: Option<Option<Origin>>,
) -> Option<Finding> {
    let turn_on = format!("set {PREEMPTION} to true in yarn-site.xml");
    let never =
        |why: &str, fix: &str| Kind::PreemptionNeverFires.warning(format!("preemption can never fire: {why}"), fix);
    let Some(preemption) = &settings.preemption else {
        let finding = match has_site_settings(conf) {
            true => never("there are timeouts, but it is off", &turn_on),
            false => Kind::PreemptionNeverFires.note(
                "the timeouts need preemption to be on, and no yarn-site.xml was given to say whether it is",
                turn_on,
            ),
        };
        return Some(finding.at(timeout?));
    };
    let root = settings.allocations.settings_of(ROOT, None);
    let all = || queues.iter().map(|(_, settings)| settings).chain([&root]);
    let can_starve = |it: &QueueSettings| {
        (it.min_share_timeout_ms < NEVER && !it.min.is_zero())
            || (it.fair_share_timeout_ms < NEVER && it.fair_share_threshold > 0.0)
    };
    let finding = if preemption.utilization_threshold >= 1.0 {
        let why = "the cluster would have to be more than 100% full";
        never(why, &format!("write {UTILISATION} as a fraction, such as 0.8")).at(conf.table().origin(UTILISATION))
    } else if !all().any(can_starve) {
        let fix = "add <defaultFairSharePreemptionTimeout>, in seconds";
        never("it is on, but no queue has a timeout that can run out", fix)
    } else if !root.preemptable {
        never("root does not allow it, and so no queue does", "remove <allowPreemptionFrom> from root")
    } else {
        return None;
    };
    Some(finding.at(conf.table().origin(PREEMPTION)))
}
