//! What one cell can hold. `unit` is the unit that its heading gives to bare numbers, or empty.

use crate::model::Millis;
use crate::model::units::{parse_duration_in, parse_memory_in};
use crate::workload::read::clock;
use crate::workload::read::collector::is_unix_time;

/// A moment, as a cell can state it.
pub enum When {
    After(Millis),
    TimeOfDay(Millis),
    Date(Millis),
}

pub fn when(text: &str, unit: &str) -> Result<When, String> {
    let moment = match text.bytes().find(|byte| matches!(byte, b':' | b'-' | b'/' | b'.')) {
        None => return offset_or_date(text, unit),
        Some(b':') => clock::time_of_day_ms(text).map(When::TimeOfDay),
        Some(_) => clock::date_time_ms(text).map(When::Date),
    };
    match moment {
        Some(moment) => Ok(moment),
        None if text.contains(':') || text.matches(['/', '.', '-']).count() > 1 => {
            Err(format!("`{text}` is not a time such as 09:30, or a date with the year first such as 2024-03-01 09:30"))
        }
        None => offset_or_date(text, unit),
    }
}

fn offset_or_date(text: &str, unit: &str) -> Result<When, String> {
    duration_ms(text, unit).map(|ms| if is_unix_time(ms) { When::Date(ms) } else { When::After(ms) })
}

pub fn duration_ms(text: &str, unit: &str) -> Result<Millis, String> {
    match text.bytes().position(|byte| byte == b':') {
        None => with_point(text, |text| parse_duration_in(text, unit)).map_err(|cause| match unit {
            "" if text.parse::<f64>().is_ok() => format!("{cause}; or name one in the heading, as in `duration (min)`"),
            _ => cause,
        }),
        Some(first) if text[first + 1..].contains(':') => {
            clock::time_of_day_ms(text).ok_or_else(|| format!("`{text}` is not a duration such as 1:30:00"))
        }
        Some(_) => Err(format!("`{text}` could be hours or minutes: write it as 0:05:00 or 5m")),
    }
}

pub fn memory_mb(text: &str, unit: &str) -> Result<i64, String> {
    with_point(text, |text| parse_memory_in(text, unit))
}

/// Turns a decimal comma into a point for `parse`.
#[inline]
fn with_point(text: &str, parse: impl Fn(&str) -> Result<i64, String>) -> Result<i64, String> {
    if !text.bytes().any(|byte| byte == b',') {
        return parse(text);
    }
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    if let Some((_, fraction)) = number.trim().split_once(',').filter(|(_, fraction)| fraction.len() == 3) {
        return Err(format!("`{text}` could have a decimal comma or a separator before {fraction}: write it without"));
    }
    parse(&(number.replace(',', ".") + unit))
}

/// A whole number, perhaps with separators between its thousands or with zeros after its point.
pub fn whole<T: std::str::FromStr>(text: &str, _unit: &str) -> Result<T, String> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let digits = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    let mut groups = digits.split([',', ' ', '\u{a0}', '\u{202f}', '\'']);
    let first = groups.next().unwrap_or_default().to_owned();
    let joined = groups.try_fold(first, |digits, group| (group.len() == 3).then(|| digits + group));
    joined.and_then(|digits| digits.parse().ok()).ok_or_else(|| format!("`{text}` is not a whole number"))
}
