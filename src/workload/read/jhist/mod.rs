//! MapReduce's job history files, in Avro's JSON or binary encoding, with the `_conf.xml` beside them.

mod avro;

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fields::Selective;
use super::input::{Input, cut_short};
use super::mapreduce::{Attempt, History, Settings, Task};
use super::{Collector, Format, Json};
use crate::conf::Element;
use crate::model::{InputError, Millis};
use crate::workload::limits::{self, MAX_TASKS_PER_JOB};

const COMPANION_SUFFIX: &str = "_conf.xml";

/// The longest that the ApplicationMaster's JVM is taken to need before its first event. The rest was queueing.
const JVM_START_MS: Millis = 3000;

/// Whether a file is a job's configuration, which is read with that job's history.
pub fn is_companion(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.ends_with(COMPANION_SUFFIX))
}

/// The fields that matter, of any event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    jobid: String,
    job_name: String,
    user_name: String,
    job_queue_name: String,
    taskid: String,
    task_type: String,
    attempt_id: String,
    split_locations: String,
    hostname: String,
    rackname: String,
    submit_time: Millis,
    start_time: Millis,
    finish_time: Millis,
    total_maps: i64,
    total_reduces: i64,
    uberized: bool,
}

impl Fields {
    fn set(&mut self, name: &str, value: avro::Value) {
        match (name, value) {
            ("jobid", avro::Value::Text(text)) => self.jobid = text,
            ("jobName", avro::Value::Text(text)) => self.job_name = text,
            ("userName", avro::Value::Text(text)) => self.user_name = text,
            ("jobQueueName", avro::Value::Text(text)) => self.job_queue_name = text,
            ("taskid", avro::Value::Text(text)) => self.taskid = text,
            ("taskType", avro::Value::Text(text)) => self.task_type = text,
            ("attemptId", avro::Value::Text(text)) => self.attempt_id = text,
            ("splitLocations", avro::Value::Text(text)) => self.split_locations = text,
            ("hostname", avro::Value::Text(text)) => self.hostname = text,
            ("rackname", avro::Value::Text(text)) => self.rackname = text,
            ("submitTime", avro::Value::Number(ms)) => self.submit_time = ms,
            ("startTime", avro::Value::Number(ms)) => self.start_time = ms,
            ("finishTime", avro::Value::Number(ms)) => self.finish_time = ms,
            ("totalMaps", avro::Value::Number(count)) => self.total_maps = count,
            ("totalReduces", avro::Value::Number(count)) => self.total_reduces = count,
            ("uberized", avro::Value::Number(flag)) => self.uberized = flag != 0,
            _ => {}
        }
    }
}

#[derive(Deserialize)]
struct JsonEvent {
    r#type: String,
    /// One member, named after the event's record type.
    event: std::collections::BTreeMap<String, Fields>,
}

pub fn read(mut input: Input, out: &mut Collector) -> Result<(), InputError> {
    let (file, mut encoding) = (input.origin.file.clone(), Vec::new());
    let mut events = Events::default();
    input.read_line(&mut encoding)?;
    match encoding.trim_ascii() {
        b"Avro-Json" => read_json(&mut Json::after_first_line(input), &mut events, out)?,
        b"Avro-Binary" => read_binary(input, &mut events, out)?,
        _ => return Err(InputError::new("the first line is neither `Avro-Json` nor `Avro-Binary`")),
    }
    let figures = out.figures.of(Format::JobHistory).count("events", events.count);
    figures.count("maps declared", events.declared.0).count("reduces declared", events.declared.1);
    let mut history = events.finish()?;
    history.settings = settings(&file.with_file_name(format!("{}{COMPANION_SUFFIX}", history.id.replace('/', ""))))?;
    history.add_to(Format::JobHistory, out)
}

fn read_json(json: &mut Json, events: &mut Events, out: &mut Collector) -> Result<(), InputError> {
    let IgnoredAny = json.owned()?;
    json.records(|json| {
        json.value(|value| {
            let JsonEvent { r#type, event } = value.parse()?;
            Ok(event.into_values().try_for_each(|fields| events.take(&r#type, fields, out))?)
        })
    })
}

fn read_binary(mut input: Input, events: &mut Events, out: &mut Collector) -> Result<(), InputError> {
    let mut schema = Vec::new();
    input.read_line(&mut schema)?;
    let schema = avro::Schema::parse(&schema).map_err(|error| error.at(input.origin.at_line(2)))?;
    for number in 1.. {
        let (mut kind, mut fields) = (String::new(), Fields::default());
        let more = schema.read(&mut input, &mut |name, value| match (name, value) {
            ("type", avro::Value::Text(text)) => kind = text,
            (_, value) => fields.set(name, value),
        });
        if !more.map_err(|error| InputError { cause: format!("event {number}: {}", error.cause), ..error })? {
            break;
        }
        events.take(&kind, fields, out)?;
    }
    Ok(())
}

fn settings(companion: &Path) -> Result<Settings, InputError> {
    let mut settings = Settings::default();
    if companion.is_file() {
        let input = Input::open(companion)?;
        let origin = input.origin.clone();
        for property in &Element::parse(&input.into_text()?, &origin)?.children {
            if let (Some(name), Some(value)) = (property.child("name"), property.child("value")) {
                settings.offer(name.trimmed_text(), value.trimmed_text());
            }
        }
    }
    Ok(settings)
}

/// One job's history, as far as it has been read.
#[derive(Default)]
struct Events {
    history: History,
    count: usize,
    /// The maps and the reduces that the job meant to run.
    declared: (i64, i64),
    /// Each task's position among the maps or the reduces.
    positions: FxHashMap<String, usize>,
    /// Each started attempt's position in its task, until its first end.
    running: FxHashMap<String, usize>,
    master_start_ms: Option<Millis>,
    first_task_ms: Option<Millis>,
}

impl Events {
    fn take(&mut self, kind: &str, event: Fields, out: &mut Collector) -> Result<(), InputError> {
        let times = [event.submit_time, event.start_time, event.finish_time];
        times.into_iter().try_for_each(|ms| limits::unix_ms("a time", ms.max(0)).map(drop))?;
        self.count += 1;
        let history = &mut self.history;
        match kind {
            "JOB_SUBMITTED" => {
                (history.id, history.submit_ms) = (event.jobid, event.submit_time.max(0));
                (history.name, history.user) = (Some(event.job_name), Some(event.user_name));
                history.queue = Some(event.job_queue_name);
            }
            "JOB_INFO_CHANGED" if history.submit_ms == 0 => history.submit_ms = event.submit_time.max(0),
            "JOB_QUEUE_CHANGED" => history.queue = Some(event.job_queue_name),
            "JOB_INITED" => (history.uber, self.declared) = (event.uberized, (event.total_maps, event.total_reduces)),
            "JOB_FINISHED" | "JOB_FAILED" | "JOB_KILLED" | "JOB_ERROR" => {
                (history.finish_ms, history.failed) = (Some(event.finish_time.max(0)), kind != "JOB_FINISHED");
            }
            "AM_STARTED" => _ = self.master_start_ms.get_or_insert(event.start_time.max(0)),
            _ if ["MAP", "REDUCE"].contains(&&*event.task_type) => return self.take_task_event(kind, event, out),
            _ => {}
        }
        Ok(())
    }

    fn take_task_event(&mut self, kind: &str, event: Fields, out: &mut Collector) -> Result<(), InputError> {
        let tasks = if event.task_type == "MAP" { &mut self.history.maps } else { &mut self.history.reduces };
        let position = *self.positions.entry(event.task_type + &event.taskid).or_insert(tasks.len());
        if position == tasks.len() {
            limits::at_most(position + 1, MAX_TASKS_PER_JOB, "tasks in one job")?;
            tasks.push(Task::default());
        }
        let task = &mut tasks[position];
        if kind == "TASK_STARTED" {
            self.first_task_ms.get_or_insert(event.start_time.max(0));
            let hosts = event.split_locations.split(',').filter(|host| !host.trim().is_empty());
            task.replicas = hosts.map(|host| out.hosts.named(host)).collect::<Result<_, _>>()?;
        } else if kind.ends_with("ATTEMPT_STARTED") {
            self.running.insert(event.attempt_id, task.attempts.len());
            task.attempts.push(Attempt { start_ms: event.start_time, ..Attempt::default() });
        } else if let Some(attempt) = self.running.remove(&event.attempt_id).and_then(|at| task.attempts.get_mut(at)) {
            (attempt.finish_ms, attempt.succeeded) = (event.finish_time.max(0), kind.ends_with("FINISHED"));
            if !["", "UNKNOWN"].contains(&&*event.hostname) {
                out.hosts.in_rack(&event.rackname.replace("UNKNOWN", ""), &event.hostname)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<History, InputError> {
        let Some(finish_ms) = self.history.finish_ms else {
            return Err(cut_short().help("it has no event that ends the job; copy it again once the job is done"));
        };
        if self.history.id.is_empty() {
            return Err(InputError::new("this history has no JOB_SUBMITTED event"));
        }
        let submit_ms = self.history.submit_ms;
        self.history.startup_ms = self.master_start_ms.map(|start_ms| {
            (start_ms - submit_ms).clamp(0, JVM_START_MS) + (self.first_task_ms.unwrap_or(finish_ms) - start_ms).max(0)
        });
        Ok(self.history)
    }
}
