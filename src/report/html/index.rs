//! The page that compares runs.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::axis::Axis;
use super::chart::{Chart, Figure, GREY, HALF, INK, Mark, PALETTE, WIDE};
use super::{MAX_BARS, Page, cause_figure};
use crate::report::cause::counted;
use crate::report::findings::failures_across;
use crate::report::{Cell, Comparison, Curve, CurvePoint, Entry, Measures, Table, Times, Unit, ratio};

const MAX_NOTES: usize = 30;

pub(in crate::report) fn write_index(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let entries = &comparison.entries;
    // Curves stand in pairs, so of an odd number the first takes the whole width.
    let width = |position| if position == 0 && comparison.curves.len() % 2 == 1 { WIDE } else { HALF };
    let curves = comparison.curves.iter().enumerate().filter_map(|(position, each)| curve(each, width(position)));
    let mut figures = curves.collect::<io::Result<Vec<_>>>()?;
    if (1..=MAX_BARS).contains(&entries.len()) {
        let rows: Vec<_> = entries.iter().map(|entry| (entry.name.as_str(), &entry.summary.measures)).collect();
        figures.push(percentiles(&rows, "Wait", "From submission to the first task.", |measures| measures.wait)?);
        figures.push(percentiles(&rows, "Runtime", "From submission to finish.", |measures| measures.runtime)?);
        figures.extend(cause_figure(&rows, "An application is held back whenever it has an unmet ask.")?);
    }
    let notes: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.summary.notes).collect();
    let failures = if comparison.is_search { Vec::new() } else { failures_across(entries) };
    let page = Page {
        title: if comparison.title.is_empty() { "Scenarios compared" } else { &comparison.title },
        subtitle: counted(entries.len() as i64, "run"),
        findings: comparison.findings.iter().cloned().chain(failures).collect(),
        tiles: Vec::new(),
        lead_tables: comparison.answer.iter().cloned().chain([comparison.table()]).collect(),
        figures,
        tables: comparison.tables.iter().cloned().chain([resources(entries)]).collect(),
        notes: notes.into_iter().take(MAX_NOTES).cloned().collect(),
    };
    page.write(out)
}

/// A bar for each run that is dark up to the median and light up to the 95th percentile.
fn percentiles(
    rows: &[(&str, &Measures)],
    title: &str,
    caption: &str,
    of: fn(&Measures) -> Option<Times>,
) -> io::Result<Figure> {
    let lengths = |times: Times| vec![times.p50_ms as f64, (times.p95_ms - times.p50_ms) as f64];
    let rows: Vec<_> = rows.iter().map(|(name, measures)| (*name, lengths(of(measures).unwrap_or_default()))).collect();
    let parts = [("up to the median".into(), INK), ("up to the 95th percentile".into(), GREY)];
    Chart::bars(&title.to_lowercase(), Unit::Millis, &parts, &rows, HALF).figure(title, caption)
}

fn curve(curve: &Curve, width: u32) -> Option<io::Result<Figure>> {
    let is_finite =
        |point: &&CurvePoint| [point.x, point.y, point.low, point.high].iter().all(|value| value.is_finite());
    let all = || curve.series.iter().flat_map(|series| &series.points).filter(is_finite);
    let (left, right) = (all().map(|point| point.x).reduce(f64::min)?, all().map(|point| point.x).reduce(f64::max)?);
    let top = all().map(|point| point.high).chain(curve.target.iter().map(|(_, level)| *level)).fold(0.0, f64::max);
    let margin = (right - left) * 0.04;
    let x = match curve.x_words.as_slice() {
        [] => Axis::linear(&curve.x_label, left - margin..right + margin, Unit::Number, 8),
        words => Axis::words(&curve.x_label, words.iter().cloned()),
    };
    let across = x.range.clone();
    let mut chart = Chart::new(x, Axis::up_to(&curve.y_label, top, curve.y_unit), width);
    for (series, colour) in curve.series.iter().zip(PALETTE.into_iter().chain(std::iter::repeat(GREY))) {
        let mut points: Vec<&CurvePoint> = series.points.iter().filter(is_finite).collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        let upper = points.iter().map(|point| (point.x, point.high));
        chart.mark(colour, Mark::Band(upper.chain(points.iter().rev().map(|point| (point.x, point.low))).collect()));
        chart.mark(colour, Mark::Line(points.iter().map(|point| (point.x, point.y)).collect()));
        chart.mark(colour, Mark::Dots(points.iter().map(|point| (point.x, point.y)).collect()));
        if !series.name.is_empty() {
            chart.name(colour, &series.name);
        }
    }
    if let Some((name, level)) = &curve.target {
        chart.mark(INK, Mark::Dashes(vec![(across.start, *level), (across.end, *level)]));
        chart.name(INK, &format!("{name} (dashed)"));
    }
    let has_bands = all().any(|point| point.high > point.low);
    Some(chart.figure(&curve.title, if has_bands { "Shading shows the 95% interval over seeds." } else { "" }))
}

fn resources(entries: &[Entry]) -> Table {
    let some_share = |share: f64| Cell::percent(Some(share).filter(|share| *share > 0.0));
    let lost = |entry: &Entry| {
        let lost = entry.summary.lost_work;
        let work = entry.summary.measures.memory_mb_seconds;
        some_share(ratio((lost.preempted_mb_seconds + lost.failed_mb_seconds) as f64, work as f64))
    };
    let decimal = |value: Option<f64>| Cell::optional(value, |value| Cell::number(format!("{value:.2}"), value));
    Table::of(
        "Resources and fairness",
        entries,
        &[
            ("scenario", &|entry| Cell::text(&entry.name)),
            ("memory used", &|entry| Cell::percent(entry.summary.utilisation.memory)),
            ("vcores used", &|entry| Cell::percent(entry.summary.utilisation.vcores)),
            ("reserved", &|entry| some_share(entry.summary.utilisation.reserved)),
            ("stranded", &|entry| some_share(entry.summary.utilisation.stranded)),
            ("work lost", &lost),
            ("node-local", &|entry| Cell::percent(entry.summary.measures.locality.node_share())),
            ("mean slowdown", &|entry| decimal(entry.summary.measures.slowdown_mean)),
            ("fairness", &|entry| decimal(entry.summary.fairness)),
            ("peak containers", &|entry| Cell::count(entry.summary.peak_containers)),
            ("peak grants a second", &|entry| Cell::count(entry.summary.peak_grants_per_second)),
        ],
    )
}
