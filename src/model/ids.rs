//! Distinct integer types, so that ids of different things cannot be mixed up.

use std::fmt;
use std::str::FromStr;

macro_rules! dense_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The id as a position in a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

dense_id! {
    /// An application's number, as in the last part of Hadoop's application id.
    AppId
}
dense_id! {
    /// A node, in order of first registration. A host that returns keeps its id.
    NodeId
}
dense_id! {
    /// A queue. A path keeps its id for the whole run, even if the queue is deleted and created again.
    QueueId
}
dense_id! {
    /// A user.
    UserId
}
dense_id! {
    /// What an ask can name: a host, a rack, or anywhere.
    PlaceId
}
dense_id! {
    /// The nodes that share a label.
    PartitionId
}

dense_id! {
    /// A container size that the ResourceManager has seen. A run has few, and an id is smaller than a resource.
    SizeId
}

impl PlaceId {
    /// YARN's `*`.
    pub const ANY: Self = Self(0);
}

impl PartitionId {
    /// The nodes without a label.
    pub const DEFAULT: Self = Self(0);
}

/// A container, numbered as Hadoop numbers it. Written `app.attempt.number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerId {
    pub app: AppId,
    pub attempt: u32,
    /// Counts from 1 in each attempt. The bits above [`Self::COUNTER_BITS`] hold the number of ResourceManager restarts.
    pub number: u64,
}

impl ContainerId {
    /// The bits of its number that count containers.
    pub const COUNTER_BITS: u32 = 40;
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.app.0, self.attempt, self.number)
    }
}

impl FromStr for ContainerId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (app, rest) = text.split_once('.')?;
            let (attempt, number) = rest.split_once('.')?;
            Some(Self { app: AppId(app.parse().ok()?), attempt: attempt.parse().ok()?, number: number.parse().ok()? })
        };
        parse().ok_or_else(|| format!("`{text}` is not a container id such as 1.1.2"))
    }
}
