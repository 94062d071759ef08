//! Rumen's JSON traces of MapReduce jobs.

use serde::Deserialize;

use super::fields::{Int, Properties, Text};
use super::mapreduce::{Attempt, History, NEVER_STARTED, Settings, Task};
use super::sls::{self, Kind};
use super::{Collector, Detail, Format, Json};
use crate::model::InputError;
use crate::workload::HostRef;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedJob<'a> {
    #[serde(rename = "jobID")]
    id: String,
    job_name: Option<String>,
    user: Option<String>,
    queue: Option<String>,
    submit_time: Option<Int>,
    launch_time: Option<Int>,
    finish_time: Option<Int>,
    outcome: Option<String>,
    #[serde(borrow)]
    map_tasks: Option<Vec<LoggedTask<'a>>>,
    reduce_tasks: Option<Vec<LoggedTask<'a>>>,
    job_properties: Option<Properties<Settings>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedTask<'a> {
    #[serde(borrow)]
    attempts: Option<Vec<LoggedAttempt<'a>>>,
    preferred_locations: Option<Vec<Option<Location<'a>>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedAttempt<'a> {
    #[serde(borrow)]
    host_name: Option<Text<'a>>,
    start_time: Option<Int>,
    finish_time: Option<Int>,
    result: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Location<'a> {
    /// The rack, then the host.
    #[serde(borrow)]
    layers: Vec<Text<'a>>,
}

pub fn read(json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
    let mut previous_ms = 0;
    json.records(|json| {
        json.value(|value| {
            let history = history(value.parse()?, out)?;
            let is_early = history.submit_ms < std::mem::replace(&mut previous_ms, history.submit_ms);
            out.figures.of(Format::Rumen).count("jobs out of order", usize::from(is_early));
            Ok(if out.options.rumen_as_sls { add_as_sls(&history, out) } else { history.add_to(Format::Rumen, out) }?)
        })
    })
}

fn history(logged: LoggedJob, out: &mut Collector) -> Result<History, InputError> {
    let [maps, reduces] = [logged.map_tasks, logged.reduce_tasks]
        .map(|tasks| tasks.iter().flatten().map(|logged| task(logged, out)).collect::<Result<Vec<_>, _>>());
    let (maps, reduces) = (maps?, reduces?);
    let starts = maps.iter().flat_map(|task| &task.attempts).map(|attempt| attempt.start_ms).filter(|&ms| ms > 0);
    let submit_ms = Int::known(logged.submit_time).or_else(|| {
        out.assume_for(1, "job", "a job without a submission time is submitted when it was launched");
        Int::known(logged.launch_time).or(starts.min()).or(logged.submit_time.map(|time| time.0))
    });
    Ok(History {
        submit_ms: submit_ms.ok_or_else(|| InputError::new(format!("the job `{}` has no `submitTime`", logged.id)))?,
        id: logged.id,
        name: logged.job_name,
        user: logged.user,
        queue: logged.queue,
        finish_ms: Int::known(logged.finish_time),
        failed: logged.outcome.is_some_and(|outcome| outcome != "SUCCESS"),
        settings: logged.job_properties.unwrap_or_default().0,
        maps,
        reduces,
        ..History::default()
    })
}

fn task(logged: &LoggedTask, out: &mut Collector) -> Result<Task, InputError> {
    let mut task = Task::default();
    let attempts = logged.attempts.iter().flatten();
    let skipped = if out.options.rumen_as_sls { attempts.clone().count().saturating_sub(1) } else { 0 };
    for attempt in attempts.skip(skipped) {
        let host = host(attempt.host_name.as_deref().unwrap_or_default(), out)?;
        task.replicas.extend(host.filter(|_| out.options.rumen_as_sls));
        task.attempts.push(Attempt {
            start_ms: Int::known(attempt.start_time).unwrap_or(0),
            finish_ms: Int::known(attempt.finish_time).unwrap_or(0),
            succeeded: attempt.result.as_deref() == Some("SUCCESS"),
        });
    }
    if !out.options.rumen_as_sls {
        for location in logged.preferred_locations.iter().flatten().flatten() {
            let spelling = location.layers.iter().fold(String::with_capacity(64), |path, layer| path + "/" + layer);
            task.replicas.extend(host(&spelling, out)?);
        }
    }
    Ok(task)
}

fn host(spelling: &str, out: &mut Collector) -> Result<Option<HostRef>, InputError> {
    let unknown = matches!(spelling.rsplit('/').next(), Some("" | "null" | "UNKNOWN"));
    if unknown { Ok(None) } else { out.hosts.named(spelling).map(Some) }
}

fn add_as_sls(history: &History, out: &mut Collector) -> Result<(), InputError> {
    let mut job = history.outline(out)?;
    job.master.size = out.options.sls_master.clone();
    job.recorded.kind = Some(out.name(Kind::MapReduce.name()));
    for (reduce, tasks) in [(false, &history.maps), (true, &history.reduces)] {
        let mut stage = Kind::MapReduce.stage(reduce, out.options.sls_task.clone(), out);
        for task in tasks {
            let duration_ms = task.attempts.last().map(|attempt| attempt.duration_ms().unwrap_or(0));
            out.assume_for(usize::from(duration_ms.is_none()), "task", NEVER_STARTED);
            duration_ms.map_or(Ok(()), |ms| out.push_tasks(&mut stage.tasks, 1, ms, &task.replicas))?;
        }
        job.stages.extend((!stage.tasks.is_empty()).then_some(stage));
    }
    sls::reduces_after_maps(&mut job.stages)?;
    out.add_real(job, Detail::Tasks)
}
