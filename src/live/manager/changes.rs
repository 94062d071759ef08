//! What the core's changes do to the records of applications.

use super::active::Active;
use super::journal::Blob;
use super::masters::Session;
use super::record::Outcome;
use crate::live::protocol::{FinalStatus, Placed, Program, shortened};
use crate::live::rest::AppState;
use crate::model::{AppId, Exit};
use crate::rm::{Change, Container, FinalState};

impl Active {
    pub fn react(&mut self, change: Change) {
        let now = self.rm.cluster().now;
        match change {
            Change::Accepted { app, .. } | Change::Moved { app, .. } => self.follow(app),
            Change::Demand { app, change, .. } if change.before.count == 0 => {
                let asks = self.rm.cluster().apps.get(app).map(|app| app.attempt.asks.tables());
                if let Some(key) = asks.and_then(|tables| Some(tables.get(change.slot.index())?.key)) {
                    self.entry(app).work.note_ask(key, now);
                }
            }
            Change::Allocated(container) => {
                let node = self.rm.cluster().node_name(container.node).to_owned();
                self.announce(format!("granted {} on {node}", self.container_name(container.id)));
                self.note_logs(container.id.app, node);
                self.must_confirm_lead = true;
            }
            Change::Recovered(container) if !container.is_master => {
                self.entry(container.id.app).work.note_start(&container, now);
            }
            Change::LaunchMaster(container) => {
                let (id, node) =
                    (self.container_name(container.id), self.rm.cluster().node_name(container.node).into());
                if let Some(attempt) = self.edit(container.id.app).attempts.last_mut() {
                    (attempt.master, attempt.launched_at) = (Some(Placed { id, node }), Some(now));
                }
            }
            Change::Ended(container, exit) => self.container_ended(&container, exit),
            Change::AttemptEnded { app, .. } => self.attempt_ended(app),
            Change::Done { app, state } => self.app_done(app, state),
            _ => {}
        }
    }

    /// Has the record follow an application, if that is unfinished.
    pub fn follow(&mut self, id: AppId) {
        let now = self.rm.cluster().now;
        if let Some(stored) = self.rm.cluster().apps.get(id).map(|app| self.rm.stored(app)) {
            self.edit(id).follow(&stored, now);
        }
    }

    /// The node is stored with the record's next write, or else tells the next ResourceManager itself.
    pub fn note_logs(&mut self, app: AppId, node: String) {
        self.apps.entry(app).and_modify(|entry| _ = entry.record.nodes.insert(node));
    }

    fn container_ended(&mut self, container: &Container, exit: Exit) {
        let cluster = self.rm.cluster();
        let Some(entry) = self.apps.get_mut(&container.id.app) else { return };
        let (size, held_ms) = (cluster.size(container.size), cluster.now - container.granted_at);
        let usage = &mut entry.record.usage;
        usage.memory_mb_ms = usage.memory_mb_ms.saturating_add(size.memory_mb().saturating_mul(held_ms));
        usage.vcore_ms = usage.vcore_ms.saturating_add(size.vcores().saturating_mul(held_ms));
        if exit == Exit::PREEMPTED {
            usage.preempted_mb += size.memory_mb();
            usage.preempted_vcores += size.vcores();
            *if container.is_master { &mut usage.preempted_masters } else { &mut usage.preempted_tasks } += 1;
        }
        let still_runs = cluster.held_on(container.node).any(|held| held.id == container.id);
        entry.work.note_end(cluster, container, !exit.is_blameless() || (exit == Exit::ABORTED && still_runs));
        let diagnostics = self.diagnostics.remove(&container.id).or(self.cause.clone());
        let diagnostics =
            diagnostics.unwrap_or_else(|| if exit == Exit::PREEMPTED { "preempted" } else { "released" }.into());
        match entry.record.attempts.last_mut().filter(|_| container.is_master) {
            Some(attempt) if entry.record.outcome.is_none() => {
                let ending = format!("the ApplicationMaster ended with status {} before it unregistered", exit.0);
                attempt.diagnostics = shortened(format!("{ending}: {diagnostics}").trim_end_matches(": ").into());
            }
            _ => entry.session.note_end(container, diagnostics),
        }
    }

    fn attempt_ended(&mut self, app: AppId) {
        let (now, cause) = (self.rm.cluster().now, self.cause.clone());
        self.entry(app).session = Session::default();
        let record = self.edit(app);
        if let Some(attempt) = record.attempts.last_mut() {
            attempt.ended_at = Some(now);
            if let Some(cause) = cause.filter(|_| attempt.diagnostics.is_empty() && record.outcome.is_none()) {
                attempt.diagnostics = format!("the ApplicationMaster ended: {cause}");
            }
        }
        self.follow(app);
    }

    pub fn app_done(&mut self, app: AppId, state: FinalState) {
        let (at, cause) = (self.now(), self.cause.clone());
        let work = std::mem::take(&mut self.entry(app).work).into_blob();
        let work_pieces = self.journal.save_blob(Blob::Work, app, &work);
        let record = self.edit(app);
        let last = record.attempts.last().filter(|attempt| attempt.ended_at.is_some() && state == FinalState::Failed);
        let failure = last.map(|attempt| format!("in attempt {}, {}", attempt.number, attempt.diagnostics));
        let (state, status) = match state {
            FinalState::Killed => (AppState::Killed, FinalStatus::Killed),
            FinalState::Failed | FinalState::Finished => (AppState::Failed, FinalStatus::Failed),
        };
        let diagnostics = failure.or(cause).unwrap_or_default();
        // An ApplicationMaster that unregistered has already given the outcome.
        let outcome = record.outcome.get_or_insert(Outcome { state, status, at, diagnostics });
        let news = format!("{} is {} with status {}", record.id, outcome.state, outcome.status);
        (record.is_done, record.work_pieces, record.asked.program) = (true, work_pieces, Program::default());
        let file_pieces = std::mem::take(&mut record.file_pieces);
        self.journal.delete_blob(Blob::Files, app, file_pieces);
        self.done.push_back(app);
        self.announce(news);
    }
}
