//! Election and store on ZooKeeper.
//!
//! Under `/yarnsim-CLUSTER`, the ephemeral node `leader` names the leader, and `state` holds a node for each key.
//! Taking the lead raises the version of `state` in the same transaction, and every write of a leader is conditional
//! on the version that it got. So a deposed leader can do nothing, however long it was frozen.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};
use zookeeper_client::{Acls, Client, CreateMode, CreateOptions, Error, MultiWriteResult};

use super::{Bid, Election, Fault, MAX_VALUE_BYTES, Standing, Store, Write};
use crate::conf::Table;
use crate::live::Secret;
use crate::live::ids::check_plain;
use crate::live::setup::millis;
use crate::model::InputError;

const ADDRESS: &str = "hadoop.zk.address";
const CLUSTER_ID: &str = "yarn.resourcemanager.cluster-id";
/// Only holders of the cluster's secret may read or write, because the state holds commands that nodes will run.
const PERSISTENT: CreateOptions = CreateMode::Persistent.with_acls(Acls::creator_all());
const EPHEMERAL: CreateOptions = CreateMode::Ephemeral.with_acls(Acls::creator_all());
/// How long a leader answers plain reads without asking ZooKeeper whether it still leads.
const LEASE: Duration = Duration::from_millis(250);
/// More than an operation takes in a request, beside its value.
const OPERATION_BYTES: usize = 512;

pub(super) struct Ensemble {
    address: String,
    root: String,
    id: String,
    login: String,
    timeout: Duration,
    runtime: Arc<Runtime>,
    /// A leader's session goes to its store, so that giving up the store ends the session.
    session: Option<Client>,
}

impl Ensemble {
    pub fn new(table: &Table, secret: &Secret, id: &str) -> Result<Self, InputError> {
        let required =
            |key| table.trimmed(key)?.ok_or_else(|| table.error(key, "high availability needs this setting"));
        let cluster = required(CLUSTER_ID)?;
        check_plain("the id", &cluster).map_err(|cause| table.error(CLUSTER_ID, cause))?;
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            address: table.trimmed("yarn.resourcemanager.zk-address")?.map_or_else(|| required(ADDRESS), Ok)?,
            root: format!("/yarnsim-{cluster}"),
            id: id.into(),
            login: format!("yarnsim:{}", secret.derive("zookeeper")),
            timeout: millis(table, "hadoop.zk.timeout-ms", 10_000, 1)?,
            runtime: Arc::new(runtime.map_err(|error| InputError::new(error.to_string()))?),
            session: None,
        })
    }

    async fn connect(&mut self) -> Result<Client, Error> {
        if let Some(client) = self.session.take() {
            return Ok(client);
        }
        let connector =
            Client::connector().with_session_timeout(self.timeout).with_auth("digest", self.login.as_bytes());
        let client = connector.connect(&self.address).await?;
        client.mkdir(&format!("{}/state", self.root), &PERSISTENT).await?;
        Ok(client)
    }

    async fn try_campaign(&mut self, bid: Bid) -> Result<Standing, Error> {
        let client = self.connect().await?;
        let (leader, state) = (format!("{}/leader", self.root), format!("{}/state", self.root));
        let incumbent = match client.get_data(&leader).await {
            Err(Error::NoNode) => None,
            found => Some(String::from_utf8_lossy_owned(found?.0)),
        };
        if bid == Bid::Abstain || (bid == Bid::IfVacant && incumbent.is_some()) {
            self.session = Some(client);
            return Ok(Standing::Follower(incumbent.filter(|id| *id != self.id)));
        }
        let (mut takeover, confirmed_at) = (client.new_multi_writer(), Instant::now());
        if incumbent.is_some() {
            takeover.add_delete(&leader, None)?;
        }
        takeover.add_create(&leader, self.id.as_bytes(), &EPHEMERAL)?;
        takeover.add_set_data(&state, self.id.as_bytes(), None)?;
        let term = match takeover.commit().await.map(|mut results| results.pop()).map_err(Error::from) {
            Ok(Some(MultiWriteResult::SetData { stat })) => stat.version,
            Ok(_) | Err(Error::NodeExists | Error::NoNode) => return Ok(Standing::Follower(None)),
            Err(error) => return Err(error),
        };
        let keys = client.list_children(&state).await?.into_iter().collect();
        let runtime = self.runtime.clone();
        Ok(Standing::Leader(Box::new(Term { client, runtime, state, term, keys, confirmed_at })))
    }
}

impl Election for Ensemble {
    fn campaign(&mut self, bid: Bid) -> Result<Standing, Fault> {
        self.runtime.clone().block_on(self.try_campaign(bid)).map_err(fault)
    }

    fn format(&mut self) -> Result<(), Fault> {
        let Standing::Leader(mut store) = self.campaign(Bid::IfVacant)? else {
            return Err(Fault::Lasting(InputError::new("a ResourceManager is active").help("stop all of them first")));
        };
        let keys = store.keys()?;
        store.write(keys.into_iter().map(|key| (key, None)).collect())
    }
}

/// The store, for as long as this ResourceManager leads.
struct Term {
    client: Client,
    runtime: Arc<Runtime>,
    state: String,
    /// The version of the `state` node.
    term: i32,
    keys: BTreeSet<String>,
    confirmed_at: Instant,
}

impl Term {
    /// One transaction.
    fn commit(&mut self, writes: &[Write]) -> Result<(), Error> {
        let started_at = Instant::now();
        let mut transaction = self.client.new_multi_writer();
        transaction.add_check_version(&self.state, self.term)?;
        for (key, value) in writes {
            let path = format!("{}/{key}", self.state);
            match value {
                Some(value) if self.keys.insert(key.clone()) => transaction.add_create(&path, value, &PERSISTENT)?,
                Some(value) => transaction.add_set_data(&path, value, None)?,
                None if self.keys.remove(key) => transaction.add_delete(&path, None)?,
                None => {}
            }
        }
        self.runtime.block_on(transaction.commit())?;
        self.confirmed_at = started_at;
        Ok(())
    }
}

impl Store for Term {
    fn keys(&mut self) -> Result<Vec<String>, Fault> {
        Ok(self.keys.iter().cloned().collect())
    }

    fn read(&mut self, keys: &[String]) -> Result<Vec<Vec<u8>>, Fault> {
        let paths: Vec<_> = keys.iter().map(|key| format!("{}/{key}", self.state)).collect();
        // All requests are sent before the first answer is awaited.
        let reads: Vec<_> = paths.iter().map(|path| self.client.get_data(path)).collect();
        reads.into_iter().map(|read| Ok(self.runtime.block_on(read).map_err(fault)?.0)).collect()
    }

    fn write(&mut self, writes: Vec<Write>) -> Result<(), Fault> {
        let mut bytes = 0;
        let size = |(_, value): &Write| OPERATION_BYTES + value.as_ref().map_or(0, Vec::len);
        let fits = |before: &Write, next: &Write| {
            bytes += size(before);
            let fits = bytes + size(next) <= MAX_VALUE_BYTES;
            bytes *= usize::from(fits);
            fits
        };
        writes.chunk_by(fits).try_for_each(|batch| self.commit(batch)).map_err(fault)
    }

    fn confirm_lead(&mut self, strictly: bool) -> Result<(), Fault> {
        if strictly || self.confirmed_at.elapsed() > LEASE { self.commit(&[]).map_err(fault) } else { Ok(()) }
    }
}

impl Drop for Term {
    /// Lets a standby take over now, and not only when the session has timed out.
    fn drop(&mut self) {
        let mut resignation = self.client.new_multi_writer();
        let leader = format!("{}leader", self.state.trim_end_matches("state"));
        if resignation.add_check_version(&self.state, self.term).and(resignation.add_delete(&leader, None)).is_ok() {
            let _ = self.runtime.block_on(async { tokio::time::timeout(LEASE, resignation.commit()).await });
        }
    }
}

fn fault(error: Error) -> Fault {
    let plain = InputError::new(format!("ZooKeeper: {error}"));
    match error {
        Error::BadVersion => Fault::Passing(InputError::new("another ResourceManager has taken over")),
        Error::NoAuth => Fault::Lasting(plain.help("every ResourceManager of a cluster needs the same secret file")),
        Error::BadArguments(_) => Fault::Lasting(plain.help(format!("write {ADDRESS} as HOST:PORT,HOST:PORT"))),
        _ => Fault::Passing(plain),
    }
}
