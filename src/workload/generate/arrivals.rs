//! Submission times that follow a daily curve.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::distribution::not_negative;
use crate::model::{InputError, Millis};

const DAY_MS: f64 = 86_400_000.0;

/// An arrival rate that is constant within each of the equal parts of a day.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The expected arrivals before each part and, last, in the whole day, in arbitrary units.
    running_sums: Vec<f64>,
    /// The same, over the whole duration.
    total: f64,
    duration_ms: Millis,
}

impl Curve {
    pub fn new(rates: &[f64], duration_ms: Millis) -> Result<Self, InputError> {
        let mut running_sums = vec![0.0];
        for (part, rate) in rates.iter().enumerate() {
            running_sums.push(running_sums[part] + not_negative("a rate", *rate)?);
        }
        let parts = duration_ms.max(1) as f64 / DAY_MS * rates.len() as f64;
        let total = (parts as usize).checked_rem(rates.len()).map_or(0.0, |part| {
            let days = (parts as usize / rates.len()) as f64;
            days * running_sums[rates.len()] + running_sums[part] + parts.fract() * rates[part]
        });
        if total == 0.0 {
            return Err(InputError::new("`daily_curve` has no rate above 0 within `duration`"));
        }
        Ok(Self { running_sums, total, duration_ms })
    }

    /// The moment by which `fraction` of all jobs are expected.
    fn moment(&self, fraction: f64) -> Millis {
        let parts = self.running_sums.len() - 1;
        let (target, daily) = (fraction * self.total, self.running_sums[parts]);
        let today = target % daily;
        let days = ((target - today) / daily).round();
        let part = self.running_sums.partition_point(|&sum| sum <= today) - 1;
        let within = (today - self.running_sums[part]) / (self.running_sums[part + 1] - self.running_sums[part]);
        (((days + (part as f64 + within) / parts as f64) * DAY_MS) as Millis).min(self.duration_ms)
    }

    /// The fraction of all jobs that are expected before `ms`.
    pub fn fraction_before(&self, ms: Millis) -> f64 {
        let halved = |(low, high): (f64, f64), _| match low.midpoint(high) {
            middle if self.moment(middle) < ms => (middle, high),
            middle => (low, middle),
        };
        if ms > self.duration_ms { 1.0 } else { (0..40).fold((0.0, 1.0), halved).0 }
    }

    /// Exactly `count` independent arrivals, in order and without storing them.
    pub fn arrivals(self, count: u64, mut rng: ChaCha8Rng) -> impl Iterator<Item = Millis> {
        let (mut remaining, mut latest_ms) = (1.0, 0);
        (1..=count).rev().map(move |left| {
            // The least of `left` uniform draws over what remains.
            remaining *= libm::pow(1.0 - rng.random::<f64>(), 1.0 / left as f64);
            latest_ms = self.moment(1.0 - remaining).max(latest_ms);
            latest_ms
        })
    }
}
