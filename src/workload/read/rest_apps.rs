//! Saved answers of the ResourceManager's `/ws/v1/cluster/apps`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::fields::Int;
use super::totals::Totals;
use super::{Collector, Format, Json};
use crate::model::{InputError, Origin};
use crate::workload::limits::{self, MAX_JOBS};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct App {
    id: String,
    user: Option<String>,
    name: Option<String>,
    queue: Option<String>,
    final_status: Option<String>,
    application_type: Option<String>,
    priority: Option<Int>,
    app_node_label_expression: Option<String>,
    started_time: Int,
    launch_time: Option<Int>,
    finished_time: Option<Int>,
    elapsed_time: Option<Int>,
    memory_seconds: Option<Int>,
    vcore_seconds: Option<Int>,
}

/// The latest report of each application, over any number of answers.
#[derive(Default)]
pub struct Answers(BTreeMap<String, Box<(Totals, Origin)>>);

impl Answers {
    pub fn read(&mut self, json: &mut Json, out: &mut Collector) -> Result<(), InputError> {
        json.rest_answers("apps", "app", |json| {
            let origin = json.next_origin()?;
            let totals = totals(json.owned()?, out).map_err(|error| error.at(origin.clone()))?;
            let progress = |totals: &Totals| (totals.finished, totals.elapsed_ms);
            if self.0.get(&totals.id).is_none_or(|known| progress(&known.0) < progress(&totals)) {
                self.0.insert(totals.id.clone(), Box::new((totals, origin)));
            }
            limits::at_most(self.0.len(), MAX_JOBS, "jobs in a trace")
        })
    }

    pub fn finish(self, out: &mut Collector) -> Result<(), InputError> {
        self.0.into_values().try_for_each(|app| app.0.add_to(out).map_err(|error| error.at(app.1)))
    }
}

fn totals(app: App, out: &mut Collector) -> Result<Totals, InputError> {
    let submit_ms = limits::unix_ms("startedTime", app.started_time.0)?;
    let by_stamps = Int::known(app.finished_time).map(|finish_ms| finish_ms - submit_ms).filter(|&ms| ms >= 0);
    let stated = Int::known(app.elapsed_time);
    let figures = out.figures.of(Format::RestApps).count("finished", usize::from(by_stamps.is_some()));
    figures.seconds("seconds by elapsedTime", stated).seconds("seconds by timestamps", by_stamps);
    let disagree = by_stamps.zip(stated).is_some_and(|(one, other)| (one - other).abs() > 1000);
    out.assume_for(usize::from(disagree), "job", "where elapsedTime and the timestamps disagree, the shorter is used");
    let held = |stated: Option<Int>| stated.map(|seconds| seconds.0).filter(|&seconds| seconds >= 0);
    Ok(Totals {
        id: app.id,
        name: app.name,
        user: app.user,
        queue: app.queue,
        kind: app.application_type,
        label: app.app_node_label_expression,
        priority: app.priority.and_then(|priority| priority.0.try_into().ok()),
        submit_ms,
        launch_ms: Int::known(app.launch_time),
        elapsed_ms: limits::time_ms("the elapsed time in ms", by_stamps.into_iter().chain(stated).min().unwrap_or(0))?,
        finished: Int::known(app.finished_time).is_some(),
        failed: matches!(app.final_status.as_deref(), Some("FAILED" | "KILLED")),
        memory_mb_seconds: held(app.memory_seconds),
        vcore_seconds: held(app.vcore_seconds),
    })
}
