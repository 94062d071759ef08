//! A run's folder: summary.json and the CSV files.

use std::fmt;
use std::path::Path;

use super::csv::{Csv, Row};
use super::{AppRow, Cause, Load, Measures, RunReport, Times, html};
use crate::model::InputError;
use crate::output::{create_folder, write_atomically};

impl RunReport {
    /// Writes summary.json, apps.csv, queues.csv, users.csv, timeline.csv and report.html, each whole or not at all.
    pub fn write(&self, folder: &Path) -> Result<(), InputError> {
        create_folder(folder)?;
        write_csv(&folder.join("apps.csv"), &self.apps, app_fields)?;
        write_csv(&folder.join("queues.csv"), &self.summary.queues, |row, queue| {
            row.text("queue", &queue.queue);
            measure_fields(row, &queue.measures);
            row.real("memory_share", queue.memory_share);
            row.whole("peak_memory_mb", queue.peak_memory_mb);
            row.whole("below_guarantee_ms", queue.below_guarantee_ms);
        })?;
        write_csv(&folder.join("users.csv"), &self.summary.users, |row, user| {
            row.text("user", &user.user);
            measure_fields(row, &user.measures);
        })?;
        self.write_timeline(&folder.join("timeline.csv"))?;
        write_atomically(&folder.join("report.html"), |out| html::write_run(self, out))?;
        write_atomically(&folder.join("summary.json"), |out| {
            serde_json::to_writer_pretty(&mut *out, &self.summary)?;
            writeln!(out)
        })
    }

    /// For each step, a row for `root` and one for each queue that is not idle.
    fn write_timeline(&self, file: &Path) -> Result<(), InputError> {
        let timeline = &self.timeline;
        let rows = timeline.cluster_memory_mb.iter().enumerate().flat_map(|(step, &cluster_mb)| {
            let queues = timeline.queues.iter().map(move |queue| (queue.queue.as_str(), queue.loads[step]));
            let loads =
                [("root", timeline.total(step))].into_iter().chain(queues.filter(|(_, load)| *load != Load::default()));
            loads.map(move |(queue, load)| (step as i64 * timeline.step_ms, queue, load, cluster_mb))
        });
        let hundredths = |amount: f64| (amount * 100.0).round() / 100.0;
        write_rows(file, Default::default(), rows, |row, (time_ms, queue, load, cluster_mb)| {
            row.whole("time_ms", time_ms);
            row.text("queue", queue);
            row.whole("memory_mb", load.memory_mb.round() as i64);
            row.real("vcores", hundredths(load.vcores));
            row.real("containers", hundredths(load.containers));
            row.whole("pending_mb", load.pending_mb.round() as i64);
            row.real("held_apps", hundredths(load.held_apps));
            row.whole("cluster_memory_mb", cluster_mb.round() as i64);
        })
    }
}

fn app_fields(row: &mut Row, app: &AppRow) {
    row.text("app", &app.app);
    row.text("user", &app.user);
    row.text("queue", &app.queue);
    row.text("state", app.state.name());
    row.whole("submit_ms", app.submit_ms);
    row.whole("start_ms", app.start_ms);
    row.whole("finish_ms", app.finish_ms);
    row.whole("wait_ms", app.wait_ms);
    row.count("containers", app.containers);
    row.whole("memory_mb_seconds", app.memory_mb_seconds);
    row.text("main_wait_cause", app.main_wait_cause().map_or("", Cause::name));
    row.whole("runtime_ms", app.runtime_ms());
    row.real("slowdown", app.slowdown());
    row.whole("vcore_seconds", app.vcore_seconds);
    row.count("preempted_containers", app.preempted_containers);
    row.whole("lost_mb_seconds", app.lost_mb_seconds);
    held_fields(row, |cause| app.waits.iter().find(|wait| wait.obstacle.cause == cause).map(|wait| wait.ms));
    row.whole("deadline_ms", app.deadline_ms);
    row.switch("met_deadline", app.met_deadline());
    row.whole("recorded_runtime_ms", app.recorded_runtime_ms);
    row.real("runtime_error", app.runtime_error());
    row.whole("recorded_memory_mb_seconds", app.recorded_memory_mb_seconds);
    row.switch("warmup", app.is_warmup);
    row.text("reason", app.reason.as_deref().unwrap_or(""));
}

/// The columns that queues.csv, users.csv and comparison.csv share.
pub(super) fn measure_fields(row: &mut Row, measures: &Measures) {
    let apps = measures.apps;
    row.count("submitted", apps.submitted);
    row.count("succeeded", apps.succeeded);
    row.count("failed", apps.failed);
    row.count("killed", apps.killed);
    row.count("rejected", apps.rejected);
    row.count("unfinished", apps.unfinished);
    row.count("containers", measures.containers);
    row.count("preempted_containers", measures.preempted_containers);
    row.whole("memory_mb_seconds", measures.memory_mb_seconds);
    row.whole("makespan_ms", measures.makespan_ms);
    time_fields(row, "wait", measures.wait);
    time_fields(row, "runtime", measures.runtime);
    row.real("slowdown_mean", measures.slowdown_mean);
    row.real("slowdown_p95", measures.slowdown_p95);
    row.real("node_local_share", measures.locality.node_share());
    row.count("missed_deadlines", measures.deadlines.missed);
    row.text("main_wait_cause", measures.main_wait_cause.map_or("", Cause::name));
    held_fields(row, |cause| measures.held_ms.get(&cause).copied());
}

fn time_fields(row: &mut Row, name: &str, times: Option<Times>) {
    row.whole(format_args!("{name}_mean_ms"), times.map(|times| times.mean_ms));
    row.whole(format_args!("{name}_p50_ms"), times.map(|times| times.p50_ms));
    row.whole(format_args!("{name}_p95_ms"), times.map(|times| times.p95_ms));
    row.whole(format_args!("{name}_p99_ms"), times.map(|times| times.p99_ms));
    row.whole(format_args!("{name}_max_ms"), times.map(|times| times.max_ms));
}

fn held_fields(row: &mut Row, held_ms: impl Fn(Cause) -> Option<i64>) {
    for cause in Cause::ALL {
        row.whole(HeldColumn(cause), held_ms(cause).unwrap_or(0));
    }
}

fn write_csv<T: Default>(file: &Path, items: &[T], fields: impl Fn(&mut Row, &T)) -> Result<(), InputError> {
    write_rows(file, &T::default(), items.iter(), |row, item| fields(row, item))
}

/// The header is made from `any_item`.
fn write_rows<T>(
    file: &Path,
    any_item: T,
    mut items: impl Iterator<Item = T>,
    fields: impl Fn(&mut Row, T),
) -> Result<(), InputError> {
    write_atomically(file, |out| {
        let mut csv = Csv::new(out, |row| fields(row, any_item))?;
        items.try_for_each(|item| csv.row(|row| fields(row, item)))?;
        csv.finish()
    })
}

/// The name of a cause's column, such as `held_am_limit_ms`, spelt out only for the header.
struct HeldColumn(Cause);

impl fmt::Display for HeldColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "held_{}_ms", self.0.name().replace('-', "_"))
    }
}
