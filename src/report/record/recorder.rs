//! What each change of the ResourceManager adds to the report.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::containers::ContainerLog;
use super::guarantees::Guarantees;
use super::ideal::ideal_runtime_ms;
use super::ledger::Ledger;
use super::pace::SamplePace;
use super::usage::Usage;
use crate::conf::SchedulerKind;
use crate::model::{AppId, AppTable, Depth, Exit, InputError, Millis, NodeId, QueueId, next_on_grid};
use crate::report::waits::Waits;
use crate::report::{AppRow, AppState, LostWork, RunReport, SloResult, Summary};
use crate::rm::{Change, Cluster, Container, DemandChange, FinalState, Names, NodeState, ResourceManager};
use crate::scenario::Scenario;
use crate::sim::{Ending, Observer};
use crate::workload::Job;

const MAX_ROWS_RESERVED: f64 = 1e6;

pub(super) struct Recorder<'a, 'log> {
    scenario: &'a Scenario,
    /// Only `apps` is filled before the run has finished.
    pub report: RunReport,
    ledgers: AppTable<Ledger>,
    usage: Usage,
    waits: Waits,
    guarantees: Guarantees,
    log: Option<&'a mut ContainerLog<'log>>,
    /// FIFO has one queue, so its applications are reported under the queues that they asked for.
    asked_queues: Option<Names>,
    notes: Vec<String>,
    tallies: Tallies,
    pace: SamplePace,
}

#[derive(Default)]
struct Tallies {
    containers: u64,
    peak_containers: u64,
    second_end_ms: Millis,
    grants_in_second: u64,
    peak_grants: u64,
    lost_containers: u64,
    preempted_mb_ms: i128,
    failed_mb_ms: i128,
}

impl<'a, 'log> Recorder<'a, 'log> {
    pub(super) fn new(scenario: &'a Scenario, log: Option<&'a mut ContainerLog<'log>>) -> Result<Self, InputError> {
        // A list that doubles holds its rows twice for a moment, and that can be the peak of a large run.
        let rows = (scenario.workload.expected_jobs() * 1.05).min(MAX_ROWS_RESERVED) as usize;
        Ok(Self {
            scenario,
            report: RunReport { apps: Vec::with_capacity(rows), ..RunReport::default() },
            ledgers: AppTable::default(),
            usage: Usage::new(),
            waits: Waits::new(&scenario.conf)?,
            guarantees: Guarantees::default(),
            log,
            asked_queues: (scenario.conf.scheduler()? == SchedulerKind::Fifo).then(Names::default),
            notes: scenario.assumptions.iter().cloned().chain(scenario.conf.remarks()?).collect(),
            tallies: Tallies::default(),
            pace: SamplePace::new(),
        })
    }

    #[inline(always)]
    fn apply(&mut self, rm: &ResourceManager, change: &Change) {
        let (cluster, now) = (rm.cluster(), rm.cluster().now);
        match *change {
            Change::Allocated(ref container) => self.granted(cluster, container),
            Change::Demand { app, ref change, .. } => self.demand_changed(rm, app, change),
            Change::Ended(ref container, exit) => self.container_ended(rm, container, exit),
            Change::Recovered(ref container) => self.hold(cluster, container, 1),
            Change::Forgotten(ref container) => _ = self.release(cluster, container),
            Change::Reserved(reservation) | Change::Unreserved(reservation) => {
                self.waits.room.note(reservation.node, 0)
            }
            Change::NodeAdded(node) | Change::NodeRemoved(node) => {
                self.waits.room.note(node, 0);
                self.note_cluster_size(now, cluster);
            }
            Change::Accepted { app, queue } => {
                let queue = self.file_under(cluster, row_of(app), queue);
                self.ledgers.insert(app, Ledger::new(queue));
            }
            Change::Moved { app, to, .. } => {
                let queue = self.file_under(cluster, row_of(app), to);
                self.ledgers[app].move_to(now, queue, &cluster.apps[app].attempt, &mut self.usage);
                self.waits.regroup(now, rm, app);
            }
            Change::Done { app, .. } => self.close(now, cluster, app),
            Change::LaunchMaster(_) | Change::Marked(_) | Change::AttemptEnded { .. } => {}
        }
    }

    /// Writes a queue's path into a row, and returns the id under which that queue is measured.
    fn file_under(&mut self, cluster: &Cluster, row: usize, queue: QueueId) -> QueueId {
        let row = &mut self.report.apps[row];
        let (path, id) = match &mut self.asked_queues {
            Some(names) => {
                let id = QueueId(names.intern(&rooted(&row.queue)));
                (names.name(id.0), id)
            }
            None => (cluster.queues.path(queue), queue),
        };
        // Mostly the row has the path already, in memory that it shares with the workload.
        if *row.queue != *path {
            row.queue = path.into();
        }
        id
    }

    #[inline(always)]
    fn hold(&mut self, cluster: &Cluster, container: &Container, count: i32) {
        let size = cluster.size(container.size);
        self.usage.queue(self.ledgers[container.id.app].queue).hold(cluster.now, count.into(), &size, 1);
        self.waits.room.note(container.node, count);
        let tallies = &mut self.tallies;
        tallies.containers = tallies.containers.wrapping_add_signed(count.into());
        tallies.peak_containers = tallies.peak_containers.max(tallies.containers);
    }

    /// Takes a container off the books, and returns the MB-milliseconds that it held.
    #[inline(always)]
    fn release(&mut self, cluster: &Cluster, container: &Container) -> i64 {
        self.hold(cluster, container, -1);
        self.ledgers[container.id.app].charge(&cluster.size(container.size), cluster.now - container.granted_at)
    }

    #[inline(always)]
    fn granted(&mut self, cluster: &Cluster, container: &Container) {
        self.hold(cluster, container, 1);
        let app = container.id.app;
        self.ledgers[app].count_grant(container, &mut self.report.apps[row_of(app)]);
        let tallies = &mut self.tallies;
        if cluster.now >= tallies.second_end_ms {
            (tallies.second_end_ms, tallies.grants_in_second) = (next_on_grid(0, 1000, cluster.now + 1), 0);
        }
        tallies.grants_in_second += 1;
        tallies.peak_grants = tallies.peak_grants.max(tallies.grants_in_second);
    }

    #[inline]
    fn demand_changed(&mut self, rm: &ResourceManager, id: AppId, change: &DemandChange) {
        let (now, ledger) = (rm.cluster().now, &mut self.ledgers[id]);
        let attempt =
            rm.cluster().apps.get(id).map(|app| &app.attempt).filter(|attempt| !attempt.asks.active().is_empty());
        ledger.want(now, attempt.map(|attempt| attempt.pending.memory_mb()), &mut self.usage);
        let DemandChange { slot, before, after } = *change;
        // Most changes are one grant out of many, which leaves the most urgent ask as it was.
        if 0 < after.count
            && after.count < before.count
            && (before.size, before.partition) == (after.size, after.partition)
        {
            return;
        }
        if let Some(table) =
            attempt.and_then(|attempt| attempt.asks.tables().get(slot.index())).filter(|_| after.count > 0)
        {
            ledger.note_preference(slot, table.row_count() > 1);
        }
        self.waits.regroup(now, rm, id);
    }

    #[inline]
    fn container_ended(&mut self, rm: &ResourceManager, container: &Container, exit: Exit) {
        let (cluster, app) = (rm.cluster(), container.id.app);
        let mb_ms = self.release(cluster, container);
        if let Some(log) = &mut self.log {
            log.write(cluster, &self.report.apps[row_of(app)], container, Some(exit));
        }
        if exit == Exit::SUCCESS || !loses_work(rm, container, exit) {
            return;
        }
        self.ledgers[app].lose(mb_ms);
        self.tallies.lost_containers += 1;
        if exit == Exit::PREEMPTED {
            self.report.apps[row_of(app)].preempted_containers += 1;
            self.tallies.preempted_mb_ms += i128::from(mb_ms);
        } else {
            self.tallies.failed_mb_ms += i128::from(mb_ms);
        }
    }

    fn close(&mut self, now: Millis, cluster: &Cluster, app: AppId) {
        let Some(ledger) = self.ledgers.remove(app) else { return };
        let row = &mut self.report.apps[row_of(app)];
        ledger.close(row);
        row.waits = self.waits.settle(now, cluster, app, &row.user);
    }

    fn note_cluster_size(&mut self, now: Millis, cluster: &Cluster) {
        self.usage.cluster.memory_mb.set(now, cluster.total.memory_mb());
        self.usage.cluster.vcores.set(now, cluster.total.vcores());
    }

    fn take_sample(&mut self, now: Millis, rm: &ResourceManager) {
        self.usage.advance(now);
        self.waits.sample(now, rm);
        self.note_cluster_size(now, rm.cluster());
        self.usage.cluster.reserved_mb.set(now, self.waits.room.reserved_mb);
        self.usage.cluster.stranded_mb.set(now, self.waits.room.stranded_mb);
        if self.asked_queues.is_none() {
            self.guarantees.sample(now, rm, self.waits.blocked(), &mut self.usage);
        }
        self.pace.sampled(self.waits.group_count());
    }

    /// Gives the queue names of applications that no queue took the paths of those queues, where there are any.
    fn resolve_queue_names(&mut self, cluster: &Cluster) {
        let paths = cluster.queues.iter().map(|queue| cluster.queues.path(queue));
        let by_name: FxHashMap<&str, &str> = paths.filter_map(|path| Some((path.rsplit_once('.')?.1, path))).collect();
        for row in self.report.apps.iter_mut().filter(|row| !row.queue.starts_with("root.")) {
            row.queue = by_name.get(&*row.queue).map_or_else(|| rooted(&row.queue).into(), |path| (*path).into());
        }
    }

    fn summarise(&mut self, end_ms: Millis, cluster: &Cluster) {
        let (scenario, tallies, apps) = (self.scenario, &self.tallies, &self.report.apps);
        let mut summary = Summary {
            scenario: scenario.name.clone(),
            scheduler: cluster.site.scheduler.name().into(),
            seed: scenario.seed,
            nodes: scenario.nodes.len() as u64,
            cluster_memory_mb: scenario.nodes.iter().map(|node| node.size.memory_mb).sum(),
            cluster_vcores: scenario.nodes.iter().map(|node| node.size.vcores).sum(),
            warmup_ms: scenario.warmup_ms,
            peak_containers: tallies.peak_containers,
            peak_grants_per_second: tallies.peak_grants,
            utilisation: self.usage.utilisation(end_ms),
            lost_work: LostWork {
                containers: tallies.lost_containers,
                preempted_mb_seconds: (tallies.preempted_mb_ms / 1000) as i64,
                failed_mb_seconds: (tallies.failed_mb_ms / 1000) as i64,
            },
            slos: scenario.slos.iter().map(|slo| SloResult::of(slo, apps)).collect(),
            notes: std::mem::take(&mut self.notes),
            ..Summary::of(apps)
        };
        let path_of = |queue: QueueId| match &self.asked_queues {
            Some(names) => names.name(queue.0),
            None => cluster.queues.path(queue),
        };
        for queue in self.usage.queue_ids() {
            if let Ok(position) = summary.queues.binary_search_by(|known| known.queue.as_str().cmp(path_of(queue))) {
                self.usage.describe(queue, end_ms, &mut summary.queues[position]);
            }
        }
        self.report.summary = summary;
        self.report.timeline = self.usage.timeline(end_ms, |queue| path_of(queue).into());
    }
}

impl Observer for Recorder<'_, '_> {
    fn next_sample_ms(&self) -> Millis {
        self.pace.next_ms
    }

    fn sample(&mut self, until: Millis, rm: &ResourceManager) {
        while self.pace.next_ms < until {
            self.take_sample(self.pace.next_ms, rm);
        }
    }

    fn submitted(&mut self, now: Millis, _: AppId, job: &Arc<Job>) {
        let is_warmup = now < self.scenario.warmup_ms;
        if !is_warmup {
            self.usage.start_measuring(now);
        }
        self.report.apps.push(AppRow {
            app: job.id.clone(),
            user: job.user.clone(),
            queue: job.queue.clone(),
            is_warmup,
            submit_ms: now,
            ideal_runtime_ms: ideal_runtime_ms(job, &self.scenario.timing),
            deadline_ms: job.deadline_ms.map(|allowed_ms| job.submit_ms + allowed_ms),
            recorded_runtime_ms: job.recorded.runtime_ms.map(|ms| ms + job.recorded.linger_ms),
            recorded_memory_mb_seconds: job.recorded.memory_mb_seconds,
            ..AppRow::default()
        });
    }

    fn changed(&mut self, rm: &ResourceManager) {
        let now = rm.cluster().now;
        self.usage.advance(now);
        rm.changes().iter().for_each(|change| self.apply(rm, change));
        self.waits.room.catch_up(rm);
        self.pace.changed(now, self.waits.group_count());
    }

    fn remark(&mut self, text: String) {
        self.notes.push(text);
    }

    fn ended(&mut self, now: Millis, app: AppId, ending: Ending) {
        let row = &mut self.report.apps[row_of(app)];
        (row.state, row.finish_ms, row.reason) = match ending {
            Ending::Succeeded => (AppState::Succeeded, Some(now), None),
            Ending::Failed(reason) => (AppState::Failed, Some(now), Some(reason)),
            Ending::Killed(reason) => (AppState::Killed, Some(now), Some(reason)),
            Ending::Rejected(refusal) => {
                row.rejection = Some(refusal.reason);
                (AppState::Rejected, None, Some(refusal.detail))
            }
            Ending::Unfinished(reason) => (AppState::Unfinished, None, Some(reason)),
        };
        if row.state == AppState::Succeeded {
            row.wait_ms = row.wait_ms.or(row.start_ms.map(|start_ms| start_ms - row.submit_ms));
        }
    }

    fn prefetch(&self, app: AppId, depth: Depth) {
        if let Some(ledger) = self.ledgers.prefetch(app, depth).filter(|_| depth == Depth::Part) {
            self.usage.prefetch(ledger.queue);
        }
    }

    fn prefetch_node(&self, node: NodeId) {
        self.waits.room.prefetch(node);
    }

    fn finished(&mut self, now: Millis, rm: &ResourceManager) {
        let cluster = rm.cluster();
        for (id, _) in cluster.apps.iter() {
            for container in cluster.containers_of(id) {
                self.ledgers[id].charge(&cluster.size(container.size), now - container.granted_at);
                if let Some(log) = &mut self.log {
                    log.write(cluster, &self.report.apps[row_of(id)], container, None);
                }
            }
            let row = &mut self.report.apps[row_of(id)];
            if let Some(obstacle) =
                self.waits.obstacle(cluster, id, &row.user).filter(|_| row.state == AppState::Unfinished)
            {
                row.reason = Some(format!("it was stuck, because {}", obstacle.meaning()));
            }
            self.close(now, cluster, id);
        }
        self.resolve_queue_names(cluster);
        self.summarise(now, cluster);
    }
}

/// Applications are numbered from 1, in the order of their rows.
fn row_of(app: AppId) -> usize {
    app.index() - 1
}

fn rooted(queue: &str) -> String {
    if queue == "root" || queue.starts_with("root.") { queue.into() } else { format!("root.{queue}") }
}

/// Whether a container that did not succeed was taken from its application, and not given up by it.
fn loses_work(rm: &ResourceManager, container: &Container, exit: Exit) -> bool {
    let (cluster, id) = (rm.cluster(), container.id);
    let ended_well = |change: &Change| *change == Change::Done { app: id.app, state: FinalState::Finished };
    match (exit, cluster.apps.get(id.app)) {
        (Exit::STOPPED_BY_MASTER, _) => false,
        (Exit::ABORTED, Some(app)) => {
            app.attempt.number != id.attempt || cluster.node(container.node).state == NodeState::Gone
        }
        (Exit::ABORTED, None) => !rm.changes().iter().rev().any(ended_well),
        _ => true,
    }
}
