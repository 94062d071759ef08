//! One queue of the allocation file: what it states, and the settings that follow once defaults are applied.

use super::{Amount, value};
use crate::conf::{Element, java};
use crate::model::{InputError, Millis, NEVER, Origin, Resource, ResourceTypes};

/// How a queue orders its children or applications and splits its share among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharingPolicy {
    /// By memory alone.
    Fair,
    /// The oldest application first.
    Fifo,
    /// By the resource type of which each holds the largest part.
    Drf,
}

impl SharingPolicy {
    /// The word used in the allocation file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fair => "fair",
            Self::Fifo => "fifo",
            Self::Drf => "drf",
        }
    }

    /// Whether a queue with this policy may have a child queue with that one.
    pub fn allows_child(self, child: Self) -> bool {
        !matches!((self, child), (Self::Fifo, _) | (Self::Fair, Self::Drf))
    }
}

/// The settings in force for one queue.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueSettings {
    pub weight: f32,
    pub min: Resource,
    max: Amount,
    /// The maximum of each direct child that the file does not declare.
    pub max_child: Option<Amount>,
    pub max_container: Option<Resource>,
    pub max_running_apps: i32,
    /// The part of the queue's share that ApplicationMasters may hold; `None` for no limit.
    pub max_am_share: Option<f32>,
    pub policy: SharingPolicy,
    pub min_share_timeout_ms: Millis,
    pub fair_share_timeout_ms: Millis,
    /// The part of its fair share below which an application may preempt.
    pub fair_share_threshold: f32,
    pub preemptable: bool,
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            weight: 1.0,
            min: Resource::ZERO,
            max: Amount::UNBOUNDED,
            max_child: None,
            max_container: None,
            max_running_apps: i32::MAX,
            max_am_share: Some(0.5),
            policy: SharingPolicy::Fair,
            min_share_timeout_ms: NEVER,
            fair_share_timeout_ms: NEVER,
            fair_share_threshold: 0.5,
            preemptable: true,
        }
    }
}

impl QueueSettings {
    /// The maximum in a cluster of this size. It is never below the minimum.
    pub fn max_within(&self, cluster: &Resource) -> Resource {
        self.max.within(cluster).each_max(self.min)
    }

    /// The maximum as the file states it.
    pub fn stated_max(&self) -> Amount {
        self.max
    }

    /// These defaults, with what a child takes over from `parent`.
    pub(super) fn under(&self, parent: &Self, declared: bool) -> Self {
        Self {
            max: parent.max_child.filter(|_| !declared).unwrap_or(self.max),
            max_container: parent.max_container,
            min_share_timeout_ms: parent.min_share_timeout_ms,
            fair_share_timeout_ms: parent.fair_share_timeout_ms,
            fair_share_threshold: parent.fair_share_threshold,
            preemptable: parent.preemptable,
            ..self.clone()
        }
    }

    pub(super) fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::Weight(weight) => self.weight = weight,
            Setting::Min(Amount::Fixed(min)) => self.min = min,
            Setting::Max(max) => self.max = max,
            Setting::MaxChild(max) => self.max_child = Some(max),
            Setting::MaxContainer(Amount::Fixed(max)) => self.max_container = Some(max),
            Setting::Min(Amount::Share(_)) | Setting::MaxContainer(Amount::Share(_)) => {}
            Setting::MaxRunningApps(most) => self.max_running_apps = most,
            Setting::MaxAmShare(share) => self.max_am_share = ((share + 1.0).abs() >= 0.0001).then_some(share),
            Setting::Policy(policy) => self.policy = policy,
            Setting::MinShareTimeout(ms) => self.min_share_timeout_ms = ms,
            Setting::FairShareTimeout(ms) => self.fair_share_timeout_ms = ms,
            Setting::FairShareThreshold(threshold) => self.fair_share_threshold = threshold,
            Setting::Preemptable(allowed) => self.preemptable &= allowed,
        }
    }
}

/// One element that sets something for a queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Setting {
    Weight(f32),
    Min(Amount),
    Max(Amount),
    MaxChild(Amount),
    MaxContainer(Amount),
    MaxRunningApps(i32),
    MaxAmShare(f32),
    Policy(SharingPolicy),
    MinShareTimeout(Millis),
    FairShareTimeout(Millis),
    FairShareThreshold(f32),
    Preemptable(bool),
}

impl Setting {
    /// Reads `element` as the queue setting called `name`. `None` if there is no such setting.
    pub(super) fn read(name: &str, element: &Element, types: &ResourceTypes) -> Result<Option<Self>, InputError> {
        let maximum = || value::amount(element, types, i64::MAX);
        Ok(Some(match name {
            "weight" => Self::Weight(value::weight(element)?),
            "minResources" => Self::Min(value::amount(element, types, 0)?),
            "maxResources" => Self::Max(maximum()?),
            "maxChildResources" => Self::MaxChild(maximum()?),
            "maxContainerAllocation" => Self::MaxContainer(maximum()?),
            "maxRunningApps" => Self::MaxRunningApps(value::count(element)?),
            "maxAMShare" => Self::MaxAmShare(value::fraction(element, f32::MIN)?),
            "schedulingPolicy" | "schedulingMode" => Self::Policy(value::policy(element)?),
            "minSharePreemptionTimeout" => Self::MinShareTimeout(value::timeout_ms(element)?),
            "fairSharePreemptionTimeout" => Self::FairShareTimeout(value::timeout_ms(element)?),
            "fairSharePreemptionThreshold" => Self::FairShareThreshold(value::fraction(element, 0.0)?),
            "allowPreemptionFrom" => Self::Preemptable(java::boolean(value::text(element)?) == Some(true)),
            _ => return Ok(None),
        }))
    }

    /// Whether this is a percentage where Hadoop takes only fixed amounts.
    pub(super) fn is_ineffective(&self) -> bool {
        matches!(self, Self::Min(Amount::Share(_)) | Self::MaxContainer(Amount::Share(_)))
    }
}

/// A queue as the allocation file declares it. Several elements with one path make one queue.
#[derive(Clone, Debug, Default)]
pub struct DeclaredQueue {
    /// The full path, such as `root.etl`.
    pub path: String,
    pub is_parent: bool,
    /// Whether it belongs to the reservation system, which is not modelled.
    pub is_reservable: bool,
    pub origin: Option<Origin>,
    pub(super) settings: Vec<Setting>,
    pub(super) origins: Vec<(String, Option<Origin>)>,
}

impl DeclaredQueue {
    /// Whether the queue has an element of this name, and does not rely on a default.
    pub fn states(&self, element: &str) -> bool {
        self.origins.iter().any(|(name, _)| name == element)
    }

    /// Where one of the queue's elements stands, or else the queue itself.
    pub fn origin_of(&self, element: &str) -> Option<Origin> {
        self.origins.iter().rfind(|(name, _)| name == element).map_or(&self.origin, |(_, origin)| origin).clone()
    }
}
