//! From the record of a real MapReduce job, as Rumen and the job history give it, to a job to replay.

use std::collections::BTreeMap;

use super::fields::Selective;
use super::sls::{MAP_PRIORITY, REDUCE_PRIORITY};
use super::{Collector, Detail, Format};
use crate::model::units::parse_memory_mb;
use crate::model::{InputError, Millis, Size};
use crate::workload::figures::Sums;
use crate::workload::{Framework, HostRef, Job, MapReduce, Master, Recorded, Stage, limits};

/// MapReduce's ApplicationMaster sleeps this long after it unregisters.
const MASTER_SLEEP_MS: Millis = 5000;

/// What a trace says of one job. Times are Unix times.
#[derive(Default)]
pub struct History {
    pub id: String,
    pub name: Option<String>,
    pub user: Option<String>,
    pub queue: Option<String>,
    pub submit_ms: Millis,
    pub finish_ms: Option<Millis>,
    pub failed: bool,
    pub startup_ms: Option<Millis>,
    /// Whether its tasks ran inside the ApplicationMaster.
    pub uber: bool,
    pub settings: Settings,
    pub maps: Vec<Task>,
    pub reduces: Vec<Task>,
}

#[derive(Default)]
pub struct Task {
    pub replicas: Vec<HostRef>,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Default)]
pub struct Attempt {
    pub start_ms: Millis,
    pub finish_ms: Millis,
    pub succeeded: bool,
}

impl Attempt {
    pub fn duration_ms(&self) -> Option<Millis> {
        (self.start_ms > 0 && self.finish_ms >= self.start_ms).then(|| self.finish_ms - self.start_ms)
    }
}

/// The few properties of a job that matter here.
#[derive(Default)]
pub struct Settings(BTreeMap<&'static str, String>);

const MAP: Role = Role {
    what: "a map",
    memory: ["mapreduce.map.memory.mb", "mapred.job.map.memory.mb"],
    vcores: "mapreduce.map.cpu.vcores",
    java_options: "mapreduce.map.java.opts",
    label: "mapreduce.map.node-label-expression",
    default_mb: 1024,
};
const REDUCE: Role = Role {
    what: "a reduce",
    memory: ["mapreduce.reduce.memory.mb", "mapred.job.reduce.memory.mb"],
    vcores: "mapreduce.reduce.cpu.vcores",
    java_options: "mapreduce.reduce.java.opts",
    label: "mapreduce.reduce.node-label-expression",
    default_mb: 1024,
};
const MASTER: Role = Role {
    what: "MapReduce's ApplicationMaster",
    memory: ["yarn.app.mapreduce.am.resource.memory-mb", "yarn.app.mapreduce.am.resource.mb"],
    vcores: "yarn.app.mapreduce.am.resource.cpu-vcores",
    java_options: "",
    label: "mapreduce.job.node-label-expression",
    default_mb: 1536,
};
const SLOW_START: [&str; 2] =
    ["mapreduce.job.reduce.slowstart.completedmaps", "mapred.reduce.slowstart.completed.maps"];
const QUEUE: [&str; 2] = ["mapreduce.job.queuename", "mapred.job.queue.name"];

/// The properties of one kind of container. Of two spellings, the first wins.
struct Role {
    what: &'static str,
    memory: [&'static str; 2],
    vcores: &'static str,
    java_options: &'static str,
    label: &'static str,
    default_mb: i64,
}

impl Selective for Settings {
    fn offer(&mut self, key: &str, value: &str) {
        let roles = [&MAP, &REDUCE, &MASTER].into_iter();
        let keys = roles.flat_map(|role| [role.memory[0], role.memory[1], role.vcores, role.java_options, role.label]);
        if let Some(known) = keys.chain(SLOW_START).chain(QUEUE).find(|known| *known == key && !key.is_empty()) {
            self.0.insert(known, value.trim().into());
        }
    }
}

impl Settings {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Hadoop writes -1 for "not set".
    fn positive(&self, key: &str) -> Option<i64> {
        self.text(key)?.parse().ok().filter(|&value| value > 0)
    }

    /// Hadoop 3 sizes a task that states only its heap so that the heap is 80% of it.
    fn memory_from_heap(&self, role: &Role) -> Option<i64> {
        let heap = self.text(role.java_options)?.split_whitespace().rev().find_map(|word| word.strip_prefix("-Xmx"))?;
        let heap_mb = heap.parse::<i64>().map(|bytes| bytes >> 20).or_else(|_| parse_memory_mb(heap)).ok()?;
        (heap_mb > 0 && self.text(role.memory[0]) == Some("-1")).then(|| (heap_mb as f64 / 0.8).ceil() as i64)
    }

    fn size(&self, role: &Role, out: &mut Collector) -> Result<Size, InputError> {
        let stated = role.memory.iter().find_map(|key| self.positive(key)).or_else(|| self.memory_from_heap(role));
        if stated.is_none() {
            let text =
                format!("no size is stated for {}, so it has Hadoop's default of {} MB", role.what, role.default_mb);
            out.assume_for(1, "job", &text);
        }
        let memory_mb = limits::memory_mb(role.memory[0], stated.unwrap_or(role.default_mb))?;
        Ok(Size::new(memory_mb, limits::amount(role.vcores, self.positive(role.vcores).unwrap_or(1))?))
    }

    fn framework(&self) -> Framework {
        let stated = SLOW_START.iter().find_map(|key| self.text(key)?.parse::<f32>().ok().filter(|x| x.is_finite()));
        // The speculative attempts are in the trace already.
        let default = MapReduce { speculation: false, ..MapReduce::default() };
        Framework::MapReduce(MapReduce { slow_start: stated.unwrap_or(default.slow_start).clamp(0.0, 1.0), ..default })
    }
}

impl History {
    /// A job without containers, with the names and times of the real one.
    pub fn outline(&self, out: &mut Collector) -> Result<Job, InputError> {
        let submit_ms = limits::unix_ms("the submission time", self.submit_ms)?;
        let finish_ms = self.finish_ms.map(|finish_ms| limits::unix_ms("the finish time", finish_ms)).transpose()?;
        Ok(Job {
            id: self.id.clone(),
            name: self.name.clone(),
            user: out.user(self.user.as_deref()),
            queue: out.queue(self.queue.as_deref().or_else(|| QUEUE.iter().find_map(|key| self.settings.text(key)))),
            submit_ms,
            recorded: Recorded {
                runtime_ms: finish_ms.map(|finish_ms| finish_ms - submit_ms).filter(|&runtime_ms| runtime_ms >= 0),
                kind: Some(out.name("MAPREDUCE")),
                failed: self.failed,
                ..Recorded::default()
            },
            ..Job::default()
        })
    }

    pub fn add_to(&self, format: Format, out: &mut Collector) -> Result<(), InputError> {
        let mut job = self.outline(out)?;
        let attempts = || self.maps.iter().chain(&self.reduces).flat_map(|task| &task.attempts);
        let last_end_ms = attempts().map(|attempt| attempt.finish_ms).max().filter(|&end_ms| end_ms > 0);
        let commit_ms = self.finish_ms.zip(last_end_ms).map_or(0, |(finish_ms, end_ms)| (finish_ms - end_ms).max(0));
        job.label = self.settings.text(MASTER.label).map(|label| out.name(label));
        job.recorded.linger_ms = MASTER_SLEEP_MS;
        job.master = Master {
            size: self.settings.size(&MASTER, out)?,
            startup_ms: self.startup_ms,
            exit_ms: Some(commit_ms + MASTER_SLEEP_MS),
            ..Master::default()
        };
        if self.uber {
            out.assume_for(1, "job", "an uber job is replayed as its ApplicationMaster alone, which ran its tasks");
            let work = attempts().filter_map(Attempt::duration_ms).fold(commit_ms, Millis::saturating_add);
            job.master.exit_ms = Some(limits::time_ms("the job's duration in ms", work)? + MASTER_SLEEP_MS);
        } else if attempts().next().is_some() {
            job.framework = self.settings.framework();
            job.recorded.shuffle_wait_ms = self.add_stages(&mut job.stages, out)?;
        }
        self.note_attempts(out);
        self.count(out.figures.of(format));
        out.add_real(job, Detail::Tasks)
    }

    /// Returns the time that reduces spent waiting for maps.
    fn add_stages(&self, stages: &mut Vec<Stage>, out: &mut Collector) -> Result<Millis, InputError> {
        let mut maps = self.stage("map", &MAP, MAP_PRIORITY, out)?;
        for (task, attempt) in self.maps.iter().flat_map(|task| task.attempts.iter().map(move |one| (task, one))) {
            out.push_tasks(&mut maps.tasks, 1, attempt.duration_ms().unwrap_or(0), &task.replicas)?;
        }
        stages.push(maps);
        if self.reduces.iter().all(|task| task.attempts.is_empty()) {
            return Ok(0);
        }
        let maps_end_ms = self.maps.iter().filter_map(Task::end_ms).max().unwrap_or(0);
        let mut reduces = Stage { after: vec![0], ..self.stage("reduce", &REDUCE, REDUCE_PRIORITY, out)? };
        let mut wait_ms: Millis = 0;
        for attempt in self.reduces.iter().flat_map(|task| &task.attempts) {
            let held_ms = limits::time_ms("an attempt's duration in ms", attempt.duration_ms().unwrap_or(0))?;
            let work_ms = attempt.finish_ms.saturating_sub(maps_end_ms).clamp(0, held_ms);
            out.push_tasks(&mut reduces.tasks, 1, work_ms, &[])?;
            wait_ms = wait_ms.saturating_add(held_ms - work_ms);
        }
        if wait_ms > 0 {
            out.assume("a reduce's time before its job's last map ended is taken as waiting, and the rest as its work");
        }
        stages.push(reduces);
        limits::time_ms("the time that reduces waited, in ms,", wait_ms)
    }

    fn stage(&self, name: &str, role: &Role, priority: i32, out: &mut Collector) -> Result<Stage, InputError> {
        let (size, label) = (self.settings.size(role, out)?, self.settings.text(role.label));
        let label = label.map(|label| out.name(label));
        Ok(Stage { name: out.name(name), size, label, priority: Some(priority), ..Stage::default() })
    }

    fn count(&self, figures: &mut Sums) {
        let tasks = || self.maps.iter().chain(&self.reduces);
        let successes = tasks().flat_map(|task| &task.attempts).filter(|attempt| attempt.succeeded);
        let last = tasks().filter_map(|task| task.attempts.last());
        figures.count("maps", self.maps.len()).count("reduces", self.reduces.len());
        figures.seconds("seconds of successful attempts", successes.filter_map(Attempt::duration_ms));
        figures.seconds("seconds of last attempts", last.filter_map(Attempt::duration_ms));
    }

    fn note_attempts(&self, out: &mut Collector) {
        let (mut unstarted, mut extra, mut unusable) = (0, 0, 0);
        for task in self.maps.iter().chain(&self.reduces) {
            unstarted += usize::from(task.attempts.is_empty());
            extra += task.attempts.len().saturating_sub(1);
            unusable += task.attempts.iter().filter(|attempt| attempt.duration_ms().is_none()).count();
        }
        out.assume_for(unstarted, "task", NEVER_STARTED);
        out.assume_for(extra, "attempt", "retries and speculative attempts are replayed as further tasks");
        out.assume_for(unusable, "attempt", "an attempt whose times are missing or reversed takes no time");
    }
}

pub const NEVER_STARTED: &str = "tasks that never started are left out";

impl Task {
    /// When its output was first there or, if it never was, when it was given up.
    fn end_ms(&self) -> Option<Millis> {
        let successes = self.attempts.iter().filter(|attempt| attempt.succeeded);
        successes.map(|attempt| attempt.finish_ms).min().or(self.attempts.iter().map(|one| one.finish_ms).max())
    }
}
