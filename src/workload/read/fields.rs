//! Field types for other programs' JSON: lenient about spelling, and quick.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

/// A string, borrowed from the file unless it has escapes. A number counts as its digits.
#[derive(Default)]
pub struct Text<'a>(pub Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Text<'de>, E> {
        Ok(Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Text<'de>, E> {
        Ok(Text(text.to_owned().into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Text<'de>, E> {
        Ok(Text(number.to_string().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Text<'de>, E> {
        Ok(Text(number.to_string().into()))
    }
}

/// A whole number, bare or quoted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Int(pub i64);

impl<'de> Deserialize<'de> for Int {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IntVisitor)
    }
}

struct IntVisitor;

impl Visitor<'_> for IntVisitor {
    type Value = Int;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number")
    }

    fn visit_i64<E>(self, number: i64) -> Result<Int, E> {
        Ok(Int(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Int, E> {
        number.try_into().map(Int).map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Int, E> {
        let whole = number as i64;
        if whole as f64 == number {
            Ok(Int(whole))
        } else {
            Err(E::invalid_value(de::Unexpected::Float(number), &self))
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Int, E> {
        text.trim().parse().map(Int).map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

impl Int {
    /// A time or a size, unless it is absent or one of the values below 1 that Hadoop writes for "unknown".
    pub fn known(stated: Option<Self>) -> Option<i64> {
        stated.map(|stated| stated.0).filter(|&value| value > 0)
    }
}

/// The number that `text` starts with, how many digits it has, and the byte after them. `None` past 18 digits.
#[inline]
pub fn leading_digits(text: &[u8]) -> Option<(i64, usize, u8)> {
    let mut number: i64 = 0;
    for (digits, &byte) in text.iter().take(19).enumerate() {
        if !byte.is_ascii_digit() {
            return (digits > 0).then_some((number, digits, byte));
        }
        number = number.wrapping_mul(10).wrapping_add((byte - b'0').into());
    }
    None
}

/// Settings that keep only the few properties of use to them. The others may hold passwords.
pub trait Selective: Default {
    fn offer(&mut self, key: &str, value: &str);
}

/// An object of properties, as far as `T` keeps them.
#[derive(Default)]
pub struct Properties<T>(pub T);

impl<'de, T: Selective> Deserialize<'de> for Properties<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Selective> Visitor<'de> for Properties<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Text, Option<Text>>()? {
            self.0.offer(&key, &value.unwrap_or_default());
        }
        Ok(self)
    }
}
