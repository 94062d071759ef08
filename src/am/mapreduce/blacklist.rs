//! The hosts on which too many of a job's tasks have failed.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::am::{Assignment, Topology};
use crate::model::PlaceId;
use crate::rm::{Container, Request};

const MAX_FAILURES_ON_HOST: u32 = 3;
/// A list that covers this much of the cluster is dropped.
const MAX_PERCENT_OF_NODES: usize = 33;

#[derive(Default)]
pub(super) struct Blacklist {
    is_on: bool,
    /// How many of `hosts` the ResourceManager avoids.
    sent: usize,
    hosts: Vec<PlaceId>,
    failures: FxHashMap<PlaceId, u32>,
}

impl Blacklist {
    /// A job that is confined to some hosts or a label keeps no list, which could leave it nowhere to run.
    pub fn new(assignment: &Assignment) -> Self {
        let job = &assignment.job;
        let is_confined = job.stages.iter().any(|stage| stage.strict_locality || stage.label.is_some());
        Self { is_on: !is_confined && job.label.is_none(), ..Self::default() }
    }

    pub fn note_failure(&mut self, host: PlaceId, node_count: usize) {
        let failures = self.failures.entry(host).or_default();
        *failures += 1;
        if self.is_on && *failures == MAX_FAILURES_ON_HOST {
            self.hosts.push(host);
            self.is_on = self.hosts.len() * 100 < MAX_PERCENT_OF_NODES * node_count;
        }
    }

    /// The containers that are not on a listed host. Those that are were granted before the list arrived.
    #[inline]
    pub fn screen<'a>(
        &self,
        granted: &'a [Container],
        topology: &Topology,
        turn_down: impl FnMut(&Container),
    ) -> Cow<'a, [Container]> {
        if self.in_force() == 0 {
            return granted.into();
        }
        let failures_at = |container: &Container| self.failures.get(&topology.node(container.node).host).copied();
        let (barred, usable): (Vec<_>, Vec<_>) =
            granted.iter().partition(|container| failures_at(container) >= Some(MAX_FAILURES_ON_HOST));
        barred.iter().for_each(turn_down);
        usable.into()
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.sent != self.in_force()
    }

    #[inline]
    pub fn send(&mut self, request: &mut Request) {
        if self.has_news() {
            let in_force = self.in_force();
            request.blacklist.extend(self.hosts.get(self.sent..in_force).unwrap_or_default());
            request.unblacklist.extend(self.hosts.get(in_force..self.sent).unwrap_or_default());
            self.sent = in_force;
        }
    }

    pub fn resend(&mut self) {
        self.sent = 0;
    }

    #[inline]
    fn in_force(&self) -> usize {
        if self.is_on { self.hosts.len() } else { 0 }
    }
}
