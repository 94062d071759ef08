//! Hadoop's ids as text. Each holds the cluster's id, which is the time at which its store was created.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{AppId, ContainerId};

const MAX_NAME_BYTES: usize = 255;

/// As in `application_1767225600000_0001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppName {
    pub cluster: i64,
    pub id: AppId,
}

/// As in `appattempt_1767225600000_0001_000001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttemptName {
    pub app: AppName,
    pub number: u32,
}

/// As in `container_1767225600000_0001_01_000002`, or with `e01_` before the numbers after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerName {
    pub cluster: i64,
    pub id: ContainerId,
}

impl ContainerName {
    pub fn app(self) -> AppName {
        AppName { cluster: self.cluster, id: self.id.app }
    }

    pub fn attempt(self) -> AttemptName {
        AttemptName { app: self.app(), number: self.id.attempt }
    }

    /// How many times the ResourceManager had restarted when it granted the container.
    pub fn epoch(self) -> u64 {
        self.id.number >> ContainerId::COUNTER_BITS
    }
}

impl fmt::Display for AppName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "application_{}_{:04}", self.cluster, self.id.0)
    }
}

impl fmt::Display for AttemptName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "appattempt_{}_{:04}_{:06}", self.app.cluster, self.app.id.0, self.number)
    }
}

impl fmt::Display for ContainerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ContainerId { app, attempt, number } = self.id;
        let epoch = if self.epoch() > 0 { format!("e{:02}_", self.epoch()) } else { String::new() };
        write!(
            f,
            "container_{epoch}{}_{:04}_{attempt:02}_{:06}",
            self.cluster,
            app.0,
            number % (1 << ContainerId::COUNTER_BITS)
        )
    }
}

/// Exactly `N` numbers between underscores.
fn numbers<const N: usize>(text: &str) -> Option<[u64; N]> {
    text.split('_').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}

fn app_of(cluster: u64, number: u64) -> Option<AppName> {
    Some(AppName { cluster: cluster.try_into().ok()?, id: AppId(number.try_into().ok()?) })
}

fn parse_app(text: &str) -> Option<AppName> {
    let [cluster, app] = numbers(text.strip_prefix("application_")?)?;
    app_of(cluster, app)
}

fn parse_attempt(text: &str) -> Option<AttemptName> {
    let [cluster, app, attempt] = numbers(text.strip_prefix("appattempt_")?)?;
    Some(AttemptName { app: app_of(cluster, app)?, number: attempt.try_into().ok()? })
}

fn parse_container(text: &str) -> Option<ContainerName> {
    let text = text.strip_prefix("container_")?;
    let (epoch, text) = text.strip_prefix('e').map_or(Some(("0", text)), |rest| rest.split_once('_'))?;
    let [cluster, app, attempt, counter] = numbers(text)?;
    let AppName { cluster, id: app } = app_of(cluster, app)?;
    let number = epoch.parse::<u64>().ok()?.checked_mul(1 << ContainerId::COUNTER_BITS)?.checked_add(counter)?;
    Some(ContainerName { cluster, id: ContainerId { app, attempt: attempt.try_into().ok()?, number } })
}

macro_rules! as_text {
    ($name:ident, $parse:ident, $expected:literal) => {
        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $parse(text).ok_or_else(|| format!("`{text}` is not {}", $expected))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

as_text!(AppName, parse_app, "an application id such as application_1767225600000_0001");
as_text!(AttemptName, parse_attempt, "an attempt id such as appattempt_1767225600000_0001_000001");
as_text!(ContainerName, parse_container, "a container id such as container_1767225600000_0001_01_000002");

/// Refuses a name that is not safe both as one part of a path and in a URL.
pub(super) fn check_plain(what: &str, name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('.') {
        return Ok(());
    }
    Err(format!("{what} must be 1 to {MAX_NAME_BYTES} letters, digits, `.`, `_` or `-`, and not start with `.`"))
}

/// Refuses a name that is too long to keep.
pub(super) fn check_length(what: &str, name: &str) -> Result<(), String> {
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("{what} is longer than the limit of {MAX_NAME_BYTES} bytes"));
    }
    Ok(())
}
