//! HTTP between the daemons and their clients. Anything beyond loopback goes over TLS, or not at all.

mod client;
mod problem;
mod server;

use std::fs;
use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};

pub use client::Client;
pub use problem::Problem;
pub(super) use server::{Answer, Listener, Server, bearer, not_found, parse, read_json, read_json_up_to};

use crate::conf::Table;
use crate::model::InputError;

const CERTIFICATE_KEY: &str = "yarnsim.tls.certificate";
const PRIVATE_KEY_KEY: &str = "yarnsim.tls.key";
const AUTHORITY_KEY: &str = "yarnsim.tls.ca";
const TLS_HELP: &str = "set yarnsim.tls.certificate, yarnsim.tls.key and yarnsim.tls.ca to PEM files";

/// PEM files. A client needs only the authority's.
#[derive(Clone, Debug, Default)]
pub(super) struct Tls {
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    pub authority: Option<PathBuf>,
}

impl Tls {
    pub fn read(table: &Table) -> Result<Self, InputError> {
        let file = |key| {
            let absolute = |path| path::absolute(path).map_err(|error| table.error(key, error));
            table.trimmed(key)?.map(absolute).transpose()
        };
        let tls =
            Self { certificate: file(CERTIFICATE_KEY)?, key: file(PRIVATE_KEY_KEY)?, authority: file(AUTHORITY_KEY)? };
        if !tls.is_on() && table.trimmed("yarn.http.policy")?.is_some_and(|policy| policy == "HTTPS_ONLY") {
            return Err(table.error("yarn.http.policy", "yarnsim does not read Java's key stores").help(TLS_HELP));
        }
        Ok(tls)
    }

    pub fn trusting(authority: Option<PathBuf>) -> Self {
        Self { authority, ..Self::default() }
    }

    pub fn is_on(&self) -> bool {
        self.certificate.is_some() || self.key.is_some() || self.authority.is_some()
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_on() { "https" } else { "http" }
    }
}

fn read_pem(file: &Path) -> Result<Vec<u8>, InputError> {
    fs::read(file).map_err(|error| InputError::io(file, &error))
}

fn is_loopback(addresses: &[SocketAddr]) -> bool {
    addresses.iter().all(|address| address.ip().is_loopback())
}
