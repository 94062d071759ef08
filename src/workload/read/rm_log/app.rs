//! From what the log says of one application to a job.
//!
//! The log tells when containers were granted, but not when they were asked for. A batch job is taken to ask at once
//! for all that it then held without a break, so that waiting for room is not replayed as work. Any other job (Spark,
//! Tez) grows and shrinks with its own needs, and so keeps the timing of its grants.

use std::num::NonZeroU64;

use rustc_hash::FxHashMap;

use super::line::{AppKey, ContainerKey};
use crate::model::{ContainerId, InputError, Millis, Origin, Size};
use crate::workload::figures::Sums;
use crate::workload::read::totals::Totals;
use crate::workload::read::{Collector, Detail, Format};
use crate::workload::{Job, Stage};

/// An ApplicationMaster's first ask goes out with the heartbeat after it registers.
const HEARTBEAT_MS: Millis = 1000;

/// The ResourceManager ends a container that lingers longer, so a greater gap means that the clocks were changed.
const LONGEST_LINGER_MS: Millis = 11 * 60_000;

/// Grants closer together than this are taken to answer one ask.
const SAME_ASK_MS: Millis = 3000;

/// A line's time, of which an `Option` takes no more room. A log can hold millions.
#[derive(Clone, Copy)]
pub struct Stamp(NonZeroU64);

impl Stamp {
    pub fn new(ms: Millis) -> Self {
        Self(NonZeroU64::MIN.saturating_add(ms as u64))
    }

    fn ms(self) -> Millis {
        self.0.get() as Millis - 1
    }
}

#[derive(Clone, Copy, Default)]
pub struct Container {
    pub granted: Option<Stamp>,
    pub released: Option<Stamp>,
    /// A position in the log's sizes.
    pub size: Option<u32>,
}

#[derive(Default)]
pub struct App {
    /// How many applications the log mentions before it.
    pub number: u32,
    /// The first file to mention it.
    pub file: Option<Origin>,
    pub summary: Option<Box<Totals>>,
    pub submitted_ms: Option<Millis>,
    pub registered_ms: Vec<Millis>,
    user: Option<String>,
    queue: Option<String>,
}

/// What is known of the log as a whole, and of the application at hand.
pub struct Context<'a> {
    /// In order of their keys.
    pub containers: &'a [(ContainerKey, Container)],
    pub sizes: &'a [Size],
    pub zone_ms: Option<Millis>,
    pub last_stamp_ms: Millis,
}

/// A container from its grant to its release.
#[derive(Clone, Copy)]
struct Held {
    from_ms: Millis,
    to_ms: Millis,
    size: Option<u32>,
}

impl App {
    pub fn new(number: u32, file: Option<Origin>) -> Self {
        Self { number, file, ..Self::default() }
    }

    pub fn learn_names(&mut self, user: &str, queue: &str) {
        for (known, name) in [(&mut self.user, user), (&mut self.queue, queue)] {
            if known.is_none() && !name.is_empty() {
                *known = Some(name.into());
            }
        }
    }

    pub fn add_to(self, key: AppKey, log: &Context, out: &mut Collector) -> Result<(), InputError> {
        let (masters, mut tasks) = self.held(log);
        self.count(masters.iter().chain(&tasks), log, out.figures.of(Format::ResourceManagerLog));
        let first_ms = masters.iter().chain(&tasks).map(|held| held.from_ms).min();
        let totals = match (self.summary.as_deref(), self.submitted_ms.or(first_ms)) {
            (Some(summary), _) if masters.is_empty() => return summary.add_to(out),
            (Some(summary), _) => summary.clone(),
            (None, Some(stamp_ms)) => self.without_summary(key, stamp_ms, &masters, log),
            (None, None) => {
                out.assume_for(1, "job", "a job of which the log holds no summary, submission or grant is left out");
                return Ok(());
            }
        };
        let mut job = totals.outline(out);
        job.recorded.runtime_ms = job.recorded.runtime_ms.filter(|_| self.summary.is_some());
        let linger_ms =
            masters.last().zip(self.finish_stamp_ms(log)).map(|(master, finish_ms)| master.to_ms - finish_ms);
        job.recorded.linger_ms = linger_ms.filter(|ms| (0..LONGEST_LINGER_MS).contains(ms)).unwrap_or(0);
        let usual = usual_size(&totals, masters.iter().chain(&tasks), out);
        let size = |held: &Held| held.size.map_or(&usual, |position| &log.sizes[position as usize]);
        let text = "the log lacks the ApplicationMaster's container, so it has 1,024 MB";
        out.assume_for(usize::from(masters.is_empty()), "job", text);
        job.master.size = masters.first().map_or(Size::new(1024, 1), |master| size(master).clone());
        tasks.sort_by_key(|task| task.from_ms);
        let batch = totals.kind.as_deref().is_none_or(|kind| out.has_type(kind, &["MAPREDUCE", "YARN"]));
        self.time_master(&mut job, &masters, &tasks, batch);
        add_stages(&mut job, &tasks, batch, size, out)?;
        out.add_real(job, Detail::Containers)
    }

    fn count<'a>(&self, all: impl Iterator<Item = &'a Held> + Clone, log: &Context, figures: &mut Sums) {
        let released = log.containers.iter().filter(|(_, container)| container.released.is_some());
        let mb_ms =
            |held: &Held| Some(log.sizes[held.size? as usize].memory_mb.saturating_mul(held.to_ms - held.from_ms));
        figures.count("summaries", usize::from(self.summary.is_some()));
        figures.count("containers granted", all.clone().count()).count("containers released", released.count());
        figures.seconds("container-seconds", all.clone().map(|held| held.to_ms - held.from_ms));
        figures.seconds("MB-seconds", all.filter_map(mb_ms));
    }

    fn finish_stamp_ms(&self, log: &Context) -> Option<Millis> {
        self.summary.as_ref().zip(log.zone_ms).map(|(app, zone_ms)| app.submit_ms + app.elapsed_ms + zone_ms)
    }

    /// Splits the granted containers into those of ApplicationMasters and the rest.
    fn held(&self, log: &Context) -> (Vec<Held>, Vec<Held>) {
        let finish = self.finish_stamp_ms(log);
        let (mut masters, mut tasks, mut last_attempt) = (Vec::new(), Vec::new(), None);
        for &((attempt, serial), container) in log.containers {
            let Some(from_ms) = container.granted.map(Stamp::ms) else { continue };
            let to_ms = container.released.map(Stamp::ms).or(finish).unwrap_or(log.last_stamp_ms).max(from_ms);
            // Reservations use up serials, so an attempt's first container need not be number 1.
            let first = last_attempt.replace(attempt) != Some(attempt);
            let leads =
                serial % (1 << ContainerId::COUNTER_BITS) == 1 || self.submitted_ms.is_some() || !masters.is_empty();
            if first && leads { &mut masters } else { &mut tasks }.push(Held { from_ms, to_ms, size: container.size });
        }
        (masters, tasks)
    }

    fn without_summary(&self, key: AppKey, stamp_ms: Millis, masters: &[Held], log: &Context) -> Totals {
        Totals {
            id: format!("application_{}_{:04}", key.0, key.1),
            user: self.user.clone(),
            queue: self.queue.clone(),
            submit_ms: stamp_ms - log.zone_ms.unwrap_or(0),
            finished: !masters.is_empty() && log.containers.iter().all(|(_, held)| held.released.is_some()),
            ..Totals::default()
        }
    }

    fn time_master(&self, job: &mut Job, masters: &[Held], tasks: &[Held], batch: bool) {
        let held_between = |from_ms: Millis, to_ms: Millis| -> Millis {
            masters.iter().map(|master| (master.to_ms.min(to_ms) - master.from_ms.max(from_ms)).max(0)).sum()
        };
        let first_grant_ms = tasks.first().map_or(Millis::MAX, |task| task.from_ms);
        let registered_ms = self.registered_ms.iter().filter(|&&ms| ms <= first_grant_ms).max();
        let asked_ms = match registered_ms {
            Some(registered_ms) if batch && !tasks.is_empty() => first_grant_ms.min(registered_ms + HEARTBEAT_MS),
            _ => first_grant_ms,
        };
        let last_release_ms = tasks.iter().map(|task| task.to_ms).max().unwrap_or(Millis::MAX);
        job.master.startup_ms = Some(held_between(0, asked_ms));
        job.master.exit_ms = Some(held_between(last_release_ms, Millis::MAX));
    }
}

/// The size of containers for which the log states none: the mean that the summary implies, or Hadoop's default.
fn usual_size<'a>(totals: &Totals, all: impl Iterator<Item = &'a Held> + Clone, out: &mut Collector) -> Size {
    let held_ms: f64 = all.clone().map(|held| (held.to_ms - held.from_ms) as f64).sum();
    let mean_mb = totals.memory_mb_seconds.filter(|_| held_ms > 0.0).map(|held| held as f64 * 1000.0 / held_ms);
    let text = "the log states no size, so containers have their job's mean size in whole GB, or 1,024 MB";
    out.assume_for(all.filter(|held| held.size.is_none()).count(), "container", text);
    Size::new((mean_mb.unwrap_or(0.0) / 1024.0).round().clamp(1.0, 1024.0) as i64 * 1024, 1)
}

/// `tasks` are in order of their grants.
fn add_stages<'a>(
    job: &mut Job,
    tasks: &[Held],
    batch: bool,
    size: impl Fn(&Held) -> &'a Size,
    out: &mut Collector,
) -> Result<(), InputError> {
    let Some(first) = tasks.first() else { return Ok(()) };
    let (mut ask_ms, mut busy_until_ms) = (first.from_ms, first.from_ms);
    // The stages of the current ask by size; the one of them that ended last; and that of the ask before.
    let mut stages: FxHashMap<Option<u32>, usize> = FxHashMap::default();
    let (mut last_to_end, mut awaited) = (0, None);
    for task in tasks {
        if task.from_ms > if batch { busy_until_ms } else { ask_ms + SAME_ASK_MS } {
            stages.clear();
            (ask_ms, awaited) = (task.from_ms, batch.then_some(last_to_end));
        }
        let position = *stages.entry(task.size).or_insert(job.stages.len());
        if position == job.stages.len() {
            let (name, after) = (out.name("containers"), awaited.into_iter().collect());
            let delay_ms = if batch { 0 } else { ask_ms - first.from_ms };
            job.stages.push(Stage { name, after, delay_ms, size: size(task).clone(), ..Stage::default() });
        }
        out.push_tasks(&mut job.stages[position].tasks, 1, task.to_ms - task.from_ms, &[])?;
        if task.to_ms >= busy_until_ms {
            (busy_until_ms, last_to_end) = (task.to_ms, position);
        }
    }
    let text = match batch {
        true => {
            "the log has grants but no asks: a batch job asks at once for the containers that it held without a break"
        }
        false => "the log has grants but no asks: a Spark, Tez or other long-lived job asks at the times of its grants",
    };
    out.assume_for(1, "job", text);
    Ok(())
}
