//! The shape of the queue hierarchy. What a queue is allowed is each scheduler's own business.

use std::iter;

use super::Names;
use crate::model::QueueId;

/// Queues by full path. A path keeps its id even while its queue is deleted.
#[derive(Clone, Debug, Default)]
pub struct QueueTree {
    paths: Names,
    links: Vec<Links>,
}

#[derive(Clone, Debug, Default)]
struct Links {
    parent: Option<QueueId>,
    children: Vec<QueueId>,
    exists: bool,
}

impl QueueTree {
    /// Creates the queue, and any missing ancestor, as the last child of its parent. An existing queue stays put.
    pub fn add(&mut self, path: &str) -> QueueId {
        if let Some(queue) = self.find(path) {
            return queue;
        }
        let parent = path.rsplit_once('.').map(|(parent, _)| self.add(parent));
        let queue = QueueId(self.paths.intern(path));
        self.links.resize_with(self.links.len().max(queue.index() + 1), Links::default);
        self.links[queue.index()] = Links { parent, children: Vec::new(), exists: true };
        if let Some(parent) = parent {
            self.links[parent.index()].children.push(queue);
        }
        queue
    }

    /// Deletes the queue and all below it.
    pub fn remove(&mut self, queue: QueueId) {
        for child in std::mem::take(&mut self.links[queue.index()].children) {
            self.remove(child);
        }
        self.links[queue.index()].exists = false;
        if let Some(parent) = self.parent(queue) {
            self.links[parent.index()].children.retain(|child| *child != queue);
        }
    }

    pub(super) fn clear(&mut self) {
        for links in &mut self.links {
            links.exists = false;
            links.children.clear();
        }
    }

    pub fn find(&self, path: &str) -> Option<QueueId> {
        self.paths.find(path).map(QueueId).filter(|queue| self.links[queue.index()].exists)
    }

    pub fn path(&self, queue: QueueId) -> &str {
        self.paths.name(queue.0)
    }

    #[inline]
    pub fn parent(&self, queue: QueueId) -> Option<QueueId> {
        self.links[queue.index()].parent
    }

    #[inline]
    pub fn children(&self, queue: QueueId) -> &[QueueId] {
        &self.links[queue.index()].children
    }

    /// For putting the children in another order.
    pub fn children_mut(&mut self, queue: QueueId) -> &mut [QueueId] {
        &mut self.links[queue.index()].children
    }

    /// The queue itself, then each ancestor up to the root.
    #[inline]
    pub fn lineage(&self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        iter::successors(Some(queue), |queue| self.parent(*queue))
    }

    /// The queues that exist. A parent comes before its children.
    pub fn iter(&self) -> impl Iterator<Item = QueueId> {
        (0..self.links.len() as u32).map(QueueId).filter(|queue| self.links[queue.index()].exists)
    }

    /// One more than the highest id given out: the length of a table indexed by queue.
    pub fn id_count(&self) -> usize {
        self.links.len()
    }
}
