//! Several runs side by side: the terminal's table, comparison.csv and index.html.

use std::path::Path;

use super::csv::{Csv, Row};
use super::files::measure_fields;
use super::{Cell, Finding, Summary, Table, Tone, html};
use crate::model::InputError;
use crate::model::units::format_count;
use crate::output::{create_folder, write_atomically};

/// What the index page shows. Only `entries` is required.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The page's heading; empty for the usual one.
    pub title: String,
    pub entries: Vec<Entry>,
    /// Shown first, before what the entries' own failures give.
    pub findings: Vec<Finding>,
    /// Shown before the table of runs.
    pub answer: Option<Table>,
    /// Whether the runs are the probes of a search, so that failures among them are no finding.
    pub is_search: bool,
    pub curves: Vec<Curve>,
    /// Shown after the table of runs: winners and losers, the settings that differ, and so on.
    pub tables: Vec<Table>,
}

/// One run of a comparison.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: String,
    /// Its folder of reports, relative to the index, if it has one.
    pub folder: Option<String>,
    /// The swept keys and their values here. Each key becomes a column of comparison.csv.
    pub settings: Vec<(String, String)>,
    pub summary: Summary,
}

/// A measure against a swept value.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub title: String,
    pub x_label: String,
    /// Where the swept values are words: the word for x = 0, 1, 2 and so on.
    pub x_words: Vec<String>,
    pub y_label: String,
    pub y_unit: Unit,
    /// A level to mark across the chart, such as an SLO, with its name.
    pub target: Option<(String, f64)>,
    pub series: Vec<Series>,
}

/// How the values on an axis are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Number,
    Millis,
    MemoryMb,
    /// A fraction, written in percent.
    Share,
}

/// One line of a [`Curve`].
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub name: String,
    pub points: Vec<CurvePoint>,
}

/// A value with its interval; without one, `low` and `high` equal `y`. A point that is not finite is left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct CurvePoint {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

impl Comparison {
    /// Writes index.html and comparison.csv.
    pub fn write(&self, folder: &Path) -> Result<(), InputError> {
        create_folder(folder)?;
        let mut keys = Vec::new();
        for (key, _) in self.entries.iter().flat_map(|entry| &entry.settings) {
            if !keys.contains(&key.as_str()) {
                keys.push(key.as_str());
            }
        }
        write_atomically(&folder.join("comparison.csv"), |out| {
            let mut csv = Csv::new(out, |row| entry_fields(row, &Entry::default(), &keys))?;
            self.entries.iter().try_for_each(|entry| csv.row(|row| entry_fields(row, entry, &keys)))?;
            csv.finish()
        })?;
        write_atomically(&folder.join("index.html"), |out| html::write_index(self, out))
    }

    /// A row for each run, narrow enough for a terminal.
    pub fn table(&self) -> Table {
        let time = |pick: fn(&Summary) -> Option<i64>| move |entry: &Entry| Cell::duration(pick(&entry.summary));
        let name = |entry: &Entry| Cell {
            link: entry.folder.as_ref().map(|folder| format!("{folder}/report.html")),
            ..Cell::text(&entry.name)
        };
        let cause =
            |entry: &Entry| Cell::optional(entry.summary.measures.main_wait_cause, |cause| Cell::text(cause.name()));
        Table::of(
            "Runs",
            &self.entries,
            &[
                ("scenario", &name),
                ("scheduler", &|entry| Cell::text(&entry.summary.scheduler)),
                ("nodes", &|entry| Cell::count(entry.summary.nodes)),
                ("apps done", &|entry| {
                    tally(entry.summary.measures.apps.succeeded, entry.summary.measures.apps.submitted)
                }),
                ("makespan", &time(|summary| Some(summary.measures.makespan_ms))),
                ("wait p50", &time(|summary| Some(summary.measures.wait?.p50_ms))),
                ("wait p95", &time(|summary| Some(summary.measures.wait?.p95_ms))),
                ("runtime p95", &time(|summary| Some(summary.measures.runtime?.p95_ms))),
                ("memory used", &|entry| Cell::percent(entry.summary.utilisation.memory)),
                ("main wait", &cause),
                ("SLOs met", &|entry| tally(slos_met(&entry.summary), entry.summary.slos.len() as u64)),
                ("deadlines met", &|entry| {
                    let deadlines = entry.summary.measures.deadlines;
                    tally(deadlines.met, deadlines.met + deadlines.missed)
                }),
            ],
        )
    }
}

/// `11/12`, marked as bad unless it is all of them.
pub(super) fn tally(part: u64, whole: u64) -> Cell {
    Cell::optional((whole > 0).then_some(()), |()| {
        let cell = Cell::number(format!("{}/{}", format_count(part as i64), format_count(whole as i64)), part as f64);
        if part < whole { cell.toned(Tone::Bad) } else { cell }
    })
}

fn slos_met(summary: &Summary) -> u64 {
    summary.slos.iter().filter(|slo| slo.met).count() as u64
}

fn entry_fields(row: &mut Row, entry: &Entry, keys: &[&str]) {
    let summary = &entry.summary;
    row.text("scenario", &entry.name);
    row.text("scheduler", &summary.scheduler);
    row.count("nodes", summary.nodes);
    row.count("seed", summary.seed);
    for key in keys.iter().filter(|key| !["scheduler", "nodes", "seed"].contains(key)) {
        row.text(key, entry.settings.iter().find(|(known, _)| known == key).map_or("", |(_, value)| value));
    }
    measure_fields(row, &summary.measures);
    row.real("memory_utilisation", summary.utilisation.memory);
    row.real("vcore_utilisation", summary.utilisation.vcores);
    row.real("reserved_share", summary.utilisation.reserved);
    row.real("stranded_share", summary.utilisation.stranded);
    row.real("fairness", summary.fairness);
    row.whole("below_guarantee_ms", summary.queues.iter().map(|queue| queue.below_guarantee_ms).sum::<i64>());
    row.whole("preempted_mb_seconds", summary.lost_work.preempted_mb_seconds);
    row.whole("failed_mb_seconds", summary.lost_work.failed_mb_seconds);
    row.count("peak_containers", summary.peak_containers);
    row.count("peak_grants_per_second", summary.peak_grants_per_second);
    row.count("slos_met", slos_met(summary));
    row.count("slos_missed", summary.slos.len() as u64 - slos_met(summary));
}
