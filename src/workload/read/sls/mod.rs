//! The JSON traces of Hadoop's Scheduler Load Simulator.

mod entry;

use super::{Collector, Json};
use crate::model::{InputError, Millis, Size};
use crate::workload::limits::{self, MAX_JOBS, MAX_STAGE_PAIRS, MAX_TASKS_PER_JOB};
use crate::workload::{Framework, Job, Master, Recorded, Stage};
pub use entry::StatedSize;
use entry::{Entry, Shape, Task};

pub const MAP_PRIORITY: i32 = 20;
pub const REDUCE_PRIORITY: i32 = 10;

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| {
        let origin = json.next_origin()?;
        Entry::read(json, out).and_then(|entry| add_entry(&entry, out)).map_err(|error| error.at(origin))
    })
}

impl StatedSize {
    fn or(&self, default: Size, what: &str, out: &mut Collector) -> Result<Size, InputError> {
        if self.memory_mb.is_none() {
            out.assume(&format!("where no size is stated, {what} has SLS's default of {} MB", default.memory_mb));
        }
        let mut size = default;
        size.memory_mb = limits::memory_mb("memory-mb", self.memory_mb.unwrap_or(size.memory_mb))?;
        size.vcores = limits::amount("vcores", self.vcores.unwrap_or(size.vcores))?;
        for (name, amount) in &self.custom {
            size.custom.retain(|(known, _)| **known != **name);
            size.custom.push((out.name(name), limits::amount(name, *amount)?));
        }
        Ok(size)
    }
}

fn add_entry(entry: &Entry, out: &mut Collector) -> Result<(), InputError> {
    let tasks = match &entry.tasks {
        Some(tasks) => tasks,
        None if entry.nodes.is_some() && entry.id.is_none() && entry.start_ms.is_none() => return Ok(()),
        None => return Err(InputError::new("this job has no `job.tasks`")),
    };
    let job = job(entry, tasks, out)?;
    let copies = limits::within("job.count", entry.copies.unwrap_or(1), 0, MAX_JOBS as i64)? as usize;
    out.assume_for(usize::from(copies == 0), "job", "a `job.count` of 0 is taken as 1, as in SLS");
    if copies <= 1 {
        return out.add(job);
    }
    let replicas = tasks.iter().filter(|task| task.host.is_some()).map(|task| task.count.unwrap_or(1) as usize);
    out.make_room((copies - 1) * job.task_count(), (copies - 1) * replicas.sum::<usize>())?;
    (1..=copies).try_for_each(|copy| out.add(Job { id: format!("{}_{copy}", job.id), ..job.clone() }))
}

fn job(entry: &Entry, tasks: &[Task], out: &mut Collector) -> Result<Job, InputError> {
    let submit_ms = limits::time_ms("job.start.ms", entry.start_ms.unwrap_or(0))?;
    let end_ms = limits::time_ms("job.end.ms", entry.end_ms.unwrap_or(0))?;
    let runtime_ms = (end_ms > submit_ms).then_some(end_ms - submit_ms);
    let kind = Kind::named(entry.kind.as_deref().unwrap_or("mapreduce"), runtime_ms)?;
    Ok(Job {
        id: entry.id.as_deref().map_or_else(|| out.unstated_id(), String::from),
        user: out.user(entry.user.as_deref()),
        queue: out.queue(entry.queue.as_deref()),
        submit_ms,
        label: entry.label.as_deref().filter(|label| !label.is_empty()).map(|label| out.name(label)),
        master: Master {
            size: entry.master.or(out.options.sls_master.clone(), "an ApplicationMaster", out)?,
            ..Master::default()
        },
        framework: kind.framework(),
        stages: stages(tasks, &entry.shapes, kind, out)?,
        recorded: Recorded { runtime_ms, kind: Some(out.name(kind.name())), ..Recorded::default() },
        ..Job::default()
    })
}

/// SLS's three ApplicationMasters.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    MapReduce,
    Dag,
    Stream { lifetime_ms: Millis },
}

impl Kind {
    pub fn named(name: &str, lifetime_ms: Option<Millis>) -> Result<Self, InputError> {
        match (name.trim().to_ascii_lowercase().as_str(), lifetime_ms) {
            ("mapreduce", _) => Ok(Self::MapReduce),
            ("dag", _) => Ok(Self::Dag),
            ("stream", Some(lifetime_ms)) => Ok(Self::Stream { lifetime_ms }),
            ("stream", None) => Err(InputError::new("a stream job needs a `job.end.ms` after its `job.start.ms`")),
            _ => Err(InputError::new(format!("unknown job type `{name}`")).help("use mapreduce, stream or dag")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::MapReduce => "mapreduce",
            Self::Dag => "dag",
            Self::Stream { .. } => "stream",
        }
    }

    pub fn framework(self) -> Framework {
        if matches!(self, Self::Stream { .. }) { Framework::Service } else { Framework::Stages }
    }

    /// How long a task holds its container.
    pub fn duration_ms(self, stated_ms: Millis, out: &mut Collector) -> Millis {
        let Self::Stream { lifetime_ms } = self else { return stated_ms };
        out.assume("SLS reruns the tasks of a stream job until the job ends, so each is one container for that long");
        lifetime_ms
    }

    /// An empty stage for tasks of one type and size.
    pub fn stage(self, reduce: bool, size: Size, out: &mut Collector) -> Stage {
        let (name, priority) = match self {
            Self::MapReduce if reduce => ("reduce", REDUCE_PRIORITY),
            Self::MapReduce => ("map", MAP_PRIORITY),
            _ => ("task", MAP_PRIORITY),
        };
        Stage { name: out.name(name), priority: Some(priority), size, ..Stage::default() }
    }
}

/// Puts the maps first, and makes the reduces wait for them all.
pub fn reduces_after_maps(stages: &mut [Stage]) -> Result<(), InputError> {
    stages.sort_by_key(|stage| stage.priority == Some(REDUCE_PRIORITY));
    let maps = stages.partition_point(|stage| stage.priority != Some(REDUCE_PRIORITY));
    limits::at_most(maps * (stages.len() - maps), MAX_STAGE_PAIRS, "pairs of a map size and a reduce size in one job")?;
    stages[maps..].iter_mut().for_each(|stage| stage.after = (0..maps).collect());
    Ok(())
}

fn stages(tasks: &[Task], shapes: &[Shape], kind: Kind, out: &mut Collector) -> Result<Vec<Stage>, InputError> {
    let mut stages = Vec::with_capacity(shapes.len());
    for shape in shapes {
        let size = shape.size.or(out.options.sls_task.clone(), "a task", out)?;
        let delay_ms = if kind == Kind::Dag { shape.delay_ms.max(0) } else { 0 };
        let delay_ms = limits::time_ms("container.request.delay", delay_ms)?;
        stages.push(Stage { delay_ms, ..kind.stage(shape.reduce, size, out) });
    }
    for task in tasks {
        let count = task.count.unwrap_or(1);
        out.assume_for(usize::from(count == 0), "task", "a `count` of 0 is taken as 1, as in SLS");
        let count = limits::within("a task's count", count, 0, MAX_TASKS_PER_JOB as i64)?.max(1) as usize;
        let duration_ms = kind.duration_ms(task.duration_ms.ok_or_else(no_duration)?, out);
        out.push_tasks(&mut stages[task.shape].tasks, count, duration_ms, task.host.as_slice())?;
        out.assume_for(usize::from(task.opportunistic) * count, "task", OPPORTUNISTIC);
    }
    reduces_after_maps(&mut stages)?;
    Ok(stages)
}

pub const OPPORTUNISTIC: &str = "opportunistic containers are not modelled, so they are replayed as guaranteed ones";

fn no_duration() -> InputError {
    InputError::new("a task of this job has no duration")
        .help("give it `container.duration.ms`, or `container.start.ms` and `container.end.ms`")
}
