//! Hadoop stops at its first objection. A user would rather have them all, and the queue tree too.

use super::Finding;
use crate::conf::{CAPACITY_PREFIX, Conf, Element, SCHEDULER_CLASS, Setting};
use crate::model::InputError;

/// How many refused settings are set aside before giving up.
const MAX_REFUSALS: usize = 20;
/// Without these, the tree would be another one.
const SHAPING: [&str; 6] = ["queues", "capacity", "maximum-capacity", "queue", "pool", "weight"];
const PLACEMENT_POLICY: &str = "queuePlacementPolicy";

/// Reports each setting that `start` refuses, and tries again without it. Returns the settings that are left.
pub(super) fn set_aside<T>(
    conf: &Conf,
    findings: &mut Vec<Finding>,
    start: impl Fn(&Conf) -> Result<T, InputError>,
) -> (Conf, Option<T>) {
    let mut conf = conf.clone();
    for _ in 0..MAX_REFUSALS {
        let error = match start(&conf) {
            Ok(started) => return (conf, Some(started)),
            Err(error) => error,
        };
        let is_removed =
            [remove_element, remove_key, remove_label, allow_any_sum].iter().any(|way| way(&mut conf, &error));
        findings.push(Finding::refusal(error));
        if !is_removed {
            break;
        }
    }
    (conf, None)
}

fn remove_key(conf: &mut Conf, error: &InputError) -> bool {
    let Some((key, _)) = error.cause.split_once(": ") else { return false };
    let is_dispensable = key != SCHEDULER_CLASS && Setting::find(key).is_some_and(|it| !SHAPING.contains(&it.name));
    is_dispensable && conf.table().contains(key) && conf.set(key, "", None).is_ok()
}

/// The shares of a label have no bearing on the nodes without one.
fn remove_label(conf: &mut Conf, error: &InputError) -> bool {
    let Some((label, _)) = error.cause.strip_prefix("for the label `").and_then(|rest| rest.split_once('`')) else {
        return false;
    };
    let (marker, table) = (format!(".accessible-node-labels.{label}."), conf.table());
    let keys: Vec<_> =
        table.keys_under(CAPACITY_PREFIX).filter(|key| key.contains(&marker)).map(String::from).collect();
    !keys.is_empty() && keys.iter().all(|key| conf.set(key, "", None).is_ok())
}

/// Outside legacy mode, the capacities of siblings need not add up.
fn allow_any_sum(conf: &mut Conf, error: &InputError) -> bool {
    let legacy = format!("{CAPACITY_PREFIX}legacy-queue-mode.enabled");
    error.cause.contains("children")
        && conf.table().bool(&legacy, true) == Ok(true)
        && conf.set(&legacy, "false", None).is_ok()
}

fn remove_element(conf: &mut Conf, error: &InputError) -> bool {
    let Some((name, _)) = error.cause.strip_prefix('<').and_then(|rest| rest.split_once(">: ")) else { return false };
    let Some(top) = conf.allocations_mut().filter(|_| !SHAPING.contains(&name)) else { return false };
    // Rules stand or fall together, and play no part in the tree.
    if name.eq_ignore_ascii_case("rule") {
        return remove_from(top, &|element| element.name == PLACEMENT_POLICY) > 0;
    }
    // With several on one line, the sound ones would go too.
    let mut rest = top.clone();
    let is_alone = remove_from(&mut rest, &|element| element.name == name && element.origin == error.origin) == 1;
    if is_alone {
        *top = rest;
    }
    is_alone
}

/// Returns how many elements were removed.
fn remove_from(parent: &mut Element, is_refused: &impl Fn(&Element) -> bool) -> usize {
    let removed = parent.children.extract_if(.., |child| is_refused(child)).count();
    removed + parent.children.iter_mut().map(|child| remove_from(child, is_refused)).sum::<usize>()
}
