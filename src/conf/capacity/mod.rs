//! The Capacity Scheduler's settings, typed and checked as Hadoop checks them when it starts.

mod access;
mod auto;
mod directory;
mod keys;
mod mapping;
mod placement;
mod preemption;
mod queue;
mod share;
mod siblings;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use access::{LabelAccess, PriorityAcls};
pub use auto::{AutoCreation, Managed};
pub use directory::{Directory, Role};
pub use mapping::Mappings;
pub(super) use mapping::read_rule_file;
pub use placement::{Placement, Request};
pub use preemption::{IntraQueue, Preemption, QueuePriority};
pub(crate) use queue::check_size;
pub use queue::{AppOrder, LeafConf, QueueConf, QueueState};
pub use share::{Amount, ShareConf, Unit};
pub use siblings::Mode;

use super::{Conf, Site, Table, java};
use crate::model::{InputError, Millis, Resource};

/// What every key of the Capacity Scheduler starts with.
pub const PREFIX: &str = super::CAPACITY_PREFIX;
/// The path of the top queue.
pub const ROOT: &str = "root";

/// The checked settings of capacity-scheduler.xml.
#[derive(Clone, Debug)]
pub struct CapacityConf {
    pub root: Arc<QueueConf>,
    /// Whether all resource types count, or memory alone.
    pub dominant_resources: bool,
    /// Whether siblings must all state their capacity in the same way.
    pub legacy_mode: bool,
    pub max_apps: i32,
    /// `global-queue-max-application`, if it is positive.
    pub max_apps_of_any_queue: Option<i32>,
    pub max_parallel_apps_of_any_user: i32,
    pub max_parallel_apps_by_user: BTreeMap<String, i32>,
    pub locality: LocalityDelays,
    pub per_heartbeat: HeartbeatCaps,
    /// Whether an application may trade a reservation for room on another node.
    pub continue_looking: bool,
    /// Whether an ApplicationMaster may run on a node that a shared label lends.
    pub masters_may_borrow: bool,
    /// `None` if the preemption monitor is off.
    pub preemption: Option<Preemption>,
    pub lazy_preemption: bool,
    pub asynchronous: Option<Asynchronous>,
    pub multi_node: Option<MultiNode>,
    /// How often capacity is shared out again among the leaves of a managed parent, if that monitor is on.
    pub queue_management_interval_ms: Option<Millis>,
    /// How long an auto-created queue may stay unused, if the monitor that deletes them is on.
    pub queue_expiry_ms: Option<Millis>,
    pub mappings: Mappings,
    /// Kept for the queues that are created later.
    source: Source,
}

/// How many chances an ask lets pass before it takes a less local node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalityDelays {
    pub node: i32,
    /// Added to `node` before going off the rack. If `None`, that delay follows from the asks.
    pub rack_additional: Option<i32>,
    /// Whether a rack-local container restarts the count, as a node-local one does.
    pub rack_resets: bool,
}

/// How much one heartbeat may be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeartbeatCaps {
    pub containers: i32,
    pub off_switch: i32,
}

/// Scheduling by threads that sweep over the nodes, and not in heartbeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asynchronous {
    pub interval_ms: Millis,
    pub threads: u32,
}

/// Placement that picks among all the nodes of a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MultiNode {
    /// How often the nodes are sorted by their usage; `None` without a sorting policy.
    pub sorting_interval_ms: Option<Millis>,
}

/// All that the settings of a queue are read from.
#[derive(Clone, Debug)]
struct Source {
    conf: Conf,
    site: Site,
    dominant_resources: bool,
    legacy_mode: bool,
}

impl Source {
    fn table(&self) -> &Table {
        self.conf.table()
    }

    /// Whether `a` is more than `b`, as Hadoop judges it before any node has registered.
    fn exceeds(&self, a: &Resource, b: &Resource) -> bool {
        if self.dominant_resources { a != b && b.fits_in(a) } else { a.memory_mb() > b.memory_mb() }
    }
}

impl CapacityConf {
    /// Reads and checks the settings. An error is one that would stop Hadoop's ResourceManager.
    pub fn read(conf: &Conf, site: &Site) -> Result<Self, InputError> {
        let table = conf.table();
        let source = Source {
            conf: conf.clone(),
            site: site.clone(),
            dominant_resources: read_calculator(table, site)?,
            legacy_mode: table.bool(&key("legacy-queue-mode.enabled"), true)?,
        };
        queue::check_size(table)?;
        let root = Arc::new(QueueConf::read_tree(&source, None, ROOT)?);
        let management_interval = "yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval";
        let expiry_s = table.int(&key("auto-queue-creation-v2.queue-expiration-time"), 300)?;
        Ok(Self {
            mappings: Mappings::read(table, &Directory::of(&root))?,
            root,
            dominant_resources: source.dominant_resources,
            legacy_mode: source.legacy_mode,
            max_apps: table.int(&key("maximum-applications"), 10_000)?,
            max_apps_of_any_queue: Some(table.int(&key("global-queue-max-application"), -1)?).filter(|&max| max > 0),
            max_parallel_apps_of_any_user: table.int(&key("user.max-parallel-apps"), i32::MAX)?,
            max_parallel_apps_by_user: read_user_caps(table)?,
            locality: LocalityDelays::read(table)?,
            per_heartbeat: HeartbeatCaps::read(table)?,
            continue_looking: table.bool(&key("reservations-continue-look-all-nodes"), true)?,
            masters_may_borrow: table
                .bool("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", false)?,
            preemption: Preemption::read(table)?,
            lazy_preemption: table.bool(&key("lazy-preemption-enabled"), false)?,
            asynchronous: Asynchronous::read(table)?,
            multi_node: MultiNode::read(table)?,
            queue_management_interval_ms: runs_monitor(table, "QueueManagementDynamicEditPolicy")?
                .then_some(interval_ms(table, management_interval, 1500)?),
            queue_expiry_ms: runs_monitor(table, "AutoCreatedQueueDeletionPolicy")?
                .then_some(Millis::from(expiry_s.max(1)) * 1000),
            source,
        })
    }

    /// The settings that all schedulers share, as they were when these were read.
    pub fn site(&self) -> &Site {
        &self.source.site
    }

    /// All the properties that these settings were read from.
    pub fn table(&self) -> &Table {
        self.source.table()
    }
}

impl LocalityDelays {
    fn read(table: &Table) -> Result<Self, InputError> {
        Ok(Self {
            node: table.int(&key("node-locality-delay"), 40)?,
            rack_additional: Some(table.int(&key("rack-locality-additional-delay"), -1)?).filter(|&delay| delay >= 0),
            rack_resets: table.bool(&key("rack-locality-full-reset"), true)?,
        })
    }
}

impl HeartbeatCaps {
    fn read(table: &Table) -> Result<Self, InputError> {
        let several = table.bool(&key("per-node-heartbeat.multiple-assignments-enabled"), true)?;
        let containers = match table.int(&key("per-node-heartbeat.maximum-container-assignments"), 100)? {
            _ if !several => 1,
            -1 => i32::MAX,
            cap => cap.max(1),
        };
        Ok(Self {
            containers,
            off_switch: table.int(&key("per-node-heartbeat.maximum-offswitch-assignments"), 1)?.max(1),
        })
    }
}

impl Asynchronous {
    fn read(table: &Table) -> Result<Option<Self>, InputError> {
        let key = |name| key(&format!("schedule-asynchronously.{name}"));
        let interval_ms = interval_ms(table, &key("scheduling-interval-ms"), 5)?;
        let threads = table.int(&key("maximum-threads"), 1)?.max(1) as u32;
        Ok(table.bool(&key("enable"), false)?.then_some(Self { interval_ms, threads }))
    }
}

impl MultiNode {
    fn read(table: &Table) -> Result<Option<Self>, InputError> {
        let policy_key = key("multi-node-sorting.policy");
        let mut sorting_interval_ms = None;
        if let Some(policy) = table.trimmed(&policy_key)? {
            let class_key = format!("{policy_key}.{policy}.class");
            if !table.contains(&class_key) {
                let error = table.error(&policy_key, format!("the policy `{}` has no class", policy.escape_debug()));
                return Err(error.help(format!("set {class_key}")));
            }
            sorting_interval_ms =
                Some(interval_ms(table, &format!("{policy_key}.{policy}.sorting-interval.ms"), 1000)?);
        }
        let enabled = table.bool(&key("multi-node-placement-enabled"), false)?;
        Ok(enabled.then_some(Self { sorting_interval_ms }))
    }
}

/// Whether the ResourceManager runs the scheduling monitor whose class has this simple name.
pub fn runs_monitor(table: &Table, class: &str) -> Result<bool, InputError> {
    let listed = table.get("yarn.resourcemanager.scheduler.monitor.policies")?;
    let listed = listed.as_deref().unwrap_or("ProportionalCapacityPreemptionPolicy");
    Ok(table.bool("yarn.resourcemanager.scheduler.monitor.enable", false)?
        && java::list(listed).any(|name| name.ends_with(class)))
}

fn key(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// A pause between rounds of a background task. The clock counts whole milliseconds, so 0 becomes 1.
fn interval_ms(table: &Table, key: &str, default: u32) -> Result<Millis, InputError> {
    Ok(table.parsed(key, "a number of milliseconds", java::integer)?.unwrap_or(default).max(1).into())
}

fn read_calculator(table: &Table, site: &Site) -> Result<bool, InputError> {
    const PACKAGE: &str = "org.apache.hadoop.yarn.util.resource";
    let key = key("resource-calculator");
    let use_dominant = format!("set {key} to {PACKAGE}.DominantResourceCalculator");
    let class = table.trimmed(&key)?.unwrap_or_else(|| format!("{PACKAGE}.DefaultResourceCalculator"));
    match class.strip_prefix(PACKAGE) {
        Some(".DominantResourceCalculator") => Ok(true),
        Some(".DefaultResourceCalculator") if site.resource_types.count() <= 2 => Ok(false),
        Some(".DefaultResourceCalculator") => {
            let cause = "the default resource calculator counts only memory, so it cannot schedule custom types";
            Err(table.error("yarn.resource-types", cause).help(use_dominant))
        }
        _ => Err(table
            .error(&key, format!("`{}` is not one of Hadoop's resource calculators", class.escape_debug()))
            .help(format!("{use_dominant} or {PACKAGE}.DefaultResourceCalculator"))),
    }
}

fn read_user_caps(table: &Table) -> Result<BTreeMap<String, i32>, InputError> {
    let prefix = key("user.");
    let named = |key: &str| Some(key[prefix.len()..].strip_suffix(".max-parallel-apps")?.to_owned());
    table
        .keys_under(&prefix)
        .filter_map(|key| Some((named(key)?, key)))
        .map(|(user, key)| Ok((user, table.int(key, 0)?)))
        .collect()
}
