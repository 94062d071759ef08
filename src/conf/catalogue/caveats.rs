//! Settings under which Hadoop's decisions and ours can differ.

use std::fmt;

use crate::conf::{CAPACITY_PREFIX, Conf, Element, SchedulerKind, java};
use crate::model::{InputError, Origin};

/// How far a setting is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fidelity {
    /// Hadoop's threads race under it, and we follow one deterministic order.
    Approximate,
    /// It affects scheduling, and we run as if it were off.
    NotModelled,
}

/// A setting in force that makes results less than exact. It prints as a sentence, and never holds the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caveat {
    /// Whether it is approximated or left out.
    pub fidelity: Fidelity,
    /// The setting's whole key, or its element.
    pub key: String,
    /// What it turns on, in words.
    pub feature: &'static str,
    /// Where it was set.
    pub origin: Option<Origin>,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fidelity {
            Fidelity::Approximate => write!(f, "Results are approximate, because Hadoop races under {}", self.feature),
            Fidelity::NotModelled => write!(f, "Not modelled: {}", self.feature),
        }?;
        match &self.origin {
            Some(origin) => write!(f, " ({}, {origin}).", self.key),
            None => write!(f, " ({}).", self.key),
        }
    }
}

/// The values with which a setting is in force.
#[derive(Clone, Copy)]
enum When {
    True,
    Not(&'static str),
    /// It lists a class, or the like, whose name ends in none of these.
    Beyond(&'static [&'static str]),
}

impl When {
    fn holds(self, value: &str) -> bool {
        match self {
            Self::True => java::boolean(value) == Some(true),
            Self::Not(harmless) => !value.is_empty() && !value.eq_ignore_ascii_case(harmless),
            Self::Beyond(known) => java::list(value).any(|name| !known.iter().any(|end| name.ends_with(end))),
        }
    }
}

/// A key, when it is in force, and the feature behind it.
type Rule<'a> = (&'a str, When, &'static str);

const RESERVATIONS: &str = "the reservation system";
const OPPORTUNISTIC: &str = "opportunistic containers";

const APPROXIMATE: [(SchedulerKind, &str, &str); 3] = [
    (SchedulerKind::Capacity, "yarn.scheduler.capacity.schedule-asynchronously.enable", "asynchronous scheduling"),
    (SchedulerKind::Capacity, "yarn.scheduler.capacity.multi-node-placement-enabled", "multi-node placement"),
    (SchedulerKind::Fair, "yarn.scheduler.fair.continuous-scheduling-enabled", "continuous scheduling"),
];

#[rustfmt::skip]
const NOT_MODELLED: [Rule; 18] = [
    ("yarn.resourcemanager.opportunistic-container-allocation.enabled", When::True, OPPORTUNISTIC),
    ("yarn.nodemanager.distributed-scheduling.enabled", When::True, OPPORTUNISTIC),
    ("yarn.resourcemanager.placement-constraints.handler", When::Not("disabled"), "placement constraints"),
    ("yarn.resourcemanager.reservation-system.enable", When::True, RESERVATIONS),
    ("yarn.resourcemanager.nodemanagers.heartbeat-interval-scaling-enable", When::True, "heartbeats paced by CPU load"),
    ("yarn.resourcemanager.application-master-service.processors", When::Not(""), "plug-ins that rewrite asks"),
    ("yarn.resourcemanager.application-tag-based-placement.enable", When::True, "placement by application tag"),
    ("yarn.resourcemanager.submission-preprocessor.enabled", When::True, "the submission preprocessor"),
    ("yarn.resourcemanager.node-labels.am.default-node-label-expression", When::Not(""), "a default label for AMs"),
    ("yarn.node-labels.exclusive-enforced-partitions", When::Not(""), "enforced partitions"),
    ("yarn.nodemanager.resource.detect-hardware-capabilities", When::True, "node sizes taken from the hardware"),
    ("yarn.scheduler.include-port-in-node-name", When::True, "ports in node names"),
    ("yarn.scheduler.app-placement-allocator.class", When::Not(""), "a custom placement allocator"),
    ("yarn.scheduler.configuration.store.class", When::Not("file"), "queue changes kept in a store, not in the file"),
    ("yarn.authorization-provider", When::Not(""), "queue access decided by a plug-in"),
    ("yarn.federation.enabled", When::True, "federation"),
    ("yarn.resource.dynamic.nodes", When::Not(""), "node sizes that the ResourceManager overrides"),
    ("yarn.resourcemanager.scheduler.monitor.policies", When::Beyond(&MONITORS), "a custom scheduling monitor"),
];

/// Hadoop's own monitors. The last two never change a decision while the files stay the same.
const MONITORS: [&str; 5] = [
    "ProportionalCapacityPreemptionPolicy",
    "QueueManagementDynamicEditPolicy",
    "AutoCreatedQueueDeletionPolicy",
    "QueueConfigurationAutoRefreshPolicy",
    "InvariantsChecker",
];

#[rustfmt::skip]
const NOT_MODELLED_IN_CAPACITY: [Rule; 3] = [
    ("yarn.scheduler.capacity.workflow-priority-mappings", When::Not(""), "priorities by workflow tag"),
    ("yarn.scheduler.queue-placement-rules", When::Beyond(&["user-group", "app-name"]), "a custom placement rule"),
    ("yarn.resourcemanager.application-timeouts.monitor.interval-ms", When::Not("3000"), "late checks of lifetimes"),
];

/// By the end of the key, for any queue.
#[rustfmt::skip]
const NOT_MODELLED_IN_QUEUES: [Rule; 2] = [
    (".reservable", When::True, RESERVATIONS),
    (".management-policy", When::Beyond(&["GuaranteedOrZeroCapacityOverTimePolicy"]), "a custom policy for new queues"),
];

/// The feature behind a key that we know only to say that it is not modelled.
pub(super) fn unmodelled_feature(key: &str) -> Option<&'static str> {
    NOT_MODELLED.iter().chain(&NOT_MODELLED_IN_CAPACITY).find(|(known, ..)| *known == key).map(|(.., feature)| *feature)
}

impl Conf {
    /// The settings in force that are only approximated or not modelled, under the selected scheduler.
    #[doc(hidden)]
    pub fn caveats(&self) -> Result<Vec<Caveat>, InputError> {
        let scheduler = self.scheduler()?;
        let approximate = APPROXIMATE.iter().filter(|(kind, ..)| *kind == scheduler);
        let approximate = approximate.map(|&(_, key, feature)| (Fidelity::Approximate, key, When::True, feature));
        let of_queues = self.table.keys_under(CAPACITY_PREFIX).filter_map(|key| {
            let &(_, when, feature) = NOT_MODELLED_IN_QUEUES.iter().find(|(end, ..)| key.ends_with(end))?;
            Some((key, when, feature))
        });
        let of_capacity = NOT_MODELLED_IN_CAPACITY.into_iter().chain(of_queues);
        let units = self.table.keys_under("yarn.resource-types.").filter(|key| key.ends_with(".units"));
        let not_modelled = (NOT_MODELLED.into_iter())
            .chain(of_capacity.filter(|_| scheduler == SchedulerKind::Capacity))
            .chain(units.map(|key| (key, When::Not(""), "units of custom resources")))
            .map(|(key, when, feature)| (Fidelity::NotModelled, key, when, feature));

        let mut caveats = Vec::new();
        for (fidelity, key, when, feature) in approximate.chain(not_modelled) {
            if self.table.trimmed(key)?.is_some_and(|value| when.holds(&value)) {
                caveats.push(Caveat { fidelity, key: key.into(), feature, origin: self.table.origin(key) });
            }
        }
        let reservation = self.allocations().filter(|_| scheduler == SchedulerKind::Fair).and_then(find_reservation);
        caveats.extend(reservation.map(|element| Caveat {
            fidelity: Fidelity::NotModelled,
            key: "<reservation>".into(),
            feature: RESERVATIONS,
            origin: element.origin.clone(),
        }));
        Ok(caveats)
    }
}

fn find_reservation(element: &Element) -> Option<&Element> {
    element.child("reservation").or_else(|| element.children.iter().find_map(find_reservation))
}
