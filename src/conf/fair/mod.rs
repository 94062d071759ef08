//! The Fair Scheduler's settings: its keys in yarn-site.xml, and the allocation file (fair-scheduler.xml).

mod allocations;
mod amount;
mod placement;
mod queue;
mod value;

use std::collections::BTreeMap;

pub(crate) use allocations::lineage;
pub use allocations::{Allocations, Ignored};
pub use amount::Amount;
pub use placement::{KnownQueue, Placement, Submitter, full_path};
pub use queue::{DeclaredQueue, QueueSettings, SharingPolicy};

use super::{Conf, Table, java};
use crate::model::{InputError, Millis, NEVER, Resource, ResourceTypes};

/// The path of the queue at the top of the tree.
pub const ROOT: &str = "root";
const DEFAULT_UPDATE_INTERVAL_MS: Millis = 500;

/// Everything that the Fair Scheduler reads, checked.
#[derive(Clone, Debug)]
pub struct FairSettings {
    /// Asks are rounded up to a multiple of this. A type with 0 is not rounded.
    pub increment: Resource,
    /// The smallest ask that may reserve a node.
    pub smallest_reservation: Resource,
    /// The share of the cluster's nodes, or of a rack's, that one application may reserve.
    pub reservable_nodes: f32,
    pub grants_per_heartbeat: GrantsPerHeartbeat,
    pub locality_delay: LocalityDelay,
    /// The pause between rounds of continuous scheduling, if that is on.
    pub continuous_sleep_ms: Option<Millis>,
    /// Whether an application's weight grows with the logarithm of its demand.
    pub size_based_weight: bool,
    /// How often demand and shares are recomputed. With 0 they never are, and nothing is granted.
    pub update_interval_ms: Millis,
    /// `None` when preemption is off.
    pub preemption: Option<PreemptionSettings>,
    pub allocations: Allocations,
}

/// How much one node heartbeat may grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantsPerHeartbeat {
    /// At most this many containers.
    Count(u32),
    /// Containers until more than half of the node's free room is given out.
    HalfOfFree,
}

/// How long an ask holds out for its hosts, and then for its racks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LocalityDelay {
    None,
    /// Offers passed up, as shares of the number of nodes.
    Offers {
        node: f32,
        rack: f32,
    },
    /// Time, under continuous scheduling.
    Time {
        node_ms: Millis,
        rack_ms: Millis,
    },
}

/// The cluster-wide settings of preemption. Timeouts belong to queues.
#[derive(Clone, Debug, PartialEq)]
pub struct PreemptionSettings {
    /// Starvation is looked for only while more than this share of the memory or vcores is allocated.
    pub utilization_threshold: f32,
    pub wait_before_kill_ms: Millis,
    /// How long an application is left out of starvation checks after victims were sought for it.
    pub cool_down_ms: Millis,
    masters_by_default: bool,
    masters_by_queue: BTreeMap<String, bool>,
}

impl FairSettings {
    /// Reads the settings. The error is one that would stop Hadoop's ResourceManager from starting.
    pub fn read(conf: &Conf, types: &ResourceTypes) -> Result<Self, InputError> {
        let table = conf.table();
        let increment = read_increment(table, types)?;
        let multiple = table.float("yarn.scheduler.reservation-threshold.increment-multiple", 2.0)?;
        let continuous_sleep_ms = match table.bool("yarn.scheduler.fair.continuous-scheduling-enabled", false)? {
            true => Some(table.int("yarn.scheduler.fair.continuous-scheduling-sleep-ms", 5)?.max(1).into()),
            false => None,
        };
        let interval_ms = table.long("yarn.scheduler.fair.update-interval-ms", DEFAULT_UPDATE_INTERVAL_MS)?;
        Ok(Self {
            increment,
            smallest_reservation: increment.map(|amount| (amount as f64 * f64::from(multiple)) as i64),
            reservable_nodes: table.float("yarn.scheduler.fair.reservable-nodes", 0.05)?,
            grants_per_heartbeat: read_grants_per_heartbeat(table)?,
            locality_delay: read_locality_delay(table, continuous_sleep_ms.is_some())?,
            continuous_sleep_ms,
            size_based_weight: table.bool("yarn.scheduler.fair.sizebasedweight", false)?,
            update_interval_ms: if interval_ms < 0 { DEFAULT_UPDATE_INTERVAL_MS } else { interval_ms.min(NEVER) },
            preemption: PreemptionSettings::read(table, continuous_sleep_ms)?,
            allocations: Allocations::read(conf, types, Placement::without_policy(table)?)?,
        })
    }
}

impl PreemptionSettings {
    /// Whether the ApplicationMasters of a queue may be preempted.
    pub fn takes_masters_of(&self, path: &str) -> bool {
        self.masters_by_queue.get(path).copied().unwrap_or(self.masters_by_default)
    }

    fn read(table: &Table, continuous_sleep_ms: Option<Millis>) -> Result<Option<Self>, InputError> {
        const PER_QUEUE: &str = "yarn.scheduler.fair.am.preemption.";
        if !table.bool("yarn.scheduler.fair.preemption", false)? {
            return Ok(None);
        }
        let not_negative = |text: &str| java::integer::<i32>(text).filter(|ms| *ms >= 0);
        let wait_before_kill_ms = table
            .parsed("yarn.scheduler.fair.waitTimeBeforeKill", "a number of milliseconds, 0 or more", not_negative)?
            .map_or(15_000, Millis::from);
        let pause_ms = table.long("yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck", 10_000)?;
        let per_queue = |key: &str| Ok((key[PER_QUEUE.len()..].to_owned(), table.bool(key, true)?));
        Ok(Some(Self {
            utilization_threshold: table.float("yarn.scheduler.fair.preemption.cluster-utilization-threshold", 0.8)?,
            wait_before_kill_ms,
            cool_down_ms: wait_before_kill_ms + pause_ms.clamp(-NEVER, NEVER) + 10 * continuous_sleep_ms.unwrap_or(0),
            masters_by_default: table.bool("yarn.scheduler.fair.am.preemption", true)?,
            masters_by_queue: table.keys_under(PER_QUEUE).map(per_queue).collect::<Result<_, InputError>>()?,
        }))
    }
}

fn read_increment(table: &Table, types: &ResourceTypes) -> Result<Resource, InputError> {
    let mut increment = Resource::ZERO;
    for (position, name) in types.names().iter().enumerate() {
        let mut key = format!("yarn.resource-types.{name}.increment-allocation");
        let (older_key, default, own_unit) = match position {
            Resource::MEMORY => (Some("yarn.scheduler.increment-allocation-mb"), 1024, "Mi".into()),
            Resource::VCORES => (Some("yarn.scheduler.increment-allocation-vcores"), 1, String::new()),
            _ => (None, 0, table.trimmed(&format!("yarn.resource-types.{name}.units"))?.unwrap_or_default()),
        };
        let stated =
            table.parsed(&key, "a whole number with an optional unit", |text| amount::in_unit(text, &own_unit))?;
        increment[position] = match (stated, older_key) {
            (Some(amount), _) => amount,
            (None, Some(older_key)) => {
                key = older_key.into();
                table.int(older_key, default)?.into()
            }
            (None, None) => 0,
        };
        if older_key.is_some() && increment[position] <= 0 {
            return Err(table.error(&key, "the increment must be above 0"));
        }
    }
    Ok(increment)
}

fn read_grants_per_heartbeat(table: &Table) -> Result<GrantsPerHeartbeat, InputError> {
    let most = table.int("yarn.scheduler.fair.max.assign", -1)?;
    Ok(if !table.bool("yarn.scheduler.fair.assignmultiple", false)? {
        GrantsPerHeartbeat::Count(1)
    } else if table.bool("yarn.scheduler.fair.dynamic.max.assign", true)? {
        GrantsPerHeartbeat::HalfOfFree
    } else {
        GrantsPerHeartbeat::Count(if most > 0 { most as u32 } else { u32::MAX })
    })
}

fn read_locality_delay(table: &Table, continuous: bool) -> Result<LocalityDelay, InputError> {
    let node = table.float("yarn.scheduler.fair.locality.threshold.node", -1.0)?;
    let rack = table.float("yarn.scheduler.fair.locality.threshold.rack", -1.0)?;
    let node_ms = table.long("yarn.scheduler.fair.locality-delay-node-ms", -1)?.min(NEVER);
    let rack_ms = table.long("yarn.scheduler.fair.locality-delay-rack-ms", -1)?.min(NEVER);
    Ok(match continuous {
        true if node_ms >= 0 && rack_ms >= 0 => LocalityDelay::Time { node_ms, rack_ms },
        false if node >= 0.0 && rack >= 0.0 => LocalityDelay::Offers { node: node.min(1.0), rack: rack.min(1.0) },
        _ => LocalityDelay::None,
    })
}
