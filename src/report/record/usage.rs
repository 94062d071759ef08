//! What each queue holds and asks for over time. The steps of the timeline double as the run grows.

use super::gauge::Gauge;
use crate::model::{Millis, QueueId, Resource, prefetch};
use crate::report::{Load, QueueSummary, QueueTimeline, Timeline, Utilisation, ratio};

/// A timeline has between half of this and this many steps, unless the run is short.
const MAX_STEPS: usize = 400;
const FIRST_STEP_MS: Millis = 1000;

#[derive(Clone, Debug, Default)]
pub(super) struct QueueUsage {
    pub memory_mb: Gauge,
    pub vcores: Gauge,
    pub containers: Gauge,
    pub pending_mb: Gauge,
    pub held_apps: Gauge,
    /// 1 while the queue is kept below its guarantee.
    pub below_guarantee: Gauge,
    pub peak_memory_mb: i64,
}

impl QueueUsage {
    /// Takes on containers that add up to `size`, or with a `sign` of -1 gives them up.
    #[inline]
    pub(super) fn hold(&mut self, now: Millis, sign: i64, size: &Resource, containers: i64) {
        self.memory_mb.add(now, sign * size.memory_mb());
        self.vcores.add(now, sign * size.vcores());
        self.containers.add(now, sign * containers);
        self.peak_memory_mb = self.peak_memory_mb.max(self.memory_mb.level);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct ClusterUsage {
    pub memory_mb: Gauge,
    pub vcores: Gauge,
    pub reserved_mb: Gauge,
    pub stranded_mb: Gauge,
}

/// The areas under the gauges of the timeline, up to the end of a step.
struct StepEnd {
    cluster_memory_mb: f64,
    queues: Vec<[f64; 5]>,
}

/// The gauges as they were when the measured part of the run began.
#[derive(Default)]
struct Baseline {
    at_ms: Millis,
    cluster: ClusterUsage,
    queues: Vec<QueueUsage>,
}

pub(super) struct Usage {
    pub cluster: ClusterUsage,
    queues: Vec<QueueUsage>,
    step_ms: Millis,
    step_ends: Vec<StepEnd>,
    baseline: Option<Baseline>,
}

impl Usage {
    pub(super) fn new() -> Self {
        Self {
            cluster: ClusterUsage::default(),
            queues: Vec::new(),
            step_ms: FIRST_STEP_MS,
            step_ends: Vec::new(),
            baseline: None,
        }
    }

    #[inline]
    pub(super) fn queue(&mut self, queue: QueueId) -> &mut QueueUsage {
        if queue.index() >= self.queues.len() {
            self.queues.resize_with(queue.index() + 1, QueueUsage::default);
        }
        &mut self.queues[queue.index()]
    }

    #[inline]
    pub(super) fn prefetch(&self, queue: QueueId) {
        self.queues.get(queue.index()).inspect(|usage| prefetch(*usage));
    }

    /// Closes the steps that ended before `now`. Must come before any change at that moment.
    #[inline]
    pub(super) fn advance(&mut self, now: Millis) {
        if now > self.open_step_end_ms() {
            self.close_steps(now);
        }
    }

    fn open_step_end_ms(&self) -> Millis {
        (self.step_ends.len() as Millis + 1) * self.step_ms
    }

    #[cold]
    fn close_steps(&mut self, now: Millis) {
        while now > self.step_ms.saturating_mul(MAX_STEPS as Millis) {
            self.step_ms *= 2;
            self.step_ends = self.step_ends.drain(..).skip(1).step_by(2).collect();
        }
        while now > self.open_step_end_ms() {
            self.close_step(self.open_step_end_ms());
        }
    }

    fn close_step(&mut self, end_ms: Millis) {
        let areas = |queue: &QueueUsage| {
            let area = |gauge: &Gauge| gauge.rough_area(end_ms);
            let QueueUsage { memory_mb, vcores, containers, pending_mb, held_apps, .. } = queue;
            [area(memory_mb), area(vcores), area(containers), area(pending_mb), area(held_apps)]
        };
        let cluster_memory_mb = self.cluster.memory_mb.rough_area(end_ms);
        self.step_ends.push(StepEnd { cluster_memory_mb, queues: self.queues.iter().map(areas).collect() });
    }

    /// Starts the averages, unless they have started.
    pub(super) fn start_measuring(&mut self, now: Millis) {
        self.baseline.get_or_insert_with(|| Baseline {
            at_ms: now,
            cluster: self.cluster.clone(),
            queues: self.queues.clone(),
        });
    }

    /// The area under one of the cluster's gauges since the averages started.
    fn cluster_area(&self, end_ms: Millis, gauge: fn(&ClusterUsage) -> Gauge) -> f64 {
        let since =
            |baseline: &Baseline| gauge(&self.cluster).area(end_ms) - gauge(&baseline.cluster).area(baseline.at_ms);
        self.baseline.as_ref().map_or(0, since) as f64
    }

    /// The area under one of a queue's gauges since the averages started.
    fn queue_area(&self, queue: QueueId, end_ms: Millis, gauge: fn(&QueueUsage) -> Gauge) -> f64 {
        let area = |queues: &[QueueUsage], at_ms| queues.get(queue.index()).map_or(0, |usage| gauge(usage).area(at_ms));
        self.baseline.as_ref().map_or(0, |baseline| area(&self.queues, end_ms) - area(&baseline.queues, baseline.at_ms))
            as f64
    }

    fn share_of_memory(&self, mb_ms: f64, end_ms: Millis) -> f64 {
        ratio(mb_ms, self.cluster_area(end_ms, |cluster| cluster.memory_mb))
    }

    pub(super) fn queue_ids(&self) -> impl Iterator<Item = QueueId> + use<> {
        (0..self.queues.len() as u32).map(QueueId)
    }

    pub(super) fn utilisation(&self, end_ms: Millis) -> Utilisation {
        let used = |gauge| self.queue_ids().map(|queue| self.queue_area(queue, end_ms, gauge)).sum();
        Utilisation {
            memory: self.share_of_memory(used(|queue| queue.memory_mb), end_ms),
            vcores: ratio(used(|queue| queue.vcores), self.cluster_area(end_ms, |cluster| cluster.vcores)),
            reserved: self.share_of_memory(self.cluster_area(end_ms, |cluster| cluster.reserved_mb), end_ms),
            stranded: self.share_of_memory(self.cluster_area(end_ms, |cluster| cluster.stranded_mb), end_ms),
        }
    }

    /// Fills in what a queue's summary takes from its gauges.
    pub(super) fn describe(&self, queue: QueueId, end_ms: Millis, summary: &mut QueueSummary) {
        summary.memory_share = self.share_of_memory(self.queue_area(queue, end_ms, |queue| queue.memory_mb), end_ms);
        summary.peak_memory_mb = self.queues[queue.index()].peak_memory_mb;
        summary.below_guarantee_ms = self.queue_area(queue, end_ms, |queue| queue.below_guarantee) as Millis;
    }

    /// Ends the last step, and turns the areas into averages.
    pub(super) fn timeline(&mut self, end_ms: Millis, path_of: impl Fn(QueueId) -> String) -> Timeline {
        self.advance(end_ms);
        if end_ms > 0 {
            self.close_step(end_ms);
        }
        let average = |step: usize, area: &dyn Fn(&StepEnd) -> f64| {
            let before = step.checked_sub(1).map_or(0.0, |before| area(&self.step_ends[before]));
            (area(&self.step_ends[step]) - before) / self.step_ms.min(end_ms - step as Millis * self.step_ms) as f64
        };
        let steps = || 0..self.step_ends.len();
        let load = |queue: QueueId, step| {
            let [memory_mb, vcores, containers, pending_mb, held_apps] = std::array::from_fn(|gauge| {
                average(step, &|end| end.queues.get(queue.index()).map_or(0.0, |areas| areas[gauge]))
            });
            Load { memory_mb, vcores, containers, pending_mb, held_apps }
        };
        let was_active = |queue: &QueueId| {
            let usage = &self.queues[queue.index()];
            usage.containers.area(end_ms) > 0 || usage.held_apps.area(end_ms) > 0
        };
        let timeline_of =
            |queue| QueueTimeline { queue: path_of(queue), loads: steps().map(|step| load(queue, step)).collect() };
        let mut queues: Vec<QueueTimeline> = self.queue_ids().filter(was_active).map(timeline_of).collect();
        queues.sort_by(|a, b| a.queue.cmp(&b.queue));
        let cluster_memory_mb = steps().map(|step| average(step, &|end| end.cluster_memory_mb)).collect();
        Timeline { step_ms: self.step_ms, end_ms, cluster_memory_mb, queues }
    }
}
