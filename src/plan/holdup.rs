//! What held a set of applications back, traced to the setting behind it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::conf::{Setting, Stated};
use crate::model::Millis;
use crate::model::units::format_duration;
use crate::report::{AppRow, Cause, Obstacle, Wait, format_percent};

pub(super) const RESERVABLE_NODES: &str = "yarn.scheduler.fair.reservable-nodes";

/// For a limit on a queue or user: the key that applies when it is not stated, and Hadoop's default for that key.
const FALLBACKS: [(&str, &str, Option<&str>); 11] = [
    ("maximum-applications", "yarn.scheduler.capacity.maximum-applications", Some("10000")),
    ("maximum-am-resource-percent", "yarn.scheduler.capacity.maximum-am-resource-percent", Some("0.1")),
    ("user-limit-factor", "yarn.scheduler.capacity.user-limit-factor", Some("1")),
    ("minimum-user-limit-percent", "yarn.scheduler.capacity.minimum-user-limit-percent", Some("100")),
    ("max-parallel-apps", "yarn.scheduler.capacity.max-parallel-apps", None),
    ("node-locality-delay", "yarn.scheduler.capacity.node-locality-delay", Some("40")),
    ("maxAMShare", "fair.queueMaxAMShareDefault", Some("0.5")),
    ("maxRunningApps", "fair.queueMaxAppsDefault", None),
    ("maxResources", "fair.queueMaxResourcesDefault", None),
    ("user.*.max-parallel-apps", "yarn.scheduler.capacity.user.max-parallel-apps", None),
    ("user.*.maxRunningApps", "fair.userMaxAppsDefault", None),
];

/// The settings of a scenario, by key.
pub(super) type Settings = BTreeMap<String, Stated>;

/// The time lost to one cause, and one limit if the cause has several. It displays as sentences.
#[derive(Clone, Debug, Serialize)]
pub struct Holdup {
    pub held_ms: Millis,
    /// Of all the time that the applications were held back.
    pub share: f64,
    /// The application that lost most to it, and what that one saw.
    pub app: String,
    pub app_queue: String,
    #[serde(flatten)]
    pub obstacle: Obstacle,
    /// The value behind `setting`.
    pub source: Option<Source>,
}

/// Where a limit's value comes from.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    /// The limit's own key, or the one that it falls back on.
    pub key: String,
    pub value: Option<String>,
    /// `FILE:LINE`, unless no file states it.
    pub origin: Option<String>,
}

impl Source {
    pub(super) fn of(key: &str, settings: &Settings) -> Self {
        let name = Setting::find(key).map_or(key, |setting| setting.name);
        let name = match name.strip_prefix("user.").and_then(|rest| rest.rsplit_once('.')) {
            Some((_, limit)) => format!("user.*.{limit}"),
            None => name.into(),
        };
        let fallback = FALLBACKS.iter().find(|(limit, wider, _)| *limit == name || *wider == key);
        let keys = [key].into_iter().chain(fallback.map(|(_, wider, _)| *wider));
        match keys.filter_map(|key| settings.get_key_value(key)).next() {
            Some((key, Stated { value, origin })) => {
                Self { key: key.clone(), value: Some(value.clone()), origin: origin.as_ref().map(ToString::to_string) }
            }
            None => {
                Self { key: key.into(), value: fallback.and_then(|(.., value)| *value).map(Into::into), origin: None }
            }
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        self.value.as_ref()?.parse().ok()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.value, &self.origin) {
            (Some(value), Some(origin)) => write!(f, "`{}` = {value}, at {origin}", self.key),
            (Some(value), None) => write!(f, "`{}`, which no file sets, so it has the default of {value}", self.key),
            (None, _) => write!(f, "`{}`, which no file sets", self.key),
        }
    }
}

impl Holdup {
    /// What held `apps` back, the costliest first.
    pub(super) fn rank(apps: &[&AppRow], settings: &Settings) -> Vec<Self> {
        let mut by_limit: BTreeMap<_, (Millis, &AppRow, &Wait)> = BTreeMap::new();
        for (app, wait) in apps.iter().flat_map(|app| app.waits.iter().map(move |wait| (*app, wait))) {
            let so_far = by_limit
                .entry((wait.obstacle.cause, &wait.obstacle.setting, &wait.obstacle.label))
                .or_insert((0, app, wait));
            so_far.0 += wait.ms;
            if wait.ms > so_far.2.ms {
                (so_far.1, so_far.2) = (app, wait);
            }
        }
        let total_ms: Millis = by_limit.values().map(|(held_ms, ..)| held_ms).sum();
        let holdups = by_limit.into_values().map(|(held_ms, app, wait)| Self {
            held_ms,
            share: held_ms as f64 / total_ms.max(1) as f64,
            app: app.app.clone(),
            app_queue: app.queue.to_string(),
            obstacle: (*wait.obstacle).clone(),
            source: match wait.obstacle.cause {
                // The maximum that reservations use up is not what makes them.
                Cause::Reserved => {
                    settings.contains_key(RESERVABLE_NODES).then(|| Source::of(RESERVABLE_NODES, settings))
                }
                _ => wait.obstacle.setting.as_ref().map(|key| Source::of(key, settings)),
            },
        });
        let mut holdups: Vec<Self> = holdups.collect();
        holdups.sort_by_key(|holdup| Reverse(holdup.held_ms));
        holdups
    }

    /// The cause with its numbers and setting, to follow "because".
    pub(super) fn reason(&self) -> String {
        let Obstacle { cause, ask, queue, label, limit, held, .. } = &self.obstacle;
        let (limit_word, held_word) = match cause {
            Cause::ClusterFull | Cause::Fragmentation => {
                (if label.is_some() { "partition" } else { "cluster" }, "allocated")
            }
            Cause::MaxRunningApps => ("limit", "running"),
            _ => ("limit", "held"),
        };
        let numbers = [(limit_word, limit), (held_word, held), ("asking for", &Some(*ask))];
        let numbers: Vec<_> =
            numbers.iter().filter_map(|(word, amount)| Some(format!("{word} {}", (**amount)?))).collect();
        let queue = queue.as_ref().unwrap_or(&self.app_queue);
        let setting = self.source.as_ref().map(|source| format!(" The setting is {source}.")).unwrap_or_default();
        format!(
            "{} (`{cause}`). For `{}` in `{queue}`: {}.{setting}",
            self.obstacle.meaning(),
            self.app,
            numbers.join(", ")
        )
    }
}

impl fmt::Display for Holdup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (share, held) = (format_percent(self.share), format_duration(self.held_ms));
        write!(f, "{share} of that time ({held}) was because {}", self.reason())
    }
}
