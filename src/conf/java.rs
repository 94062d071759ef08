//! Text and numbers as Hadoop's Java reads them.

use std::str::FromStr;

/// Removes spaces and control characters from both ends. A no-break space stays, as in Java.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Splits at commas and line ends, trims the pieces and drops the empty ones.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n']).map(trim).filter(|piece| !piece.is_empty())
}

/// A decimal or `0x` hexadecimal integer, with blanks around it or not.
pub fn integer<T: TryFrom<i64>>(text: &str) -> Option<T> {
    let text = trim(text);
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let value = match unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok()?.checked_mul(sign)?,
        None => text.parse().ok()?,
    };
    value.try_into().ok()
}

/// An `f32` or `f64` in Java's syntax: `1e1`, `10f` and `Infinity` pass, `inf` and `50%` do not. Nor does `NaN`,
/// which Java reads but no setting can mean.
pub fn real<T: FromStr>(text: &str) -> Option<T> {
    let text = trim(text);
    if text.trim_start_matches(['+', '-']) == "Infinity" {
        return text.parse().ok();
    }
    let digits = text.trim_suffix(['f', 'F', 'd', 'D']);
    digits.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)).then(|| digits.parse().ok())?
}

/// `true` or `false` in any letter case.
pub fn boolean(text: &str) -> Option<bool> {
    trim(text).to_ascii_lowercase().parse().ok()
}
