//! How ids, resources and exits are spelt in JSON.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{self, ContainerId, Resource, ResourceTypes};

/// Text that is borrowed from the line where it can be. A bare `Cow` inside an `Option` or a `Vec` never is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.into())
    }
}

impl std::ops::Deref for Text<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

/// `"app.attempt.number"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub ContainerId);

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Exit {
    pub id: Id,
    #[serde(default)]
    pub exit: i32,
}

impl From<(ContainerId, model::Exit)> for Exit {
    fn from((id, exit): (ContainerId, model::Exit)) -> Self {
        Self { id: Id(id), exit: exit.0 }
    }
}

/// Memory, vcores, and the custom types that are not zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Amounts<'a>(Vec<(Text<'a>, i64)>);

impl<'a> Amounts<'a> {
    pub fn of(resource: Resource, types: &'a ResourceTypes) -> Self {
        let named = types.names().iter().zip(resource.0).enumerate();
        let shown = named.filter(|(position, (_, amount))| *position <= Resource::VCORES || *amount != 0);
        Self(shown.map(|(_, (name, amount))| (name.as_str().into(), amount)).collect())
    }

    pub fn resolve(&self, types: &ResourceTypes) -> Result<Resource, String> {
        let mut resource = Resource::ZERO;
        for (name, amount) in &self.0 {
            let position = types.position(name).ok_or_else(|| format!("unknown resource type {:?}", &**name))?;
            if i32::try_from(*amount).is_err() && position <= Resource::VCORES {
                return Err(format!("{amount} {} is out of range", &**name));
            }
            resource[position] = *amount;
        }
        Ok(resource)
    }
}

impl Serialize for Amounts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, amount)| (name, amount)))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Amounts<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Amounts<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(r#"a resource such as {"memory-mb":1024,"vcores":1}"#)
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Amounts)
            }
        }
        deserializer.deserialize_map(Entries)
    }
}
