//! Settings that are supplied when a scenario leaves them out and what Hadoop ships could not run its workload.

use std::collections::{BTreeMap, BTreeSet};

use crate::conf::{CAPACITY_PREFIX, Conf, SchedulerKind, Site};
use crate::model::InputError;
use crate::model::units::format_count;
use crate::workload::Workload;

/// Whoever sets one of these has decided which queues exist.
const PLACEMENT_KEYS: [&str; 3] = ["queue-mappings", "mapping-rule-json", "root.auto-queue-creation-v2.enabled"];
/// How many queues a note names.
const QUEUES_NAMED: usize = 5;

/// Gives the Capacity Scheduler the workload's queues, if the user gave no queues and either described no cluster
/// (`is_bare`) or would see every job rejected. A key that `is_set` is left alone. Returns what to tell the user.
pub(crate) fn declare_queues(
    conf: &mut Conf,
    workload: &Workload,
    is_bare: bool,
    is_set: impl Fn(&str) -> bool,
) -> Result<Option<String>, InputError> {
    if places_jobs(conf)
        || conf.declares_queues(SchedulerKind::Capacity)
        || conf.scheduler()? != SchedulerKind::Capacity
    {
        return Ok(None);
    }
    let paths = leaf_paths(workload.queues().iter().map(|name| &**name));
    let unknown: Vec<&str> = paths.iter().map(String::as_str).filter(|path| *path != "root.default").collect();
    if unknown.is_empty() {
        return Ok(None);
    }
    let more = unknown.len().saturating_sub(QUEUES_NAMED);
    let names =
        unknown[..unknown.len() - more].join(", ") + &if more > 0 { format!(" and {more} more") } else { "".into() };
    if !is_bare && unknown.len() < paths.len() {
        return Ok(Some(format!(
            "Hadoop ships only the queue root.default, so the jobs of {names} are rejected. Declare the queues in \
             `conf` or [set], or send the jobs elsewhere with [move_jobs]."
        )));
    }
    declare_tree(conf, &paths, is_set)?;
    Ok(Some(format!(
        "No Capacity queues are configured, so the workload's are assumed ({names}), with equal guarantees and no \
         limit on a queue or a user. Name your capacity-scheduler.xml in `conf` to use the real ones."
    )))
}

/// Whether the Capacity Scheduler may put a job in another queue than the one that it names, or create that queue.
pub(crate) fn places_jobs(conf: &Conf) -> bool {
    PLACEMENT_KEYS.iter().any(|key| conf.table().contains(&format!("{CAPACITY_PREFIX}{key}")))
}

/// The full path of each queue. A short name stands for the path that ends in it, if there is one.
fn leaf_paths<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let (full, short): (Vec<&str>, Vec<&str>) = names.partition(|name| name.starts_with("root."));
    let last_parts: BTreeSet<&str> = full.iter().filter_map(|path| path.rsplit('.').next()).collect();
    let short = short.into_iter().filter(|name| !last_parts.contains(name)).map(|name| format!("root.{name}"));
    let is_declarable = |path: &String| {
        path.split('.').skip(1).all(|part| !part.is_empty() && part != "root" && !part.contains([',', '$', '\n']))
    };
    full.iter().map(|path| path.to_string()).chain(short).filter(is_declarable).collect()
}

fn declare_tree(conf: &mut Conf, leaves: &BTreeSet<String>, is_set: impl Fn(&str) -> bool) -> Result<(), InputError> {
    let mut children: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for leaf in leaves {
        for (dot, _) in leaf.match_indices('.') {
            children.entry(&leaf[..dot]).or_default().extend(leaf[dot + 1..].split('.').next());
        }
    }
    let mut assume = |path: &str, name: &str, value: &str| {
        let key = format!("{CAPACITY_PREFIX}{path}.{name}");
        if is_set(&key) || conf.table().origin(&key).is_some() { Ok(()) } else { conf.set(&key, value, None) }
    };
    for (parent, names) in &children {
        assume(parent, "queues", &Vec::from_iter(names.iter().copied()).join(","))?;
        names.iter().try_for_each(|name| assume(&format!("{parent}.{name}"), "capacity", "1w"))?;
    }
    leaves.iter().try_for_each(|leaf| assume(leaf, "user-limit-factor", "-1"))
}

/// Values for the maximum allocation and the default node size, where they are unset and too small for the workload's
/// largest container to fit beside an ApplicationMaster.
pub(crate) fn room_needed(conf: &Conf, workload: &Workload) -> Result<Vec<(&'static str, i64)>, InputError> {
    let (site, largest) = (Site::read(conf)?, workload.largest_container());
    let round_up = |amount: i64, step: i64| (amount + step.max(1) - 1) / step.max(1) * step.max(1);
    let memory_mb = round_up(largest.memory_mb, site.minimum_allocation.memory_mb());
    let bounds = [
        ("yarn.scheduler.maximum-allocation-mb", site.maximum_allocation.memory_mb(), memory_mb, 1),
        ("yarn.scheduler.maximum-allocation-vcores", site.maximum_allocation.vcores(), largest.vcores, 1),
        ("yarn.nodemanager.resource.memory-mb", site.node_size.memory_mb(), memory_mb, 2),
        ("yarn.nodemanager.resource.cpu-vcores", site.node_size.vcores(), largest.vcores, 2),
    ];
    let lacking =
        bounds.into_iter().filter(|(key, default, needed, _)| default < needed && !conf.table().contains(key));
    Ok(lacking.map(|(key, _, needed, containers)| (key, needed * containers)).collect())
}

/// Sets the [`room_needed`]. Returns what to tell the user.
pub(crate) fn make_room(conf: &mut Conf, workload: &Workload) -> Result<Option<String>, InputError> {
    let (largest, mut raised) = (workload.largest_container(), Vec::new());
    for (key, value) in room_needed(conf, workload)? {
        conf.set(key, &value.to_string(), None)?;
        raised.push(format!("{key} = {value}"));
    }
    Ok((!raised.is_empty()).then(|| {
        format!(
            "The workload has containers of up to {} MB and {} vcores, more than Hadoop's defaults allow, so these \
             are assumed: {}.",
            format_count(largest.memory_mb),
            largest.vcores,
            raised.join(", ")
        )
    }))
}
