//! What every live command starts from: the configuration, the home folder, and the addresses that follow from them.

use std::fs;
use std::path::{self, PathBuf};
use std::time::Duration;

use super::http::{Client, Listener, Tls};
use super::ids::check_plain;
use super::{Home, duration};
use crate::conf::{Conf, Site, Table, java};
use crate::model::units::MAX_DURATION_MS;
use crate::model::{InputError, Millis};

pub(super) const LOOPBACK: &str = "127.0.0.1";
const WEB_PORT: u16 = 8088;
const HA_IDS: &str = "yarn.resourcemanager.ha.rm-ids";
const RECOVERY_WAIT: &str = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms";
/// Hadoop's 30 s would make a restart take that long.
pub(super) const RETRY_INTERVAL_MS: Millis = 250;
/// Hadoop's default for how long a client looks for a ResourceManager.
pub(super) const DAEMON_PATIENCE_MS: Millis = 900_000;

/// One ResourceManager of the configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Its name under high availability.
    pub id: Option<String>,
    /// `host:port`.
    pub address: String,
}

/// The settings of a daemon or a client.
#[derive(Clone, Debug)]
pub struct Setup {
    pub home: Home,
    pub(super) conf: Conf,
    pub(super) tls: Tls,
    paths: Vec<PathBuf>,
    overrides: Vec<(String, String)>,
}

impl Setup {
    /// Reads the configuration at `paths`, or takes what Hadoop ships, and lays `overrides` over it.
    pub fn read(home: Home, paths: Vec<PathBuf>, overrides: Vec<(String, String)>) -> Result<Self, InputError> {
        let home = Home(path::absolute(&home.0).map_err(|error| InputError::io(&home.0, &error))?);
        let mut setup = Self { home, conf: Conf::shipped(), tls: Tls::default(), paths, overrides };
        setup.conf = setup.read_conf()?;
        setup.tls = Tls::read(setup.table())?;
        Ok(setup)
    }

    /// The configuration as its files stand now.
    pub(super) fn read_conf(&self) -> Result<Conf, InputError> {
        let mut conf = Conf::load(&self.paths)?;
        self.overrides.iter().try_for_each(|(key, value)| conf.set(key, value, None))?;
        if !conf.table().contains(RECOVERY_WAIT) {
            // Our nodes are back within about one heartbeat, where Hadoop allows its own 10 s.
            let wait_ms = Site::read(&conf)?.node_heartbeat_ms.max(2 * RETRY_INTERVAL_MS);
            conf.set(RECOVERY_WAIT, &wait_ms.to_string(), None)?;
        }
        Ok(conf)
    }

    pub(super) fn table(&self) -> &Table {
        self.conf.table()
    }

    /// What an operator should know about the settings, a sentence each.
    pub fn remarks(&self) -> Result<Vec<String>, InputError> {
        let mut remarks = self.conf.remarks()?;
        for key in ["yarn.resourcemanager.recovery.enabled", "yarn.resourcemanager.work-preserving-recovery.enabled"] {
            if !self.table().bool(key, true)? {
                remarks.push(format!("{key} has no effect: a live ResourceManager always recovers its work."));
            }
        }
        Ok(remarks)
    }

    pub fn is_highly_available(&self) -> Result<bool, InputError> {
        self.table().bool("yarn.resourcemanager.ha.enabled", false)
    }

    /// The ResourceManagers that the configuration names: none if it leaves the address to the default.
    pub fn peers(&self) -> Result<Vec<Peer>, InputError> {
        if !self.is_highly_available()? {
            return Ok(self.address("")?.map(|address| Peer { id: None, address }).into_iter().collect());
        }
        let ids = self.table().list(HA_IDS)?;
        if ids.len() < 2 {
            return Err(self.table().error(HA_IDS, "high availability needs two or more ids, such as rm1,rm2"));
        }
        let peer = |id: String| {
            check_plain("an id", &id).map_err(|cause| self.table().error(HA_IDS, cause))?;
            let missing = format!("neither yarn.resourcemanager.hostname.{id} nor webapp.address.{id} is set");
            let address = self.address(&format!(".{id}"))?.ok_or_else(|| self.table().error(HA_IDS, missing))?;
            Ok(Peer { id: Some(id), address })
        };
        ids.into_iter().map(peer).collect()
    }

    fn address(&self, suffix: &str) -> Result<Option<String>, InputError> {
        let value = |name: &str| self.table().trimmed(&format!("yarn.resourcemanager.{name}{suffix}"));
        let secure = value("webapp.https.address")?.filter(|_| self.tls.is_on());
        Ok(secure.or(value("webapp.address")?).or(value("hostname")?.map(|host| format!("{host}:{WEB_PORT}"))))
    }

    pub(super) fn default_address() -> String {
        format!("{LOOPBACK}:{WEB_PORT}")
    }

    /// The URL of a `host:port`. One that is a URL already stays as it is.
    pub fn url(&self, address: &str) -> String {
        match address.contains("://") {
            true => address.trim_end_matches('/').into(),
            false => format!("{}://{address}", self.tls.scheme()),
        }
    }

    /// Where to look for the ResourceManager: the `given` addresses, or the configuration's, or that of the one that
    /// last started in the home folder, or port 8088 on this host.
    pub fn manager_urls(&self, given: &[String]) -> Result<Vec<String>, InputError> {
        let mut addresses = given.to_vec();
        if addresses.is_empty() {
            addresses.extend(self.peers()?.into_iter().map(|peer| peer.address));
        }
        if addresses.is_empty() {
            addresses.push(fs::read_to_string(self.home.address_file()).unwrap_or_else(|_| Self::default_address()));
        }
        Ok(addresses.iter().map(|address| self.url(address.trim())).collect())
    }

    /// A client that keeps trying for `patience_ms`, unless the configuration sets another time.
    pub fn client(&self, urls: Vec<String>, token: String, patience_ms: Millis) -> Result<Client, InputError> {
        let patience = millis(self.table(), "yarn.resourcemanager.connect.max-wait.ms", patience_ms, 0)?;
        let pause = millis(self.table(), "yarn.resourcemanager.connect.retry-interval.ms", RETRY_INTERVAL_MS, 1)?;
        Ok(Client::new(urls, token, &self.tls)?.retrying(patience, pause))
    }

    /// Opens the port of a daemon whose keys start with `prefix`.
    pub(super) fn listen(&self, prefix: &str, address: &str) -> Result<Listener, InputError> {
        Listener::open(address, self.table().trimmed(&format!("{prefix}.bind-host"))?.as_deref(), &self.tls)
    }
}

/// A count or a time that is at least `least`.
pub(super) fn number(table: &Table, key: &str, default: i64, least: i64) -> Result<i64, InputError> {
    let in_range = |text: &str| java::integer(text).filter(|number| (least..=MAX_DURATION_MS).contains(number));
    let expected = format!("a whole number from {least} to {MAX_DURATION_MS}");
    Ok(table.parsed(key, &expected, in_range)?.unwrap_or(default))
}

pub(super) fn millis(table: &Table, key: &str, default: Millis, least: Millis) -> Result<Duration, InputError> {
    number(table, key, default, least).map(duration)
}
