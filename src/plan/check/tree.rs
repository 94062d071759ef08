//! The declared queues, with what each can really have.

use std::cmp::Reverse;

use serde::Serialize;

use super::Basis;
use super::cluster::Probe;
use crate::conf::SchedulerKind;
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::scheduler::QueueView;

/// The queues as they stand on the nodes of one label, or of none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Partition {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    pub basis: Basis,
    /// This and every other amount is `None` under [`Basis::Any`].
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    /// The leaves of the declared tree: the queues with no declared children.
    pub queues: Vec<QueueRow>,
    pub parents: Vec<QueueRow>,
}

/// One queue. Percentages are of the partition's memory.
#[derive(Clone, Debug, Serialize)]
pub struct QueueRow {
    pub path: String,
    /// For Fair, the share by weight.
    pub guaranteed_percent: f64,
    pub max_percent: f64,
    /// For Fair, the fair share when every queue is busy, which heeds minimums and maximums.
    pub guaranteed_mb: Option<i64>,
    pub max_mb: Option<i64>,
    /// The most that one user can hold.
    pub user_percent: f64,
    pub user_mb: Option<i64>,
    /// The most that ApplicationMasters can hold, when no other queue is busy.
    pub masters_percent: Option<f64>,
    /// The lowest cap on the number of applications, its ancestors' included.
    pub max_running_apps: Option<u32>,
    pub apps_at_once: Option<AppsAtOnce>,
    pub stopped: bool,
    /// True also for a leaf of the declared tree whose children are created on demand.
    pub is_parent: bool,
    /// The containers of 1 GB that it can count on; 0 if it is stopped, or too small for one user's job.
    #[serde(skip)]
    pub(crate) sure_containers: i64,
    /// Its place in a walk that takes each parent before its children.
    #[serde(skip)]
    pub(super) position: usize,
    #[serde(skip)]
    pub(super) view: QueueView,
}

/// How many applications of a leaf can run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct AppsAtOnce {
    /// When every queue is busy.
    pub busy: u32,
    /// When no other queue is.
    pub alone: u32,
}

impl Partition {
    /// The default partition, then each label that has nodes.
    pub(super) fn all(probe: &Probe) -> Vec<Self> {
        let partitions = probe.rm.cluster().partitions.iter().enumerate();
        let with_nodes = partitions.filter(|(index, partition)| *index == 0 || partition.node_count > 0);
        with_nodes.map(|(index, _)| Self::of(probe, PartitionId(index as _))).collect()
    }

    fn of(probe: &Probe, id: PartitionId) -> Self {
        let cluster = probe.rm.cluster();
        let total = cluster.partitions[id.index()].total;
        let known = |amount| (probe.basis != Basis::Any).then_some(amount);
        let mut partition = Self {
            label: cluster.label_name(id).into(),
            basis: probe.basis,
            memory_mb: known(total.memory_mb()),
            vcores: known(total.vcores()),
            ..Self::default()
        };
        let mut unvisited: Vec<(QueueId, Option<u32>)> = Vec::from_iter(cluster.queues.find("root").zip(Some(None)));
        while let Some((queue, cap_above)) = unvisited.pop() {
            let view = probe.rm.policy().describe(cluster, queue, id);
            let cap = [cap_above, view.max_running_apps, view.max_apps].into_iter().flatten().min();
            // Ids are in the order of the file, whatever order the scheduler keeps.
            let mut children = cluster.queues.children(queue).to_vec();
            children.sort_unstable_by_key(|child| Reverse(child.index()));
            let is_declared = |child: &QueueId| probe.rm.policy().describe(cluster, *child, id).is_declared;
            let is_leaf = view.is_leaf || (cluster.queues.parent(queue).is_some() && !children.iter().any(is_declared));
            unvisited.extend(children.into_iter().map(|child| (child, cap)));
            if view.is_declared {
                let position = partition.queues.len() + partition.parents.len();
                let rows = if is_leaf { &mut partition.queues } else { &mut partition.parents };
                rows.push(QueueRow { position, ..QueueRow::of(probe, cluster.queues.path(queue), view, cap, &total) });
            }
        }
        partition
    }
}

impl QueueRow {
    fn of(probe: &Probe, path: &str, view: QueueView, cap: Option<u32>, total: &Resource) -> Self {
        let is_known = probe.basis != Basis::Any;
        let known = |amount: Resource| is_known.then_some(amount.memory_mb());
        let percent = |part: Resource| tidy(100.0 * part.memory_mb() as f64 / total.memory_mb() as f64);
        Self {
            path: path.into(),
            guaranteed_percent: tidy(view.guaranteed_percent),
            max_percent: tidy(view.max_percent),
            guaranteed_mb: known(view.guaranteed),
            max_mb: known(view.maximum),
            user_percent: percent(view.user_limit),
            user_mb: known(view.user_limit),
            masters_percent: view.master_limit.map(percent),
            max_running_apps: cap,
            apps_at_once: (is_known && view.is_leaf).then(|| AppsAtOnce::of(probe, &view, cap)),
            stopped: view.is_stopped,
            sure_containers: sure_containers(probe, &view, cap),
            is_parent: !view.is_leaf,
            position: 0,
            view,
        }
    }
}

fn sure_containers(probe: &Probe, view: &QueueView, cap: Option<u32>) -> i64 {
    let task = probe.rounded(Resource::new(1024, 1));
    let masters = view.master_limit.filter(|_| probe.site().scheduler == SchedulerKind::Fair).unwrap_or(view.maximum);
    let has_room = probe.count_in(task, view.user_limit) > 2 && probe.count_in(task, masters) > 0;
    // Nodes can run out of vcores first, even where shares count only memory.
    let total = probe.rm.cluster().total;
    let part = view.guaranteed.memory_mb() as f64 / total.memory_mb().max(1) as f64;
    let guaranteed = (part * probe.count_in(task, total) as f64) as i64;
    if has_room && view.is_leaf && !view.is_stopped && cap != Some(0) {
        probe.count_in(task, view.maximum).min(guaranteed)
    } else {
        0
    }
}

/// Three decimals, and 0 for a part of nothing.
fn tidy(percent: f64) -> f64 {
    if percent.is_finite() { (percent * 1e3).round() / 1e3 + 0.0 } else { 0.0 }
}

impl AppsAtOnce {
    fn of(probe: &Probe, view: &QueueView, cap: Option<u32>) -> Self {
        let masters_in = |room| probe.count_in(probe.master(), room);
        // The Capacity Scheduler starts a queue's first application whatever the limit.
        let exempt = i64::from(probe.site().scheduler == SchedulerKind::Capacity);
        let most = if view.is_stopped { 0 } else { masters_in(view.maximum).min(cap.unwrap_or(u32::MAX).into()) };
        let under = |limit: Resource| masters_in(limit).max(exempt).min(most) as u32;
        let Some(limit) = view.master_limit else {
            return Self { busy: under(view.maximum), alone: under(view.maximum) };
        };
        // The limit is a part of what the queue can reach, which in a busy cluster is its guarantee.
        let mut when_busy = limit;
        for i in [Resource::MEMORY].into_iter().chain((view.guaranteed.vcores() > 0).then_some(Resource::VCORES)) {
            let reach = view.guaranteed[i] as f64 / view.maximum[i].max(1) as f64;
            when_busy[i] = (limit[i] as f64 * reach.min(1.0)).round() as i64;
        }
        Self { busy: under(when_busy), alone: under(limit) }
    }
}
