//! Means with 95% confidence intervals, so that the noise between seeds is not taken for a gain.

use serde::Serialize;

/// Student's t at 97.5% for 1 to 10 degrees of freedom.
const T_FEW: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

/// The mean of some samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// Half the width of the 95% interval. One sample has none.
    pub margin: Option<f64>,
}

impl Estimate {
    /// `None` without samples, or if one is not finite.
    pub fn of(samples: &[f64]) -> Option<Self> {
        let count = samples.len() as f64;
        let mean = Some(samples.iter().sum::<f64>() / count).filter(|mean| mean.is_finite())?;
        let margin = (samples.len() > 1).then(|| {
            let variance = samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum::<f64>() / (count - 1.0);
            student_t(samples.len() - 1) * (variance / count).sqrt()
        });
        Some(Self { mean, margin })
    }

    /// The mean of `after - before` over pairs that share a seed. Pairing cancels what the seed alone decides.
    pub fn of_differences(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        Self::of(&pairs.into_iter().map(|(before, after)| after - before).collect::<Vec<_>>())
    }

    /// Whether the interval holds 0. Without an interval nothing is known, and the answer is no.
    pub fn is_noise(&self) -> bool {
        self.margin.is_some_and(|margin| self.mean.abs() <= margin)
    }
}

fn student_t(degrees_of_freedom: usize) -> f64 {
    T_FEW.get(degrees_of_freedom - 1).copied().unwrap_or_else(|| {
        // The Cornish-Fisher expansion around the normal quantile; within 0.001 from here on.
        let n = degrees_of_freedom as f64;
        1.959_964 + 2.372_271 / n + 2.822_499 / (n * n) + 2.555_850 / (n * n * n)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_students_t() {
        // With samples of -1 and 1 in equal numbers, the margin is t / sqrt(n - 1).
        for (count, t) in [(2, 12.706), (10, 2.262), (12, 2.201), (30, 2.045), (1000, 1.962)] {
            let samples: Vec<f64> = [-1.0, 1.0].into_iter().cycle().take(count).collect();
            let margin = Estimate::of(&samples).unwrap().margin.unwrap();
            assert!((margin * (count as f64 - 1.0).sqrt() - t).abs() < 0.001, "{count} samples");
        }
        assert_eq!(Estimate::of(&[5.0]), Some(Estimate { mean: 5.0, margin: None }));
    }
}
