//! The scheduling settings as one flat list, under the keys that [`Conf::set`] takes.

use std::collections::BTreeMap;

use super::allocations::{KEY_PREFIX, is_a};
use super::{Conf, Element, SCHEDULER_CLASS, Setting, java};
use crate::model::{InputError, Origin};

/// A setting's value, and where it was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stated {
    pub value: String,
    pub origin: Option<Origin>,
}

impl Conf {
    /// The stated settings that the selected scheduler reads. Others are left out: they may be secret.
    pub(crate) fn stated(&self) -> Result<BTreeMap<String, Stated>, InputError> {
        let scheduler = self.scheduler()?;
        let is_read =
            |key: &str| Setting::find(key).is_some_and(|it| it.scheduler.is_none_or(|only| only == scheduler));
        let mut stated = BTreeMap::new();
        if let Some(top) = self.allocations() {
            add_elements(top, "", &mut stated);
        }
        stated.retain(|key, _| is_read(key));
        for key in self.table.keys_under("").filter(|key| *key != SCHEDULER_CLASS && is_read(key)) {
            let value = self.table.trimmed(key)?.unwrap_or_default();
            stated.insert(key.into(), Stated { value, origin: self.table.origin(key) });
        }
        Ok(stated)
    }
}

/// `path` is empty for the top element, and otherwise ends with a dot.
fn add_elements(owner: &Element, path: &str, stated: &mut BTreeMap<String, Stated>) {
    for child in &owner.children {
        let name = java::trim(child.attribute("name").unwrap_or_default());
        if is_a(child, "queue") {
            let parent = if path.is_empty() && name != "root" { "root." } else { path };
            add_elements(child, &format!("{parent}{name}."), stated);
        } else if child.name == "user" && path.is_empty() {
            add_elements(child, &format!("user.{name}."), stated);
        } else {
            let value = Stated { value: child.trimmed_text().into(), origin: child.origin.clone() };
            stated.insert(format!("{KEY_PREFIX}{path}{}", child.name), value);
        }
    }
}
