//! Caps on how many applications run at once, for each user and each queue with all beneath it.
//!
//! Fair calls them `maxRunningApps`, and Capacity `max-parallel-apps`. An attempt over a cap is held until another
//! ends. Nothing that runs is ever stopped because a cap fell.

use std::collections::VecDeque;
use std::iter;

use crate::model::{AppId, Millis, QueueId, UserId};
use crate::rm::java_order::Heap;

/// An attempt that runs, or wants to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entrant {
    pub app: AppId,
    pub user: UserId,
    pub queue: QueueId,
    /// Held attempts are let in by this, the smallest first.
    pub start: Millis,
}

/// A cap that is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FullCap {
    /// `None` for the user's cap.
    pub queue: Option<QueueId>,
    pub limit: i32,
    pub running: i32,
}

/// The caps, what runs under them and what they hold back.
#[derive(Debug, Default)]
pub(crate) struct RunningCaps {
    queues: Vec<QueueCap>,
    users: Vec<Cap>,
    /// Whether a held attempt has ever been moved, which puts a leaf's list out of order.
    is_out_of_order: bool,
    /// Attempts that were let in, then met again in another list and found to have no room.
    disowned: Vec<AppId>,
}

#[derive(Debug, Default)]
struct Cap {
    limit: i32,
    running: i32,
    held: VecDeque<Entrant>,
}

#[derive(Debug, Default)]
struct QueueCap {
    cap: Cap,
    parent: Option<QueueId>,
    children: Vec<QueueId>,
    is_leaf: bool,
}

/// Whose list of held attempts.
#[derive(Clone, Copy)]
enum List {
    Leaf(QueueId),
    User(UserId),
}

impl Cap {
    fn is_full(&self) -> bool {
        self.running >= self.limit
    }

    fn has_one_place(&self) -> bool {
        self.running + 1 == self.limit
    }

    fn drop_held(&mut self, app: AppId) {
        if let Some(position) = self.held.iter().position(|held| held.app == app) {
            self.held.remove(position);
        }
    }
}

impl RunningCaps {
    /// Adds a queue after its parent, or changes the limit and kind of one that is there.
    pub fn set_queue(&mut self, queue: QueueId, parent: Option<QueueId>, is_leaf: bool, limit: i32) {
        if self.queues.len() <= queue.index() {
            self.queues.resize_with(queue.index() + 1, QueueCap::default);
        }
        let entry = &mut self.queues[queue.index()];
        (entry.cap.limit, entry.is_leaf) = (limit, is_leaf);
        if let (None, Some(parent)) = (std::mem::replace(&mut entry.parent, parent), parent) {
            self.queues[parent.index()].children.push(queue);
        }
    }

    /// Forgets an empty queue.
    pub fn remove_queue(&mut self, queue: QueueId) {
        if let Some(parent) = std::mem::take(&mut self.queues[queue.index()]).parent {
            self.queues[parent.index()].children.retain(|child| *child != queue);
        }
    }

    /// Sets a user's limit. Call it before the user's first attempt, and again when the settings change.
    pub fn set_user(&mut self, user: UserId, limit: i32) {
        if self.users.len() <= user.index() {
            self.users.resize_with(user.index() + 1, Cap::default);
        }
        self.users[user.index()].limit = limit;
    }

    /// How many attempts run in a queue and beneath it.
    pub fn running_in(&self, queue: QueueId) -> i32 {
        self.queues[queue.index()].cap.running
    }

    /// The first cap that would hold back a new attempt: the user's, then the queues' from the leaf up.
    pub fn full_cap(&self, user: UserId, leaf: QueueId) -> Option<FullCap> {
        let of_queues = self.path(leaf).map(|queue| (Some(queue), &self.queues[queue.index()].cap));
        let (queue, cap) =
            iter::once((None, &self.users[user.index()])).chain(of_queues).find(|(_, cap)| cap.is_full())?;
        Some(FullCap { queue, limit: cap.limit, running: cap.running })
    }

    /// Counts a new attempt as running and says so, or else holds it.
    pub fn admit(&mut self, entrant: Entrant) -> bool {
        let runs = self.full_cap(entrant.user, entrant.queue).is_none();
        if runs {
            self.count(entrant.user, entrant.queue, 1);
        } else {
            self.users[entrant.user.index()].held.push_back(entrant);
            self.queues[entrant.queue.index()].cap.held.push_back(entrant);
        }
        runs
    }

    /// Adds to the attempts that run for a user, in a leaf and in its ancestors, whatever the limits.
    pub fn count(&mut self, user: UserId, leaf: QueueId, change: i32) {
        self.users[user.index()].running += change;
        let mut next = Some(leaf);
        while let Some(queue) = next {
            self.queues[queue.index()].cap.running += change;
            next = self.queues[queue.index()].parent;
        }
    }

    /// Follows a running attempt to another leaf, and as Capacity does, leaves the counts of their ancestors alone.
    pub fn move_between_leaves(&mut self, from: QueueId, to: QueueId) {
        self.queues[from.index()].cap.running -= 1;
        self.queues[to.index()].cap.running += 1;
    }

    /// Forgets a held attempt.
    pub fn drop_held(&mut self, app: AppId, user: UserId, leaf: QueueId) {
        self.users[user.index()].drop_held(app);
        self.queues[leaf.index()].cap.drop_held(app);
    }

    /// Puts a held attempt at the end of another leaf's list. It keeps its place in its user's.
    pub fn move_held(&mut self, app: AppId, user: UserId, to: QueueId) {
        if let Some(held) = self.users[user.index()].held.iter_mut().find(|held| held.app == app) {
            self.queues[held.queue.index()].cap.drop_held(app);
            (held.queue, self.is_out_of_order) = (to, true);
            self.queues[to.index()].cap.held.push_back(*held);
        }
    }

    /// Lets in the held attempts that get room because one of `user` has left `leaf` and is no longer counted.
    pub fn release_after(&mut self, user: UserId, leaf: QueueId) -> Vec<AppId> {
        let highest = self.path(leaf).filter(|queue| self.queues[queue.index()].cap.has_one_place()).last();
        let user = Some(user).filter(|user| self.users[user.index()].has_one_place());
        let mut lists = Vec::new();
        highest.into_iter().for_each(|queue| self.gather(queue, &mut lists));
        lists.extend(user.map(List::User));
        let is_used_up = |caps: &Self| {
            highest.is_none_or(|queue| caps.queues[queue.index()].cap.is_full())
                && user.is_none_or(|user| caps.users[user.index()].is_full())
        };
        self.release(&lists, lists.len(), is_used_up)
    }

    /// Hadoop's Capacity takes a disowned attempt for a held one when it leaves: only its leaf gets its place back, and
    /// nobody is let in. Does that, and says so, if the attempt is one.
    pub fn drop_if_disowned(&mut self, app: AppId, leaf: QueueId) -> bool {
        let is_disowned = self.disowned.extract_if(.., |other| *other == app).count() > 0;
        self.queues[leaf.index()].cap.running -= i32::from(is_disowned);
        is_disowned
    }

    /// Lets in every held attempt that has room, after the limits have changed.
    pub fn release_all(&mut self, root: QueueId) -> Vec<AppId> {
        let mut lists = Vec::new();
        self.gather(root, &mut lists);
        self.release(&lists, usize::MAX, |_| false)
    }

    fn path(&self, leaf: QueueId) -> impl Iterator<Item = QueueId> {
        iter::successors(Some(leaf), |queue| self.queues[queue.index()].parent)
    }

    /// Collects the leaves that `queue` can reach without passing a full cap.
    fn gather(&self, queue: QueueId, lists: &mut Vec<List>) {
        let entry = &self.queues[queue.index()];
        if !entry.cap.is_full() {
            lists.extend(entry.is_leaf.then_some(List::Leaf(queue)));
            entry.children.iter().for_each(|child| self.gather(*child, lists));
        }
    }

    fn held_at(&self, list: List, position: usize) -> Option<Entrant> {
        let cap = match list {
            List::Leaf(queue) => &self.queues[queue.index()].cap,
            List::User(user) => &self.users[user.index()],
        };
        cap.held.get(position).copied()
    }

    /// Merges the lists by start and lets in up to `most` attempts. Equal starts fall as they do in Java's heap.
    fn release(&mut self, lists: &[List], most: usize, is_used_up: impl Fn(&Self) -> bool) -> Vec<AppId> {
        let cursor = |caps: &Self, list, position| (list, position, caps.held_at(list, position));
        let start = |cursor: &(List, usize, Option<Entrant>)| cursor.2.map_or(Millis::MAX, |held| held.start);
        let mut cursors = Heap::default();
        lists.iter().for_each(|list| cursors.push(cursor(self, *list, 0), |a, b| start(a).cmp(&start(b))));
        let (mut released, mut previous) = (Vec::<Entrant>::new(), None);
        while released.len() < most && (self.is_out_of_order || !is_used_up(self)) {
            let Some((list, position, Some(held))) = cursors.pop(|a, b| start(a).cmp(&start(b))) else { break };
            cursors.push(cursor(self, list, position + 1), |a, b| start(a).cmp(&start(b)));
            // An attempt that is in two of the lists cannot pass twice: it takes its user's last place.
            if self.full_cap(held.user, held.queue).is_none() {
                self.count(held.user, held.queue, 1);
                released.push(held);
            } else if previous != Some(held.app) && released.iter().any(|other| other.app == held.app) {
                self.disowned.push(held.app);
            }
            previous = Some(held.app);
        }
        released.iter().for_each(|held| self.drop_held(held.app, held.user, held.queue));
        released.iter().map(|held| held.app).collect()
    }
}
