//! The ResourceManager daemon.
//!
//! Requests arrive through `routes`, and become jobs for the thread in `office`. That thread owns the `Active`
//! state, which `nodes`, `masters`, `clients` and `views` each give one side of. Nothing is answered before the
//! `journal` has stored it.

mod active;
mod changes;
mod clients;
mod history;
mod hosts;
mod journal;
mod masters;
mod nodes;
mod office;
mod record;
mod routes;
mod views;

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use self::hosts::HostLists;
use self::office::{Message, Office};
use super::http::{Listener, Server};
use super::setup::{Peer, number};
use super::{Client, Principal, Secret, Setup, Stop, log, store, wall_clock_ms};
use crate::conf::Site;
use crate::model::{InputError, Millis};
use crate::output::write_atomically;
use crate::rm::{Pace, ResourceManager};

const PREFIX: &str = "yarn.resourcemanager";
const HA_ID: &str = "yarn.resourcemanager.ha.id";
/// Time for the last answers to leave before the port closes.
const FAREWELL: Duration = Duration::from_millis(50);

/// What a ResourceManager takes besides its configuration.
#[derive(Clone, Debug, Default)]
pub struct ManagerOptions {
    /// `host:port`, in place of the configured one.
    pub listen: Option<String>,
    /// Which of `yarn.resourcemanager.ha.rm-ids` it is.
    pub id: Option<String>,
    /// A folder for its calls and answers.
    pub transcript: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Role {
    Active,
    /// With the id of the leader, if one is known.
    Standby(Option<String>),
    /// With what keeps it from its store.
    Unable(String),
}

/// What the office and the requests share.
struct Context {
    setup: Setup,
    options: ManagerOptions,
    secret: Secret,
    /// As it was at the start.
    site: Site,
    url: String,
    id: Option<String>,
    peers: Vec<Peer>,
    /// Whether it takes a vacant lead without being told to.
    fails_over: bool,
    max_done_apps: usize,
    started_at: Millis,
    /// For fetching logs from nodes.
    client: Client,
    role: RwLock<Role>,
    inbox: Sender<Message>,
}

impl Context {
    fn role(&self) -> Role {
        self.role.read().unwrap().clone()
    }

    fn set_role(&self, role: Role) {
        let before = std::mem::replace(&mut *self.role.write().unwrap(), role.clone());
        match role {
            _ if role == before => {}
            Role::Active => {}
            Role::Standby(leader) => {
                log(format_args!("standby; the leader is {}", leader.as_deref().unwrap_or("unknown")))
            }
            Role::Unable(cause) => log(format_args!("not active, and trying again: {cause}")),
        }
    }
}

/// A ResourceManager that listens. It opens its store in [`run`](Self::run).
pub struct ResourceManagerDaemon {
    office: Office,
    _server: Server,
}

impl ResourceManagerDaemon {
    /// Checks the configuration, and opens the port.
    pub fn start(setup: &Setup, options: ManagerOptions, stop: &Stop) -> Result<Self, InputError> {
        let table = setup.table();
        ResourceManager::new(&setup.conf, Pace::Every)?;
        HostLists::read(table)?;
        let (peers, secret) = (setup.peers()?, setup.home.secret()?);
        let (id, listener) = listen(setup, &options, &peers)?;
        let election = store::election(setup, &secret, id.as_deref())?;
        if id.is_none() {
            write_atomically(&setup.home.address_file(), |out| writeln!(out, "{}", listener.url))?;
        }
        let (sender, inbox) = mpsc::channel();
        let context = Arc::new(Context {
            site: Site::read(&setup.conf)?,
            url: listener.url.clone(),
            fails_over: id.is_none() || table.bool(&format!("{PREFIX}.ha.automatic-failover.enabled"), true)?,
            max_done_apps: number(table, &format!("{PREFIX}.max-completed-applications"), 1000, 1)? as usize,
            started_at: wall_clock_ms(),
            client: setup.client(Vec::new(), secret.sign(&Principal::Daemon), 0)?,
            role: RwLock::new(Role::Unable("it is starting".into())),
            inbox: sender,
            setup: setup.clone(),
            options,
            secret,
            id,
            peers,
        });
        let server = listener.serve(routes::routes(context.clone()))?;
        Ok(Self { office: Office { context, election, inbox, stop: stop.clone() }, _server: server })
    }

    pub fn url(&self) -> &str {
        &self.office.context.url
    }

    /// Serves until it is asked to stop. Containers run on. `ready` is called when it is first active or standby.
    pub fn run(mut self, ready: impl FnOnce()) -> Result<(), InputError> {
        let outcome = self.office.run(ready);
        std::thread::sleep(FAREWELL);
        outcome
    }
}

/// Under high availability, a ResourceManager that is not told its id is the first whose address it can listen at.
fn listen(setup: &Setup, options: &ManagerOptions, peers: &[Peer]) -> Result<(Option<String>, Listener), InputError> {
    let open = |address: &str| setup.listen(PREFIX, options.listen.as_deref().unwrap_or(address));
    if !setup.is_highly_available()? {
        if options.id.is_some() {
            return Err(InputError::new("an id needs yarn.resourcemanager.ha.enabled"));
        }
        return Ok((None, open(&peers.first().map_or_else(Setup::default_address, |peer| peer.address.clone()))?));
    }
    let stated = options.id.clone().or(setup.table().trimmed(HA_ID)?);
    let can_guess = options.listen.is_none() && !setup.table().contains(&format!("{PREFIX}.bind-host"));
    let mut failure = InputError::new("it is not known which of yarn.resourcemanager.ha.rm-ids this is")
        .help(format!("give one of them as --id or {HA_ID}"));
    for peer in peers.iter().filter(|peer| peer.id == stated || (stated.is_none() && can_guess)) {
        match open(&peer.address) {
            Ok(listener) => return Ok((peer.id.clone(), listener)),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Deletes every application from the store, unless a ResourceManager is using it.
pub fn format_store(setup: &Setup) -> Result<(), InputError> {
    let id = setup.is_highly_available()?.then_some("format");
    store::election(setup, &setup.home.secret()?, id)?.format().map_err(store::Fault::error)
}
