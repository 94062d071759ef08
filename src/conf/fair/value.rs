//! The text of one element of the allocation file, as a typed value.

use super::{Amount, SharingPolicy};
use crate::conf::{Element, java};
use crate::model::{InputError, Millis, NEVER, ResourceTypes};

/// The text as it stands. Hadoop fails on an element with nothing at all in it.
pub(super) fn text(element: &Element) -> Result<&str, InputError> {
    if element.text.is_empty() {
        let help = "give it a value or remove it; an access list that admits nobody is one space";
        return Err(element.error("the element is empty").help(help));
    }
    Ok(&element.text)
}

fn parsed<T>(element: &Element, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, InputError> {
    let text = java::trim(text(element)?);
    parse(text).ok_or_else(|| element.error(format!("`{}` is not {expected}", text.escape_debug())))
}

pub(super) fn count(element: &Element) -> Result<i32, InputError> {
    parsed(element, "a whole number that fits in 32 bits", |text| text.parse().ok())
}

pub(super) fn timeout_ms(element: &Element) -> Result<Millis, InputError> {
    let seconds: i64 = parsed(element, "a whole number of seconds", |text| text.parse().ok())?;
    Ok(seconds.wrapping_mul(1000).clamp(-NEVER, NEVER))
}

pub(super) fn weight(element: &Element) -> Result<f32, InputError> {
    let narrowed = |text: &str| java::real::<f64>(text).map(|weight| weight as f32);
    parsed(element, "a finite number", |text| narrowed(text).filter(|weight| weight.is_finite()))
}

/// A number, brought into the range from `least` to 1.
pub(super) fn fraction(element: &Element, least: f32) -> Result<f32, InputError> {
    let number = parsed(element, "a number", |text| java::real::<f32>(text).filter(|number| !number.is_nan()))?;
    Ok(number.clamp(least, 1.0))
}

pub(super) fn policy(element: &Element) -> Result<SharingPolicy, InputError> {
    const PACKAGE: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.";
    let policies = [
        (SharingPolicy::Fair, "FairSharePolicy"),
        (SharingPolicy::Fifo, "FifoPolicy"),
        (SharingPolicy::Drf, "DominantResourceFairnessPolicy"),
    ];
    parsed(element, "fair, fifo or drf", |text| {
        let class = text.strip_prefix(PACKAGE);
        let named = policies.iter().find(|known| text.eq_ignore_ascii_case(known.0.name()) || class == Some(known.1));
        named.map(|known| known.0)
    })
}

/// A resource. `omitted` is what a list of names gives the types that it leaves out.
pub(super) fn amount(element: &Element, types: &ResourceTypes, omitted: i64) -> Result<Amount, InputError> {
    let text = java::trim(text(element)?);
    Amount::parse(text, types, omitted).map_err(|cause| {
        element
            .error(format!("`{}` is not a resource: {}", text.escape_debug(), cause.escape_debug()))
            .help("write `2048 mb, 2 vcores`, `memory-mb=2048, vcores=2`, `50%` or `50% memory, 25% cpu`")
    })
}
