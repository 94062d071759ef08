//! The settings in force as flat lists, and the differences between two such lists.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::conf::Conf;
use crate::model::InputError;
use crate::model::units::format_memory;
use crate::scenario::Recipe;

/// Values by key.
pub(super) type Facts = BTreeMap<String, String>;

/// One key whose value differs. `None` is a key that is not set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Changed {
    pub key: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub(super) fn differences(before: &Facts, after: &Facts) -> Vec<Changed> {
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let changed =
        |key: &String| Changed { key: key.clone(), before: before.get(key).cloned(), after: after.get(key).cloned() };
    let mut differences: Vec<Changed> = keys.into_iter().map(changed).filter(|it| it.before != it.after).collect();
    // The scenario's own keys have no dot, and matter most.
    differences.sort_by_key(|difference| difference.key.contains('.'));
    differences
}

pub(super) fn of_conf(conf: &Conf) -> Result<Facts, InputError> {
    Ok(conf.stated()?.into_iter().map(|(key, stated)| (key, stated.value)).collect())
}

/// The same, with what a scenario says besides.
pub(super) fn of_scenario(recipe: &Recipe) -> Result<Facts, InputError> {
    let scenario = recipe.build()?;
    let mut facts = of_conf(&scenario.conf)?;
    let memory_mb = scenario.nodes.iter().map(|node| node.size.memory_mb).sum();
    let vcores: i64 = scenario.nodes.iter().map(|node| node.size.vcores).sum();
    let own = [
        ("scheduler", scenario.conf.scheduler()?.to_string()),
        ("nodes", format!("{}, with {} and {vcores} vcores", scenario.nodes.len(), format_memory(memory_mb))),
        ("load", recipe.load.get().to_string()),
        ("seed", scenario.seed.to_string()),
        ("rack_local_slowdown", scenario.timing.rack_local_slowdown.to_string()),
        ("remote_slowdown", scenario.timing.remote_slowdown.to_string()),
    ];
    facts.extend(own.map(|(key, value)| (key.to_owned(), value)));
    Ok(facts)
}
