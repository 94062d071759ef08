//! A TOML table whose keys are free, such as `[set]`. A dotted key means the same with or without quotes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use toml::Spanned;

use crate::model::{InputError, Origin, TomlFile};

/// The table as parsed.
#[derive(Debug, Default)]
pub(super) struct Entries(Vec<(Spanned<String>, Value)>);

/// One key with its value, or its list of values, as text.
#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub values: Vec<String>,
    pub origin: Origin,
}

#[derive(Debug)]
enum Value {
    Text(String),
    List(Vec<String>),
    Table(Entries),
}

impl Entries {
    /// The entries under their whole dotted keys, in the order of the file.
    pub(super) fn flatten(&self, file: &TomlFile<'_>) -> Result<Vec<Entry>, InputError> {
        let mut flat = Vec::new();
        self.collect("", file, &mut flat);
        flat.sort_by_key(|entry| entry.origin.line);
        let mut seen = BTreeSet::new();
        match flat.iter().find(|entry| !seen.insert(&entry.key)) {
            Some(repeat) => Err(repeat.error("the key is given twice")),
            None => Ok(flat),
        }
    }

    fn collect(&self, prefix: &str, file: &TomlFile<'_>, flat: &mut Vec<Entry>) {
        for (name, value) in &self.0 {
            let key = format!("{prefix}{}", name.get_ref().trim());
            let origin = file.origin(name.span());
            match value {
                Value::Text(text) => flat.push(Entry { key, values: vec![text.clone()], origin }),
                Value::List(values) => flat.push(Entry { key, values: values.clone(), origin }),
                Value::Table(inner) => inner.collect(&format!("{key}."), file, flat),
            }
        }
    }
}

impl Entry {
    /// The value as Hadoop would hold it: a list is joined by commas.
    pub(super) fn text(&self) -> String {
        self.values.join(",")
    }

    pub(super) fn error(&self, cause: impl fmt::Display) -> InputError {
        InputError::new(format!("{}: {cause}", self.key)).at(self.origin.clone())
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Table(entries) => Ok(entries),
            _ => Err(de::Error::custom("expected a table: a [heading] in single brackets, then `key = value` lines")),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a number, true or false, or a list of them")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Text(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Text(value.to_string()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if value.is_finite() { Ok(Value::Text(value.to_string())) } else { Err(E::custom("expected a finite number")) }
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        while let Some(value) = list.next_element()? {
            let Value::Text(text) = value else {
                return Err(de::Error::custom("expected a list of plain values, or a [heading] in single brackets"));
            };
            values.push(text);
        }
        Ok(Value::List(values))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| table.next_entry().transpose()).collect::<Result<_, _>>()?;
        Ok(Value::Table(Entries(entries)))
    }
}

impl JsonSchema for Entries {
    fn schema_name() -> Cow<'static, str> {
        "Entries".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object" })
    }
}
