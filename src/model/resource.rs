//! Amounts of memory, vcores and custom resources.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Sub, SubAssign};
use std::sync::Arc;

/// Memory, vcores and four custom types. A fixed width keeps [`Resource`] a plain value.
pub const MAX_RESOURCE_TYPES: usize = 6;

/// An amount of each resource type, in the order of [`ResourceTypes`]. Types not in use stay 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resource(pub [i64; MAX_RESOURCE_TYPES]);

impl Resource {
    pub const ZERO: Self = Self([0; MAX_RESOURCE_TYPES]);
    /// The position of memory, in MB.
    pub const MEMORY: usize = 0;
    /// The position of vcores.
    pub const VCORES: usize = 1;

    /// Memory and vcores, and none of any custom type.
    #[inline]
    pub const fn new(memory_mb: i64, vcores: i64) -> Self {
        let mut amounts = [0; MAX_RESOURCE_TYPES];
        amounts[Self::MEMORY] = memory_mb;
        amounts[Self::VCORES] = vcores;
        Self(amounts)
    }

    #[inline]
    pub fn memory_mb(&self) -> i64 {
        self.0[Self::MEMORY]
    }

    #[inline]
    pub fn vcores(&self) -> i64 {
        self.0[Self::VCORES]
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.0.iter().fold(0, |bits, amount| bits | amount) == 0
    }

    /// Whether no type exceeds `room`.
    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        // Without a branch for each type: which of them fails is hard to predict.
        (0..MAX_RESOURCE_TYPES).fold(true, |fits, i| fits & (self.0[i] <= room.0[i]))
    }

    /// Applies `f` to each type.
    #[inline]
    pub fn map(self, mut f: impl FnMut(i64) -> i64) -> Self {
        self.zip(self, |amount, _| f(amount))
    }

    /// Combines two resources type by type.
    #[inline]
    pub fn zip(mut self, other: Self, mut f: impl FnMut(i64, i64) -> i64) -> Self {
        for i in 0..MAX_RESOURCE_TYPES {
            self.0[i] = f(self.0[i], other.0[i]);
        }
        self
    }

    /// The smaller amount of each type.
    #[inline]
    pub fn each_min(self, other: Self) -> Self {
        self.zip(other, i64::min)
    }

    /// The larger amount of each type.
    #[inline]
    pub fn each_max(self, other: Self) -> Self {
        self.zip(other, i64::max)
    }
}

// The operators wrap as Java's `long` does: Hadoop subtracts from "unbounded" maximums.
impl Add for Resource {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, i64::wrapping_add)
    }
}

impl Sub for Resource {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::wrapping_sub)
    }
}

impl Mul<i64> for Resource {
    type Output = Self;
    #[inline]
    fn mul(self, count: i64) -> Self {
        self.map(|amount| amount.wrapping_mul(count))
    }
}

impl AddAssign for Resource {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Resource {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Resource {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

impl Index<usize> for Resource {
    type Output = i64;
    #[inline]
    fn index(&self, position: usize) -> &i64 {
        &self.0[position]
    }
}

impl IndexMut<usize> for Resource {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut i64 {
        &mut self.0[position]
    }
}

/// A resource as a trace or a scenario states it: custom types go by name, because no configuration is known yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    pub memory_mb: i64,
    pub vcores: i64,
    pub custom: Vec<(Arc<str>, i64)>,
}

impl Size {
    /// Memory and vcores, and no custom type.
    pub const fn new(memory_mb: i64, vcores: i64) -> Self {
        Self { memory_mb, vcores, custom: Vec::new() }
    }
}

/// The names of the resource types in use: `memory-mb`, `vcores`, then the custom ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceTypes {
    names: Vec<String>,
}

impl Default for ResourceTypes {
    fn default() -> Self {
        Self { names: vec!["memory-mb".into(), "vcores".into()] }
    }
}

impl ResourceTypes {
    /// Adds a custom type, unless it is already there.
    pub fn declare(&mut self, name: &str) -> Result<(), String> {
        if self.position(name).is_none() {
            if self.names.len() == MAX_RESOURCE_TYPES {
                return Err(format!("at most {} custom resource types are supported", MAX_RESOURCE_TYPES - 2));
            }
            self.names.push(name.into());
        }
        Ok(())
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How many types there are, memory and vcores included.
    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// Turns names into positions. The error says which type is not declared.
    pub fn resolve(&self, size: &Size) -> Result<Resource, String> {
        let mut resource = Resource::new(size.memory_mb, size.vcores);
        for (name, amount) in size.custom.iter().filter(|(_, amount)| *amount != 0) {
            let position = self
                .position(name)
                .ok_or_else(|| format!("the resource type `{name}` is not listed in yarn.resource-types"))?;
            resource[position] = *amount;
        }
        Ok(resource)
    }

    /// Turns positions into names, leaving out custom types that are 0.
    pub fn describe(&self, resource: &Resource) -> Size {
        let custom = self.names.iter().zip(resource.0).skip(2).filter(|(_, amount)| *amount != 0);
        Size {
            memory_mb: resource.memory_mb(),
            vcores: resource.vcores(),
            custom: custom.map(|(name, amount)| (name.as_str().into(), amount)).collect(),
        }
    }
}
