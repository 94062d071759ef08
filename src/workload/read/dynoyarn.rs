//! DynoYARN's workload specifications: one application a line.

use serde::Deserialize;

use super::fields::Int;
use super::sls::{MAP_PRIORITY, reduces_after_maps};
use super::{Collector, Detail, Format, Json};
use crate::model::{InputError, Size};
use crate::workload::limits::{self, MAX_TASKS_PER_JOB};
use crate::workload::{Job, Master, Recorded, Stage};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct App {
    app_id: Option<String>,
    app_type: Option<String>,
    queue: Option<String>,
    user: Option<String>,
    submit_time: Int,
    am_resource_request: Resource,
    #[serde(default)]
    resource_request_specs: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    runtimes: Vec<Int>,
    num_instances: Option<Int>,
    resource: Resource,
    priority: Option<i32>,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(rename = "memoryMB")]
    memory_mb: Int,
    vcores: Int,
}

impl Resource {
    fn size(&self) -> Result<Size, InputError> {
        Ok(Size::new(limits::memory_mb("memoryMB", self.memory_mb.0)?, limits::amount("vcores", self.vcores.0)?))
    }
}

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    json.records(|json| json.value(|value| Ok(add(value.parse()?, out)?)))
}

fn add(app: App, out: &mut Collector) -> Result<(), InputError> {
    let mut stages = app.resource_request_specs.iter().map(|group| stage(group, out)).collect::<Result<Vec<_>, _>>()?;
    if app.app_type.as_deref().is_some_and(|kind| out.has_type(kind, &["MAPREDUCE"])) {
        out.assume("DynoYARN does not say when containers were asked for, so reduces (priority 10) follow all maps");
        reduces_after_maps(&mut stages)?;
    }
    let job = Job {
        id: app.app_id.unwrap_or_else(|| out.unstated_id()),
        user: out.user(app.user.as_deref()),
        queue: out.queue(app.queue.as_deref()),
        submit_ms: app.submit_time.0,
        master: Master { size: app.am_resource_request.size()?, task_launch_ms: Some(0), ..Master::default() },
        stages,
        recorded: Recorded { kind: app.app_type.map(|kind| out.name(&kind)), ..Recorded::default() },
        ..Job::default()
    };
    out.add_real(job, Detail::Containers)
}

fn stage(group: &Group, out: &mut Collector) -> Result<Stage, InputError> {
    let stated = group.num_instances.map(|count| limits::within("numInstances", count.0, 0, MAX_TASKS_PER_JOB as i64));
    let stated = stated.transpose()?;
    out.figures.of(Format::DynoYarn).count("request groups", 1).count("numInstances", stated.unwrap_or(0));
    let disagrees = stated.is_some_and(|count| count as usize != group.runtimes.len());
    out.assume_for(usize::from(disagrees), "group", "where numInstances disagrees, each runtime is one container");
    let (size, priority) = (group.resource.size()?, group.priority.or(Some(MAP_PRIORITY)));
    let mut stage = Stage { name: out.name("containers"), size, priority, ..Stage::default() };
    group.runtimes.iter().try_for_each(|runtime| out.push_tasks(&mut stage.tasks, 1, runtime.0, &[]))?;
    Ok(stage)
}
