//! Applications and attempts: from submission, through retries, to a final state.

use std::collections::VecDeque;

use super::scheduler::Sent;
use super::{
    App, Attempt, AttemptState, Change, Demand, FinalState, MAX_APP_NUMBER, Reason, Refusal, ResourceManager, Row,
    Submission, java_order,
};
use crate::model::{AppId, AskKey, Exit, NEVER, NodeId};

/// Something that follows from a call, once the scheduler has returned.
#[derive(Clone, Copy, Debug)]
enum Step {
    CollectMaster,
    /// Then the application ends, or with `None` tries again.
    RemoveAttempt(Option<FinalState>),
    AddAttempt,
    AskForMaster,
    RemoveApp(FinalState),
}

/// Hadoop passes each step through one queue of events, some after detours. When a call ends several attempts, their
/// steps therefore interleave, and a step here goes to the back once for each detour.
#[derive(Debug, Default)]
pub(super) struct Steps(VecDeque<(AppId, Step, u8)>);

impl ResourceManager {
    pub(super) fn submit(&mut self, id: AppId, submission: &Submission) -> Result<(), Refusal> {
        self.accept(id, submission, false)?;
        self.policy.attempt_added(&mut self.cluster, id);
        self.ask_for_master(id);
        Ok(())
    }

    /// Has the scheduler admit an application, and enters it with a first attempt that the scheduler has not yet seen.
    pub(super) fn accept(&mut self, id: AppId, submission: &Submission, recovering: bool) -> Result<(), Refusal> {
        let cluster = &mut self.cluster;
        if id.0 > MAX_APP_NUMBER || cluster.apps.get(id).is_some() {
            return Err(Reason::Misuse.because(format!("application {} is in use or above {MAX_APP_NUMBER}", id.0)));
        }
        let admission = self.policy.admit(cluster, submission, recovering)?;
        let size = cluster.intern_size(admission.master);
        let app = App {
            id,
            user: cluster.intern_user(&submission.user),
            queue: admission.queue,
            attempt: Attempt::new(1, cluster.epoch, cluster.now),
            priority: admission.priority,
            master_ask: Demand { count: 1, size, partition: admission.master_partition },
            label: submission.label.as_deref().map(|label| cluster.intern_label(label)),
            submission: Box::new(submission.clone()),
            submitted_at: cluster.now,
            deadline: admission.lifetime_ms.map_or(NEVER, |lifetime| cluster.now + lifetime),
            unheard_by_last_attempt: Vec::new(),
            ran_on: Vec::new(),
            failures: 0,
            master_crashes: Vec::new(),
        };
        cluster.apps.insert(id, app);
        if !recovering {
            cluster.changes.push(Change::Accepted { app: id, queue: admission.queue });
        }
        Ok(())
    }

    pub(super) fn register(&mut self, id: AppId) -> Result<(), Refusal> {
        let now = self.cluster.now;
        let attempt = &mut self.known_app(id)?.attempt;
        if attempt.state != AttemptState::Launched {
            return Err(Reason::Misuse.because("an ApplicationMaster registers once, after it has been launched"));
        }
        (attempt.state, attempt.last_heard_at) = (AttemptState::Running, now);
        Ok(())
    }

    pub(super) fn finish(&mut self, id: AppId) -> Result<(), Refusal> {
        self.hear_from_master(id)?.state = AttemptState::Finishing;
        Ok(())
    }

    /// Killing an application that has ended, or is finishing, does nothing.
    pub(super) fn kill(&mut self, id: AppId) -> Result<(), Refusal> {
        if self.cluster.apps.get(id).is_some_and(|app| app.attempt.state != AttemptState::Finishing) {
            self.end_attempt(id, Some(FinalState::Killed));
        }
        Ok(())
    }

    pub(super) fn move_app(&mut self, id: AppId, queue: &str) -> Result<(), Refusal> {
        let app = self.known_app(id)?;
        if app.attempt.state == AttemptState::Finishing {
            return Err(Reason::Misuse.because("an application that is finishing cannot be moved"));
        }
        let from = app.queue;
        let cluster = &mut self.cluster;
        let to = self.policy.move_app(cluster, id, queue)?;
        let app = &mut cluster.apps[id];
        app.queue = to;
        app.attempt.containers.iter().for_each(|(_, slot)| cluster.store[slot].container.queue = to);
        for node in &app.attempt.reserved_nodes {
            cluster.nodes[node.index()].reservation.iter_mut().for_each(|reservation| reservation.queue = to);
        }
        cluster.changes.push(Change::Moved { app: id, from, to });
        Ok(())
    }

    pub(super) fn set_priority(&mut self, id: AppId, priority: i32) -> Result<(), Refusal> {
        self.known_app(id)?;
        self.policy.set_priority(&mut self.cluster, id, priority)
    }

    /// Takes the steps that the call has made necessary, until there are none.
    #[inline]
    pub(super) fn follow_through(&mut self) {
        while !self.cluster.master_news.is_empty() || !self.steps.0.is_empty() {
            for (app, ending) in std::mem::take(&mut self.cluster.master_news) {
                match ending {
                    None => self.steps.0.push_back((app, Step::CollectMaster, 0)),
                    Some((node, exit)) => self.master_ended(app, Some(node), exit),
                }
            }
            match self.steps.0.pop_front() {
                Some((app, step, 0)) => self.take_step(app, step),
                Some((app, step, detours)) => self.steps.0.push_back((app, step, detours - 1)),
                None => {}
            }
        }
    }

    fn take_step(&mut self, id: AppId, step: Step) {
        match step {
            Step::CollectMaster => self.collect_master(id),
            Step::RemoveAttempt(outcome) => {
                self.remove_attempt(id);
                let detours = u8::from(outcome != Some(FinalState::Finished));
                self.steps.0.push_back((id, outcome.map_or(Step::AddAttempt, Step::RemoveApp), detours));
            }
            Step::AddAttempt => {
                let cluster = &mut self.cluster;
                let app = &mut cluster.apps[id];
                app.unheard_by_last_attempt = std::mem::take(&mut app.attempt.completed);
                app.attempt = Attempt::new(app.attempt.number + 1, cluster.epoch, cluster.now);
                self.policy.attempt_added(cluster, id);
                self.steps.0.push_back((id, Step::AskForMaster, 0));
            }
            Step::AskForMaster => self.ask_for_master(id),
            Step::RemoveApp(state) => {
                self.policy.app_removed(&mut self.cluster, id);
                self.cluster.apps.remove(id);
                self.cluster.changes.push(Change::Done { app: id, state });
            }
        }
    }

    pub(super) fn ask_for_master(&mut self, id: AppId) {
        let cluster = &mut self.cluster;
        let app = &mut cluster.apps[id];
        let Demand { size, partition, .. } = app.master_ask;
        let eligible_nodes = cluster.partitions[partition.index()].node_count as f64;
        if (app.master_crashes.len() as f64) < f64::from(cluster.site.am_blacklisting_threshold) * eligible_nodes {
            app.attempt.blacklist.extend(&app.master_crashes);
        }
        let slot = app.attempt.asks.slot(AskKey::MASTER);
        let change = cluster.set_demand(id, slot, Row { count: 1, size, relax: true }, partition);
        self.policy.demand_changed(cluster, id, change);
        self.policy.master_called(cluster, id, Sent { rows: true, blacklist: false });
    }

    fn collect_master(&mut self, id: AppId) {
        let cluster = &mut self.cluster;
        if cluster.apps[id].attempt.state != AttemptState::Scheduled {
            return;
        }
        self.policy.master_called(cluster, id, Sent::default());
        let mut master = None;
        cluster.hand_over(id, |container| master = master.or(Some(*container)));
        cluster.changes.extend(master.map(Change::LaunchMaster));
        let attempt = &mut cluster.apps[id].attempt;
        attempt.master = master.map(|container| container.id);
        (attempt.state, attempt.last_heard_at) = (AttemptState::Launched, cluster.now);
        attempt.blacklist.clear();
    }

    /// Settles the fate of an attempt whose ApplicationMaster has ended on `node`, or else fallen silent.
    pub(super) fn master_ended(&mut self, id: AppId, node: Option<NodeId>, exit: Exit) {
        let cluster = &mut self.cluster;
        let app = &mut cluster.apps[id];
        match app.attempt.state {
            AttemptState::Ended => return,
            AttemptState::Finishing => return self.end_attempt(id, Some(FinalState::Finished)),
            AttemptState::Scheduled | AttemptState::Launched | AttemptState::Running => {}
        }
        let site = &cluster.site;
        if let Some(node) = node.filter(|_| site.am_blacklisting_enabled && blames_node(exit)) {
            let host = cluster.nodes[node.index()].host;
            app.master_crashes.retain(|other| *other != host);
            app.master_crashes.push(host);
        }
        app.failures += u32::from(!exit.is_blameless());
        let stated = app.submission.max_attempts.filter(|attempts| *attempts > 0);
        let limit = stated.map_or(site.am_max_attempts as u32, |n| n.min(site.am_global_max_attempts as u32));
        let retries = limit > 1 && app.failures < limit;
        self.end_attempt(id, (!retries).then_some(FinalState::Failed));
    }

    fn end_attempt(&mut self, id: AppId, outcome: Option<FinalState>) {
        self.cluster.apps[id].attempt.state = AttemptState::Ended;
        let detours = if outcome == Some(FinalState::Finished) { 1 } else { 2 };
        self.steps.0.push_back((id, Step::RemoveAttempt(outcome), detours));
    }

    fn remove_attempt(&mut self, id: AppId) {
        let cluster = &mut self.cluster;
        for container in cluster.containers_in_hadoop_order(id) {
            self.policy.end_container(cluster, container, Exit::ABORTED);
        }
        let mut reserved = cluster.apps[id].attempt.reserved_nodes.clone();
        let buckets = java_order::map_buckets(reserved.len());
        java_order::sort_by_bucket(&mut reserved, buckets, |node| java_order::node_hash(cluster.node_name(*node)));
        for node in reserved {
            self.policy.cancel_reservation(cluster, node);
        }
        while let Some(&slot) = cluster.apps[id].attempt.asks.active().last() {
            let key = &cluster.apps[id].attempt.asks[slot];
            let change = cluster.set_demand(id, slot, Row { count: 0, ..key.any }, key.partition);
            self.policy.demand_changed(cluster, id, change);
        }
        self.policy.attempt_removed(cluster, id);
        cluster.changes.push(Change::AttemptEnded { app: id, attempt: cluster.apps[id].attempt.number });
    }

    #[inline]
    pub(super) fn known_app(&mut self, id: AppId) -> Result<&mut App, Refusal> {
        let app = self.cluster.apps.get_mut(id);
        app.ok_or_else(|| Reason::Misuse.because(format!("application {} is unknown or has ended", id.0)))
    }

    /// Notes that a registered ApplicationMaster is alive.
    #[inline]
    pub(super) fn hear_from_master(&mut self, id: AppId) -> Result<&mut Attempt, Refusal> {
        let now = self.cluster.now;
        let attempt = &mut self.known_app(id)?.attempt;
        if !matches!(attempt.state, AttemptState::Running | AttemptState::Finishing) {
            return Err(Reason::NotRegistered.because("the ApplicationMaster has not registered"));
        }
        attempt.last_heard_at = now;
        Ok(attempt)
    }
}

/// Whether an ApplicationMaster's exit suggests a bad node. The codes from -100 to -107 all have other causes.
fn blames_node(exit: Exit) -> bool {
    exit != Exit::SUCCESS && !(Exit::KILLED_AFTER_APP..=Exit::ABORTED).contains(&exit)
}
