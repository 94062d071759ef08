//! Whether containers fit their queues and nodes, and what is lost to rounding.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cluster::Probe;
use super::{Basis, Finding, Kind, Partition, QueueRow, Severity, capacity};
use crate::conf::{CAPACITY_PREFIX, SchedulerKind, Stated};
use crate::model::units::{format_count, format_memory};
use crate::model::{InputError, Resource};
use crate::report::{counted, format_percent};
use crate::scenario::Scenario;
use crate::workload::{Framework, Job};

pub(super) const NODE_MEMORY: &str = "yarn.nodemanager.resource.memory-mb";
const NODE_VCORES: &str = "yarn.nodemanager.resource.cpu-vcores";
const MINIMUM_MB: &str = "yarn.scheduler.minimum-allocation-mb";
/// A loss of this part of the memory is worth a warning.
const GRAVE_LOSS: f64 = 0.1;
/// How many jobs stand for a workload.
const SAMPLED_JOBS: usize = 10_000;

pub(super) fn check(probe: &Probe, partition: &Partition, findings: &mut Vec<Finding>) {
    // With labels, a queue may well have no room on the nodes without one.
    if probe.rm.cluster().partitions.len() == 1 {
        let stated = probe.conf().stated().unwrap_or_default();
        let running = partition.queues.iter().filter(|leaf| !leaf.stopped && !leaf.is_parent);
        findings.extend(running.filter_map(|leaf| too_small(probe, leaf, &stated)));
    }
    findings
        .extend(probe.node_sizes.iter().flat_map(|node| [remainder(probe, node), few_vcores(probe, node)]).flatten());
    if !probe.counts_vcores() {
        let calculator = format!("{CAPACITY_PREFIX}resource-calculator");
        let fix = match probe.site().scheduler {
            SchedulerKind::Capacity => format!(
                "to count them, set {calculator} to org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
            ),
            _ => "to count them, choose another scheduler".into(),
        };
        let finding = Kind::VcoresIgnored.note("vcores are ignored: containers are placed by memory alone", fix);
        findings.push(finding.at(probe.conf().table().origin(&calculator)));
    }
}

fn too_small(probe: &Probe, leaf: &QueueRow, stated: &BTreeMap<String, Stated>) -> Option<Finding> {
    let (path, view, policy) = (&leaf.path, &leaf.view, probe.rm.policy());
    let (master, smallest) = (probe.master(), probe.smallest());
    let shown = |size: &Resource| match probe.counts_vcores() {
        true => format!("{} and {}", format_memory(size.memory_mb()), counted(size.vcores(), "vcore")),
        false => format_memory(size.memory_mb()),
    };
    let is_fair = probe.site().scheduler == SchedulerKind::Fair;
    let key = |of_fair, of_capacity| {
        if is_fair { format!("fair.{path}.{of_fair}") } else { capacity::key(path, of_capacity) }
    };
    let (maximum, guarantee) = (key("maxResources", "maximum-capacity"), key("weight", "capacity"));
    let masters = view.master_limit.filter(|_| is_fair).unwrap_or(view.maximum);
    let (severity, problem, key) = if !policy.fits(&smallest, &view.maximum) {
        let problem = format!("may hold {}, less than one container of {}", shown(&view.maximum), shown(&smallest));
        (Severity::Warning, problem, maximum.clone())
    } else if !policy.fits(&(master + smallest), &view.maximum) {
        let problem = format!("may hold {}, too little for an ApplicationMaster and one task", shown(&view.maximum));
        (Severity::Warning, problem, maximum.clone())
    } else if !policy.fits(&master, &masters) {
        let problem = format!("lets ApplicationMasters hold {}, less than one of {}", shown(&masters), shown(&master));
        (Severity::Warning, problem, key("maxAMShare", ""))
    } else if view.max_running_apps == Some(0) {
        (Severity::Warning, "may run no application".into(), key("maxRunningApps", "max-parallel-apps"))
    } else if view.max_apps == Some(0) {
        let problem = "rejects every application, because its part of maximum-applications comes to 0";
        (Severity::Warning, problem.into(), key("", "maximum-applications"))
    } else if probe.basis == Basis::Given && view.user_limit.memory_mb() < master.memory_mb() {
        let problem = format!("lets one user hold {}, so an ApplicationMaster gets no tasks", shown(&view.user_limit));
        (Severity::Warning, problem, key("", "user-limit-factor"))
    } else if probe.basis == Basis::Given && view.guaranteed.memory_mb() < smallest.memory_mb() {
        let problem = format!("is guaranteed {}, less than one container", format_memory(view.guaranteed.memory_mb()));
        (Severity::Note, problem, guarantee.clone())
    } else {
        return None;
    };
    let origin = [&key, &maximum, &guarantee].into_iter().find_map(|key| stated.get(key)?.origin.clone());
    let setting = if is_fair { format!("its <{}>", key.rsplit('.').next()?) } else { key };
    Some(Kind::QueueTooSmall.finding(severity, format!("{path} {problem}"), format!("raise {setting}")).at(origin))
}

fn severity_of(lost: f64) -> Severity {
    if lost >= GRAVE_LOSS { Severity::Warning } else { Severity::Note }
}

/// The key that sets the step of memory.
fn step_key(probe: &Probe) -> &'static str {
    if probe.site().scheduler == SchedulerKind::Fair { "yarn.scheduler.increment-allocation-mb" } else { MINIMUM_MB }
}

fn remainder(probe: &Probe, node: &Resource) -> Option<Finding> {
    let (node_mb, step_mb, table) = (node.memory_mb(), probe.step.memory_mb(), probe.conf().table());
    let left_mb = node_mb.checked_rem(step_mb).filter(|left_mb| *left_mb > 0)?;
    let lost = left_mb as f64 / node_mb as f64;
    let [node, step, left] = [node_mb, step_mb, left_mb].map(format_count);
    let message = format!(
        "{left} MB ({}) of a node of {node} MB are stranded, because containers come in steps of {step} MB",
        format_percent(lost)
    );
    let fix = format!("make the node's memory a multiple of {}", step_key(probe));
    let finding = Kind::StrandedMemory.finding(severity_of(lost), message, fix);
    Some(finding.at(table.origin(NODE_MEMORY)).at(table.origin(step_key(probe))))
}

/// A node that runs out of vcores before memory, even with containers as large as an ApplicationMaster.
fn few_vcores(probe: &Probe, node: &Resource) -> Option<Finding> {
    let master = probe.master();
    let filled_mb = node.vcores().checked_div(master.vcores())?.saturating_mul(master.memory_mb());
    (probe.counts_vcores() && filled_mb.saturating_mul(2) < node.memory_mb()).then(|| {
        let [each, filled, whole] = [master.memory_mb(), filled_mb, node.memory_mb()].map(format_memory);
        let message = format!("containers of {each} use up a node's vcores at {filled} of its {whole}");
        let finding = Kind::StrandedMemory.note(message, format!("if most are that small, raise {NODE_VCORES}"));
        finding.at(probe.conf().table().origin(NODE_VCORES))
    })
}

pub(super) fn check_workload(
    probe: &Probe,
    scenario: &Scenario,
    findings: &mut Vec<Finding>,
) -> Result<(), InputError> {
    let table = probe.conf().table();
    let (largest, most) = (scenario.workload.largest_container(), probe.rm.cluster().maximum_allocation());
    for (unit, asked, most) in [("mb", largest.memory_mb, most.memory_mb()), ("vcores", largest.vcores, most.vcores())]
    {
        if asked > most {
            let key = format!("yarn.scheduler.maximum-allocation-{unit}");
            let (asked, most, unit) = (format_count(asked), format_count(most), unit.replace("mb", "MB"));
            let message = format!("jobs that ask for {asked} {unit} fail: the largest container is {most} {unit}");
            let fix = format!("raise {key}, and see that a node is that large");
            findings.push(Kind::ContainerTooLarge.warning(message, fix).at(table.origin(&key)));
        }
    }
    let (mut asked, mut granted) = (0.0, 0.0);
    for job in scenario.workload.stream(scenario.seed, &Arc::default())?.jobs.take(SAMPLED_JOBS) {
        for (memory_mb, held_ms) in memory_held(&*job?) {
            asked += memory_mb as f64 * held_ms;
            granted += probe.rounded(Resource::new(memory_mb, 1)).memory_mb().max(memory_mb) as f64 * held_ms;
        }
    }
    let lost = 1.0 - asked / granted;
    if lost >= 0.01 {
        let (lost_percent, step_mb) = (format_percent(lost), format_count(probe.step.memory_mb()));
        let message =
            format!("{lost_percent} of the tasks' memory is stranded by rounding up to steps of {step_mb} MB");
        let finding = Kind::StrandedMemory.finding(severity_of(lost), message, format!("lower {}", step_key(probe)));
        findings.push(finding.at(table.origin(step_key(probe))));
    }
    Ok(())
}

/// For each stage, the size of its containers and the time for which they are held in all.
fn memory_held(job: &Job) -> impl Iterator<Item = (i64, f64)> {
    job.stages.iter().map(|stage| {
        let work_ms = stage.tasks.total_ms() as f64;
        match &job.framework {
            Framework::Executors(pool) => (pool.size.memory_mb, work_ms / f64::from(pool.slots.max(1))),
            _ => (stage.size.memory_mb, work_ms),
        }
    })
}
