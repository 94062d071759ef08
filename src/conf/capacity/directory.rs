//! Finding a queue by its full path, or by its last name if no other queue shares that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{QueueConf, ROOT};

/// What a queue can be to an application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leaf,
    Parent,
    /// A parent that creates leaves from a template.
    ManagedParent,
    /// A parent that creates leaves and parents with weights.
    FlexibleParent,
}

/// The queues that exist, by name.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    roles: BTreeMap<Arc<str>, Role>,
    paths_by_name: BTreeMap<String, Vec<Arc<str>>>,
}

impl Directory {
    /// The declared queues.
    pub fn of(root: &QueueConf) -> Self {
        let mut directory = Self::default();
        root.descendants().into_iter().for_each(|queue| directory.insert(queue));
        directory
    }

    /// Adds a queue, or replaces the one with the same path.
    pub fn insert(&mut self, queue: &QueueConf) {
        if self.roles.insert(queue.path.clone(), queue.role()).is_none() && queue.name() != ROOT {
            self.paths_by_name.entry(queue.name().into()).or_default().push(queue.path.clone());
        }
    }

    pub fn remove(&mut self, queue: &QueueConf) {
        self.roles.remove(&queue.path);
        if let Some(paths) = self.paths_by_name.get_mut(queue.name()) {
            paths.retain(|path| *path != queue.path);
        }
    }

    /// The full path and the role of the queue that `name` means.
    pub fn find(&self, name: &str) -> Option<(&Arc<str>, Role)> {
        let path = match self.paths_named(name) {
            [only] => only,
            _ => name,
        };
        self.roles.get_key_value(path).map(|(path, role)| (path, *role))
    }

    pub fn role(&self, name: &str) -> Option<Role> {
        self.find(name).map(|(_, role)| role)
    }

    /// The queues whose last name this is.
    pub fn paths_named(&self, name: &str) -> &[Arc<str>] {
        self.paths_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The full path that `path` means if its first part is a queue, be that by its last name.
    pub(super) fn anchor(&self, path: &str) -> Result<String, String> {
        let (first, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
        match self.find(first) {
            Some((anchor, _)) => Ok(format!("{anchor}{rest}")),
            None if self.paths_named(first).len() > 1 => Err(format!("several queues are named `{first}`")),
            None => Err(format!("there is no queue `{first}`")),
        }
    }

    /// Whether a full path that does not exist has a parent or grandparent that could create it.
    pub(super) fn can_create(&self, path: &str) -> bool {
        let Some((parent, _)) = path.rsplit_once('.') else { return false };
        match self.role(parent) {
            Some(role) => matches!(role, Role::ManagedParent | Role::FlexibleParent),
            None => parent.rsplit_once('.').and_then(|(above, _)| self.role(above)) == Some(Role::FlexibleParent),
        }
    }
}
