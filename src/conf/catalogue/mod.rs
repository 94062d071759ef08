//! The settings that yarnsim knows, so that a misspelt one is noticed and a stranger is never echoed.

mod caveats;
mod keys;

pub use caveats::{Caveat, Fidelity};

use super::{CAPACITY_PREFIX, Conf, SchedulerKind, allocations, java};
use crate::model::{InputError, MAX_QUEUE_DEPTH, nearest};

/// Looking for the key that was meant is slow, so it is done only for keys up to this length.
const MAX_SUGGESTED_BYTES: usize = 200;

/// Keys that share a prefix.
struct Family {
    prefix: &'static str,
    /// Whether a queue's path comes between the prefix and the name.
    per_queue: bool,
    names: &'static [&'static str],
    scheduler: Option<SchedulerKind>,
}

const FAMILIES: [Family; 7] = {
    const fn family(
        prefix: &'static str,
        per_queue: bool,
        names: &'static [&'static str],
        scheduler: Option<SchedulerKind>,
    ) -> Family {
        Family { prefix, per_queue, names, scheduler }
    }
    let (capacity, fair) = (Some(SchedulerKind::Capacity), Some(SchedulerKind::Fair));
    [
        family(CAPACITY_PREFIX, true, keys::CAPACITY_QUEUE, capacity),
        family(CAPACITY_PREFIX, false, keys::CAPACITY, capacity),
        family("yarn.resourcemanager.monitor.capacity.preemption.", false, keys::PREEMPTION, capacity),
        family(allocations::KEY_PREFIX, true, keys::ALLOCATIONS_QUEUE, fair),
        family(allocations::KEY_PREFIX, false, keys::ALLOCATIONS, fair),
        family("yarn.scheduler.fair.", false, keys::FAIR, fair),
        family("", false, keys::SITE, None),
    ]
};

/// What the catalogue says of a key that it knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting<'a> {
    /// The path of the queue that the key is for.
    pub queue: Option<&'a str>,
    /// The key without its prefix and queue, such as `user-limit-factor` or `maxAMShare`.
    pub name: &'a str,
    /// The only scheduler that reads it, where its prefix says so.
    pub scheduler: Option<SchedulerKind>,
    /// Whether its value is `true` or `false`.
    pub is_switch: bool,
}

impl<'a> Setting<'a> {
    /// Looks up a Hadoop key, or a `fair.` key as in [`Conf::set`].
    pub fn find(key: &'a str) -> Option<Self> {
        FAMILIES.iter().find_map(|family| {
            family.readings(key).into_iter().find_map(|(queue, name)| {
                let pattern = family.names.iter().find(|pattern| fits(pattern, name))?;
                Some(Self { queue, name, scheduler: family.scheduler, is_switch: pattern.ends_with('?') })
            })
        })
    }

    /// The known key that an unknown one was most likely meant to be: misspelt, or without its prefix or `root`.
    pub fn suggest(key: &str) -> Option<String> {
        let key = Some(key.trim()).filter(|key| key.len() <= MAX_SUGGESTED_BYTES)?;
        let rooted = FAMILIES
            .iter()
            .filter(|family| family.per_queue)
            .filter_map(|family| key.strip_prefix(family.prefix).map(|rest| format!("{}root.{rest}", family.prefix)));
        let prefixed = FAMILIES.iter().map(|family| format!("{}{key}", family.prefix));
        let completed = prefixed.chain(rooted).find(|candidate| Setting::find(candidate).is_some());
        completed.or_else(|| respelt(key)).or_else(|| with_other_prefix(key))
    }
}

impl Family {
    /// The ways to read `key` as a queue and a name, shortest queue first.
    fn readings<'a>(&self, key: &'a str) -> Vec<(Option<&'a str>, &'a str)> {
        match key.strip_prefix(self.prefix) {
            Some(rest) if !self.per_queue => vec![(None, rest)],
            Some(rest) if rest.starts_with("root.") => {
                let dots = rest.match_indices('.').take(MAX_QUEUE_DEPTH);
                let splits = dots.map(|(dot, _)| (&rest[..dot], &rest[dot + 1..]));
                splits.map(|(queue, name)| (Some(queue), without_template(name))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn plain_names(&self) -> impl Iterator<Item = &'static str> {
        self.names.iter().filter(|name| !name.contains('*')).map(|name| name.trim_end_matches('?'))
    }
}

fn without_template(name: &str) -> &str {
    keys::CAPACITY_TEMPLATES.iter().find_map(|template| name.strip_prefix(template)).unwrap_or(name)
}

fn fits(pattern: &str, name: &str) -> bool {
    // A large tree has thousands of keys, and most patterns fail at the first letter.
    if !pattern.starts_with('*') && pattern.as_bytes().first() != name.as_bytes().first() {
        return false;
    }
    let pattern = pattern.trim_end_matches('?');
    match pattern.split_once('*') {
        Some((start, end)) => name.len() >= pattern.len() && name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}

/// The key with the nearest known name in place of its own.
fn respelt(key: &str) -> Option<String> {
    let candidates = FAMILIES.iter().flat_map(|family| {
        let readings = family.readings(key).into_iter();
        readings.filter_map(|(_, name)| Some([key.strip_suffix(name)?, nearest(name, family.plain_names())?].concat()))
    });
    nearest(key, candidates.collect::<Vec<_>>().iter().map(String::as_str)).map(str::to_owned)
}

/// The key with the nearest known prefix in place of its own.
fn with_other_prefix(key: &str) -> Option<String> {
    key.match_indices('.').take(6).find_map(|(dot, _)| {
        let (start, rest) = key.split_at(dot + 1);
        let candidate = format!("{}{rest}", nearest(start, FAMILIES.iter().map(|family| family.prefix))?);
        Setting::find(&candidate).is_some().then_some(candidate)
    })
}

impl Conf {
    /// Refuses a setting that would do nothing: an unknown key, a switch that is neither true nor false, or a
    /// Capacity queue that no `queues` list names. Call it once all the settings are in place.
    #[doc(hidden)]
    pub fn check_setting(&self, key: &str, value: &str) -> Result<(), InputError> {
        let Some(setting) = Setting::find(key) else {
            if let Some(feature) = caveats::unmodelled_feature(key) {
                return Err(InputError::new(format!("`{key}` would change nothing: yarnsim does not model {feature}")));
            }
            let help = match Setting::suggest(key) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "write a whole Hadoop key that affects scheduling, or `fair.root.QUEUE.ELEMENT`".into(),
            };
            return Err(InputError::new(format!("unknown setting `{}`", key.escape_debug())).help(help));
        };
        if setting.is_switch && !value.is_empty() && java::boolean(value).is_none() {
            return Err(InputError::new(format!("{key}: `{}` is not true or false", value.escape_debug())));
        }
        match setting.queue {
            Some(queue) if setting.scheduler == Some(SchedulerKind::Capacity) => self.check_listed(queue),
            _ => Ok(()),
        }
    }

    /// Refuses the path of a Capacity queue that is not in the tree and that nothing can create.
    pub(crate) fn check_listed(&self, queue: &str) -> Result<(), InputError> {
        let mut parent = String::from("root");
        for name in queue.split('.').skip(1).take_while(|name| *name != "*") {
            let key = |name| format!("{CAPACITY_PREFIX}{parent}.{name}");
            let listed = self.table.list(&key("queues"))?;
            if !listed.iter().any(|child| child == name) {
                if self.table.bool(&key("auto-create-child-queue.enabled"), false)?
                    || self.table.bool(&key("auto-queue-creation-v2.enabled"), false)?
                {
                    return Ok(());
                }
                let help = match nearest(name, listed.iter().map(String::as_str)) {
                    Some(meant) => format!("did you mean `{parent}.{meant}`?"),
                    None => format!("add `{name}` to {}", key("queues")),
                };
                return Err(InputError::new(format!("there is no queue `{parent}.{name}`")).help(help));
            }
            parent = format!("{parent}.{name}");
        }
        Ok(())
    }
}
