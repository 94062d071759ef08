//! The Capacity Scheduler's traps.

use super::cluster::Probe;
use super::keys::has_site_settings;
use super::show::format_share;
use super::{Finding, Kind, QueueRow, Severity};
use crate::conf::capacity::{CapacityConf, QueueConf};
use crate::conf::{Acl, CAPACITY_PREFIX, Conf, Table};
use crate::model::InputError;
use crate::model::units::format_memory;

const MASTER_FRACTION: &str = "maximum-am-resource-percent";
/// What a parent does not pass on to its children.
const FOR_LEAVES: [&str; 4] =
    ["user-limit-factor", "minimum-user-limit-percent", MASTER_FRACTION, "maximum-applications"];
const PREEMPTION_PREFIX: &str = "yarn.resourcemanager.monitor.capacity.preemption.";
const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";

pub(super) fn check(probe: &Probe, leaves: &[QueueRow], findings: &mut Vec<Finding>) -> Result<(), InputError> {
    let settings = CapacityConf::read(probe.conf(), probe.site())?;
    let table = settings.table();
    for queue in settings.root.descendants() {
        findings.extend(FOR_LEAVES.into_iter().filter_map(|name| not_inherited(table, queue, name)));
    }
    for key in table.keys_under(CAPACITY_PREFIX).filter(|key| key.ends_with(MASTER_FRACTION)) {
        if let Some(value) = table.float(key, 0.0).ok().filter(|value| *value > 1.0) {
            let message = format!("{key} is a fraction, so {value} puts no limit on ApplicationMasters");
            let fix = format!("for {value}%, write {}", f64::from(value) / 100.0);
            findings.push(Kind::WrongUnit.warning(message, fix).at(table.origin(key)));
        }
    }
    findings.extend(leaves.iter().filter_map(|leaf| maximum_below_guarantee(table, leaf)));
    findings.extend(leaves.iter().filter_map(|leaf| user_cannot_borrow(table, leaf)));
    findings.extend(idle_preemption(probe.conf(), &settings));
    findings.extend(idle_access_lists(probe.conf(), &settings));
    Ok(())
}

/// The whole key of a queue's setting.
pub(super) fn key(path: &str, name: &str) -> String {
    format!("{CAPACITY_PREFIX}{path}.{name}")
}

fn not_inherited(table: &Table, parent: &QueueConf, name: &str) -> Option<Finding> {
    let own = key(&parent.path, name);
    let origin = table.origin(&own).filter(|_| parent.leaf.is_none())?;
    let lacks_it = |queue: &&QueueConf| queue.leaf.is_some() && !table.contains(&key(&queue.path, name));
    let leaf = parent.descendants().into_iter().find(lacks_it)?;
    let message = format!("{own} does nothing: leaves such as {} do not inherit it", leaf.path);
    Some(Kind::Misplaced.warning(message, format!("set {name} on each leaf")).at(Some(origin)))
}

fn maximum_below_guarantee(table: &Table, leaf: &QueueRow) -> Option<Finding> {
    (leaf.max_percent < leaf.guaranteed_percent).then(|| {
        let (guarantee, maximum) = (format_share(leaf.guaranteed_percent), format_share(leaf.max_percent));
        let message = format!("{} is guaranteed {guarantee} of the cluster, but may hold only {maximum}", leaf.path);
        let finding = Kind::Contradiction.warning(message, "raise maximum-capacity, here or in a parent");
        finding.at(table.origin(&key(&leaf.path, "maximum-capacity"))).at(table.origin(&key(&leaf.path, "capacity")))
    })
}

/// The commonest reason for waiting in an idle cluster.
fn user_cannot_borrow(table: &Table, leaf: &QueueRow) -> Option<Finding> {
    let has_guarantee = leaf.guaranteed_percent > 0.0 && !leaf.stopped;
    (has_guarantee && 2.0 * leaf.user_percent <= leaf.max_percent).then(|| {
        let shown = |memory_mb: Option<i64>, percent| memory_mb.map_or_else(|| format_share(percent), format_memory);
        let (for_user, for_queue) = (shown(leaf.user_mb, leaf.user_percent), shown(leaf.max_mb, leaf.max_percent));
        let message = format!(
            "one user of {} can hold only {for_user}, however idle the cluster; the queue may hold {for_queue}",
            leaf.path
        );
        let factor = key(&leaf.path, "user-limit-factor");
        let finding = Kind::UserLimit.note(message, format!("raise {factor}, or set it to -1 for no limit"));
        finding.at(table.origin(&factor)).at(table.origin(&key(&leaf.path, "capacity")))
    })
}

fn idle_preemption(conf: &Conf, settings: &CapacityConf) -> Option<Finding> {
    let table = conf.table();
    let never = |why: &str, fix: String, key: &str| {
        Kind::PreemptionNeverFires.warning(format!("preemption can never fire: {why}"), fix).at(table.origin(key))
    };
    let Some(preemption) = &settings.preemption else {
        let is_on = table.bool(MONITOR, false).ok()?;
        let key = table.keys_under(PREEMPTION_PREFIX).next()?;
        let fix = match is_on {
            true => {
                "add ProportionalCapacityPreemptionPolicy to yarn.resourcemanager.scheduler.monitor.policies".into()
            }
            false => format!("set {MONITOR} to true in yarn-site.xml"),
        };
        // Distributions write these settings, and leave the switch to the operator.
        let severity = if table.contains(MONITOR) { Severity::Note } else { Severity::Warning };
        return Some(Finding { severity, ..never("it has settings, but its monitor is off", fix, key) });
    };
    let mut leaves = settings.root.descendants().into_iter().filter(|queue| queue.leaf.is_some()).peekable();
    let own = |name| format!("{PREEMPTION_PREFIX}{name}");
    if preemption.observe_only {
        Some(never("the monitor only observes", format!("remove {}", own("observe_only")), &own("observe_only")))
    } else if preemption.budget_per_round == 0.0 {
        let budget = own("total_preemption_per_round");
        Some(never("a round may take nothing", format!("raise {budget} above 0"), &budget))
    } else if leaves.peek().is_some() && leaves.all(|leaf| leaf.preemption_disabled) {
        Some(never("every queue is exempt", "remove disable_preemption from some queue".into(), MONITOR))
    } else {
        None
    }
}

fn idle_access_lists(conf: &Conf, settings: &CapacityConf) -> Option<Finding> {
    let is_open = |acl: &Acl| acl.admits("", &[]);
    let origin_of = |queue: &QueueConf| conf.table().origin(&key(&queue.path, "acl_submit_applications"));
    let is_closed = |queue: &&QueueConf| !is_open(&queue.acls[0]) && origin_of(queue).is_some();
    let closed = settings.root.descendants().into_iter().find(is_closed)?;
    let (why, fix) = if settings.root.acls.iter().any(is_open) {
        let fix = "set acl_submit_applications and acl_administer_queue of root to one space";
        ("root admits everyone, and its rights reach every queue", fix)
    } else if has_site_settings(conf) && !settings.site().acls_enabled {
        ("access lists are off", "set yarn.acl.enable to true")
    } else {
        return None;
    };
    let message = format!("anyone may submit to {}, whatever its list says: {why}", closed.path);
    Some(Kind::OpenAccess.warning(message, fix).at(origin_of(closed)))
}
