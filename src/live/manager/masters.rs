//! The ResourceManager's side of the ApplicationMasters' calls.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::active::{Active, UNREPORTED};
use super::record::Outcome;
use crate::live::ids::check_length;
use crate::live::protocol::{
    Allocate, Allocated, AskRow, Ended, Finish, Granted, Placed, Register, Registered, shortened,
};
use crate::live::rest::AppState;
use crate::live::{AttemptName, Problem};
use crate::model::{AppId, Ask, AskKey, ContainerId, Exit, Millis, NodeId, PlaceId};
use crate::rm::{AttemptState, Call, Container, Request};

/// The most containers that one row may ask for.
const MAX_ASK_COUNT: i32 = 10_000_000;
/// The share of a node's heartbeat interval that ApplicationMasters are advised to pause for.
const CALLS_PER_HEARTBEAT: Millis = 5;

/// The conversation with one attempt's ApplicationMaster. A restart forgets it.
#[derive(Default)]
pub(super) struct Session {
    /// Given again if the same request comes again.
    last_answer: Allocated,
    pub progress: f32,
    /// Containers that it held before a restart, and whose end it has not been told.
    claims: BTreeMap<ContainerId, Placed>,
    /// The node and the diagnostics of ended containers, until it has acknowledged them.
    ends: FxHashMap<ContainerId, (NodeId, String)>,
}

impl Session {
    pub fn note_end(&mut self, container: &Container, diagnostics: String) {
        self.ends.insert(container.id, (container.node, diagnostics));
    }
}

impl Active {
    /// The state of an attempt that is not over.
    fn state_of(&self, attempt: AttemptName) -> Result<AttemptState, Problem> {
        let app = self.rm.cluster().apps.get(attempt.app.id).filter(|app| self.app_name(app.id) == attempt.app);
        let current = app.map(|app| &app.attempt).filter(|current| current.number == attempt.number);
        current.map(|current| current.state).ok_or_else(|| Problem::not_found(format_args!("{attempt} is over")))
    }

    pub fn register_master(&mut self, attempt: AttemptName, request: Register) -> Result<Registered, Problem> {
        let app = attempt.app.id;
        if let Some(foreign) = request.containers.iter().find(|container| container.id.attempt() != attempt) {
            return Err(Problem::forbidden(format_args!("{} is not of {attempt}", foreign.id)));
        }
        if self.state_of(attempt)? == AttemptState::Launched {
            self.call(Call::Register(app))?;
            self.entry(app).session.claims = request.containers.into_iter().map(|one| (one.id.id, one)).collect();
        }
        let (cluster, entry) = (self.rm.cluster(), &self.apps[&app]);
        let queue = self.rm.policy().describe(cluster, cluster.apps[app].queue, Default::default());
        let maximum = cluster.cap_by_largest_node(queue.maximum_allocation);
        Ok(Registered {
            response_id: entry.session.last_answer.response_id,
            queue: entry.record.asked.queue.clone(),
            maximum_allocation: cluster.site.resource_types.describe(&maximum).into(),
            heartbeat_ms: self.master_heartbeat_ms(),
        })
    }

    pub fn master_heartbeat_ms(&self) -> Millis {
        (self.rm.cluster().site.node_heartbeat_ms / CALLS_PER_HEARTBEAT).clamp(20, 1000)
    }

    pub fn allocate(&mut self, attempt: AttemptName, request: &Allocate) -> Result<Allocated, Problem> {
        let app = attempt.app.id;
        if self.state_of(attempt)? == AttemptState::Launched {
            return Err(Problem::not_registered());
        }
        let last = &self.apps[&app].session.last_answer;
        if last.response_id.checked_sub(1) == Some(request.response_id) {
            return Ok(last.clone());
        } else if request.response_id != last.response_id {
            return Err(Problem::bad_request(format_args!("the response_id must be {}", last.response_id)));
        }
        let translated = self.translate(request).map_err(Problem::bad_request)?;
        self.call(Call::Allocate(app, &translated))?;
        self.settle(app);
        let answer = self.answer(app, request.response_id + 1);
        let session = &mut self.entry(app).session;
        (session.last_answer, session.progress) = (answer.clone(), request.progress.clamp(0.0, 1.0));
        Ok(answer)
    }

    fn translate(&mut self, request: &Allocate) -> Result<Request, String> {
        let asks = request.asks.iter().map(|row| self.ask(row)).collect::<Result<_, _>>()?;
        let release = request.release.iter().filter_map(|id| self.own(*id)).collect();
        let mut places = |names: &[String]| names.iter().map(|name| self.place(name)).collect::<Result<_, _>>();
        let (blacklist, unblacklist) = (places(&request.blacklist)?, places(&request.unblacklist)?);
        Ok(Request { asks, release, blacklist, unblacklist, wants_headroom: true })
    }

    fn place(&mut self, name: &str) -> Result<PlaceId, String> {
        check_length("the name of a node or rack", name).map(|()| self.rm.place(name))
    }

    fn ask(&mut self, row: &AskRow) -> Result<Ask, String> {
        if !(0..=MAX_ASK_COUNT).contains(&row.count) {
            return Err(format!("the count of an ask must be from 0 to {MAX_ASK_COUNT}"));
        }
        check_length("a label", row.label.as_deref().unwrap_or_default())?;
        Ok(Ask {
            key: AskKey { priority: row.priority, request: row.request.unwrap_or(-1) },
            place: self.place(row.location.as_deref().unwrap_or("*"))?,
            size: self.rm.cluster().site.resource_types.resolve(&row.resource.size())?,
            count: row.count,
            relax: row.relax.unwrap_or(true),
            label: row.label.as_deref().map(|label| self.rm.label(label)),
        })
    }

    /// A new request shows that the last answer arrived, so the nodes can forget the ends that it held.
    fn settle(&mut self, app: AppId) {
        let Some(entry) = self.apps.get_mut(&app) else { return };
        for ended in &entry.session.last_answer.completed {
            if let Some((node, _)) = entry.session.ends.remove(&ended.id.id) {
                self.nodes[node.index()].settled.push(ended.id);
            }
        }
    }

    fn answer(&mut self, app: AppId, response_id: u64) -> Allocated {
        let (cluster, reply, session) = (self.rm.cluster(), self.rm.reply(), &self.apps[&app].session);
        let ended = |&(id, exit): &(ContainerId, Exit)| {
            let diagnostics = session.ends.get(&id).map(|(_, text)| text.clone()).unwrap_or_default();
            Ended { id: self.container_name(id), exit: exit.0, diagnostics }
        };
        let mut answer = Allocated {
            response_id,
            granted: reply.granted.iter().map(|container| self.granted(container)).collect(),
            completed: reply.completed.iter().map(ended).collect(),
            preempt: reply.preempt.iter().map(|id| self.container_name(*id)).collect(),
            headroom: cluster.site.resource_types.describe(&reply.headroom).into(),
            nodes: cluster.node_count,
        };
        let (now, granted) = (cluster.now, reply.granted.clone());
        granted.iter().for_each(|container| self.entry(app).work.note_start(container, now));

        let mut claims = std::mem::take(&mut self.entry(app).session.claims);
        answer.completed.iter().for_each(|ended| _ = claims.remove(&ended.id.id));
        let lost = claims.extract_if(.., |_, claim| self.is_lost(claim)).map(|(_, claim)| Ended {
            id: claim.id,
            exit: Exit::ABORTED.0,
            diagnostics: UNREPORTED.into(),
        });
        answer.completed.extend(lost);
        self.entry(app).session.claims = claims;
        answer
    }

    fn granted(&self, container: &Container) -> Granted {
        let grant = self.grant_of(container);
        Granted {
            id: grant.id,
            node: self.rm.cluster().node_name(container.node).into(),
            node_url: self.nodes[container.node.index()].url.clone(),
            priority: grant.priority,
            request: grant.request,
            grant: self.context.secret.sign(&grant),
            resource: grant.resource,
        }
    }

    pub fn finish(&mut self, attempt: AttemptName, Finish { status, diagnostics }: Finish) -> Result<(), Problem> {
        if self.state_of(attempt)? != AttemptState::Finishing {
            self.call(Call::Finish(attempt.app.id))?;
            let (at, diagnostics) = (self.now(), shortened(diagnostics));
            self.edit(attempt.app.id).outcome = Some(Outcome { state: AppState::Finished, status, at, diagnostics });
        }
        Ok(())
    }
}
