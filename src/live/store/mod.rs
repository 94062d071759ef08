//! Where the ResourceManager keeps what must outlast it, and who may write there.

mod embedded;
#[cfg(feature = "zookeeper")]
mod zookeeper;

use std::fmt;

use super::{Secret, Setup};
use crate::model::InputError;

/// The largest value. ZooKeeper takes no request above 1 MB.
pub(super) const MAX_VALUE_BYTES: usize = 960 << 10;
const VERSION_KEY: &str = "version";
/// The format of the keys and values. A change that an older yarnsim would misread raises it.
const VERSION: u32 = 1;
const FORMAT_HELP: &str = "restore it from a copy, or start afresh with `yarnsim resourcemanager -format-state-store`";

/// A value to put under a key, or `None` to delete the key.
pub(super) type Write = (String, Option<Vec<u8>>);

/// Why a store cannot be used.
#[derive(Clone, Debug)]
pub(super) enum Fault {
    /// Worth trying again, as with a full disk or a lost lead.
    Passing(InputError),
    /// Only an operator can help.
    Lasting(InputError),
}

impl Fault {
    pub fn damaged(cause: impl fmt::Display) -> Self {
        Self::Lasting(InputError::new(format!("the state store is damaged: {cause}")).help(FORMAT_HELP))
    }

    pub fn error(self) -> InputError {
        let (Self::Passing(error) | Self::Lasting(error)) = self;
        error
    }
}

/// Keys and values, held by the one ResourceManager that is active.
pub(super) trait Store {
    fn keys(&mut self) -> Result<Vec<String>, Fault>;

    /// The values of keys that exist.
    fn read(&mut self, keys: &[String]) -> Result<Vec<Vec<u8>>, Fault>;

    /// Returns when all is durable. After a fault, some first part of it may be.
    fn write(&mut self, writes: Vec<Write>) -> Result<(), Fault>;

    /// Fails if another ResourceManager has taken over: certainly if `strictly`, and otherwise soon.
    fn confirm_lead(&mut self, _strictly: bool) -> Result<(), Fault> {
        Ok(())
    }
}

/// How hard to try for the lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bid {
    /// Only finds out who leads.
    Abstain,
    IfVacant,
    Seize,
}

pub(super) enum Standing {
    Leader(Box<dyn Store>),
    /// With the id of the leader, if there is one.
    #[cfg_attr(not(feature = "zookeeper"), expect(dead_code, reason = "only an election has losers"))]
    Follower(Option<String>),
}

/// The way to a store. Dropping the store gives up the lead.
pub(super) trait Election: Send {
    fn campaign(&mut self, bid: Bid) -> Result<Standing, Fault>;

    /// Deletes all that is stored, unless a ResourceManager is using it.
    fn format(&mut self) -> Result<(), Fault>;
}

/// ZooKeeper's election for the ResourceManager `id`, or without high availability the embedded store.
pub(super) fn election(setup: &Setup, secret: &Secret, id: Option<&str>) -> Result<Box<dyn Election>, InputError> {
    match id {
        None => Ok(Box::new(embedded::Folder::lock(setup.home.0.join("store"))?)),
        #[cfg(feature = "zookeeper")]
        Some(id) => Ok(Box::new(zookeeper::Ensemble::new(setup.table(), secret, id)?)),
        #[cfg(not(feature = "zookeeper"))]
        Some(_) => {
            let _ = secret;
            let error =
                setup.table().error("yarn.resourcemanager.ha.enabled", "this yarnsim was built without ZooKeeper");
            Err(error.help("build it with `--features zookeeper`"))
        }
    }
}

/// Refuses a store that this yarnsim cannot read, and marks an empty one as its own.
pub(super) fn check_version(store: &mut dyn Store) -> Result<(), Fault> {
    let keys = store.keys()?;
    if keys.is_empty() {
        return store.write(vec![(VERSION_KEY.into(), Some(VERSION.to_string().into()))]);
    }
    let stated = store.read(&[VERSION_KEY.into()])?.concat();
    match String::from_utf8_lossy(&stated).parse::<u32>().map_err(Fault::damaged)? {
        ..=VERSION => Ok(()),
        newer => {
            let cause = format!("the state store has format {newer}, and this yarnsim reads up to {VERSION}");
            Err(Fault::Lasting(InputError::new(cause).help("run the newer yarnsim that wrote it")))
        }
    }
}
