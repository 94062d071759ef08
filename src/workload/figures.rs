//! What the files hold in their own terms, such as events and bytes, to check a reading against its source.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Format;
use crate::model::Millis;
use crate::model::units::format_count;

/// For each format, named sums in the order in which they were first given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Figures(Vec<(Format, Sums)>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Sums(Vec<Sum>);

#[derive(Clone, Debug)]
struct Sum {
    name: String,
    amount: i64,
    /// Whether the amount is in thousandths of what the name says.
    of_seconds: bool,
}

impl Figures {
    pub(super) fn of(&mut self, format: Format) -> &mut Sums {
        let position = self.0.iter().position(|(known, _)| *known == format).unwrap_or(self.0.len());
        if position == self.0.len() {
            self.0.push((format, Sums::default()));
        }
        &mut self.0[position].1
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Format, Sums)> {
        self.0.iter()
    }
}

impl Sums {
    pub(super) fn count(&mut self, name: &str, count: impl TryInto<i64>) -> &mut Self {
        self.add(name, count.try_into().unwrap_or(i64::MAX), false)
    }

    /// Adds up times, each perhaps multiplied by a size.
    pub(super) fn seconds(&mut self, name: &str, all_ms: impl IntoIterator<Item = Millis>) -> &mut Self {
        self.add(name, all_ms.into_iter().fold(0, Millis::saturating_add), true)
    }

    fn add(&mut self, name: &str, amount: i64, of_seconds: bool) -> &mut Self {
        match self.0.iter_mut().find(|sum| sum.name == name) {
            Some(sum) => sum.amount = sum.amount.saturating_add(amount),
            None => self.0.push(Sum { name: name.into(), amount, of_seconds }),
        }
        self
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = |sum: &Sum| if sum.of_seconds { sum.amount.saturating_add(500) / 1000 } else { sum.amount };
        let parts: Vec<_> = self.0.iter().map(|sum| format!("{} {}", sum.name, format_count(whole(sum)))).collect();
        f.write_str(&parts.join("; "))
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(format, sums)| (format.to_string(), sums)))
    }
}

impl Serialize for Sums {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|sum| match sum.of_seconds {
            true => (&sum.name, serde_json::Value::from(sum.amount as f64 / 1000.0)),
            false => (&sum.name, sum.amount.into()),
        }))
    }
}
