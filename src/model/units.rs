//! Durations and amounts of memory as people write and read them.

use core::fmt::NumBuffer;
use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer};

use super::{Millis, trimmed};

/// A century: any longer duration is a mistake, and sums of such durations cannot overflow.
pub const MAX_DURATION_MS: Millis = 100 * 365 * DAY_MS;
/// A pebibyte.
pub const MAX_MEMORY_MB: i64 = 1 << 30;

const MINUTE_MS: Millis = 60_000;
const HOUR_MS: Millis = 60 * MINUTE_MS;
const DAY_MS: Millis = 24 * HOUR_MS;

/// Splits `1.5h30m` into `1.5`, `h` and `30m`. If the text is only a number, its unit is `bare`.
#[inline]
fn leading_quantity<'a>(text: &'a str, bare: &'a str) -> Option<(f64, Cow<'a, str>, &'a str)> {
    let split = |text: &'a str, leads: fn(u8) -> bool| text.split_at(text.bytes().take_while(|&b| leads(b)).count());
    let (number, rest) = split(text, |byte| byte.is_ascii_digit() || byte == b'.');
    let number = number.parse::<u32>().map(f64::from).or_else(|_| number.parse()).ok()?;
    if rest.is_empty() {
        return Some((number, bare.into(), ""));
    }
    let (unit, rest) = split(rest.trim_start(), |byte| byte.is_ascii_alphabetic());
    let unit =
        if unit.bytes().all(|byte| byte.is_ascii_lowercase()) { unit.into() } else { unit.to_lowercase().into() };
    Some((number, unit, rest.trim_start()))
}

/// Reads `500ms`, `90s`, `2m`, `1h30m` or `1.5d`. Only 0 may go without a unit.
pub fn parse_duration_ms(text: &str) -> Result<Millis, String> {
    parse_duration_in(text, "")
}

/// The same, where a bare number is in the unit `bare`.
pub(crate) fn parse_duration_in(text: &str, mut bare: &str) -> Result<Millis, String> {
    let unreadable = || format!("`{text}` is not a duration such as \"500ms\", \"90s\", \"2m\" or \"1h30m\"");
    let (mut rest, mut total_ms) = (trimmed(text), 0.0);
    loop {
        let (number, unit, after) = leading_quantity(rest, std::mem::take(&mut bare)).ok_or_else(unreadable)?;
        let unit_ms = match &*unit {
            "ms" => 1,
            "s" | "sec" | "secs" | "second" | "seconds" => 1000,
            "m" | "min" | "mins" | "minute" | "minutes" => MINUTE_MS,
            "h" | "hr" | "hrs" | "hour" | "hours" => HOUR_MS,
            "d" | "day" | "days" => DAY_MS,
            "" if number == 0.0 && after.is_empty() => 0,
            "" if after.is_empty() => return Err(format!("the duration `{text}` needs a unit: ms, s, m, h or d")),
            _ => return Err(unreadable()),
        };
        total_ms += number * unit_ms as f64;
        rest = after;
        if total_ms > MAX_DURATION_MS as f64 {
            return Err(format!("`{text}` is longer than the limit of 100 years"));
        } else if rest.is_empty() {
            return Ok(total_ms.round() as Millis);
        }
    }
}

/// Reads `512m`, `8g` or `1.5 TB` in binary units, as Hadoop does. A bare number is MB.
pub fn parse_memory_mb(text: &str) -> Result<i64, String> {
    parse_memory_in(text, "")
}

/// The same, where a bare number is in the unit `bare`.
pub(crate) fn parse_memory_in(text: &str, bare: &str) -> Result<i64, String> {
    let unreadable = || format!("`{text}` is not an amount of memory such as \"128g\", \"512m\" or 4096");
    let Some((number, unit, "")) = leading_quantity(trimmed(text), bare) else { return Err(unreadable()) };
    let unit_mb = match &*unit {
        "k" | "kb" | "ki" | "kib" => 1.0 / 1024.0,
        "" | "m" | "mb" | "mi" | "mib" => 1.0,
        "g" | "gb" | "gi" | "gib" => 1024.0,
        "t" | "tb" | "ti" | "tib" => 1024.0 * 1024.0,
        _ => return Err(unreadable()),
    };
    let memory_mb = (number * unit_mb).round();
    if memory_mb > MAX_MEMORY_MB as f64 {
        return Err(format!("`{text}` is more memory than the limit of 1,024 TB (a bare number is MB)"));
    }
    Ok(memory_mb as i64)
}

/// Writes a duration to be read at a glance: `850ms`, `4.2s`, `2m 05s`, `3h 20m`, `2d 4h`.
pub fn format_duration(ms: Millis) -> String {
    if ms < 0 {
        return format!("-{}", format_duration(ms.saturating_neg()));
    }
    let rounded = |unit_ms: Millis| ms.saturating_add(unit_ms / 2) / unit_ms;
    match ms {
        0 => "0s".into(),
        1..1000 => format!("{ms}ms"),
        1000..9950 => format!("{:.1}s", ms as f64 / 1000.0),
        _ if rounded(1000) < 60 => format!("{}s", rounded(1000)),
        _ if rounded(1000) < 3600 => format!("{}m {:02}s", rounded(1000) / 60, rounded(1000) % 60),
        _ if rounded(MINUTE_MS) < 48 * 60 => format!("{}h {:02}m", rounded(MINUTE_MS) / 60, rounded(MINUTE_MS) % 60),
        _ => format!("{}d {}h", rounded(HOUR_MS) / 24, rounded(HOUR_MS) % 24),
    }
}

/// Writes memory to be read at a glance: `1,536 MB`, `12.5 GB`, `640 GB`, `48 TB`.
pub fn format_memory(memory_mb: i64) -> String {
    let (unit_mb, unit) = match memory_mb.unsigned_abs() {
        ..10_240 => (1, "MB"),
        10_240..0x20_0000 => (1 << 10, "GB"),
        _ => (1 << 20, "TB"),
    };
    let amount = memory_mb as f64 / f64::from(unit_mb);
    let number = if amount.abs() < 100.0 { format!("{amount:.1}") } else { format_count(amount.round() as i64) };
    format!("{} {unit}", number.trim_end_matches(".0"))
}

/// Writes `1234567` as `1,234,567`.
pub fn format_count(count: i64) -> String {
    let digits = count.unsigned_abs().to_string();
    let mut text = String::from(if count < 0 { "-" } else { "" });
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Hands a string, or a number as its text, to a parser.
struct Quantity {
    expected: &'static str,
    parse: fn(&str) -> Result<i64, String>,
}

impl de::Visitor<'_> for Quantity {
    type Value = i64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
        (self.parse)(text).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<i64, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<i64, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<i64, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! quantity_field {
    ($(#[$doc:meta])* $name:ident, $parse:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub i64);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Quantity { expected: $expected, parse: $parse }).map(Self)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": ["string", "number"], "description": $expected })
            }
        }
    };
}

quantity_field! {
    /// A field of a user's file that holds a duration.
    DurationMs, parse_duration_ms, "a duration such as \"90s\" or \"1h30m\""
}
quantity_field! {
    /// A field of a user's file that holds an amount of memory.
    MemoryMb, parse_memory_mb, "an amount of memory such as \"128g\", or a number of MB"
}

impl serde::Serialize for DurationMs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A workload has one for each task, and formatting a float would be a quarter of the time to write it.
        let (ms, mut text) = (self.0.unsigned_abs(), String::with_capacity(24));
        text.extend((self.0 < 0).then_some('-'));
        text += (ms / 1000).format_into(&mut NumBuffer::new());
        if ms % 1000 > 0 {
            text.push('.');
            text += (1000 + ms % 1000).format_into(&mut NumBuffer::new())[1..].trim_end_matches('0');
        }
        text.push('s');
        serializer.serialize_str(&text)
    }
}

impl serde::Serialize for MemoryMb {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(self.0)
    }
}
