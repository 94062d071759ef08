//! The JSON traces of Hadoop's Scheduler Load Simulator.

use rustc_hash::FxHashMap;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::fields::{Int, Members, OpenObject, Text, deserialize_as_open_object};
use super::{Collector, Json};
use crate::model::{InputError, Millis, Size};
use crate::workload::limits::{self, MAX_JOBS, MAX_STAGE_PAIRS, MAX_TASKS_PER_JOB};
use crate::workload::{Framework, HostRef, Job, Master, Recorded, Stage};

pub const MAP_PRIORITY: i32 = 20;
pub const REDUCE_PRIORITY: i32 = 10;

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| json.value(|value| Ok(add_entry(&value.parse()?, out)?)))
}

/// A job, a count of nodes, or both.
#[derive(Default)]
struct Entry<'a> {
    nodes: Option<Int>,
    racks: Option<Int>,
    kind: Option<Text<'a>>,
    id: Option<Text<'a>>,
    queue: Option<Text<'a>>,
    user: Option<Text<'a>>,
    label: Option<Text<'a>>,
    start_ms: Option<Int>,
    end_ms: Option<Int>,
    copies: Option<Int>,
    master: StatedSize<'a>,
    tasks: Option<Runs<'a>>,
    unknown_key: Option<Text<'a>>,
}

/// A job's tasks, in runs of one shape.
#[derive(Default)]
struct Runs<'a>(Vec<(Shape<'a>, Vec<Task<'a>>)>);

#[derive(Default)]
struct StatedTask<'a> {
    task: Task<'a>,
    start_ms: Option<Int>,
    end_ms: Option<Int>,
    shape: Shape<'a>,
}

#[derive(Default)]
struct Task<'a> {
    count: Option<Int>,
    host: Option<Text<'a>>,
    duration_ms: Option<Int>,
    opportunistic: bool,
}

/// What the tasks of one stage have in common.
#[derive(Default, PartialEq, Eq, Hash)]
struct Shape<'a> {
    reduce: bool,
    delay_ms: Millis,
    size: StatedSize<'a>,
}

/// The resources stated under a prefix such as `container.`.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct StatedSize<'a> {
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    pub custom: Vec<(Text<'a>, i64)>,
}

impl<'a> StatedSize<'a> {
    /// Reads the value of `key`, which is a resource's name after `prefix`.
    #[inline]
    pub fn read<A: MapAccess<'a>>(&mut self, prefix: &str, key: &str, map: &mut A) -> Result<(), A::Error> {
        let Some(Int(amount)) = map.next_value()? else { return Ok(()) };
        match &key[prefix.len()..] {
            "memory-mb" | "memory" | "memory.mb" => self.memory_mb = Some(amount),
            "vcores" => self.vcores = Some(amount),
            name => self.custom.push((Text(name.to_owned().into()), amount)),
        }
        Ok(())
    }

    fn or(&self, default: Size, what: &str, out: &mut Collector) -> Result<Size, InputError> {
        if self.memory_mb.is_none() {
            out.assume(&format!("where no size is stated, {what} has SLS's default of {} MB", default.memory_mb));
        }
        let mut size = default;
        size.memory_mb = limits::memory_mb("memory-mb", self.memory_mb.unwrap_or(size.memory_mb))?;
        size.vcores = limits::amount("vcores", self.vcores.unwrap_or(size.vcores))?;
        limits::custom_types(self.custom.len())?;
        for (name, amount) in &self.custom {
            size.custom.retain(|(known, _)| **known != **name);
            size.custom.push((out.name(name), limits::amount(name, *amount)?));
        }
        Ok(size)
    }
}

fn add_entry(entry: &Entry, out: &mut Collector) -> Result<(), InputError> {
    if let Some(Int(nodes)) = entry.nodes {
        out.hosts.describe_numbered(nodes, entry.racks.map_or(1, |racks| racks.0))?;
    }
    if let Some(key) = &entry.unknown_key {
        out.assume_of(key, "keys that SLS does not know are ignored");
    }
    let tasks = match &entry.tasks {
        Some(tasks) => tasks,
        None if entry.nodes.is_some() && entry.id.is_none() && entry.start_ms.is_none() => return Ok(()),
        None => return Err(InputError::new("this job has no `job.tasks`")),
    };
    let job = job(entry, tasks, out)?;
    let copies = limits::within("job.count", entry.copies.map_or(1, |count| count.0), 0, MAX_JOBS as i64)? as usize;
    out.assume_for(usize::from(copies == 0), "job", "a `job.count` of 0 is taken as 1, as in SLS");
    if copies <= 1 {
        return out.add(job);
    }
    let with_hosts = tasks.0.iter().flat_map(|(_, alike)| alike).filter(|task| task.host.is_some());
    let replicas = with_hosts.map(|task| task.count.map_or(1, |n| n.0 as usize));
    out.make_room((copies - 1) * job.task_count(), (copies - 1) * replicas.sum::<usize>())?;
    (1..=copies).try_for_each(|copy| out.add(Job { id: format!("{}_{copy}", job.id), ..job.clone() }))
}

fn job(entry: &Entry, tasks: &Runs, out: &mut Collector) -> Result<Job, InputError> {
    let submit_ms = limits::time_ms("job.start.ms", entry.start_ms.map_or(0, |start| start.0))?;
    let end_ms = limits::time_ms("job.end.ms", entry.end_ms.map_or(0, |end| end.0))?;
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
        stages: stages(tasks, kind, out)?,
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

fn stages(tasks: &Runs, kind: Kind, out: &mut Collector) -> Result<Vec<Stage>, InputError> {
    let mut stages: Vec<Stage> = Vec::new();
    let mut positions: FxHashMap<&Shape, usize> = FxHashMap::default();
    for (shape, alike) in &tasks.0 {
        let position = *positions.entry(shape).or_insert(stages.len());
        if position == stages.len() {
            let size = shape.size.or(out.options.sls_task.clone(), "a task", out)?;
            let delay_ms = if kind == Kind::Dag { shape.delay_ms.max(0) } else { 0 };
            let delay_ms = limits::time_ms("container.request.delay", delay_ms)?;
            stages.push(Stage { delay_ms, ..kind.stage(shape.reduce, size, out) });
        }
        for task in alike {
            let count = task.count.map_or(1, |count| count.0);
            out.assume_for(usize::from(count == 0), "task", "a `count` of 0 is taken as 1, as in SLS");
            let count = limits::within("a task's count", count, 0, MAX_TASKS_PER_JOB as i64)?.max(1) as usize;
            let host = task.host.as_deref().filter(|host| !host.is_empty());
            let host: Option<HostRef> = host.map(|host| out.hosts.named(host)).transpose()?;
            let duration_ms = kind.duration_ms(task.duration_ms.ok_or_else(no_duration)?.0, out);
            out.push_tasks(&mut stages[position].tasks, count, duration_ms, host.as_slice())?;
            out.assume_for(usize::from(task.opportunistic) * count, "task", OPPORTUNISTIC);
        }
    }
    reduces_after_maps(&mut stages)?;
    Ok(stages)
}

pub const OPPORTUNISTIC: &str = "opportunistic containers are not modelled, so they are replayed as guaranteed ones";

fn no_duration() -> InputError {
    InputError::new("a task of this job has no duration")
        .help("give it `container.duration.ms`, or `container.start.ms` and `container.end.ms`")
}

impl<'a> OpenObject<'a> for Entry<'a> {
    fn read<A: MapAccess<'a>>(&mut self, key: Text<'a>, map: &mut A) -> Result<(), A::Error> {
        match &*key {
            "num.nodes" => self.nodes = map.next_value()?,
            "num.racks" => self.racks = map.next_value()?,
            "am.type" | "yarn.sls.am.type" => self.kind = map.next_value()?,
            "job.id" => self.id = map.next_value()?,
            "job.queue.name" => self.queue = map.next_value()?,
            "job.user" => self.user = map.next_value()?,
            "job.label.expression" => self.label = map.next_value()?,
            "job.start.ms" => self.start_ms = map.next_value()?,
            "job.end.ms" => self.end_ms = map.next_value()?,
            "job.count" => self.copies = map.next_value()?,
            "job.tasks" => self.tasks = map.next_value()?,
            name if name.starts_with("am.") => self.master.read("am.", name, map)?,
            _ => {
                map.next_value::<IgnoredAny>()?;
                self.unknown_key = Some(key);
            }
        }
        Ok(())
    }
}

impl<'a> OpenObject<'a> for StatedTask<'a> {
    #[inline]
    fn read<A: MapAccess<'a>>(&mut self, key: Text<'a>, map: &mut A) -> Result<(), A::Error> {
        let is = |word: Option<Text>, wanted: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(wanted));
        match &*key {
            "count" => self.task.count = map.next_value()?,
            "container.host" => self.task.host = map.next_value()?,
            "container.duration.ms" => self.task.duration_ms = map.next_value()?,
            "duration.ms" => self.task.duration_ms = self.task.duration_ms.or(map.next_value()?),
            "container.start.ms" => self.start_ms = map.next_value()?,
            "container.end.ms" => self.end_ms = map.next_value()?,
            "container.type" => self.shape.reduce = is(map.next_value()?, "reduce"),
            "container.execution.type" => self.task.opportunistic = is(map.next_value()?, "opportunistic"),
            "container.request.delay" => self.shape.delay_ms = map.next_value::<Int>()?.0,
            "container.priority" | "container.allocation.id" => _ = map.next_value::<IgnoredAny>()?,
            name if name.starts_with("container.") => self.shape.size.read("container.", name, map)?,
            _ => _ = map.next_value::<IgnoredAny>()?,
        }
        Ok(())
    }
}

deserialize_as_open_object!(Entry);

impl<'a> Deserialize<'a> for Runs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'a> Visitor<'a> for Runs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of tasks")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut tasks: A) -> Result<Self, A::Error> {
        loop {
            let mut stated = StatedTask::default();
            if tasks.next_element_seed(Members(&mut stated))?.is_none() {
                return Ok(self);
            }
            let between = |(start, end): (Int, Int)| Int(end.0.saturating_sub(start.0));
            stated.task.duration_ms = stated.task.duration_ms.or(stated.start_ms.zip(stated.end_ms).map(between));
            match self.0.last_mut() {
                Some((shape, alike)) if *shape == stated.shape => alike.push(stated.task),
                _ => self.0.push((stated.shape, vec![stated.task])),
            }
        }
    }
}
