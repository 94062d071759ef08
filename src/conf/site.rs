//! The settings that all three schedulers share.

use std::ops::RangeInclusive;

use super::{Acl, Conf, Groups, SchedulerKind, Table, java};
use crate::model::{InputError, Millis, Resource, ResourceTypes};

const RESOURCE_TYPES: &str = "yarn.resource-types";
/// The longest interval or timeout: ten years.
const MAX_INTERVAL_MS: Millis = 10 * 365 * 24 * 3_600_000;

/// The checked settings of yarn-site.xml, core-site.xml and resource-types.xml.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// The one that the settings select.
    pub scheduler: SchedulerKind,
    /// Memory, vcores and the custom types, in the order of a [`Resource`].
    pub resource_types: ResourceTypes,
    /// The smallest container.
    pub minimum_allocation: Resource,
    /// `i64::MAX` for a custom type without a maximum, and 0 for the types not in use.
    pub maximum_allocation: Resource,
    /// What a NodeManager offers when nothing else gives its size.
    pub node_size: Resource,
    /// Between a NodeManager's periodic heartbeats.
    pub node_heartbeat_ms: Millis,
    /// The attempts of an application that does not state a number.
    pub am_max_attempts: i32,
    /// The cap on the number that an application states.
    pub am_global_max_attempts: i32,
    /// How long an ApplicationMaster may stay silent.
    pub am_expiry_ms: Millis,
    /// How long a node may stay silent.
    pub node_expiry_ms: Millis,
    /// How long a granted container may go unlaunched.
    pub container_expiry_ms: Millis,
    /// Whether a new attempt avoids the nodes on which an ApplicationMaster failed.
    pub am_blacklisting_enabled: bool,
    /// The share of the nodes at which an application's AM blacklist is ignored.
    pub am_blacklisting_threshold: f32,
    /// Whether applications outlive a restart of the ResourceManager.
    pub recovery_enabled: bool,
    /// Whether their running containers do too.
    pub work_preserving_recovery: bool,
    /// The pause in scheduling after a recovery, and the time after which node sizes cap the maximum allocation.
    pub recovery_wait_ms: Millis,
    /// How long a graceful decommission may take; `None` waits for ever.
    pub decommission_timeout_ms: Option<Millis>,
    /// Whether the Capacity Scheduler's access lists bind.
    pub acls_enabled: bool,
    /// Who administers the whole cluster.
    pub admin_acl: Acl,
    /// Whether nodes may have labels.
    pub labels_enabled: bool,
    /// The cap on an application's priority.
    pub max_app_priority: i32,
    /// The groups of each user.
    pub groups: Groups,
}

impl Site {
    /// Reads and checks the settings.
    pub fn read(conf: &Conf) -> Result<Self, InputError> {
        let table = conf.table();
        let scheduler = conf.scheduler()?;
        let resource_types = read_resource_types(table)?;
        let (minimum_allocation, maximum_allocation) = read_allocation_bounds(table, &resource_types, scheduler)?;
        let interval = |key, default| ranged(table, key, default, 1..=MAX_INTERVAL_MS);
        let count = |key, default, least| ranged(table, key, default, least..=i32::MAX.into()).map(|n| n as i32);
        let am_max_attempts = count("yarn.resourcemanager.am.max-attempts", 2, 1)?;
        let recovery_wait = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms";
        let decommission_s = table.int("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", 3600)?;
        Ok(Self {
            scheduler,
            minimum_allocation,
            maximum_allocation,
            node_size: read_node_size(table, &resource_types)?,
            resource_types,
            node_heartbeat_ms: interval("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 1000)?,
            am_max_attempts,
            am_global_max_attempts: count("yarn.resourcemanager.am.global.max-attempts", am_max_attempts.into(), 1)?,
            am_expiry_ms: interval("yarn.am.liveness-monitor.expiry-interval-ms", 900_000)?,
            node_expiry_ms: interval("yarn.nm.liveness-monitor.expiry-interval-ms", 600_000)?,
            container_expiry_ms: interval("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", 600_000)?,
            am_blacklisting_enabled: table
                .bool("yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", false)?,
            am_blacklisting_threshold: table
                .float("yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", 0.2)?,
            recovery_enabled: table.bool("yarn.resourcemanager.recovery.enabled", false)?,
            work_preserving_recovery: table.bool("yarn.resourcemanager.work-preserving-recovery.enabled", true)?,
            recovery_wait_ms: ranged(table, recovery_wait, 10_000, 0..=MAX_INTERVAL_MS)?,
            decommission_timeout_ms: (decommission_s >= 0).then(|| Millis::from(decommission_s) * 1000),
            acls_enabled: table.bool("yarn.acl.enable", false)?,
            admin_acl: Acl::parse(table.get("yarn.admin.acl")?.as_deref().unwrap_or("*")),
            labels_enabled: table.bool("yarn.node-labels.enabled", false)?,
            max_app_priority: table.int("yarn.cluster.max-application-priority", 0)?,
            groups: Groups::read(table)?,
        })
    }
}

fn ranged(table: &Table, key: &str, default: i64, range: RangeInclusive<i64>) -> Result<i64, InputError> {
    let expected = format!("a whole number from {} to {}", range.start(), range.end());
    Ok(table.parsed(key, &expected, |text| java::integer(text).filter(|n| range.contains(n)))?.unwrap_or(default))
}

fn read_resource_types(table: &Table) -> Result<ResourceTypes, InputError> {
    let mut types = ResourceTypes::default();
    for name in table.list(RESOURCE_TYPES)? {
        if ["memory", "memory-mb", "vcores"].contains(&name.as_str()) {
            let error = table.error(RESOURCE_TYPES, format!("`{name}` is built in, and Hadoop refuses to redefine it"));
            return Err(error.help("list only custom types, such as yarn.io/gpu"));
        }
        types.declare(&name).map_err(|cause| table.error(RESOURCE_TYPES, cause))?;
    }
    Ok(types)
}

fn read_allocation_bounds(
    table: &Table,
    types: &ResourceTypes,
    scheduler: SchedulerKind,
) -> Result<(Resource, Resource), InputError> {
    let (mut minimum, mut maximum) = (Resource::ZERO, Resource::ZERO);
    for (position, name) in types.names().iter().enumerate() {
        let (older_suffix, default_minimum, default_maximum) = match position {
            Resource::MEMORY => (Some("mb"), 1024, 8192),
            Resource::VCORES => (Some("vcores"), 1, 4),
            _ => (None, 0, i64::MAX),
        };
        let key_in_force = |bound: &str| -> Result<String, InputError> {
            let key = format!("{RESOURCE_TYPES}.{name}.{bound}-allocation");
            Ok(match older_suffix {
                Some(suffix) if table.long(&key, -1)? == -1 => format!("yarn.scheduler.{bound}-allocation-{suffix}"),
                _ => key,
            })
        };
        let (minimum_key, maximum_key) = (key_in_force("minimum")?, key_in_force("maximum")?);
        // Capacity and FIFO round to multiples of the minimum, so it cannot be 0.
        let is_step = scheduler != SchedulerKind::Fair && older_suffix.is_some();
        minimum[position] = ranged(table, &minimum_key, default_minimum, is_step.into()..=i32::MAX.into())?;
        maximum[position] = table.long(&maximum_key, default_maximum)?;
        if minimum[position] > maximum[position] {
            let cause = format!("{minimum_key} ({}) is above {maximum_key} ({})", minimum[position], maximum[position]);
            return Err(InputError::new(cause).at(table.origin(&minimum_key)).at(table.origin(&maximum_key)));
        }
    }
    Ok((minimum, maximum))
}

fn read_node_size(table: &Table, types: &ResourceTypes) -> Result<Resource, InputError> {
    // -1 asks a NodeManager to measure its machine, or else to take the default.
    let amount = |key: &str, default| {
        ranged(table, key, -1, -1..=i32::MAX.into()).map(|amount| if amount == -1 { default } else { amount })
    };
    let mut size = Resource::new(
        amount("yarn.nodemanager.resource.memory-mb", 8192)?,
        amount("yarn.nodemanager.resource.cpu-vcores", 8)?,
    );
    for (position, name) in types.names().iter().enumerate().skip(2) {
        size[position] = amount(&format!("yarn.nodemanager.resource-type.{name}"), 0)?;
    }
    Ok(size)
}
