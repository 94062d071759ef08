//! The tables of one run, cut to a length that keeps the page small.

use std::cmp::Reverse;

use super::chart::css;
use super::colours::QueueColours;
use crate::model::units::format_count;
use crate::report::comparison::tally;
use crate::report::table::Column;
use crate::report::{
    AppRow, AppState, Cause, Cell, Measures, Obstacle, QueueSummary, RunReport, Table, Tone, UserSummary,
};

const MAX_QUEUE_ROWS: usize = 400;
const MAX_ROWS: usize = 50;

pub(super) fn all(report: &RunReport, colours: &QueueColours<'_>) -> Vec<Table> {
    let queue = |name: &str| Cell { swatch: Some(css(colours.of(name))), ..Cell::text(name) };
    let tables = [queues(report, &queue), limits(report, &queue), users(report), apps(report, &queue)];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// The `count` items with the largest keys, largest first and otherwise in their own order.
fn largest<T, K: Ord>(items: &[T], count: usize, key: impl Fn(&T) -> K) -> Vec<&T> {
    let mut order: Vec<_> = items.iter().enumerate().map(|(position, item)| (Reverse(key(item)), position)).collect();
    if count < order.len() {
        order.select_nth_unstable(count);
        order.truncate(count);
    }
    order.sort_unstable();
    order.into_iter().map(|(_, position)| &items[position]).collect()
}

fn captioned(table: Table, total: usize, order: &str, file: &str) -> Table {
    let shown = table.rows.len();
    let cut = format!("The {shown} of {} {order}; {file} has them all.", format_count(total as i64));
    Table { caption: if shown < total { cut } else { String::new() }, ..table }
}

fn cause_cell(cause: Option<Cause>) -> Cell {
    Cell::optional(cause, |cause| Cell::text(cause.name()))
}

fn slowdown_cell(slowdown: Option<f64>) -> Cell {
    Cell::optional(slowdown, |slowdown| Cell::number(format!("{slowdown:.1}×"), slowdown))
}

/// A first column, those that queues and users share, and then `more`.
fn measures_table<T>(
    title: &str,
    items: &[T],
    name: Column<'_, T>,
    of: fn(&T) -> &Measures,
    more: &[Column<'_, T>],
) -> Table {
    let shared: [Column<'_, T>; 8] = [
        ("apps done", &|item| tally(of(item).apps.succeeded, of(item).apps.submitted)),
        ("wait p50", &|item| Cell::duration(of(item).wait.map(|wait| wait.p50_ms))),
        ("wait p95", &|item| Cell::duration(of(item).wait.map(|wait| wait.p95_ms))),
        ("runtime p50", &|item| Cell::duration(of(item).runtime.map(|runtime| runtime.p50_ms))),
        ("runtime p95", &|item| Cell::duration(of(item).runtime.map(|runtime| runtime.p95_ms))),
        ("mean slowdown", &|item| slowdown_cell(of(item).slowdown_mean)),
        ("main wait", &|item| cause_cell(of(item).main_wait_cause)),
        ("preempted", &|item| {
            Cell::optional(Some(of(item).preempted_containers).filter(|count| *count > 0), Cell::count)
        }),
    ];
    Table::of(title, items, &[&[name], &shared[..], more].concat())
}

fn queues(report: &RunReport, queue_cell: &dyn Fn(&str) -> Cell) -> Table {
    let all = &report.summary.queues;
    let table = measures_table::<&QueueSummary>(
        "Queues",
        &largest(all, MAX_QUEUE_ROWS, |queue| queue.measures.memory_mb_seconds),
        ("queue", &|queue| queue_cell(&queue.queue)),
        |queue| &queue.measures,
        &[
            ("share of memory", &|queue| Cell::percent(queue.memory_share)),
            ("peak memory", &|queue| Cell::memory(queue.peak_memory_mb)),
            ("below guarantee", &|queue| Cell::duration(Some(queue.below_guarantee_ms).filter(|ms| *ms > 0))),
        ],
    );
    captioned(table, all.len(), "that used most", "queues.csv")
}

fn limits(report: &RunReport, queue_cell: &dyn Fn(&str) -> Cell) -> Table {
    let queues = report.summary.queues.iter();
    let obstacles = queues.flat_map(|queue| queue.obstacles.iter().map(move |obstacle| (queue, obstacle)));
    let all: Vec<(&QueueSummary, &Obstacle)> = obstacles.filter(|(_, obstacle)| obstacle.setting.is_some()).collect();
    let held_ms = |(queue, obstacle): &(&QueueSummary, &Obstacle)| queue.measures.held_ms.get(&obstacle.cause).copied();
    let table = Table::of(
        "Settings that held applications back",
        &largest(&all, MAX_ROWS, held_ms),
        &[
            ("queue", &|(queue, _)| queue_cell(&queue.queue)),
            ("cause", &|(_, obstacle)| cause_cell(Some(obstacle.cause))),
            ("time held back", &|row| Cell::duration(held_ms(row))),
            ("setting", &|(_, obstacle)| Cell::optional(obstacle.setting.as_ref(), Cell::text)),
            ("limit", &|(_, obstacle)| Cell::optional(obstacle.limit, |limit| Cell::text(limit.to_string()))),
        ],
    );
    Table {
        caption: "`yarnsim explain` reruns with a setting changed, to show who would gain and lose.".into(),
        ..table
    }
}

fn users(report: &RunReport) -> Table {
    let all = &report.summary.users;
    let total = report.summary.measures.memory_mb_seconds.max(1) as f64;
    let table = measures_table::<&UserSummary>(
        "Users",
        &largest(all, MAX_ROWS, |user| user.measures.total_held_ms()),
        ("user", &|user| Cell::text(&user.user)),
        |user| &user.measures,
        &[("share of work", &|user| {
            Cell::percent(crate::report::ratio(user.measures.memory_mb_seconds as f64, total))
        })],
    );
    captioned(table, all.len(), "that were held back longest", "users.csv")
}

fn apps(report: &RunReport, queue_cell: &dyn Fn(&str) -> Cell) -> Table {
    let went_wrong = |app: &AppRow| app.state != AppState::Succeeded || app.met_deadline() == Some(false);
    let state = |app: &&AppRow| {
        let is_late = app.state == AppState::Succeeded && went_wrong(app);
        Cell::text(if is_late { "late" } else { app.state.name() }).toned(if went_wrong(app) {
            Tone::Bad
        } else {
            Tone::Plain
        })
    };
    let table = Table::of(
        "Applications",
        &largest(&report.apps, MAX_ROWS, |app| (went_wrong(app), !app.is_warmup, app.wait_ms)),
        &[
            ("application", &|app| Cell::text(&app.app)),
            ("user", &|app| Cell::text(&*app.user)),
            ("queue", &|app| queue_cell(&app.queue)),
            ("state", &state),
            ("submitted", &|app| Cell::duration(app.submit_ms)),
            ("wait", &|app| Cell::duration(app.wait_ms)),
            ("runtime", &|app| Cell::duration(app.runtime_ms())),
            ("recorded", &|app| Cell::duration(app.recorded_runtime_ms)),
            ("error", &|app| Cell::percent(app.runtime_error())),
            ("slowdown", &|app| slowdown_cell(app.slowdown())),
            ("containers", &|app| Cell::count(app.containers)),
            ("main wait", &|app| cause_cell(app.main_wait_cause())),
            ("reason", &|app| Cell::optional(app.reason.as_ref(), Cell::text)),
        ],
    );
    captioned(table, report.apps.len(), "that went wrong or waited longest", "apps.csv")
}
