//! Tasks that wait for containers: the asks that they add up to, and which of them gets each grant.
//!
//! This is the part of Hadoop's client library that every ApplicationMaster shares. A task adds one to each of its
//! hosts, each of their racks and `*`, and only the rows that changed are sent.

use smallvec::SmallVec;

use super::Topology;
use super::line::Line;
use crate::model::{AskKey, ContainerId, Locality, PartitionId, Resource, prefetch};
use crate::rm::{Container, Request};
use crate::workload::{HostRef, Tasks};

/// What the tasks under one key have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub priority: i32,
    pub size: Resource,
    pub label: Option<PartitionId>,
    /// Whether they may run only on their own hosts.
    pub is_strict: bool,
}

/// A position in the backlog's list of shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LineId(usize);

/// A task's place in the backlog. It means nothing once the task has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ticket {
    line: u32,
    number: u32,
}

/// All of an ApplicationMaster's waiting tasks, each known to it as a `T`.
#[derive(Debug)]
pub(super) struct Backlog<T> {
    lines: Vec<Line<T>>,
    releases: Vec<ContainerId>,
    has_unsent_rows: bool,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { lines: Vec::new(), releases: Vec::new(), has_unsent_rows: false }
    }
}

impl<T: Copy> Backlog<T> {
    /// The line for a shape.
    pub fn line(&mut self, shape: Shape) -> LineId {
        self.lines.iter().position(|line| line.shape == shape).map_or_else(|| self.new_line(shape), LineId)
    }

    /// A line of its own. Two lines of one priority are told apart by an allocation request id.
    pub fn new_line(&mut self, shape: Shape) -> LineId {
        let is_first = self.lines.iter().all(|line| line.shape.priority != shape.priority);
        let request = if is_first { -1 } else { self.lines.len() as i64 };
        self.lines.push(Line::new(AskKey { priority: shape.priority, request }, shape));
        LineId(self.lines.len() - 1)
    }

    /// Makes room in a line for all the tasks of a stage.
    pub fn reserve(&mut self, line: LineId, tasks: &Tasks, topology: &Topology) {
        let hosts = (0..tasks.len()).map(|task| tasks.hosts(task).len()).sum();
        self.lines[line.0].reserve(tasks.len(), hosts, topology);
    }

    /// Puts a task at the back of a line.
    #[inline]
    pub fn add(&mut self, line: LineId, task: T, hosts: &[HostRef], topology: &Topology) -> Ticket {
        self.has_unsent_rows = true;
        Ticket { line: line.0 as u32, number: self.lines[line.0].add(task, hosts, topology) }
    }

    /// Withdraws the ask of a task that still waits.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.lines[ticket.line as usize].remove(ticket.number as usize);
        self.has_unsent_rows = true;
    }

    /// Takes out the task that has waited longest in a line, wherever it wants to run.
    pub fn take_oldest(&mut self, line: LineId) -> Option<T> {
        let line = &mut self.lines[line.0];
        let ticket = line.oldest()?;
        self.has_unsent_rows = true;
        line.remove(ticket).map(|(task, _)| task)
    }

    /// The same for the line of a key or, if nothing waits there, for the first line in which something does.
    pub fn take_oldest_for(&mut self, key: AskKey) -> Option<T> {
        let waiting = self.lines.iter().enumerate().filter(|(_, line)| line.waiting() > 0);
        let (position, _) = waiting.min_by_key(|(_, line)| line.key != key)?;
        self.take_oldest(LineId(position))
    }

    #[inline]
    pub fn waiting(&self, line: LineId) -> u32 {
        self.lines[line.0].waiting()
    }

    /// Few jobs have more than three lines.
    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.lines[..self.lines.len().min(3)]);
    }

    /// Gives a container back with the next call.
    pub fn release(&mut self, container: ContainerId) {
        self.releases.push(container);
    }

    /// Gives each container to the oldest task on its host, then on its rack, then anywhere; the rest are released.
    /// Each level takes the whole batch before the next, so that no task loses its own host to an earlier container.
    pub fn assign(
        &mut self,
        granted: &[Container],
        topology: &Topology,
        mut start: impl FnMut(&Container, T, Locality),
    ) {
        let mut unmatched: SmallVec<&Container, 8> = granted.iter().collect();
        for level in [Locality::Node, Locality::Rack, Locality::Any] {
            if unmatched.is_empty() || level != Locality::Any && !self.lines.iter().any(Line::names_hosts) {
                continue;
            }
            unmatched.retain(|container| {
                let line = self.lines.iter_mut().find(|line| line.key == container.key);
                let Some((task, distance)) = line.and_then(|line| line.take(level, topology.node(container.node)))
                else {
                    return true;
                };
                self.has_unsent_rows = true;
                start(container, task, distance);
                false
            });
        }
        unmatched.into_iter().for_each(|container| self.turn_down(container));
    }

    /// Releases a container unused. The ResourceManager has counted it against the asks, so those are sent again.
    pub fn turn_down(&mut self, container: &Container) {
        self.release(container.id);
        if let Some(line) = self.lines.iter_mut().find(|line| line.key == container.key && line.waiting() > 0) {
            self.has_unsent_rows |= line.resend();
        }
    }

    pub fn has_news(&self) -> bool {
        self.has_unsent_rows || !self.releases.is_empty()
    }

    /// Moves the changed rows and the releases into a request.
    pub fn send(&mut self, request: &mut Request) {
        if std::mem::take(&mut self.has_unsent_rows) {
            self.lines.iter_mut().for_each(|line| line.send(&mut request.asks));
        }
        request.release.append(&mut self.releases);
    }

    /// A new attempt starts with no asks, and owns none of the containers that were to be released.
    pub fn begin_attempt(&mut self) {
        self.releases.clear();
        self.resend();
    }

    /// Has every row that wants anything sent again.
    pub fn resend(&mut self) {
        for line in &mut self.lines {
            self.has_unsent_rows |= line.resend();
        }
    }
}
