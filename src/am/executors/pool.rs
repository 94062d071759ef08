//! A job's executors: which slots are free, and which executors have been idle for how long.

use std::collections::VecDeque;

use crate::am::by_container::ByContainer;
use crate::am::line::Line;
use crate::am::{TaskRef, Topology};
use crate::model::{ContainerId, Locality, Millis, NEVER, NodeId};
use crate::rm::Container;
use crate::workload::Executors;

pub(super) struct Pool {
    executors: ByContainer<Executor>,
    /// The executors that have a free slot, in the order in which they are offered tasks. Some may have gone.
    with_room: VecDeque<ContainerId>,
    /// When executors became idle, earliest first. An entry whose executor has worked since means nothing.
    idle: VecDeque<(Millis, ContainerId)>,
    count: u32,
    running_tasks: u32,
    slots: u32,
    min: u32,
    idle_ms: Millis,
}

struct Executor {
    node: NodeId,
    ready_at: Millis,
    /// [`NEVER`] while it has a task.
    idle_since: Millis,
    /// By slot, as far as slots have been used.
    tasks: Vec<Option<TaskRef>>,
    free_slots: Vec<u32>,
}

/// Where a task will run.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub container: ContainerId,
    pub node: NodeId,
    pub slot: u32,
    /// When the executor has started.
    pub ready_at: Millis,
}

impl Executor {
    #[inline]
    fn busy_slots(&self) -> u32 {
        (self.tasks.len() - self.free_slots.len()) as u32
    }

    #[inline]
    fn seat(&mut self, container: ContainerId, task: TaskRef) -> Seat {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.tasks.push(None);
            self.tasks.len() as u32 - 1
        });
        (self.tasks[slot as usize], self.idle_since) = (Some(task), NEVER);
        Seat { container, node: self.node, slot, ready_at: self.ready_at }
    }
}

impl Pool {
    pub fn new(settings: &Executors) -> Self {
        Self {
            executors: ByContainer::default(),
            with_room: VecDeque::new(),
            idle: VecDeque::new(),
            count: 0,
            running_tasks: 0,
            slots: settings.slots,
            min: settings.min,
            idle_ms: settings.idle_ms,
        }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    pub fn running_tasks(&self) -> u32 {
        self.running_tasks
    }

    pub fn containers(&self) -> impl Iterator<Item = (ContainerId, NodeId)> {
        self.executors.iter().map(|(container, executor)| (container, executor.node))
    }

    pub fn tasks(&self) -> impl Iterator<Item = TaskRef> {
        self.executors.iter().flat_map(|(_, executor)| executor.tasks.iter().flatten().copied())
    }

    pub fn add(&mut self, container: &Container, now: Millis, ready_at: Millis) {
        let executor =
            Executor { node: container.node, ready_at, idle_since: now, tasks: Vec::new(), free_slots: Vec::new() };
        self.executors.insert(container.id, executor);
        self.with_room.push_back(container.id);
        self.idle.push_back((now, container.id));
        self.count += 1;
    }

    /// Returns what its slots held.
    pub fn remove(&mut self, container: ContainerId) -> Option<Vec<Option<TaskRef>>> {
        let executor = self.executors.remove(container)?;
        self.count -= 1;
        self.running_tasks -= executor.busy_slots();
        Some(executor.tasks)
    }

    /// Frees a slot, and returns the task that it held.
    #[inline]
    pub fn vacate(&mut self, now: Millis, container: ContainerId, slot: u32) -> Option<(TaskRef, NodeId)> {
        let executor = self.executors.get_mut(container)?;
        let task = executor.tasks.get_mut(slot as usize)?.take()?;
        if executor.busy_slots() == self.slots {
            self.with_room.push_back(container);
        }
        executor.free_slots.push(slot);
        self.running_tasks -= 1;
        if executor.busy_slots() == 0 {
            executor.idle_since = now;
            self.idle.push_back((now, container));
        }
        Some((task, executor.node))
    }

    /// Gives free slots the oldest tasks on their hosts, then on their racks, then anywhere. The executors take turns.
    #[inline]
    pub fn fill(
        &mut self,
        queue: &mut Line<TaskRef>,
        topology: &Topology,
        mut run: impl FnMut(Seat, TaskRef, Locality),
    ) {
        let levels = [Locality::Node, Locality::Rack, Locality::Any];
        for &level in &levels[if queue.names_hosts() { 0 } else { 2 }..] {
            let mut misses = 0;
            while queue.waiting() > 0
                && misses < self.with_room.len()
                && let Some(container) = self.with_room.pop_front()
            {
                let Some(executor) = self.executors.get_mut(container) else { continue };
                if let Some((task, distance)) = queue.take(level, topology.node(executor.node)) {
                    run(executor.seat(container, task), task, distance);
                    self.running_tasks += 1;
                    misses = 0;
                } else {
                    misses += 1;
                }
                if executor.busy_slots() < self.slots {
                    self.with_room.push_back(container);
                }
            }
        }
    }

    /// Takes out an executor above the minimum that has been idle for too long.
    #[inline]
    pub fn retire_idle(&mut self, now: Millis) -> Option<(ContainerId, NodeId)> {
        while let Some(&(since, container)) = self.idle.front() {
            let idler = self.executors.get_mut(container).filter(|executor| executor.idle_since == since);
            let node = idler.map(|executor| executor.node);
            if node.is_some() && self.retires_at() > now {
                return None;
            }
            self.idle.pop_front();
            if let Some(node) = node {
                self.remove(container);
                return Some((container, node));
            }
        }
        None
    }

    #[inline]
    pub fn retires_at(&self) -> Millis {
        self.idle.front().filter(|_| self.count > self.min).map_or(NEVER, |(since, _)| since + self.idle_ms)
    }
}
