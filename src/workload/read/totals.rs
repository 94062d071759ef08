//! A job to replay, from no more than how long an application ran and how much it held in all.

use super::{Collector, Detail};
use crate::model::{InputError, Millis, Size};
use crate::workload::{Job, Master, Recorded, Stage, limits};

/// Sizes are multiples of Hadoop's default minimum allocation, up to its default maximum, so that a default
/// configuration neither rounds them up nor refuses them.
const STEP_MB: f64 = 1024.0;
const LARGEST_MB: f64 = 8192.0;
const MOST_VCORES: f64 = 4.0;
const USUAL_MASTER_MB: f64 = 2048.0;
const USUAL_STARTUP_MS: Millis = 3000;

/// What the ResourceManager reports of an application. Times are Unix times.
#[derive(Clone, Default)]
pub struct Totals {
    pub id: String,
    pub name: Option<String>,
    pub user: Option<String>,
    pub queue: Option<String>,
    pub kind: Option<String>,
    pub label: Option<String>,
    pub priority: Option<i32>,
    pub submit_ms: Millis,
    /// When its ApplicationMaster was launched. Hadoop 2 does not say.
    pub launch_ms: Option<Millis>,
    /// From submission to its finish or, if it has none, to the time of the report.
    pub elapsed_ms: Millis,
    pub finished: bool,
    pub failed: bool,
    pub memory_mb_seconds: Option<i64>,
    pub vcore_seconds: Option<i64>,
}

impl Totals {
    /// A job without containers, with the names and times of the real one.
    pub fn outline(&self, out: &mut Collector) -> Job {
        out.assume_for(
            usize::from(!self.finished),
            "job",
            "an unfinished job is replayed for the work that it had done",
        );
        Job {
            id: self.id.clone(),
            name: self.name.clone(),
            user: out.user(self.user.as_deref()),
            queue: out.queue(self.queue.as_deref()),
            submit_ms: self.submit_ms,
            priority: self.priority.filter(|&priority| priority != 0),
            label: self.label.as_deref().filter(|label| !label.is_empty()).map(|label| out.name(label)),
            master: Master { task_launch_ms: Some(0), ..Master::default() },
            recorded: Recorded {
                runtime_ms: self.finished.then_some(self.elapsed_ms),
                memory_mb_seconds: self.memory_mb_seconds,
                vcore_seconds: self.vcore_seconds,
                kind: self.kind.as_deref().map(|kind| out.name(kind)),
                failed: self.failed,
                ..Recorded::default()
            },
            ..Job::default()
        }
    }

    /// Adds a job that holds the same MB-seconds, evenly over the same running time.
    pub fn add_to(&self, out: &mut Collector) -> Result<(), InputError> {
        let mut job = self.outline(out);
        let queued_ms = self.launch_ms.map_or(0, |launch_ms| (launch_ms - self.submit_ms).clamp(0, self.elapsed_ms));
        let running_ms = self.elapsed_ms - queued_ms;
        match self.memory_mb_seconds.filter(|&held| held > 0) {
            Some(held) => {
                out.assume_for(1, "job", "only totals are known, so equal containers hold them for the whole run");
                let text = "the launch time is unknown, so time spent queueing is replayed as running time";
                out.assume_for(usize::from(self.launch_ms.is_none()), "job", text);
                self.spread(held as f64 * 1000.0, running_ms.max(1), &mut job, out)?;
            }
            None => {
                out.assume_for(
                    1,
                    "job",
                    "a job with no recorded use is replayed as a 1,024 MB ApplicationMaster alone",
                );
                let ran = self.memory_mb_seconds.is_none() || (self.finished && !self.failed);
                job.master.size = Size::new(STEP_MB as i64, 1);
                (job.master.startup_ms, job.master.exit_ms) = (Some(if ran { running_ms } else { 0 }), Some(0));
            }
        }
        out.add_real(job, Detail::Totals)
    }

    fn spread(
        &self,
        held_mb_ms: f64,
        running_ms: Millis,
        job: &mut Job,
        out: &mut Collector,
    ) -> Result<(), InputError> {
        let mean_mb = held_mb_ms / running_ms as f64;
        let mean_vcores =
            self.vcore_seconds.map_or(mean_mb / USUAL_MASTER_MB, |held| held as f64 * 1e3 / running_ms as f64);
        // Most containers have one vcore, so the vcores tell how many there were.
        let containers = mean_vcores.round().max(1.0);
        let size_mb = ((mean_mb / containers / STEP_MB).round() * STEP_MB).clamp(STEP_MB, LARGEST_MB);
        let alone = containers == 1.0 && mean_mb <= size_mb * 1.05;
        let master_mb = if alone { size_mb } else { size_mb.min(USUAL_MASTER_MB) };
        job.master.size = Size::new(master_mb as i64, 1);
        let work_mb_ms = held_mb_ms - master_mb * running_ms as f64;
        if alone || work_mb_ms <= 0.0 {
            let held_ms = limits::time_ms("the job's duration in ms", (held_mb_ms / master_mb).round() as Millis)?;
            (job.master.startup_ms, job.master.exit_ms) = (Some(held_ms), Some(0));
            return Ok(());
        }
        let startup_ms = USUAL_STARTUP_MS.min(running_ms / 4);
        let tasks = (work_mb_ms / size_mb / (running_ms - startup_ms) as f64).ceil();
        let duration_ms = (work_mb_ms / size_mb / tasks).round() as Millis;
        let vcores = ((mean_vcores - 1.0) / (work_mb_ms / size_mb / running_ms as f64)).round().clamp(1.0, MOST_VCORES);
        let mut stage = Stage { name: out.name("containers"), ..Stage::default() };
        stage.size = Size::new(size_mb as i64, vcores as i64);
        out.push_tasks(&mut stage.tasks, tasks as usize, duration_ms, &[])?;
        job.stages.push(stage);
        job.master.startup_ms = Some(startup_ms);
        job.master.exit_ms = Some((running_ms - startup_ms - duration_ms).max(0));
        Ok(())
    }
}
