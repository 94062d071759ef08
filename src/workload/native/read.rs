//! From a workload file to the model.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::wire::{self, StageRef, VERSION};
use crate::model::units::{DurationMs, MemoryMb};
use crate::model::{InputError, Size};
use crate::workload::limits::{self, MAX_ATTEMPTS, MAX_EXECUTORS, MAX_HEARTBEAT_MS, MAX_SLOTS, MAX_TASKS_PER_JOB};
use crate::workload::read::{Collector, Json};
use crate::workload::{Executors, Framework, Job, MapReduce, Master, Node, Recorded, Stage, Tasks};

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    let mut version = None;
    json.object(|json, key| match key {
        "yarnsim_workload" => match *version.insert(json.owned::<u32>()?) {
            VERSION => Ok(()),
            other => {
                Err(InputError::new(format!("this is version {other} of the format, but yarnsim reads {VERSION}"))
                    .at(json.origin()))
            }
        },
        "description" | "$schema" => json.skip(),
        "nodes" => json.array(|json| json.value(|value| Ok(out.hosts.list(node(value.parse()?))?))),
        "jobs" => json.array(|json| read_job(json, out)),
        _ => {
            let known = "`yarnsim_workload`, `description`, `nodes`, `jobs`";
            Err(InputError::from_serde(&format!("unknown field `{key}`, expected one of {known}")).at(json.origin()))
        }
    })?;
    if json.peek()?.is_some() {
        return Err(InputError::new("more text follows the workload's closing `}`").at(json.origin()));
    }
    let unversioned = || InputError::new("missing key `yarnsim_workload`").help("start with {\"yarnsim_workload\": 1,");
    version.map(drop).ok_or_else(unversioned)
}

fn read_job(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    let origin = json.next_origin()?;
    let stated = json.owned()?;
    job(stated, out).and_then(|job| out.add_stated(job, false, &origin)).map_err(|error| error.at(origin))
}

fn node(stated: wire::Node) -> Node {
    Node {
        name: stated.name,
        rack: stated.rack,
        memory_mb: stated.memory.map(|memory| memory.0),
        vcores: stated.vcores,
        custom: stated.resources.into_iter().map(|(name, amount)| (name.into(), amount)).collect(),
        label: stated.label,
        label_is_shared: stated.label_is_shared,
    }
}

fn job(stated: wire::Job, out: &mut Collector) -> Result<Job, InputError> {
    let framework = framework(stated.framework, stated.mapreduce.as_ref(), stated.executors.as_ref())?;
    check_stage_count(&framework, stated.stages.len())?;
    let mut names = StageNames::default();
    let stages = stated.stages.into_iter().map(|stated| stage(stated, &mut names, out));
    let stages = stages.collect::<Result<_, _>>()?;
    let recorded = stated.recorded;
    Ok(Job {
        id: stated.id.unwrap_or_else(|| out.unstated_id()),
        name: stated.name,
        user: out.user(stated.user.as_deref()),
        queue: out.queue(stated.queue.as_deref()),
        submit_ms: stated.submit.0,
        priority: stated.priority,
        label: stated.label.map(|label| out.name(&label)),
        after: stated.after,
        deadline_ms: ms(stated.deadline),
        master: master(&stated.master)?,
        framework,
        stages,
        recorded: Recorded {
            runtime_ms: ms(recorded.runtime),
            linger_ms: recorded.linger.0,
            memory_mb_seconds: recorded.memory_mb_seconds,
            vcore_seconds: recorded.vcore_seconds,
            kind: recorded.kind.map(|kind| out.name(&kind)),
            failed: recorded.failed,
            shuffle_wait_ms: recorded.shuffle_wait.0,
        },
    })
}

fn ms(duration: Option<DurationMs>) -> Option<i64> {
    duration.map(|duration| duration.0)
}

pub fn size(memory: Option<MemoryMb>, vcores: Option<i64>, custom: &wire::Resources) -> Result<Size, InputError> {
    limits::custom_types(custom.len())?;
    let custom = custom.iter().map(|(name, amount)| Ok((Arc::from(&**name), limits::amount(name, *amount)?)));
    Ok(Size {
        memory_mb: limits::memory_mb("`memory` in MB", memory.map_or(1024, |memory| memory.0))?,
        vcores: limits::amount("`vcores`", vcores.unwrap_or(1))?,
        custom: custom.collect::<Result<_, InputError>>()?,
    })
}

pub fn master(stated: &wire::Master) -> Result<Master, InputError> {
    limits::within("`heartbeat` in ms", ms(stated.heartbeat).unwrap_or(1), 1, MAX_HEARTBEAT_MS)?;
    limits::within("`max_attempts`", stated.max_attempts.unwrap_or(1).into(), 1, MAX_ATTEMPTS)?;
    Ok(Master {
        size: size(stated.memory, stated.vcores, &stated.resources)?,
        startup_ms: ms(stated.startup),
        exit_ms: ms(stated.exit),
        heartbeat_ms: ms(stated.heartbeat),
        task_launch_ms: ms(stated.task_launch),
        max_attempts: stated.max_attempts,
    })
}

pub fn framework(
    named: Option<wire::Framework>,
    mapreduce: Option<&wire::MapReduce>,
    executors: Option<&wire::Executors>,
) -> Result<Framework, InputError> {
    use wire::Framework as Named;
    match (named, mapreduce, executors) {
        (None | Some(Named::Stages), None, None) => Ok(Framework::Stages),
        (Some(Named::Service), None, None) => Ok(Framework::Service),
        (Some(Named::MapReduce), None, None) => Ok(Framework::MapReduce(MapReduce::default())),
        (Some(Named::Executors), None, None) => pool(&wire::Executors::default()).map(Framework::Executors),
        (None | Some(Named::MapReduce), Some(stated), None) => mapreduce_settings(stated).map(Framework::MapReduce),
        (None | Some(Named::Executors), None, Some(stated)) => pool(stated).map(Framework::Executors),
        _ => Err(InputError::new("`framework`, `mapreduce` and `executors` disagree: a job has one framework")),
    }
}

pub fn check_stage_count(framework: &Framework, stages: usize) -> Result<(), InputError> {
    if matches!(framework, Framework::MapReduce(_)) && !(1..=2).contains(&stages) {
        return Err(InputError::new(format!("a MapReduce job has maps and perhaps reduces, but not {stages} stages")));
    }
    Ok(())
}

fn mapreduce_settings(stated: &wire::MapReduce) -> Result<MapReduce, InputError> {
    let default = MapReduce::default();
    let slow_start = stated.slow_start.unwrap_or(default.slow_start);
    if !(0.0..=1.0).contains(&slow_start) {
        return Err(InputError::new(format!("`slow_start` is {slow_start}, but must be between 0 and 1")));
    }
    let max_task_attempts = stated.max_task_attempts.unwrap_or(default.max_task_attempts);
    limits::within("`max_task_attempts`", max_task_attempts.into(), 1, MAX_ATTEMPTS)?;
    Ok(MapReduce { slow_start, speculation: stated.speculation.unwrap_or(default.speculation), max_task_attempts })
}

fn pool(stated: &wire::Executors) -> Result<Executors, InputError> {
    if stated.count.is_some() && stated.min.or(stated.max).or(stated.initial).is_some() {
        return Err(InputError::new("executors have either a fixed `count`, or `min`, `initial` and `max`"));
    }
    let size = size(stated.memory, stated.vcores, &stated.resources)?;
    let slots =
        limits::within("`slots`", stated.slots.map_or(size.vcores.max(1), i64::from), 1, MAX_SLOTS.into())? as u32;
    let (min, max) = (stated.count.or(stated.min).unwrap_or(0), stated.count.or(stated.max).unwrap_or(MAX_EXECUTORS));
    let initial = stated.initial.unwrap_or(min);
    limits::within("the number of executors", min.into(), 0, MAX_EXECUTORS.into())?;
    limits::within("the most executors", max.into(), i64::from(min.max(1)), MAX_EXECUTORS.into())?;
    limits::within("`initial`", initial.into(), min.into(), max.into())?;
    let (idle_ms, backlog_ms) = (ms(stated.idle).unwrap_or(60_000), ms(stated.backlog).unwrap_or(1000));
    Ok(Executors { size, slots, initial, min, max, idle_ms, backlog_ms })
}

/// The stages of a job so far.
#[derive(Default)]
pub struct StageNames {
    count: usize,
    positions: FxHashMap<Arc<str>, usize>,
}

impl StageNames {
    /// Takes in the next stage. Returns its name and the positions of the stages that it waits for.
    pub fn next(
        &mut self,
        name: Option<&str>,
        after: Option<&[StageRef]>,
    ) -> Result<(Arc<str>, Vec<usize>), InputError> {
        let position = |stage: &StageRef| match stage {
            StageRef::Position(position) if *position < self.count => Ok(*position),
            StageRef::Position(position) => Err(position.to_string()),
            StageRef::Name(name) => self.positions.get(name.as_str()).copied().ok_or_else(|| name.clone()),
        };
        let mut after: Vec<usize> = match after {
            None => self.count.checked_sub(1).into_iter().collect(),
            Some(stages) => stages.iter().map(position).collect::<Result<_, _>>().map_err(|stage| {
                InputError::new(format!("a stage waits for `{stage}`, which is not an earlier stage of its job"))
            })?,
        };
        after.sort_unstable();
        after.dedup();
        let name: Arc<str> = name.map_or_else(|| format!("stage{}", self.count).into(), Arc::from);
        self.positions.insert(name.clone(), self.count);
        self.count += 1;
        Ok((name, after))
    }
}

fn stage(stated: wire::Stage, names: &mut StageNames, out: &mut Collector) -> Result<Stage, InputError> {
    let (name, after) = names.next(stated.name.as_deref(), stated.after.as_deref())?;
    let entries = match (stated.tasks, stated.duration) {
        (Some(tasks), None) if stated.count.is_none() && stated.hosts.is_empty() => tasks,
        (None, Some(duration)) => vec![wire::Task { count: stated.count, duration, hosts: stated.hosts }],
        _ => {
            let cause = format!("the stage `{name}` needs either `tasks`, or a `duration` with `count` and `hosts`");
            return Err(InputError::new(cause));
        }
    };
    let (mut tasks, mut hosts) = (Tasks::default(), Vec::new());
    for entry in entries {
        hosts.clear();
        entry.hosts.iter().try_for_each(|host| out.hosts.named(host).map(|host| hosts.push(host)))?;
        if stated.strict_locality && hosts.is_empty() {
            return Err(InputError::new(format!(
                "the stage `{name}` has `strict_locality`, but a task has no `hosts`"
            )));
        }
        let count = entry.count.unwrap_or(1);
        limits::within("`count`", count.try_into().unwrap_or(i64::MAX), 1, MAX_TASKS_PER_JOB as i64)?;
        out.push_tasks(&mut tasks, count, entry.duration.0, &hosts)?;
    }
    Ok(Stage {
        name: out.name(&name),
        after,
        delay_ms: stated.delay.0,
        size: size(stated.memory, stated.vcores, &stated.resources)?,
        priority: stated.priority,
        label: stated.label.map(|label| out.name(&label)),
        strict_locality: stated.strict_locality,
        command: stated.command,
        tasks,
    })
}
