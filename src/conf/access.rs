//! Who may do what: access control lists, and the groups of each user.

use std::collections::BTreeMap;

use super::{Table, java};
use crate::model::InputError;

const STATIC_MAPPING: &str = "hadoop.user.group.static.mapping.overrides";

/// An access control list: `*`, or users, a space, then groups. The default admits nobody.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acl {
    everyone: bool,
    users: Vec<String>,
    groups: Vec<String>,
}

impl Acl {
    /// Reads a list that has not been trimmed: a leading space means that it names groups only.
    pub fn parse(text: &str) -> Self {
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        let names = |part| java::list(part).map(str::to_owned).collect();
        Self { everyone: [users, groups].map(java::trim).contains(&"*"), users: names(users), groups: names(groups) }
    }

    /// Whether the list admits a user who is in `groups`.
    pub fn admits(&self, user: &str, groups: &[String]) -> bool {
        self.everyone
            || self.users.iter().any(|listed| listed == user)
            || groups.iter().any(|group| self.groups.contains(group))
    }
}

/// The groups of each user, from Hadoop's static mapping.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups(BTreeMap<String, Vec<String>>);

impl Groups {
    pub(super) fn read(table: &Table) -> Result<Self, InputError> {
        let mapping = table.get(STATIC_MAPPING)?.unwrap_or_default();
        let mut groups = BTreeMap::new();
        for entry in mapping.split(';').filter(|entry| !entry.is_empty()) {
            let (user, names) = entry.split_once('=').unwrap_or((entry, ""));
            if user.is_empty() || names.contains('=') {
                let error = table.error(STATIC_MAPPING, format!("`{}` is not a user's groups", entry.escape_debug()));
                return Err(error.help("write entries as in `ann=eng,ml;bob=eng`"));
            }
            groups.insert(user.into(), names.split(',').filter(|name| !name.is_empty()).map(Into::into).collect());
        }
        Ok(Self(groups))
    }

    /// A user's groups, the primary one first. A user who is not in the mapping has none.
    pub fn of(&self, user: &str) -> &[String] {
        self.0.get(user).map_or(&[], Vec::as_slice)
    }
}
