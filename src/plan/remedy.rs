//! The changes that an operator would try first against each cause of waiting. Whether they work is for a run to say.

use std::collections::BTreeMap;

use super::holdup::{Holdup, RESERVABLE_NODES, Settings, Source};
use crate::conf::capacity::PREFIX;
use crate::conf::{SchedulerKind, Setting};
use crate::model::Millis;
use crate::report::{Amount, AppRow, Cause};
use crate::rm::Reason;
use crate::scenario::{Change, MAX_NODES, Override, Scenario, is_within};

/// Changes that are tried together.
pub(super) type Remedy = Vec<Change>;

/// What remedies are chosen from.
pub(super) struct Situation<'a> {
    pub scenario: &'a Scenario,
    pub scheduler: SchedulerKind,
    pub settings: &'a Settings,
    /// Whether more than one queue was given applications.
    pub has_rival_queues: bool,
    /// Whether the cluster was all but full while applications waited.
    pub is_crowded: bool,
}

fn set(key: impl Into<String>, value: impl ToString) -> Change {
    Change::Set(Override::new(key, value))
}

impl Situation<'_> {
    /// Remedies for a holdup, without those that are in force already.
    pub(super) fn against(&self, holdup: &Holdup) -> Vec<Remedy> {
        let remedies = match holdup.obstacle.cause {
            Cause::ClusterFull if holdup.obstacle.lacks_nodes() => Vec::new(),
            Cause::ClusterFull => [vec![self.more_nodes()], self.sharing(&holdup.app_queue)].concat(),
            Cause::Fragmentation => vec![self.more_nodes()],
            Cause::MaxRunningApps | Cause::AmLimit | Cause::UserLimit | Cause::QueueMax => looser(holdup),
            Cause::Reserved => [self.fewer_reservations(), vec![self.more_nodes()]].concat(),
            Cause::Locality => self.no_locality_delay(),
            // This cause also covers the turns of others, who on a full cluster take each piece of room as it appears.
            Cause::Heartbeat if self.is_crowded => {
                [vec![self.more_nodes()], self.faster_grants(), self.sharing(&holdup.app_queue)].concat()
            }
            Cause::Heartbeat => [self.faster_grants(), self.sharing(&holdup.app_queue)].concat(),
        };
        remedies.into_iter().filter(|remedy| !remedy.iter().all(|change| self.is_in_force(change))).collect()
    }

    /// The setting that lets ApplicationMasters take a queue's room, unless the scheduler has none.
    pub(super) fn master_share(&self, queue: &str) -> Option<Source> {
        let key = match self.scheduler {
            SchedulerKind::Fifo => return None,
            SchedulerKind::Capacity => format!("{PREFIX}{queue}.maximum-am-resource-percent"),
            SchedulerKind::Fair => format!("fair.{queue}.maxAMShare"),
        };
        Some(Source::of(&key, self.settings))
    }

    /// Remedies for ApplicationMasters that leave no room for their own tasks.
    pub(super) fn against_deadlock(&self, queue: &str) -> Vec<Remedy> {
        let halved = self.master_share(queue).map(|share| {
            // A negative share is no limit.
            let now = share.number().filter(|share| (0.0..=1.0).contains(share)).unwrap_or(1.0);
            vec![set(share.key, now / 2.0)]
        });
        halved.into_iter().chain([self.more_nodes()]).collect()
    }

    /// Lets containers be as large as the largest node, if the maximum allocation is what refused one.
    pub(super) fn against_refusal(&self, maximum: (i64, i64)) -> Option<Remedy> {
        let needed = self.scenario.workload.largest_container();
        let sizes = || self.scenario.nodes.iter().map(|node| &node.size);
        let bounds = [
            ("mb", maximum.0, needed.memory_mb, sizes().map(|size| size.memory_mb).max()?),
            ("vcores", maximum.1, needed.vcores, sizes().map(|size| size.vcores).max()?),
        ];
        let raised = bounds.into_iter().filter(|(_, maximum, needed, node)| maximum < needed && maximum < node);
        let remedy: Remedy =
            raised.map(|(unit, .., node)| set(format!("yarn.scheduler.maximum-allocation-{unit}"), node)).collect();
        (!remedy.is_empty()).then_some(remedy)
    }

    /// The cap on a queue's applications, if that is what rejected `app`.
    pub(super) fn cap_that_rejected(&self, app: &AppRow) -> Option<Source> {
        const CAP: &str = "maximum-applications";
        app.rejection.filter(|reason| *reason == Reason::MaxApps)?;
        let is_own = |key: &&String| {
            let setting = Setting::find(key).filter(|setting| setting.name == CAP);
            setting.and_then(|setting| setting.queue).is_some_and(|queue| is_within(queue, &app.queue))
        };
        Some(Source::of(self.settings.keys().find(is_own).unwrap_or(&format!("{PREFIX}{CAP}")), self.settings))
    }

    fn is_in_force(&self, change: &Change) -> bool {
        let Change::Set(Override { key, value, .. }) = change else { return false };
        self.settings.get(key).is_some_and(|stated| stated.value == *value)
    }

    fn more_nodes(&self) -> Remedy {
        let count = self.scenario.nodes.len() as u32;
        vec![Change::Nodes((count + count.div_ceil(4)).min(MAX_NODES))]
    }

    /// Ways to share a full cluster differently.
    fn sharing(&self, queue: &str) -> Vec<Remedy> {
        let (preemption, order) = match self.scheduler {
            SchedulerKind::Fifo => return vec![vec![Change::Scheduler(SchedulerKind::Fair)]],
            SchedulerKind::Capacity => (
                vec![set("yarn.resourcemanager.scheduler.monitor.enable", true)],
                Some(vec![set(format!("{PREFIX}{queue}.ordering-policy"), "fair")]),
            ),
            SchedulerKind::Fair => (
                vec![
                    set("yarn.scheduler.fair.preemption", true),
                    set(format!("fair.{queue}.fairSharePreemptionTimeout"), 60),
                ],
                None,
            ),
        };
        let can_preempt = self.has_rival_queues || self.scheduler == SchedulerKind::Fair;
        can_preempt.then_some(preemption).into_iter().chain(order).collect()
    }

    fn fewer_reservations(&self) -> Vec<Remedy> {
        let look_further = format!("{PREFIX}reservations-continue-look-all-nodes");
        match self.scheduler {
            SchedulerKind::Fair if self.settings.contains_key(RESERVABLE_NODES) => {
                vec![vec![set(RESERVABLE_NODES, 0.05)]]
            }
            SchedulerKind::Capacity if self.settings.contains_key(&look_further) => vec![vec![set(look_further, true)]],
            _ => Vec::new(),
        }
    }

    fn no_locality_delay(&self) -> Vec<Remedy> {
        let off =
            |prefix: &str, keys: &[&str], value| keys.iter().map(|key| set(format!("{prefix}{key}"), value)).collect();
        let fair = "yarn.scheduler.fair.";
        let is_continuous = self.is_in_force(&set(format!("{fair}continuous-scheduling-enabled"), true));
        match self.scheduler {
            SchedulerKind::Fifo => Vec::new(),
            SchedulerKind::Capacity => vec![off(PREFIX, &["node-locality-delay", "rack-locality-additional-delay"], 0)],
            SchedulerKind::Fair if is_continuous => {
                vec![off(fair, &["locality-delay-node-ms", "locality-delay-rack-ms"], -1)]
            }
            SchedulerKind::Fair => vec![off(fair, &["locality.threshold.node", "locality.threshold.rack"], -1)],
        }
    }

    fn faster_grants(&self) -> Vec<Remedy> {
        match self.scheduler {
            SchedulerKind::Fifo => Vec::new(),
            SchedulerKind::Capacity => {
                vec![vec![set(format!("{PREFIX}per-node-heartbeat.maximum-offswitch-assignments"), 10)]]
            }
            SchedulerKind::Fair => vec![vec![set("yarn.scheduler.fair.assignmultiple", true)]],
        }
    }
}

/// Ten times the cap on a queue's applications.
pub(super) fn against_rejection(cap: &Source) -> Remedy {
    vec![set(&cap.key, cap.number().unwrap_or(0.0).max(1.0) * 10.0)]
}

/// When the limit that costs most in all binds in several queues, lifting it in one of them is lost in the noise. So
/// this lifts it in all at once, by a modest and by a bold step.
pub(super) fn against_all_alike(holdups: &[Holdup]) -> Vec<Remedy> {
    const LEAST_SHARE: f64 = 0.01;
    fn limit(holdup: &Holdup) -> Option<&str> {
        holdup.obstacle.setting.as_ref().filter(|_| holdup.obstacle.cause != Cause::Reserved)?.rsplit('.').next()
    }
    let mut costs: BTreeMap<_, Millis> = BTreeMap::new();
    holdups.iter().for_each(|it| *costs.entry((it.obstacle.cause, limit(it))).or_default() += it.held_ms);
    let worst = costs.into_iter().max_by_key(|(_, held_ms)| *held_ms).and_then(|((_, limit), _)| limit);
    let alike =
        holdups.iter().filter(|holdup| holdup.share >= LEAST_SHARE && worst.is_some() && limit(holdup) == worst);
    let steps: Vec<Vec<Remedy>> = alike.map(looser).filter(|steps| !steps.is_empty()).collect();
    if steps.len() < 2 {
        return Vec::new();
    }
    let together =
        |step: fn(&[Remedy]) -> Option<&Remedy>| steps.iter().filter_map(|it| step(it)).flatten().cloned().collect();
    let mut remedies: Vec<Remedy> = vec![together(<[_]>::first), together(<[_]>::last)];
    remedies.dedup();
    remedies
}

/// A modest and a bold step for the limit's own key, so that other queues keep theirs.
fn looser(holdup: &Holdup) -> Vec<Remedy> {
    let (Some(key), Some(source)) = (&holdup.obstacle.setting, &holdup.source) else { return Vec::new() };
    let times = |factors: [f64; 2], most: f64| {
        let now = source.number().filter(|now| *now > 0.0).unwrap_or(0.1);
        let values = factors.iter().map(|factor| ((now * factor).min(most) * 1e4).round() / 1e4);
        values.filter(|value| *value > now).map(|value| value.to_string()).collect()
    };
    let mut values: Vec<String> = match (key.rsplit('.').next().unwrap_or(key), holdup.obstacle.limit) {
        (_, Some(Amount::Apps { apps })) => [2, 10].map(|factor| (apps.max(1) * factor).to_string()).into(),
        ("maximum-am-resource-percent" | "maxAMShare" | "queueMaxAMShareDefault", _) => times([2.0, 5.0], 1.0),
        ("user-limit-factor", _) => times([2.0, 10.0], f64::MAX),
        ("minimum-user-limit-percent" | "maximum-capacity", _) => vec!["100".into()],
        ("maxResources" | "maxChildResources" | "queueMaxResourcesDefault", _) => vec!["100%".into()],
        _ => Vec::new(),
    };
    values.dedup();
    values.into_iter().map(|value| vec![set(key, value)]).collect()
}
