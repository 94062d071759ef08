//! Spark's event logs: whole, rolled over several files, or one for each attempt of an application.

mod job;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::fields::Properties;
use super::input::Input;
use super::json::reworded;
use super::{Collector, Format};
use crate::model::{InputError, Millis, Origin};
use crate::workload::figures::Sums;
use crate::workload::limits::{self, MAX_TASKS_PER_JOB};
use settings::Settings;

/// One attempt of an application. Times are Unix times.
#[derive(Default)]
struct Attempt {
    file: Option<Origin>,
    version: Option<String>,
    start: Option<Start>,
    end_ms: Option<Millis>,
    settings: Settings,
    first_executor_ms: Option<Millis>,
    executors: u32,
    /// When each executor that has not been removed was added.
    present: FxHashMap<String, Millis>,
    /// How long those that have been removed were there.
    removed_ms: Vec<Millis>,
    events: usize,
    executor_cores: Option<i64>,
    /// By stage and stage attempt.
    stages: BTreeMap<(i64, i64), StageRun>,
    /// The latest time in any event that was read.
    last_ms: Millis,
}

#[derive(Default)]
struct StageRun {
    submit_ms: Option<Millis>,
    complete_ms: Option<Millis>,
    parents: Vec<i64>,
    /// When each task was launched, and when it ended.
    tasks: Vec<(Millis, Millis)>,
}

#[derive(Deserialize)]
struct Start {
    #[serde(rename = "App Name")]
    name: Option<String>,
    #[serde(rename = "App ID")]
    id: Option<String>,
    #[serde(rename = "App Attempt ID")]
    attempt: Option<String>,
    #[serde(rename = "User")]
    user: Option<String>,
    #[serde(rename = "Timestamp")]
    time_ms: Millis,
}

#[derive(Deserialize)]
struct Stamped {
    #[serde(rename = "Timestamp")]
    time_ms: Millis,
    #[serde(rename = "Executor ID", default)]
    executor_id: String,
    #[serde(rename = "Executor Info")]
    executor: Option<ExecutorInfo>,
}

#[derive(Deserialize)]
struct ExecutorInfo {
    #[serde(rename = "Host", default)]
    host: String,
    #[serde(rename = "Total Cores")]
    cores: Option<i64>,
}

#[derive(Deserialize)]
struct LogStart {
    #[serde(rename = "Spark Version")]
    version: Option<String>,
}

#[derive(Deserialize)]
struct Environment {
    #[serde(rename = "Spark Properties")]
    settings: Properties<Settings>,
}

#[derive(Deserialize)]
struct StageEvent {
    #[serde(rename = "Stage Info")]
    info: StageInfo,
}

#[derive(Deserialize)]
struct StageInfo {
    #[serde(rename = "Stage ID")]
    id: i64,
    #[serde(rename = "Stage Attempt ID", default)]
    attempt: i64,
    #[serde(rename = "Parent IDs", default)]
    parents: Vec<i64>,
    #[serde(rename = "Submission Time")]
    submit_ms: Option<Millis>,
    #[serde(rename = "Completion Time")]
    complete_ms: Option<Millis>,
}

#[derive(Deserialize)]
struct TaskEnd {
    #[serde(rename = "Stage ID")]
    stage: i64,
    #[serde(rename = "Stage Attempt ID", default)]
    attempt: i64,
    #[serde(rename = "Task Info")]
    info: TaskInfo,
}

#[derive(Deserialize)]
struct TaskInfo {
    #[serde(rename = "Launch Time")]
    launch_ms: Millis,
    #[serde(rename = "Finish Time")]
    finish_ms: Millis,
}

/// The attempts read so far, each under its file or, if it was rolled over, its folder.
#[derive(Default)]
pub struct Logs(BTreeMap<PathBuf, Attempt>);

impl Logs {
    pub fn read(&mut self, input: Input, out: &mut Collector) -> Result<(), InputError> {
        let file: &Path = &input.origin.file.clone();
        let rolled =
            |folder: &&Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("eventlog_v2"));
        let folder = file.parent().filter(rolled);
        let attempt = self.0.entry(folder.unwrap_or(file).into()).or_default();
        attempt.file.get_or_insert(input.origin.clone());
        let still_written = file.extension().is_some_and(|extension| extension == "inprogress");
        input.lines(|line| if still_written && !line.ends_with('\n') { Ok(()) } else { attempt.take(line, out) })
    }

    pub fn finish(self, out: &mut Collector) -> Result<(), InputError> {
        let mut apps: BTreeMap<String, Vec<(Start, Attempt)>> = BTreeMap::new();
        for (path, mut attempt) in self.0 {
            let Some(start) = attempt.start.take() else {
                let error = InputError::new("this event log has no SparkListenerApplicationStart").at(attempt.file);
                return Err(error.help("if it is one part of a rolled log, name the whole eventlog_v2 folder"));
            };
            let id = start.id.clone().unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into());
            apps.entry(id).or_default().push((start, attempt));
        }
        apps.into_iter().try_for_each(|(id, mut attempts)| {
            attempts.sort_by_key(|(start, attempt)| (start.time_ms, -attempt.last_ms));
            attempts.dedup_by_key(|(start, _)| start.time_ms);
            attempts.iter().for_each(|(_, attempt)| attempt.count(out.figures.of(Format::SparkEvents)));
            job::add(id, &attempts, out).map_err(|error| error.at(attempts[0].1.file.clone()))
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, InputError> {
    serde_json::from_str(line).map_err(|error| reworded(&error))
}

/// Spark writes the event's name first, which spares parsing the many events that are of no use here.
fn event_name(line: &str) -> Result<&str, InputError> {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(rename = "Event")]
        name: &'a str,
    }
    let quick = line.strip_prefix("{\"Event\":\"").filter(|_| line.trim_end().ends_with('}') && line.ends_with('\n'));
    quick.and_then(|rest| rest.split('"').next()).map_or_else(|| parse(line).map(|Named { name }| name), Ok)
}

impl Attempt {
    fn take(&mut self, line: &str, out: &mut Collector) -> Result<(), InputError> {
        self.events += 1;
        match event_name(line)?.strip_prefix("SparkListener").unwrap_or_default() {
            "LogStart" => self.version = parse::<LogStart>(line)?.version,
            "ApplicationStart" => {
                let start: Start = parse(line)?;
                self.time(start.time_ms)?;
                self.start = Some(start);
            }
            "ApplicationEnd" => self.end_ms = Some(self.time(parse::<Stamped>(line)?.time_ms)?),
            "EnvironmentUpdate" => self.settings = parse::<Environment>(line)?.settings.0,
            "ExecutorAdded" => {
                let Stamped { time_ms, executor_id, executor } = parse(line)?;
                self.first_executor_ms = Some(self.time(time_ms)?.min(self.first_executor_ms.unwrap_or(time_ms)));
                self.executor_cores = executor.as_ref().and_then(|executor| executor.cores);
                if let Some(executor) = executor.filter(|executor| !executor.host.is_empty()) {
                    out.hosts.named(&executor.host)?;
                }
                self.executors = self.executors.saturating_add(1);
                self.present.insert(executor_id, time_ms);
            }
            "ExecutorRemoved" => {
                let Stamped { time_ms, executor_id, .. } = parse(line)?;
                let added_ms = self.present.remove(&executor_id);
                self.removed_ms.extend(added_ms.map(|added_ms| time_ms.max(added_ms) - added_ms));
            }
            "StageSubmitted" | "StageCompleted" => {
                let StageEvent { info } = parse(line)?;
                let [submit_ms, complete_ms] = [info.submit_ms, info.complete_ms].map(|ms| ms.filter(|&ms| ms > 0));
                submit_ms.into_iter().chain(complete_ms).try_for_each(|ms| self.time(ms).map(drop))?;
                let stage = self.stages.entry((info.id, info.attempt)).or_default();
                stage.submit_ms = stage.submit_ms.or(submit_ms);
                stage.complete_ms = stage.complete_ms.or(complete_ms);
                stage.parents = info.parents;
            }
            "TaskEnd" => {
                let TaskEnd { stage, attempt, info } = parse(line)?;
                let times = (self.time(info.launch_ms)?, self.time(info.finish_ms.max(info.launch_ms))?);
                let tasks = &mut self.stages.entry((stage, attempt)).or_default().tasks;
                tasks.push(times);
                limits::at_most(tasks.len(), MAX_TASKS_PER_JOB, "tasks in one job")?;
            }
            _ => {}
        }
        Ok(())
    }

    fn count(&self, figures: &mut Sums) {
        let end_ms = self.end_ms.unwrap_or(self.last_ms);
        let to_the_end = self.present.values().map(|added_ms| (end_ms - added_ms).max(0));
        figures.count("events", self.events).count("executors added", self.executors);
        figures.count("executors removed", self.removed_ms.len());
        figures.seconds("executor-seconds", to_the_end.chain(self.removed_ms.iter().copied()));
        if let Some(version) = &self.version {
            figures.count(&format!("logs of Spark {version:.40}"), 1);
        }
    }

    /// Checks a time, and remembers the latest.
    fn time(&mut self, ms: Millis) -> Result<Millis, InputError> {
        self.last_ms = self.last_ms.max(limits::unix_ms("a time", ms)?);
        Ok(ms)
    }
}
