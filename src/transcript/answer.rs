//! One line of `answers.jsonl`: what a call changed.

use std::io::{self, Write};

use serde::Serialize;

use super::wire::{Amounts, Exit, Id};
use crate::model::{AskKey, ContainerId, NodeId, SizeId};
use crate::rm::{Call, Change, Cluster, Refusal, ResourceManager};

#[derive(Debug, Default, PartialEq, Serialize)]
struct Answer<'a> {
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    granted: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    completed: Vec<Exit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    preempt: Vec<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headroom: Option<Amounts<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ended: Vec<Exit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreserved: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allocated: Vec<Placed<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reserved: Vec<Placed<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marked: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    done: Vec<Done>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Placed<'a> {
    id: Id,
    node: &'a str,
    resource: Amounts<'a>,
    priority: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locality: Option<&'static str>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Done {
    app: u32,
    state: &'static str,
}

/// Writes the answer to the call that `rm` has just handled, unless it is empty.
pub fn write_answer(
    out: &mut impl Write,
    line: usize,
    call: &Call<'_>,
    outcome: &Result<(), Refusal>,
    rm: &ResourceManager,
) -> io::Result<()> {
    let rejected = outcome.as_ref().err().map(|refusal| refusal.reason.name());
    let is_allocate = matches!(call, Call::Allocate(..));
    if rejected.is_none() && !is_allocate && rm.changes().is_empty() {
        return Ok(());
    }
    let mut answer = Answer { line, rejected, ..Answer::default() };
    if is_allocate && rejected.is_none() {
        let reply = rm.reply();
        answer.granted = reply.granted.iter().map(|container| Id(container.id)).collect();
        answer.completed = reply.completed.iter().copied().map(Exit::from).collect();
        answer.preempt = reply.preempt.iter().copied().map(Id).collect();
        answer.headroom = Some(Amounts::of(reply.headroom, &rm.cluster().site.resource_types));
    }
    for change in rm.changes() {
        answer.add(rm.cluster(), change);
    }
    answer.sort();
    if answer == (Answer { line, ..Answer::default() }) {
        return Ok(());
    }
    serde_json::to_writer(&mut *out, &answer)?;
    out.write_all(b"\n")
}

impl<'a> Answer<'a> {
    fn add(&mut self, cluster: &'a Cluster, change: &Change) {
        let placed = |id: ContainerId, key: AskKey, node: NodeId, size: SizeId, locality| Placed {
            id: Id(id),
            node: cluster.node_name(node),
            resource: Amounts::of(cluster.size(size), &cluster.site.resource_types),
            priority: key.priority,
            request: (key.request != -1).then_some(key.request),
            locality,
        };
        match *change {
            Change::Accepted { queue, .. } | Change::Moved { to: queue, .. } => {
                self.accepted = Some(cluster.queues.path(queue));
            }
            Change::Allocated(c) => self.allocated.push(placed(c.id, c.key, c.node, c.size, Some(c.locality.name()))),
            Change::Reserved(r) => self.reserved.push(placed(r.id, r.key, r.node, r.size, None)),
            // A reservation that comes and goes within one call is never seen.
            Change::Unreserved(r) => match self.reserved.iter().position(|made| made.id.0 == r.id) {
                Some(position) => _ = self.reserved.remove(position),
                None => self.unreserved.push(Id(r.id)),
            },
            Change::Marked(id) => self.marked.push(Id(id)),
            Change::Ended(container, exit) => self.ended.push((container.id, exit).into()),
            Change::Done { app, state } => self.done.push(Done { app: app.0, state: state.name() }),
            _ => {}
        }
    }

    fn sort(&mut self) {
        self.completed.sort_unstable();
        self.ended.sort_unstable();
        self.unreserved.sort_unstable();
        self.reserved.sort_unstable_by_key(|reservation| reservation.id);
        self.marked.sort_unstable();
        self.marked.dedup();
        self.done.sort_unstable();
    }
}
