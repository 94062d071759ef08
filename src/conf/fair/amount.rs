//! The three spellings of a resource in the allocation file.

use crate::conf::java;
use crate::model::{MAX_RESOURCE_TYPES, Resource, ResourceTypes};

/// A minimum or maximum: fixed, or a share of the cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Fixed(Resource),
    /// For each type, a fraction of the cluster's total.
    Share([f64; MAX_RESOURCE_TYPES]),
}

impl Amount {
    /// No limit on any type.
    pub const UNBOUNDED: Self = Self::Fixed(Resource([i64::MAX; MAX_RESOURCE_TYPES]));

    /// What the amount comes to in a cluster of this size.
    pub fn within(&self, cluster: &Resource) -> Resource {
        match self {
            Self::Fixed(amount) => *amount,
            Self::Share(fractions) => Resource(std::array::from_fn(|i| (cluster[i] as f64 * fractions[i]) as i64)),
        }
    }

    /// Reads any of the spellings. A type that a `name=number` list leaves out gets `omitted`.
    pub(super) fn parse(text: &str, types: &ResourceTypes, omitted: i64) -> Result<Self, String> {
        let lower = text.to_lowercase();
        match (text.contains('='), text.contains('%')) {
            (true, true) => named(text, types, 1.0, |value| fraction(value, "")).map(Self::Share),
            (true, false) => named(text, types, omitted, whole_number).map(|amounts| Self::Fixed(Resource(amounts))),
            (false, true) => percentages(&lower).map(Self::Share),
            (false, false) => memory_and_vcores(&lower).map(Self::Fixed),
        }
    }
}

/// `memory-mb=2048, vcores=2`.
fn named<T: Copy>(
    text: &str,
    types: &ResourceTypes,
    omitted: T,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<[T; MAX_RESOURCE_TYPES], String> {
    let mut values = [omitted; MAX_RESOURCE_TYPES];
    for piece in pieces(text) {
        let (name, value) = piece.split_once('=').ok_or_else(|| format!("`{piece}` is not of the form name=value"))?;
        let name = java::trim(name);
        let unknown = || format!("`{name}` is not one of the resource types ({})", types.names().join(", "));
        values[types.position(name).ok_or_else(unknown)?] = read(java::trim(value))?;
    }
    Ok(values)
}

/// `50%`, or `50% memory, 25% cpu`.
fn percentages(text: &str) -> Result<[f64; MAX_RESOURCE_TYPES], String> {
    let pieces = pieces(text);
    if let [all_types] = pieces[..] {
        return Ok([fraction(all_types, "")?; MAX_RESOURCE_TYPES]);
    }
    let mut fractions = [0.0; MAX_RESOURCE_TYPES];
    for (position, word) in [(Resource::MEMORY, "memory"), (Resource::VCORES, "cpu")] {
        fractions[position] = fraction(piece_with(&pieces, word)?, word)?;
    }
    Ok(fractions)
}

/// `2048 mb, 2 vcores`, with or without the comma.
fn memory_and_vcores(text: &str) -> Result<Resource, String> {
    let mut pieces = pieces(text);
    if pieces.len() != 2 {
        pieces = numbers_with_words(text);
    }
    if pieces.len() != 2 {
        return Err("it must state both memory and vcores".into());
    }
    let amount = |word| {
        let piece = piece_with(&pieces, word)?;
        let (number, rest) = split_number(piece);
        let whole = number.split('.').next().and_then(|digits| digits.parse::<i32>().ok());
        whole
            .filter(|amount| *amount >= 0 && rest.starts_with(word))
            .map(i64::from)
            .ok_or_else(|| format!("`{piece}` is not a number of {word} from 0 to {}", i32::MAX))
    };
    Ok(Resource::new(amount("mb")?, amount("vcores")?))
}

/// The trimmed text between commas. As in Java, commas at the very end count for nothing.
fn pieces(text: &str) -> Vec<&str> {
    text.trim_end_matches(',').split(',').map(java::trim).collect()
}

/// Every stretch of the text that is a number and then a word.
fn numbers_with_words(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(start) = text.find(|c: char| c.is_ascii_digit() || c == '-') {
        let from_word = split_number(&text[start..]).1;
        let rest = from_word.trim_start_matches(|c: char| c.is_ascii_lowercase());
        if rest.len() < from_word.len() {
            found.push(&text[start..text.len() - rest.len()]);
        }
        text = rest;
    }
    found
}

fn piece_with<'a>(pieces: &[&'a str], word: &str) -> Result<&'a str, String> {
    pieces.iter().copied().find(|piece| piece.contains(word)).ok_or_else(|| format!("`{word}` is missing"))
}

/// The leading digits, signs and points, and what follows them after any blanks.
fn split_number(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    (&text[..text.len() - rest.len()], java::trim(rest))
}

fn fraction(text: &str, word: &str) -> Result<f64, String> {
    let (number, rest) = split_number(text);
    let well_formed =
        number.starts_with(|c: char| c.is_ascii_digit()) && rest.strip_prefix('%').map(java::trim) == Some(word);
    let percent = number.parse::<f64>().ok().filter(|_| well_formed);
    percent.map(|percent| percent / 100.0).ok_or_else(|| format!("`{text}` is not a percentage, 0 or more"))
}

fn whole_number(text: &str) -> Result<i64, String> {
    let amount = text.parse().ok().filter(|amount| *amount >= 0);
    amount.ok_or_else(|| format!("`{text}` is not a whole number, 0 or more, without a unit"))
}

/// A number with an optional unit, such as `2 Gi`, converted to `own_unit`.
pub(super) fn in_unit(text: &str, own_unit: &str) -> Option<i64> {
    let (number, unit) = split_number(text);
    let amount = i128::from(whole_number(number).ok()?);
    if unit.is_empty() {
        return amount.try_into().ok();
    }
    (amount.checked_mul(trillionths(unit)?)? / trillionths(own_unit)?).try_into().ok()
}

/// A unit's size, counted in Hadoop's smallest unit.
fn trillionths(unit: &str) -> Option<i128> {
    const DECIMAL: [&str; 10] = ["p", "n", "u", "m", "", "k", "M", "G", "T", "P"];
    const BINARY: [&str; 6] = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];
    let power = |units: &[&str]| units.iter().position(|known| *known == unit).map(|power| power as u32);
    let decimal = power(&DECIMAL).map(|power| 1000_i128.pow(power));
    decimal.or_else(|| power(&BINARY).map(|power| 1024_i128.pow(power) * 1000_i128.pow(4)))
}
