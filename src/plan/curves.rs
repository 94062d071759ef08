//! The charts of a sweep: each SLO's measure, or else waits and runtimes, against a swept key.

use super::Estimate;
use super::compare::Measured;
use super::grid::{short_keys, varied_axes};
use crate::report::{Curve, CurvePoint, Series, Summary, Unit};
use crate::scenario::{Axis, Study};

/// More lines than this cannot be told apart. A larger sweep gets a chart for each key, averaged over the others.
const MAX_SERIES: usize = 8;
const MAX_SLOS_CHARTED: usize = 4;

type Reading = dyn Fn(&Summary) -> Option<f64>;

/// What a chart shows on its vertical axis.
struct Gauge {
    label: String,
    unit: Unit,
    target: Option<f64>,
    read: Box<Reading>,
}

impl Gauge {
    fn new(label: &str, unit: Unit, read: impl Fn(&Summary) -> Option<f64> + 'static) -> Self {
        Self { label: label.into(), unit, target: None, read: Box::new(read) }
    }
}

/// The curves of one study. `measured` holds its variants, in order.
pub(super) fn of(study: &Study, measured: &[Measured<'_>]) -> Vec<Curve> {
    let axes = varied_axes(study);
    let varied = || (0..axes.len()).filter(|&position| axes[position].values.len() > 1);
    let Some(longest) = varied().rev().max_by_key(|&at| (numbers(axes[at]).is_some(), axes[at].values.len())) else {
        return Vec::new();
    };
    let is_averaged = measured.len() / axes[longest].values.len() > MAX_SERIES;
    let charted: Vec<usize> = if is_averaged { varied().collect() } else { vec![longest] };
    let sweep = Sweep { name: &study.recipe.name, keys: short_keys(&axes), axes: &axes, measured, is_averaged };
    let mut gauges = gauges(measured[0].runs[0]);
    if !is_averaged {
        gauges.push(Gauge::new("memory in use", Unit::Share, |run| Some(run.utilisation.memory)));
    }
    charted
        .iter()
        .flat_map(|&axis| gauges.iter().map(move |gauge| (axis, gauge)))
        .map(|(x, y)| sweep.curve(x, y))
        .collect()
}

fn gauges(first: &Summary) -> Vec<Gauge> {
    let mut gauges: Vec<Gauge> = (first.slos.iter().enumerate().take(MAX_SLOS_CHARTED))
        .map(|(position, slo)| Gauge {
            target: Some(slo.max_ms as f64),
            ..Gauge::new(&slo.measure, Unit::Millis, move |run| Some(run.slos.get(position)?.actual_ms? as f64))
        })
        .collect();
    if gauges.is_empty() {
        gauges.push(Gauge::new("p95 wait", Unit::Millis, |run| Some(run.measures.wait?.p95_ms as f64)));
        gauges.push(Gauge::new("mean runtime", Unit::Millis, |run| Some(run.measures.runtime?.mean_ms as f64)));
    }
    gauges
}

/// The values of an axis, if all are numbers.
fn numbers(axis: &Axis) -> Option<Vec<f64>> {
    axis.values.iter().map(|value| value.to_string().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

struct Sweep<'a> {
    name: &'a str,
    axes: &'a [&'a Axis],
    keys: Vec<&'a str>,
    measured: &'a [Measured<'a>],
    is_averaged: bool,
}

impl Sweep<'_> {
    fn curve(&self, axis: usize, gauge: &Gauge) -> Curve {
        let (values, numbers) = (&self.axes[axis].values, numbers(self.axes[axis]));
        let mut lines: Vec<(String, Vec<&Measured<'_>>)> = Vec::new();
        for measured in self.measured {
            let name = self.line_name(measured, axis);
            match lines.iter_mut().find(|(known, _)| *known == name) {
                Some((_, members)) => members.push(measured),
                None => lines.push((name, vec![measured])),
            }
        }
        let series = lines.into_iter().map(|(name, members)| {
            let points = values.iter().enumerate().map(|(position, value)| {
                let here: Vec<_> = members.iter().copied().filter(|it| it.variant.changes[axis] == *value).collect();
                point(numbers.as_ref().map_or(position as f64, |numbers| numbers[position]), &here, gauge)
            });
            let mut points: Vec<CurvePoint> = points.collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series { name, points }
        });
        Curve {
            title: format!("{}: {} by {}", self.name, gauge.label, self.keys[axis]),
            x_label: self.keys[axis].into(),
            x_words: if numbers.is_some() { Vec::new() } else { values.iter().map(ToString::to_string).collect() },
            y_label: gauge.label.clone(),
            y_unit: gauge.unit,
            target: gauge.target.map(|level| ("SLO".into(), level)),
            series: series.collect(),
        }
    }

    fn line_name(&self, measured: &Measured<'_>, axis: usize) -> String {
        let others = self.keys.iter().zip(&measured.variant.changes).enumerate().filter(|(other, _)| *other != axis);
        let others: Vec<String> = others.map(|(_, (key, value))| format!("{key}={value}")).collect();
        match others.as_slice() {
            _ if self.is_averaged => "mean over the other keys".into(),
            [] => self.name.into(),
            others => others.join(", "),
        }
    }
}

/// The mean over the seeds of the mean over `variants`. It is not finite if a run has no value.
fn point(x: f64, variants: &[&Measured<'_>], gauge: &Gauge) -> CurvePoint {
    let with_seed = |seed: usize| {
        let values = variants.iter().map(|measured| (gauge.read)(measured.runs[seed]).unwrap_or(f64::NAN));
        values.sum::<f64>() / variants.len() as f64
    };
    let samples: Vec<f64> = (0..variants.first().map_or(0, |measured| measured.runs.len())).map(with_seed).collect();
    let Estimate { mean, margin } = Estimate::of(&samples).unwrap_or(Estimate { mean: f64::NAN, margin: None });
    let margin = margin.unwrap_or(0.0);
    CurvePoint { x, y: mean, low: (mean - margin).max(0.0), high: mean + margin }
}
