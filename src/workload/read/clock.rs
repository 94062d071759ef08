//! Dates and times of day, as logs and spreadsheets write them.

use std::time::UNIX_EPOCH;

use crate::model::{Millis, trimmed};

/// Reads `2019-06-10 04:50:41,306` at the start of `text`, as if it were UTC. The date may have slashes and a year of
/// two digits, and the fraction is optional. Returns the Unix time and what follows.
pub fn leading_stamp(text: &str) -> Option<(Millis, &str)> {
    let century = if text.as_bytes().get(2) == Some(&b'/') { 2 } else { 0 };
    let (stated, rest) = text.split_at_checked(19 - century)?;
    let mut stamp = *b"2000-00-00 00:00:00";
    stamp[century..].copy_from_slice(stated.as_bytes());
    let has_slashes = (stamp[4], stamp[7]) == (b'/', b'/');
    (stamp[4], stamp[7]) = (b'-', b'-');
    let time = humantime::parse_rfc3339_weak(if has_slashes { str::from_utf8(&stamp).ok()? } else { stated }).ok()?;
    let whole_ms = time.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis;
    let Some(fraction) = rest.strip_prefix([',', '.']) else { return Some((whole_ms, rest)) };
    let rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = fraction[..fraction.len() - rest.len()].bytes();
    Some((whole_ms + digits.zip([100, 10, 1]).map(|(digit, ms)| i64::from(digit - b'0') * ms).sum::<i64>(), rest))
}

/// Reads `9:30`, `09:30:15.5` or `9:30 PM` as the time since midnight. Hours may pass 24.
pub fn time_of_day_ms(text: &str) -> Option<Millis> {
    let text = trimmed(text);
    let (clock, half_day) = match text.as_bytes() {
        [.., b'A', b'M'] | [.., b'a', b'm'] => (text[..text.len() - 2].trim_end(), Some(0)),
        [.., b'P', b'M'] | [.., b'p', b'm'] => (text[..text.len() - 2].trim_end(), Some(12)),
        _ => (text, None),
    };
    let mut parts = clock.splitn(3, [':']);
    let (hours, minutes): (u16, u8) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let seconds: f64 = parts.next().map_or(Some(0.0), |seconds| seconds.replace(',', ".").parse().ok())?;
    let hours = i64::from(half_day.map_or(hours, |hour| hours % 12 + hour));
    let valid = minutes < 60 && (0.0..60.0).contains(&seconds);
    valid.then(|| (hours * 60 + i64::from(minutes)) * 60_000 + (seconds * 1000.0).round() as Millis)
}

/// Reads `2024-03-01` or `1.3.2024`, perhaps with a time of day and then a zone (`Z` or `+02:00`), as Unix time.
pub fn date_time_ms(text: &str) -> Option<Millis> {
    if let Some((ms, "" | "Z")) = leading_stamp(text).filter(|_| text.as_bytes()[2] != b'/') {
        return Some(ms);
    }
    // Spreadsheets leave out the seconds.
    if let Ok(minute) = <[u8; 16]>::try_from(text.as_bytes()) {
        let mut stamp = *b"0000-00-00 00:00:00";
        stamp[..16].copy_from_slice(&minute);
        if let Some((ms, "")) = str::from_utf8(&stamp).ok().and_then(leading_stamp) {
            return Some(ms);
        }
    }
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:00"));
    let date = match date.split('.').collect::<Vec<_>>()[..] {
        // With dots the day always comes first.
        [day, month, year] => format!("{year}-{month:0>2}-{day:0>2}"),
        _ => date.into(),
    };
    let midnight_ms = (date.len() == 10).then(|| Some(leading_stamp(&format!("{date} 00:00:00"))?.0))??;
    let (time, zone) = time.split_at(time.find(['Z', 'U', '+', '-']).unwrap_or(time.len()));
    let east_ms = match zone.split_at_checked(1) {
        Some(("+", offset)) => time_of_day_ms(offset)?,
        Some(("-", offset)) => -time_of_day_ms(offset)?,
        _ => ["", "Z", "UTC"].contains(&zone).then_some(0)?,
    };
    Some(midnight_ms + time_of_day_ms(time)? - east_ms)
}
