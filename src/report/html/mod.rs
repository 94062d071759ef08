//! Self-contained pages: one for a run and one for a comparison, from the same template.

mod axis;
mod chart;
mod colours;
mod index;
mod run_charts;
mod run_tables;

use std::io::{self, Write};

use askama::Template;
use plotters::style::RGBColor;

use self::chart::{Chart, Figure, GREY, WIDE};
use self::colours::QueueColours;
pub(super) use self::index::write_index;
use super::cause::counted;
use super::table::format_percent;
use super::{Cause, Cell, Finding, Measures, RunReport, Table, Unit, printable};
use crate::model::units::{format_count, format_duration, format_memory};

/// The most bars in one chart.
const MAX_BARS: usize = 16;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    subtitle: String,
    findings: Vec<Finding>,
    /// Headline figures, each with its name.
    tiles: Vec<(&'static str, String)>,
    /// Shown before the charts.
    lead_tables: Vec<Table>,
    figures: Vec<Figure>,
    tables: Vec<Table>,
    notes: Vec<String>,
}

impl Page<'_> {
    /// The template has escaped the markup in users' names, but not their control characters.
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.render().map_err(io::Error::other)?.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }
}

pub(super) fn write_run(report: &RunReport, out: &mut dyn Write) -> io::Result<()> {
    let summary = &report.summary;
    let measures = &summary.measures;
    let colours = QueueColours::new(summary);
    let mut notes = summary.notes.clone();
    if summary.warmup_ms > 0 {
        let warmup = format_duration(summary.warmup_ms);
        notes.push(format!("Times and averages leave out the warm-up: what was submitted in the first {warmup}."));
    }
    let page = Page {
        title: &summary.scenario,
        subtitle: format!(
            "{} scheduler · {} · {} · {} · seed {}",
            summary.scheduler,
            counted(summary.nodes as i64, "node"),
            format_memory(summary.cluster_memory_mb),
            counted(summary.cluster_vcores, "vcore"),
            summary.seed
        ),
        findings: report.findings(),
        tiles: vec![
            ("applications", format_count(measures.apps.submitted as i64)),
            ("containers", format_count(measures.containers as i64)),
            ("makespan", format_duration(measures.makespan_ms)),
            ("median wait", Cell::duration(measures.wait.map(|wait| wait.p50_ms)).text),
            ("p95 wait", Cell::duration(measures.wait.map(|wait| wait.p95_ms)).text),
            ("memory in use", format_percent(summary.utilisation.memory)),
        ],
        lead_tables: Vec::new(),
        figures: run_charts::all(report, &colours)?,
        tables: run_tables::all(report, &colours),
        notes,
    };
    page.write(out)
}

/// A bar for each of the named sets of applications, split by cause. Nothing if none was ever held back.
fn cause_figure(rows: &[(&str, &Measures)], caption: &str) -> io::Result<Option<Figure>> {
    // Reds for lack of room, blues and purples for limits, and quiet colours for the scheduler's pace.
    const COLOURS: [RGBColor; Cause::ALL.len()] = [
        RGBColor(0xd9, 0x48, 0x2b),
        RGBColor(0xf5, 0xa2, 0x5d),
        RGBColor(0x5b, 0x2a, 0x86),
        RGBColor(0xb0, 0x84, 0xd6),
        RGBColor(0x1f, 0x6f, 0xc5),
        RGBColor(0x7c, 0xc0, 0xf4),
        RGBColor(0x8c, 0x5a, 0x3c),
        RGBColor(0x6f, 0xb8, 0x5a),
        GREY,
    ];
    if rows.iter().all(|(_, measures)| measures.held_ms.is_empty()) {
        return Ok(None);
    }
    let parts: Vec<_> = Cause::ALL.iter().map(|cause| format!("`{cause}` {}", cause.meaning())).zip(COLOURS).collect();
    let amounts =
        |measures: &Measures| Cause::ALL.map(|cause| measures.held_ms.get(&cause).map_or(0.0, |&ms| ms as f64));
    let rows: Vec<_> = rows.iter().map(|(name, measures)| (*name, amounts(measures).to_vec())).collect();
    let chart = Chart::bars("time held back, summed over applications", Unit::Millis, &parts, &rows, WIDE);
    chart.figure("Why applications waited", caption).map(Some)
}

/// Percent-encodes a relative path, so that a scenario's name cannot become a scheme or a fragment.
pub(crate) fn link_to(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
