//! Has the data of the next few events fetched while the current one is handled.

use super::engine::{Engine, Event};
use crate::model::{AppId, ContainerId, Depth, NodeId, prefetch};

/// With fewer nodes, all that an event touches stays in the cache. The nodes' own data does so for longer.
const NODES_FOR_EVENTS: usize = 100;
const NODES_FOR_HEARTBEATS: usize = 1600;

impl Engine<'_> {
    /// Takes the next event, and each of those after it one pointer deeper, so that the nearest has all that it needs.
    #[inline]
    pub(super) fn pop_and_look_ahead(&mut self) -> Option<Event> {
        let turns_page = self.calendar.is_at_page_end();
        let (_, event) = self.calendar.pop()?;
        if self.node_managers.len() >= NODES_FOR_EVENTS {
            if turns_page {
                self.catch_up_on_page();
            }
            self.prepare(1, Depth::Detail);
            self.prepare(3, Depth::Part);
            self.prepare(5, Depth::Value);
            self.prepare(7, Depth::Entry);
        }
        Some(event)
    }

    /// The first events of a page were out of sight until now.
    #[inline(never)]
    fn catch_up_on_page(&self) {
        (0..7).for_each(|distance| self.prepare(distance, Depth::Entry));
        (0..5).for_each(|distance| self.prepare(distance, Depth::Value));
        (0..3).for_each(|distance| self.prepare(distance, Depth::Part));
    }

    /// This node's periodic heartbeat is about to be delivered.
    #[inline]
    pub(super) fn look_past(&self, node: NodeId) {
        if self.node_managers.len() >= NODES_FOR_HEARTBEATS {
            self.rm.heartbeat_after(node).inspect(|next| self.prepare_node(*next));
        }
    }

    #[inline]
    fn prepare_node(&self, node: NodeId) {
        self.rm.prefetch_node(node);
        prefetch(&self.node_managers[node.index()]);
        self.observer.prefetch_node(node);
    }

    #[inline(always)]
    fn prepare(&self, distance: usize, depth: Depth) {
        match self.calendar.upcoming(distance) {
            Some(&Event::Exit(node, container, ..)) => {
                self.rm.prefetch_exit(node, container, depth);
                match depth {
                    Depth::Value => self.prepare_node(node),
                    Depth::Part => self.node_managers[node.index()].prefetch_exit(),
                    Depth::Entry | Depth::Detail => {}
                }
                self.observer.prefetch(container.app, depth);
                self.jobs.prefetch(container.app, depth);
            }
            Some(&Event::MasterCall(app)) => {
                self.rm.prefetch_app(app, depth);
                self.prepare_master(app, depth);
            }
            Some(&(Event::TaskEnd(_, ContainerId { app, .. }, ..) | Event::Alarm(app))) => {
                self.prepare_master(app, depth)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn prepare_master(&self, app: AppId, depth: Depth) {
        match (self.jobs.prefetch(app, depth), depth) {
            (Some(job), Depth::Part) => prefetch(job.master.as_ref()),
            (Some(job), _) => job.master.prefetch(),
            (None, _) => {}
        }
    }
}
