//! Axes whose ticks fall on round durations, sizes and percentages, and carry their unit.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::model::units::format_count;
use crate::report::Unit;

const SECOND: f64 = 1e3;
const MINUTE: f64 = 60.0 * SECOND;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const TIME_UNITS: [(f64, &str); 5] = [(DAY, " d"), (HOUR, " h"), (MINUTE, " min"), (SECOND, " s"), (1.0, " ms")];
const MEMORY_UNITS: [(f64, &str); 3] = [(1048576.0, " TB"), (1024.0, " GB"), (1.0, " MB")];
const LOG_TICKS_MS: [f64; 11] =
    [100.0, SECOND, 10.0 * SECOND, MINUTE, 10.0 * MINUTE, HOUR, 6.0 * HOUR, DAY, 7.0 * DAY, 100.0 * DAY, 36500.0 * DAY];

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub range: Range<f64>,
    pub title: String,
    ticks: Vec<(f64, String)>,
    is_logarithmic: bool,
}

impl Axis {
    /// From `range.start` to `range.end`, with at most about `ticks` ticks.
    pub(super) fn linear(title: &str, range: Range<f64>, unit: Unit, ticks: usize) -> Self {
        let range = if range.end > range.start { range } else { range.start..range.start + 1.0 };
        let scale = |units: &[(f64, &'static str)]| {
            *units.iter().find(|(size, _)| range.end >= 3.0 * size).unwrap_or(&units[units.len() - 1])
        };
        let (size, suffix) = match unit {
            Unit::Number => (1.0, ""),
            Unit::Share => (0.01, "%"),
            Unit::Millis => scale(&TIME_UNITS),
            Unit::MemoryMb => scale(&MEMORY_UNITS),
        };
        let step = round_step((range.end - range.start) / size / ticks as f64);
        let numbers = ((range.start / size / step).ceil() as i64..).map(|index| index as f64 * step);
        let numbers = numbers.take(2 * ticks).take_while(|number| number * size <= range.end * 1.000001);
        let ticks = numbers.map(|number| (number * size, format!("{}{suffix}", format_number(number)))).collect();
        Self { range, title: title.into(), ticks, is_logarithmic: false }
    }

    /// From 0 to a little above `top`.
    pub(super) fn up_to(title: &str, top: f64, unit: Unit) -> Self {
        Self::linear(title, 0.0..top * 1.05, unit, 6)
    }

    /// Durations on a logarithmic scale, between the round ones that enclose `least_ms` and `most_ms`.
    pub(super) fn durations(title: &str, least_ms: f64, most_ms: f64) -> Self {
        let last = LOG_TICKS_MS.partition_point(|&tick| tick < most_ms).clamp(1, LOG_TICKS_MS.len() - 1);
        let first = LOG_TICKS_MS.partition_point(|&tick| tick <= least_ms).saturating_sub(1).min(last - 1);
        let label = |ms: f64| {
            let (size, suffix) = TIME_UNITS.into_iter().find(|(size, _)| ms >= *size).unwrap_or_default();
            (ms, format!("{}{suffix}", format_number(ms / size)))
        };
        let ticks = LOG_TICKS_MS[first..=last].iter().copied().map(label).collect();
        Self { range: LOG_TICKS_MS[first]..LOG_TICKS_MS[last], title: title.into(), ticks, is_logarithmic: true }
    }

    /// A word at each of 0, 1, 2 and so on.
    pub(super) fn words(title: &str, words: impl Iterator<Item = String>) -> Self {
        let ticks: Vec<_> = words.enumerate().map(|(position, word)| (position as f64, shortened(word))).collect();
        Self { range: -0.5..ticks.len() as f64 - 0.5, title: title.into(), ticks, is_logarithmic: false }
    }

    /// The length of the longest label, in characters.
    pub(super) fn label_length(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }
}

/// The smallest of 1, 2 or 5 times a power of ten that is not below `least`.
fn round_step(least: f64) -> f64 {
    let steps = (-6..18).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    steps.into_iter().find(|step| *step >= least * 0.999).unwrap_or(least)
}

fn format_number(number: f64) -> String {
    let rounded = (number * 1e6).round() / 1e6;
    if rounded.fract() == 0.0 { format_count(rounded as i64) } else { rounded.to_string() }
}

/// Keeps the end of a long name, which is the part that tells queues and sweep points apart.
fn shortened(word: String) -> String {
    const MAX_CHARS: usize = 40;
    let word = crate::report::printable(&word);
    match word.char_indices().nth_back(MAX_CHARS - 1) {
        Some((start, _)) if start > 0 => format!("…{}", &word[start..]),
        _ => word.into_owned(),
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.range;
        let value = value.clamp(start, end);
        let part = if self.is_logarithmic {
            (value / start).ln() / (end / start).ln()
        } else {
            (value - start) / (end - start)
        };
        from + (part * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let ticks = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        ticks.map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|(tick, _)| tick == value).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
