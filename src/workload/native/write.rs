//! From the model to a workload file, one job a line.

use std::io::{self, Write};

use serde::Serialize;

use super::wire::{self, StageRef, VERSION};
use crate::model::units::{DurationMs, MemoryMb};
use crate::model::{Millis, Size};
use crate::output::Mark;
use crate::workload::{Executors, Framework, Host, Job, JobStream, Master, Node, Stage};

/// Tells a written workload from one that a person typed.
pub const WRITTEN_WORKLOAD: Mark = Mark("\"description\": \"Written by yarnsim\"");

/// Writes `nodes` and the jobs of `stream` in our own format, holding one job at a time. Returns the number of jobs.
pub fn write_workload(out: &mut dyn Write, nodes: &[Node], stream: JobStream) -> io::Result<usize> {
    write!(out, "{{\"yarnsim_workload\": {VERSION}, {},", WRITTEN_WORKLOAD.0)?;
    if !nodes.is_empty() {
        write_list(out, "nodes", nodes.iter().map(|stated| Ok(node(stated))))?;
        out.write_all(b",")?;
    }
    let listed: rustc_hash::FxHashSet<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
    let spell = |host: &Host| match &host.rack {
        Some(rack) if !listed.contains(host.name.as_str()) => format!("{rack}/{}", host.name),
        _ => host.name.clone(),
    };
    let hosts: Vec<String> = stream.hosts.iter().map(spell).collect();
    let count = write_list(out, "jobs", stream.jobs.map(|next| Ok(job(&*next.map_err(io::Error::other)?, &hosts))))?;
    out.write_all(b"}\n")?;
    Ok(count)
}

fn write_list<T: Serialize>(
    out: &mut dyn Write,
    key: &str,
    items: impl Iterator<Item = io::Result<T>>,
) -> io::Result<usize> {
    write!(out, "\n\"{key}\": [")?;
    let (mut count, mut line) = (0, Vec::new());
    for item in items {
        out.write_all(if count == 0 { b"\n" } else { b",\n" })?;
        line.clear();
        serde_json::to_writer(&mut line, &item?)?;
        out.write_all(&line)?;
        count += 1;
    }
    out.write_all(b"\n]")?;
    Ok(count)
}

fn node(node: &Node) -> wire::Node {
    wire::Node {
        name: node.name.clone(),
        rack: node.rack.clone(),
        memory: node.memory_mb.map(MemoryMb),
        vcores: node.vcores,
        resources: node.custom.iter().map(|(name, amount)| (name.to_string(), *amount)).collect(),
        label: node.label.clone(),
        label_is_shared: node.label_is_shared,
    }
}

fn duration(ms: Option<Millis>) -> Option<DurationMs> {
    ms.map(DurationMs)
}

fn size(size: &Size) -> (Option<MemoryMb>, Option<i64>, wire::Resources) {
    let custom = size.custom.iter().map(|(name, amount)| (name.to_string(), *amount));
    (Some(MemoryMb(size.memory_mb)), Some(size.vcores).filter(|&vcores| vcores != 1), custom.collect())
}

fn job(job: &Job, hosts: &[String]) -> wire::Job {
    let recorded = &job.recorded;
    let mut written = wire::Job {
        id: Some(job.id.clone()),
        name: job.name.clone(),
        user: Some(job.user.to_string()),
        queue: Some(job.queue.to_string()),
        submit: DurationMs(job.submit_ms),
        priority: job.priority,
        label: job.label.as_deref().map(String::from),
        after: job.after.clone(),
        deadline: duration(job.deadline_ms),
        master: master(&job.master),
        recorded: wire::Recorded {
            runtime: duration(recorded.runtime_ms),
            linger: DurationMs(recorded.linger_ms),
            memory_mb_seconds: recorded.memory_mb_seconds,
            vcore_seconds: recorded.vcore_seconds,
            kind: recorded.kind.as_deref().map(String::from),
            failed: recorded.failed,
            shuffle_wait: DurationMs(recorded.shuffle_wait_ms),
        },
        stages: job.stages.iter().enumerate().map(|(position, one)| stage(one, position, hosts)).collect(),
        ..wire::Job::default()
    };
    match &job.framework {
        Framework::Stages => {}
        Framework::Service => written.framework = Some(wire::Framework::Service),
        Framework::Executors(pool) => written.executors = Some(executors(pool)),
        Framework::MapReduce(settings) => {
            written.mapreduce = Some(wire::MapReduce {
                slow_start: Some(settings.slow_start),
                speculation: Some(settings.speculation),
                max_task_attempts: Some(settings.max_task_attempts),
            });
        }
    }
    written
}

fn master(master: &Master) -> wire::Master {
    let (memory, vcores, resources) = size(&master.size);
    wire::Master {
        memory,
        vcores,
        resources,
        startup: duration(master.startup_ms),
        exit: duration(master.exit_ms),
        heartbeat: duration(master.heartbeat_ms),
        task_launch: duration(master.task_launch_ms),
        max_attempts: master.max_attempts,
    }
}

fn executors(pool: &Executors) -> wire::Executors {
    let (memory, vcores, resources) = size(&pool.size);
    let [slots, initial, min, max] = [pool.slots, pool.initial, pool.min, pool.max].map(Some);
    let (idle, backlog) = (Some(DurationMs(pool.idle_ms)), Some(DurationMs(pool.backlog_ms)));
    wire::Executors { memory, vcores, resources, slots, count: None, initial, min, max, idle, backlog }
}

fn stage(stage: &Stage, position: usize, hosts: &[String]) -> wire::Stage {
    let (memory, vcores, resources) = size(&stage.size);
    let follows_the_last = stage.after == position.checked_sub(1).as_slice();
    wire::Stage {
        name: Some(stage.name.to_string()),
        after: (!follows_the_last).then(|| stage.after.iter().copied().map(StageRef::Position).collect()),
        delay: DurationMs(stage.delay_ms),
        memory,
        vcores,
        resources,
        priority: stage.priority,
        label: stage.label.as_deref().map(String::from),
        strict_locality: stage.strict_locality,
        command: stage.command.clone(),
        tasks: Some(tasks(stage, hosts)),
        ..wire::Stage::default()
    }
}

/// Each run of equal tasks becomes one entry.
fn tasks(stage: &Stage, hosts: &[String]) -> Vec<wire::Task> {
    let mut entries: Vec<wire::Task> = Vec::new();
    for (task, duration_ms) in stage.tasks.durations_ms().enumerate() {
        let preferred = stage.tasks.hosts(task);
        match entries.last_mut() {
            Some(last) if last.duration.0 == duration_ms && stage.tasks.hosts(task - 1) == preferred => {
                last.count = Some(last.count.unwrap_or(1) + 1);
            }
            _ => {
                let hosts = preferred.iter().map(|host| hosts[host.0 as usize].clone()).collect();
                entries.push(wire::Task { count: None, duration: DurationMs(duration_ms), hosts });
            }
        }
    }
    entries
}
