//! The settings of the preemption monitor.

use std::str::FromStr;

use super::{interval_ms, key, runs_monitor};
use crate::conf::{Table, java};
use crate::model::{InputError, Millis};

const PREFIX: &str = "yarn.resourcemanager.monitor.capacity.preemption.";

/// How the monitor takes containers back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preemption {
    pub interval_ms: Millis,
    /// From the warning to the kill.
    pub wait_ms: Millis,
    /// The fraction of the cluster that one round may pick.
    pub budget_per_round: f32,
    /// How far above its guarantee, as a fraction of it, a queue is left alone.
    pub dead_zone: f64,
    /// The fraction of a queue's excess that one round picks. The rest is expected to end by itself.
    pub natural_termination: f64,
    pub observe_only: bool,
    /// Whether picking stops as soon as any one resource type is no longer needed.
    pub conservative: bool,
    /// Whether room is cleared on the very nodes that hold reservations.
    pub serves_reservations: bool,
    /// Whether an ask still counts as demand when a node is reserved for it.
    pub counts_reserved_demand: bool,
    /// The wait before a kill that only evens out queues above their guarantees; `None` if there are no such kills.
    pub balancing_wait_ms: Option<Millis>,
    pub intra_queue: Option<IntraQueue>,
    pub queue_priority: Option<QueuePriority>,
}

/// Preemption among the applications of one queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntraQueue {
    /// The fraction of its guarantee that a queue must use before this applies.
    pub threshold: f32,
    /// The fraction of the queue's guarantee that one round may pick.
    pub budget_per_round: f32,
    /// Whether no user is pushed below the user limit, even for an application of higher priority.
    pub user_limit_first: bool,
    pub conservative: bool,
}

/// Preemption for the reservations of queues with a higher priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueuePriority {
    /// How old a reservation must be.
    pub delay_ms: Millis,
    /// Whether a reservation may move to a node where room can be cleared.
    pub moves_reservations: bool,
}

impl Preemption {
    /// Reads and checks the settings. Gives `None` if the monitor is off.
    pub fn read(table: &Table) -> Result<Option<Self>, InputError> {
        if !runs_monitor(table, "ProportionalCapacityPreemptionPolicy")? {
            return Ok(None);
        }
        let wait_ms = duration_ms(table, &own("max_wait_before_kill"), 15_000)?;
        let balancing = |name| own(&format!("preemption-to-balance-queue-after-satisfied.{name}"));
        let balancing_wait_ms = duration_ms(table, &balancing("max-wait-before-kill"), 300_000)?;
        Ok(Some(Self {
            interval_ms: interval_ms(table, &own("monitoring_interval"), 3000)?,
            wait_ms,
            budget_per_round: fraction(table, "total_preemption_per_round", 0.1)?,
            dead_zone: fraction(table, "max_ignored_over_capacity", 0.1)?,
            natural_termination: fraction(table, "natural_termination_factor", 0.2)?,
            observe_only: table.bool(&own("observe_only"), false)?,
            conservative: table.bool(&own("conservative-drf"), false)?,
            serves_reservations: table.bool(&own("select_based_on_reserved_containers"), false)?,
            counts_reserved_demand: table.bool(&own("additional_res_balance_based_on_reserved_containers"), false)?,
            balancing_wait_ms: (table.bool(&balancing("enabled"), false)?).then_some(if balancing_wait_ms > 0 {
                balancing_wait_ms
            } else {
                wait_ms
            }),
            intra_queue: IntraQueue::read(table)?,
            queue_priority: QueuePriority::read(table)?,
        }))
    }
}

impl IntraQueue {
    fn read(table: &Table) -> Result<Option<Self>, InputError> {
        let order_key = own("intra-queue-preemption.preemption-order-policy");
        let order =
            table.parsed(&order_key, "userlimit_first or priority_first, without spaces around it", |text| {
                ["priority_first", "userlimit_first"].into_iter().find(|name| text.eq_ignore_ascii_case(name))
            })?;
        let settings = Self {
            threshold: fraction(table, "intra-queue-preemption.minimum-threshold", 0.5)?,
            budget_per_round: fraction(table, "intra-queue-preemption.max-allowable-limit", 0.2)?,
            user_limit_first: order != Some("priority_first"),
            conservative: table.bool(&own("intra-queue-preemption.conservative-drf"), true)?,
        };
        Ok(table.bool(&own("intra-queue-preemption.enabled"), false)?.then_some(settings))
    }
}

impl QueuePriority {
    fn read(table: &Table) -> Result<Option<Self>, InputError> {
        let key = |name| key(&format!("ordering-policy.priority-utilization.underutilized-preemption.{name}"));
        if !table.bool(&key("enabled"), false)? {
            return Ok(None);
        }
        Ok(Some(Self {
            delay_ms: duration_ms(table, &key("reserved-container-delay-ms"), 60_000)?,
            moves_reservations: table.bool(&key("allow-move-reservation"), false)?,
        }))
    }
}

fn own(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// Hadoop treats a negative wait as none.
fn duration_ms(table: &Table, key: &str, default: i32) -> Result<Millis, InputError> {
    Ok(table.parsed(key, "a number of milliseconds", java::integer)?.unwrap_or(default).max(0).into())
}

fn fraction<T: FromStr + Into<f64> + Copy>(table: &Table, name: &str, default: T) -> Result<T, InputError> {
    let is_usable = |value: &T| (0.0..=1e6).contains(&(*value).into());
    let value = table.parsed(&own(name), "a fraction such as 0.1", |text| java::real(text).filter(is_usable))?;
    Ok(value.unwrap_or(default))
}
