//! The charts of one run.

use std::cmp::Reverse;
use std::io;

use plotters::style::RGBColor;

use super::axis::Axis;
use super::chart::{Chart, Figure, HALF, INK, Mark, Point, WIDE};
use super::colours::QueueColours;
use super::{MAX_BARS, cause_figure};
use crate::model::Millis;
use crate::model::units::format_duration;
use crate::report::measures::{percentile, sorted};
use crate::report::{AppRow, Load, QueueSummary, RunReport, Summary, Timeline, Unit};

/// The most applications drawn as dots.
const MAX_DOTS: usize = 600;

/// The queues with the largest positive `amount`, largest first.
fn top_queues(summary: &Summary, count: usize, amount: impl Fn(&QueueSummary) -> i64) -> Vec<&QueueSummary> {
    let mut queues: Vec<_> = summary.queues.iter().filter(|queue| amount(queue) > 0).collect();
    queues.sort_by_key(|queue| Reverse(amount(queue)));
    queues.truncate(count);
    queues
}

pub(super) fn all(report: &RunReport, colours: &QueueColours<'_>) -> io::Result<Vec<Figure>> {
    let (summary, timeline) = (&report.summary, &report.timeline);
    let step = format_duration(timeline.step_ms);
    let used = stacked(timeline, colours, "memory allocated", |load| load.memory_mb, true);
    let pending = stacked(timeline, colours, "memory asked for", |load| load.pending_mb, false);
    let held = top_queues(summary, MAX_BARS, |queue| queue.measures.total_held_ms());
    let held: Vec<_> = held.iter().map(|queue| (queue.queue.as_str(), &queue.measures)).collect();
    let finish =
        |chart: Option<Chart>, title, caption: &str| chart.map(|chart| chart.figure(title, caption)).transpose();
    let figures = [
        finish(used, "Memory in use, by queue", &format!("Stacked, and averaged over steps of {step}."))?,
        cause_figure(
            &held,
            "An application is held back whenever it has an unmet ask. Queues with the most come first.",
        )?,
        finish(pending, "Pending demand, by queue", "Asked for and not yet granted. Stacked.")?,
        finish(distribution(report, colours, "wait", |app| app.wait_ms), "Wait", "From submission to the first task.")?,
        finish(distribution(report, colours, "runtime", AppRow::runtime_ms), "Runtime", "From submission to finish.")?,
        finish(
            locality(summary),
            "Locality",
            "Where tasks ran, of those that prefer hosts or racks, in the queues with most.",
        )?,
        finish(replay(report, colours), "Simulated against recorded runtime", "A dot is an application.")?,
    ];
    Ok(figures.into_iter().flatten().collect())
}

fn stacked(
    timeline: &Timeline,
    colours: &QueueColours<'_>,
    title: &str,
    amount: fn(&Load) -> f64,
    shows_cluster: bool,
) -> Option<Chart> {
    let steps = timeline.cluster_memory_mb.len();
    let mut layers = vec![vec![0.0; steps]; colours.layers().count()];
    for queue in &timeline.queues {
        layers[colours.layer_of(&queue.queue)]
            .iter_mut()
            .zip(&queue.loads)
            .for_each(|(sum, load)| *sum += amount(load));
    }
    let totals: Vec<f64> = (0..steps).map(|step| layers.iter().map(|layer| layer[step]).sum()).collect();
    let peak = totals.iter().copied().reduce(f64::max).filter(|peak| *peak > 0.0)?;
    let top = timeline.cluster_memory_mb.iter().copied().filter(|_| shows_cluster).fold(peak, f64::max);
    let time = Axis::linear("simulated time", 0.0..timeline.end_ms as f64, Unit::Millis, 13);
    let mut chart = Chart::new(time, Axis::up_to(title, top, Unit::MemoryMb), WIDE);

    // Each area reaches down to the axis and is painted over by the next, which leaves no seams.
    let shown: Vec<_> = colours.layers().zip(&layers).filter(|(_, layer)| layer.iter().any(|mb| *mb > 0.0)).collect();
    let mut tops = totals;
    for ((_, colour), layer) in shown.iter().rev() {
        let floor = [(timeline.end_ms as f64, 0.0), (0.0, 0.0)];
        chart.mark(*colour, Mark::Area(outline(timeline, &tops).into_iter().chain(floor).collect()));
        tops.iter_mut().zip(*layer).for_each(|(top, mb)| *top -= mb);
    }
    shown.iter().for_each(|((name, colour), _)| chart.name(*colour, name));
    if shows_cluster {
        chart.mark(INK, Mark::Line(outline(timeline, &timeline.cluster_memory_mb)));
        chart.name(INK, "cluster size");
    }
    Some(chart)
}

/// A value for each step as a staircase.
fn outline(timeline: &Timeline, values: &[f64]) -> Vec<Point> {
    let mut points = Vec::new();
    let mut start_ms = 0;
    for level in values.chunk_by(|a, b| (a - b).abs() < 0.5) {
        let end_ms = (start_ms + level.len() as Millis * timeline.step_ms).min(timeline.end_ms);
        points.extend([(start_ms as f64, level[0]), (end_ms as f64, level[0])]);
        start_ms = end_ms;
    }
    points
}

/// For each queue, the share of its applications within each duration.
fn distribution(
    report: &RunReport,
    colours: &QueueColours<'_>,
    title: &str,
    duration_ms: fn(&AppRow) -> Option<Millis>,
) -> Option<Chart> {
    let mut layers = vec![Vec::new(); colours.layers().count()];
    for app in report.apps.iter().filter(|app| !app.is_warmup) {
        layers[colours.layer_of(&app.queue)].extend(duration_ms(app).map(|ms| ms as f64));
    }
    let all = || layers.iter().flatten().copied();
    let durations = Axis::durations(&format!("{title} (log scale)"), all().reduce(f64::min)?, all().reduce(f64::max)?);
    let mut chart = Chart::new(durations, Axis::linear("applications within it", 0.0..1.0, Unit::Share, 5), HALF);
    for ((name, colour), layer) in colours.layers().zip(layers).filter(|(_, layer)| !layer.is_empty()) {
        let layer = sorted(layer.into_iter());
        let quantiles: Vec<f64> = (1..=100).filter_map(|percent| percentile(&layer, percent)).collect();
        let (mut points, mut share) = (Vec::new(), 0.0);
        for equal in quantiles.chunk_by(|a, b| a == b) {
            points.push((equal[0], share));
            share += equal.len() as f64 / 100.0;
            points.push((equal[0], share));
        }
        chart.mark(colour, Mark::Line(points));
        chart.name(colour, name);
    }
    Some(chart)
}

fn locality(summary: &Summary) -> Option<Chart> {
    let counts = |queue: &QueueSummary| {
        let locality = queue.measures.locality;
        [locality.node, locality.rack, locality.any].map(|count| count as f64)
    };
    let total = |queue: &QueueSummary| counts(queue).iter().sum::<f64>();
    let queues = top_queues(summary, MAX_BARS / 2, |queue| total(queue) as i64);
    let shares = |queue: &QueueSummary| counts(queue).map(|count| count / total(queue)).to_vec();
    let rows: Vec<_> = queues.iter().map(|queue| (queue.queue.as_str(), shares(queue))).collect();
    let parts = [
        ("on a preferred host", INK),
        ("on its rack", RGBColor(0x85, 0x90, 0xa2)),
        ("elsewhere", RGBColor(0xd5, 0xd9, 0xe0)),
    ];
    let parts = parts.map(|(name, colour)| (name.to_owned(), colour));
    (!rows.is_empty()).then(|| Chart::bars("share of task containers", Unit::Share, &parts, &rows, WIDE))
}

fn replay(report: &RunReport, colours: &QueueColours<'_>) -> Option<Chart> {
    let stride = (report.summary.replay?.apps as usize).div_ceil(MAX_DOTS);
    let pair = |app: &AppRow| Some((app.recorded_runtime_ms? as f64, app.runtime_ms()? as f64));
    let compared = report.apps.iter().filter(|app| !app.is_warmup).filter_map(|app| Some((&app.queue, pair(app)?)));
    let dots: Vec<_> = compared.step_by(stride).collect();
    let all = || dots.iter().flat_map(|(_, (recorded, simulated))| [*recorded, *simulated]);
    let (least_ms, most_ms) = (all().reduce(f64::min)?, all().reduce(f64::max)?);
    let [x, y] = ["recorded (log scale)", "simulated"].map(|title| Axis::durations(title, least_ms, most_ms));
    let diagonal = vec![(x.range.start, x.range.start), (x.range.end, x.range.end)];
    let mut chart = Chart::new(x, y, WIDE);
    chart.mark(INK, Mark::Dashes(diagonal));
    for (layer, (name, colour)) in colours.layers().enumerate() {
        let points: Vec<Point> =
            dots.iter().filter(|(queue, _)| colours.layer_of(queue) == layer).map(|(_, at)| *at).collect();
        if !points.is_empty() {
            chart.mark(colour, Mark::Dots(points));
            chart.name(colour, name);
        }
    }
    chart.name(INK, "exact match");
    Some(chart)
}
