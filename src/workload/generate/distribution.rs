//! Distributions. `libm` stands in for the platform's maths, whose last bits differ from one system to the next.

use std::fmt;
use std::marker::PhantomData;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer};

use crate::model::InputError;
use crate::model::units::{DurationMs, MemoryMb};

/// A count or a factor.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Number(f64);

/// Something that a distribution can be over.
pub trait Quantity: Copy {
    fn amount(self) -> f64;
}

impl Quantity for Number {
    fn amount(self) -> f64 {
        self.0
    }
}

impl Quantity for DurationMs {
    fn amount(self) -> f64 {
        self.0 as f64
    }
}

impl Quantity for MemoryMb {
    fn amount(self) -> f64 {
        self.0 as f64
    }
}

/// A constant, a list to choose from evenly, or a distribution.
#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Stated<T> {
    Constant(T),
    Choice(Vec<T>),
    Shaped(Shape<T>),
}

/// The keys that are present choose the distribution. `min` and `max` also clamp any of them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shape<T> {
    /// With `weights`: a weighted choice.
    values: Option<Vec<T>>,
    weights: Option<Vec<f64>>,
    /// Alone: exponential. With `sigma`: log-normal.
    mean: Option<T>,
    /// With `sigma`: log-normal.
    median: Option<T>,
    /// The standard deviation of the logarithm.
    sigma: Option<f64>,
    /// With `min`: Pareto. The smaller it is, the heavier the tail.
    alpha: Option<f64>,
    /// With `max` alone: uniform.
    min: Option<T>,
    max: Option<T>,
}

// By hand, because a derived untagged enum would hide what is wrong with a value.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Stated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StatedVisitor(PhantomData))
    }
}

struct StatedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for StatedVisitor<T> {
    type Value = Stated<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list of values or a distribution")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Stated<T>, E> {
        T::deserialize(number.into_deserializer()).map(Stated::Constant)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Stated<T>, E> {
        T::deserialize(number.into_deserializer()).map(Stated::Constant)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Stated<T>, E> {
        T::deserialize(text.into_deserializer()).map(Stated::Constant)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, values: A) -> Result<Stated<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(values)).map(Stated::Choice)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, keys: A) -> Result<Stated<T>, A::Error> {
        Shape::deserialize(MapAccessDeserializer::new(keys)).map(Stated::Shaped)
    }
}

/// A choice among things, each as likely as its weight.
#[derive(Clone, Debug)]
pub struct Weighted<T> {
    things: Vec<T>,
    running_sums: Vec<f64>,
}

impl<T> Weighted<T> {
    pub fn new(things: Vec<T>, weights: impl IntoIterator<Item = f64>) -> Result<Self, InputError> {
        let (mut running_sums, mut sum) = (Vec::new(), 0.0);
        for weight in weights {
            sum += not_negative("a weight", weight)?;
            running_sums.push(sum);
        }
        if running_sums.len() != things.len() {
            return Err(InputError::new(format!(
                "there are {} weights for {} values",
                running_sums.len(),
                things.len()
            )));
        } else if sum == 0.0 {
            return Err(InputError::new("there is nothing to choose from: no value has a weight above 0"));
        }
        Ok(Self { things, running_sums })
    }

    pub fn things(&self) -> &[T] {
        &self.things
    }

    pub fn draw(&self, rng: &mut ChaCha8Rng) -> &T {
        let last = self.things.len() - 1;
        let target = rng.random::<f64>() * self.running_sums[last];
        &self.things[self.running_sums.partition_point(|&sum| sum <= target).min(last)]
    }
}

/// Refuses what is negative, absurd or not a number.
pub fn not_negative(what: &str, value: f64) -> Result<f64, InputError> {
    if (0.0..=1e15).contains(&value) {
        return Ok(value);
    }
    Err(InputError::new(format!("{what} is {value:?}, but must be between 0 and 1e15")))
}

/// How values are spread.
#[derive(Clone, Debug)]
pub enum Spread {
    Constant(f64),
    Choice(Weighted<f64>),
    Uniform { least: f64, most: f64 },
    Exponential { mean: f64 },
    Normal { mean: f64, deviation: f64 },
    LogNormal { median: f64, sigma: f64 },
    Pareto { least: f64, alpha: f64 },
}

impl Spread {
    pub fn log_normal_with_mean(mean: f64, sigma: f64) -> Self {
        Self::LogNormal { median: mean * libm::exp(-sigma * sigma / 2.0), sigma }
    }

    #[inline]
    pub fn draw(&self, rng: &mut ChaCha8Rng) -> f64 {
        match *self {
            Self::Constant(value) => value,
            Self::Choice(ref values) => *values.draw(rng),
            Self::Uniform { least, most } => least + (most - least) * rng.random::<f64>(),
            Self::Exponential { mean } => -mean * libm::log(1.0 - rng.random::<f64>()),
            Self::Normal { mean, deviation } => mean + deviation * rng.sample::<f64, _>(StandardNormal),
            Self::LogNormal { median, sigma } => median * libm::exp(sigma * rng.sample::<f64, _>(StandardNormal)),
            Self::Pareto { least, alpha } => least * libm::pow(1.0 - rng.random::<f64>(), -1.0 / alpha),
        }
    }
}

/// A spread of values, clamped.
#[derive(Clone, Debug)]
pub struct Distribution {
    spread: Spread,
    least: f64,
    most: f64,
}

impl Distribution {
    pub fn constant(value: f64) -> Self {
        Self { spread: Spread::Constant(value), least: value, most: value }
    }

    /// Checks what `key` states. Stated values must lie in `least..=most`, and draws are clamped to it.
    pub fn new<T: Quantity>(key: &str, stated: &Stated<T>, least: f64, most: f64) -> Result<Self, InputError> {
        let amount = |value: &T| match value.amount() {
            amount if (least..=most).contains(&amount) => Ok(amount),
            amount => Err(InputError::new(format!("`{key}` has {amount}, but must be between {least} and {most}"))),
        };
        let choice = |values: &[T], weights: Option<&Vec<f64>>| {
            let amounts = values.iter().map(amount).collect::<Result<_, _>>()?;
            Weighted::new(amounts, weights.cloned().unwrap_or_else(|| vec![1.0; values.len()])).map(Spread::Choice)
        };
        let shape = match stated {
            Stated::Constant(value) => return amount(value).map(Self::constant),
            Stated::Choice(values) => return choice(values, None).map(|spread| Self { spread, least, most }),
            Stated::Shaped(shape) => shape,
        };
        let optional = |value: &Option<T>| value.as_ref().map(amount).transpose();
        let (min, max) = (optional(&shape.min)?, optional(&shape.max)?);
        let spread = match (&shape.values, optional(&shape.mean)?, optional(&shape.median)?, shape.sigma, shape.alpha) {
            (Some(values), None, None, None, None) => Some(choice(values, shape.weights.as_ref())?),
            _ if shape.weights.is_some() => None,
            (None, Some(mean), None, None, None) => Some(Spread::Exponential { mean }),
            (None, Some(mean), None, Some(sigma @ 0.0..=10.0), None) => Some(Spread::log_normal_with_mean(mean, sigma)),
            (None, None, Some(median), Some(sigma @ 0.0..=10.0), None) => Some(Spread::LogNormal { median, sigma }),
            (None, None, None, None, Some(alpha @ 0.1..=100.0)) => min.map(|least| Spread::Pareto { least, alpha }),
            (None, None, None, None, None) => min.zip(max).map(|(least, most)| Spread::Uniform { least, most }),
            _ => None,
        };
        let (least, most) = (min.unwrap_or(least), max.unwrap_or(most));
        if least > most {
            return Err(InputError::new(format!("the `min` of `{key}` is above its `max`")));
        }
        spread.map(|spread| Self { spread, least, most }).ok_or_else(|| {
            InputError::new(format!("`{key}` is not a distribution")).help(
                "use { min, max }, { mean }, { mean or median, sigma (0 to 10) }, { min, alpha (0.1 to 100) } \
                 or { values, weights }",
            )
        })
    }

    #[inline]
    pub fn draw(&self, rng: &mut ChaCha8Rng) -> f64 {
        self.spread.draw(rng).clamp(self.least, self.most)
    }

    /// A draw, rounded to a whole number.
    pub fn draw_whole(&self, rng: &mut ChaCha8Rng) -> i64 {
        (self.draw(rng) + 0.5) as i64
    }

    /// The largest value that can be drawn.
    pub fn most(&self) -> f64 {
        match &self.spread {
            Spread::Choice(values) => values.things().iter().copied().fold(0.0, f64::max).clamp(self.least, self.most),
            _ => self.most,
        }
    }
}
