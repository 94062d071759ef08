//! A queue's capacity and maximum in one partition, in each of the ways that they can be written.

use super::Source;
use super::keys::{Keys, labelled};
use crate::conf::java;
use crate::model::{InputError, MAX_RESOURCE_TYPES, Resource, ResourceTypes};

const MAX_WEIGHT: f32 = 10_000.0;
const FORMS: &str = "write a percentage (30), a weight (3w) or resources ([memory=10240,vcores=12])";

/// What the number in an [`Amount`] means. A parent serves its children in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Absolute,
    Percent,
    Weight,
}

/// How much of one resource type a queue is given outside legacy mode.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub value: f32,
    pub unit: Unit,
}

/// An amount of each resource type.
pub type Amounts = [Amount; MAX_RESOURCE_TYPES];

/// The settings of one queue for one label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareConf {
    /// The part of the parent's guarantee, from 0 to 1; 0 unless it is written as a percentage.
    pub fraction: f32,
    /// The part of the parent's maximum.
    pub max_fraction: f32,
    pub weight: Option<f32>,
    /// Whether the capacity is written as plain amounts of resources.
    pub is_absolute: bool,
    /// The guarantee if it is absolute, or else zero.
    pub min: Resource,
    /// The maximum if it is absolute, or else zero.
    pub max: Resource,
    /// The guarantee as mixed mode reads it.
    pub amounts: Option<Amounts>,
    /// The maximum as mixed mode reads it. An amount of 0 stands for the parent's maximum.
    pub max_amounts: Amounts,
    /// The part that ApplicationMasters may hold.
    pub master_fraction: f32,
}

/// One value of `capacity` or `maximum-capacity`.
enum Written {
    Percent(f32),
    Weight(f32),
    Resources(Amounts, Option<Resource>),
}

impl ShareConf {
    /// Reads the settings of a queue below the root. `parent` is the parent's for the same label.
    pub(super) fn read(source: &Source, keys: &Keys, label: &str, parent: Option<&Self>) -> Result<Self, InputError> {
        let mut share = Self { max_fraction: 1.0, ..Self::default() };
        let (min_name, max_name) = (labelled(label, "capacity"), labelled(label, "maximum-capacity"));
        if let Some(written) = Written::read(source, keys, &min_name)? {
            share.set_capacity(written).map_err(|cause| keys.error(&min_name, cause))?;
        }
        if let Some(written) = Written::read(source, keys, &max_name)? {
            share.set_maximum(written, label, source).map_err(|cause| keys.error(&max_name, cause))?;
        }
        let parent_max = parent.map_or(Resource::ZERO, |parent| parent.max);
        if !parent_max.is_zero() && source.exceeds(&share.max, &parent_max) {
            return Err(keys.error(&max_name, "the maximum is above the parent's"));
        }
        if share.max.is_zero() && !share.min.is_zero() {
            share.max = parent_max;
        }
        if !share.max.is_zero() && source.exceeds(&share.min, &share.max) {
            return Err(keys.error(&min_name, "the capacity is above the maximum of the queue or its parent"));
        }
        Ok(share)
    }

    /// The root has all of every partition, whatever is written.
    pub(super) fn of_root(source: &Source, keys: &Keys, label: &str) -> Result<Self, InputError> {
        let weight = keys.get(&labelled(label, "capacity"))?.and_then(|text| java::real(text.strip_suffix('w')?));
        let mut share = Self { fraction: 1.0, max_fraction: 1.0, weight, ..Self::default() };
        if let Some(written) = Written::read(source, keys, "maximum-capacity")?.filter(|_| label.is_empty()) {
            share.set_maximum(written, label, source).map_err(|cause| keys.error("maximum-capacity", cause))?;
        }
        Ok(share)
    }

    /// Gives an auto-created queue the weight of 1 that it has unless a template says otherwise.
    pub(super) fn default_to_weight(&mut self) {
        if self.amounts.is_none() {
            self.amounts = Some(uniform(1.0, Unit::Weight));
            self.max_amounts = uniform(100.0, Unit::Percent);
            self.weight = Some(1.0);
        }
    }

    fn set_capacity(&mut self, written: Written) -> Result<(), String> {
        match written {
            Written::Percent(percent) => {
                self.fraction = checked_fraction(percent)?;
                self.amounts = Some(uniform(percent, Unit::Percent));
            }
            Written::Weight(-1.0) => {}
            Written::Weight(weight) if (0.0..=MAX_WEIGHT).contains(&weight) => {
                self.weight = Some(weight);
                self.amounts = Some(uniform(weight, Unit::Weight));
            }
            Written::Weight(weight) => return Err(format!("the weight {weight} is not from 0 to {MAX_WEIGHT}")),
            Written::Resources(amounts, absolute) => {
                let [memory, vcores, ..] = amounts;
                self.weight = (memory.unit == Unit::Weight && memory == vcores).then_some(memory.value);
                self.amounts = (memory.value >= 1.0).then_some(amounts);
                self.is_absolute = absolute.is_some();
                self.min = absolute.unwrap_or_default();
            }
        }
        Ok(())
    }

    fn set_maximum(&mut self, written: Written, label: &str, source: &Source) -> Result<(), String> {
        const NO_WEIGHT: &str = "a maximum cannot be a weight";
        match written {
            Written::Percent(-1.0) if label.is_empty() => {}
            Written::Percent(percent) => {
                // Hadoop checks the range only for a label.
                self.max_fraction = if label.is_empty() { percent / 100.0 } else { checked_fraction(percent)? };
                self.max_amounts = uniform(percent.max(0.0), Unit::Percent);
            }
            Written::Weight(_) => return Err(NO_WEIGHT.into()),
            Written::Resources(amounts, _) if !source.legacy_mode && amounts.iter().any(|a| a.unit == Unit::Weight) => {
                return Err(NO_WEIGHT.into());
            }
            Written::Resources(amounts, absolute) => {
                self.max = absolute.unwrap_or_default();
                if amounts[Resource::MEMORY].value >= 1.0 {
                    self.max_amounts = amounts;
                }
            }
        }
        Ok(())
    }
}

impl Written {
    fn read(source: &Source, keys: &Keys, name: &str) -> Result<Option<Self>, InputError> {
        let parse = |text: &str| Self::parse(text, &source.site.resource_types);
        keys.table.parsed(&keys.key(name), "a capacity", parse).map_err(|error| match error.help {
            Some(_) => error,
            None => error.help(FORMS),
        })
    }

    fn parse(text: &str, types: &ResourceTypes) -> Option<Self> {
        let compact = text.replace(' ', "");
        if let Some(list) = compact.strip_circumfix('[', ']') {
            return Self::parse_resources(list, types);
        }
        let finite = |text| java::real(text).filter(|number: &f32| number.is_finite());
        match text.strip_suffix('w') {
            Some(weight) => finite(weight).map(Self::Weight),
            None => finite(text).map(Self::Percent),
        }
    }

    /// Reads `memory=50%,vcores=2w`. As in Hadoop, an unknown resource type or unit is passed over.
    fn parse_resources(list: &str, types: &ResourceTypes) -> Option<Self> {
        let (mut amounts, mut absolute) = (Amounts::default(), Resource::ZERO);
        for (name, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
            let Some(position) = types.position(if name == "memory" { "memory-mb" } else { name }) else { continue };
            let (number, suffix) = split_number(value);
            amounts[position] = match suffix {
                "%" => Amount { value: number.parse().ok()?, unit: Unit::Percent },
                "w" => Amount { value: number.parse().ok()?, unit: Unit::Weight },
                _ => {
                    absolute[position] = in_mebi(number.parse().ok()?, suffix).unwrap_or(0);
                    Amount { value: absolute[position] as f32, unit: Unit::Absolute }
                }
            };
        }
        let absolute = if absolute.memory_mb() == 0 { Resource::ZERO } else { absolute };
        Some(Self::Resources(amounts, (!list.contains('%')).then_some(absolute)))
    }
}

/// Splits `12Gi` into its number and its unit.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

/// Converts a number with one of Hadoop's units to `Mi`. A bare number stays as it is.
pub(super) fn in_mebi(number: f64, unit: &str) -> Option<i64> {
    /// Far above any cluster, and low enough that sums cannot overflow.
    const MAX_AMOUNT: f64 = 1e15;
    let power_of = |units: [&str; 5]| units.iter().position(|known| *known == unit).map(|index| index as i32 + 1);
    let factor = match (power_of(["k", "M", "G", "T", "P"]), power_of(["Ki", "Mi", "Gi", "Ti", "Pi"])) {
        (Some(power), _) => 1000f64.powi(power) / f64::from(1 << 20),
        (_, Some(power)) => 1024f64.powi(power - 2),
        _ if unit.is_empty() => 1.0,
        _ => return None,
    };
    Some((number.trunc() * factor).min(MAX_AMOUNT) as i64)
}

fn uniform(value: f32, unit: Unit) -> Amounts {
    [Amount { value, unit }; MAX_RESOURCE_TYPES]
}

fn checked_fraction(percent: f32) -> Result<f32, String> {
    if (0.0..=100.0).contains(&percent) { Ok(percent / 100.0) } else { Err(format!("{percent} is not from 0 to 100")) }
}
