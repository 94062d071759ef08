//! The NodeManager daemon: it registers, heartbeats, and carries out the orders that come back.

mod containers;
mod files;
mod logs;
mod routes;

use std::fs::{self, File};
use std::path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use self::containers::Node;
use super::access::lock_folder;
use super::http::Server;
use super::ids::check_plain;
use super::launcher::{Folders, Launcher, named};
use super::protocol::{NodeRegistered, Orders, RegisterNode, variables};
use super::setup::{DAEMON_PATIENCE_MS, LOOPBACK, number};
use super::{AppName, Principal, Problem, STOP_POLL, Setup, Stop, duration, log};
use crate::conf::Site;
use crate::model::{Exit, InputError};
use crate::workload::DEFAULT_RACK;

/// The longest time between two sweeps for logs and records that have had their time.
const MAX_SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// What tells one node from another that has the same configuration. `None` is the configuration's, or the default.
#[derive(Clone, Debug, Default)]
pub struct NodeOptions {
    pub name: Option<String>,
    pub rack: Option<String>,
    pub label: Option<String>,
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    pub listen: Option<String>,
    pub managers: Vec<String>,
}

/// A NodeManager that listens. It joins the cluster in [`run`](Self::run).
pub struct NodeManagerDaemon {
    node: Arc<Node>,
    introduction: RegisterNode,
    /// Further variables for ApplicationMasters.
    master_variables: Vec<(String, String)>,
    log_retention: Duration,
    stop: Stop,
    _server: Server,
    _lock: File,
}

impl NodeManagerDaemon {
    /// Opens its port, and kills whatever an earlier NodeManager of this name left running.
    pub fn start(setup: &Setup, options: NodeOptions, stop: &Stop) -> Result<Self, InputError> {
        let table = setup.table();
        let host = table.trimmed("yarn.nodemanager.hostname")?;
        let address = options.listen.clone().or(table.trimmed("yarn.nodemanager.address")?);
        let address = address.unwrap_or_else(|| format!("{}:0", host.as_deref().unwrap_or(LOOPBACK)));
        let listener = setup.listen("yarn.nodemanager", &address)?;
        let introduction = introduction(setup, &options, host, &listener.url)?;
        let (name, secret) = (introduction.name.clone(), setup.home.secret()?);

        let urls = setup.manager_urls(&options.managers)?;
        let mut master_variables = vec![(variables::MANAGERS.to_owned(), urls.join(","))];
        master_variables
            .extend(setup.tls.authority.iter().map(|file| (variables::AUTHORITY.into(), file.display().to_string())));
        let client = setup.client(urls, secret.sign(&Principal::Daemon), DAEMON_PATIENCE_MS)?.until(stop);

        let folders = Folders { local: folder(setup, &name, "local")?, logs: folder(setup, &name, "log")? };
        let lock = lock_folder(&folders.local, "NodeManager").map_err(|error| error.help("give each a --name"))?;
        let port = listener.url.rsplit(':').next().unwrap_or_default();
        let node = Arc::new(Node {
            variables: ["NM_PORT", "NM_HTTP_PORT"].map(|name| (name.into(), port.into())).into(),
            launcher: Launcher::new(table, folders, introduction.resource.memory_mb)?,
            name,
            secret,
            client,
            ledger: Mutex::default(),
            has_news: Condvar::new(),
        });
        node.ledger().apps.extend(named(&node.launcher.folders.local).into_iter().map(|app| (app, Arc::default())));
        Ok(Self {
            log_retention: duration(1000 * number(table, "yarn.nodemanager.log.retain-seconds", 10_800, 0)?),
            _server: listener.serve(routes::routes(node.clone()))?,
            _lock: lock,
            stop: stop.clone(),
            node,
            introduction,
            master_variables,
        })
    }

    /// Serves until it is asked to stop or is decommissioned. However it ends, its containers are gone by then.
    pub fn run(self) -> Result<(), InputError> {
        let outcome = self.serve();
        let farewell = self.node.ledger().heartbeat(&self.node.name);
        self.node.ledger().registration = None;
        self.stop.request();
        self.node.launcher.stop_all(Exit::ABORTED, "its NodeManager stopped");
        // If the ResourceManager does not hear this, the node expires.
        let _ = self.node.client.post::<()>("/yarnsim/v1/node/unregister", &farewell);
        outcome.map_err(Problem::into_error)
    }

    fn serve(&self) -> Result<(), Problem> {
        let mut has_served = false;
        while !self.stop.is_requested() {
            match self.register().inspect(|_| has_served = true).and_then(|interval| self.beat(interval)) {
                Err(problem) if problem.status == StatusCode::FORBIDDEN && has_served => {
                    log(format_args!("{} is decommissioned: {problem}", self.node.name));
                    break;
                }
                Err(problem) if !problem.is_not_registered() && !self.stop.is_requested() => return Err(problem),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the interval of heartbeats.
    fn register(&self) -> Result<Duration, Problem> {
        let request = {
            let mut ledger = self.node.ledger();
            ledger.registration = None;
            let (containers, apps) = (ledger.unsettled(), ledger.apps.keys().copied().collect());
            RegisterNode { registration: rand::random(), containers, apps, ..self.introduction.clone() }
        };
        let answer: NodeRegistered = self.node.client.post("/yarnsim/v1/node/register", &request)?;
        if answer.cluster != self.node.ledger().cluster {
            self.node.launcher.stop_all(Exit::ABORTED, "the ResourceManager's store was formatted");
            self.node.ledger().join(answer.cluster);
        }
        self.node.ledger().registered(request.registration);
        Ok(duration(answer.heartbeat_ms))
    }

    /// Heartbeats after each interval, and at once when a container ends.
    fn beat(&self, interval: Duration) -> Result<(), Problem> {
        let mut last_sweep = Instant::now();
        while !self.stop.is_requested() {
            let heartbeat = self.node.ledger().heartbeat(&self.node.name);
            self.obey(self.node.client.post("/yarnsim/v1/node/heartbeat", &heartbeat)?);
            if last_sweep.elapsed() >= self.log_retention.min(MAX_SWEEP_INTERVAL) {
                last_sweep = Instant::now();
                self.node.ledger().prune();
                let is_unfinished = |app| self.node.ledger().apps.contains_key(&app);
                logs::sweep(&self.node.launcher.folders, self.log_retention, is_unfinished);
            }
            let since = Instant::now();
            while let Some(left) = interval.checked_sub(since.elapsed()) {
                if self.node.wait_for_exit(left.min(STOP_POLL)) || self.stop.is_requested() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn obey(&self, orders: Orders) {
        let node = &self.node;
        node.ledger().answered(&orders.settled);
        for id in orders.stop {
            node.launcher.stop(id, Exit::KILLED_BY_RESOURCE_MANAGER, "killed by the ResourceManager");
        }
        for (grant, program) in orders.start {
            let (id, token) = (grant.id, node.secret.sign(&Principal::Master(grant.id.attempt())));
            let variables = [vec![(variables::TOKEN.into(), token)], self.master_variables.clone()].concat();
            if let Err(problem) = node.start(grant, program, variables) {
                log(format_args!("{} cannot start {id}: {problem}", node.name));
            }
        }
        orders.finished_apps.into_iter().for_each(|app| self.clean_up(app));
    }

    fn clean_up(&self, app: AppName) {
        let folders = &self.node.launcher.folders;
        if self.node.ledger().drop_app(app) {
            logs::retire(folders, app);
            // The next NodeManager of this name tries again.
            let _ = fs::remove_dir_all(folders.of_app(app));
        }
    }
}

fn introduction(
    setup: &Setup,
    options: &NodeOptions,
    host: Option<String>,
    url: &str,
) -> Result<RegisterNode, InputError> {
    let system_name = || rustix::system::uname().nodename().to_string_lossy().into_owned();
    let name = options.name.clone().or(host).unwrap_or_else(system_name);
    check_plain("a node's name", &name).map_err(InputError::new)?;
    let site = Site::read(&setup.conf)?;
    let mut size = site.resource_types.describe(&site.node_size);
    size.memory_mb = options.memory_mb.unwrap_or(size.memory_mb);
    size.vcores = options.vcores.unwrap_or(size.vcores);
    let configured_label = setup.table().trimmed("yarn.nodemanager.node-labels.provider.configured-node-partition")?;
    Ok(RegisterNode {
        name,
        url: url.into(),
        rack: format!("/{}", options.rack.as_deref().unwrap_or(DEFAULT_RACK).trim_start_matches('/')),
        label: options.label.clone().or(configured_label),
        resource: size.into(),
        ..RegisterNode::default()
    })
}

/// A configured folder may be in use by Hadoop, so ours is a folder of its own inside.
fn folder(setup: &Setup, node: &str, kind: &str) -> Result<path::PathBuf, InputError> {
    let key = format!("yarn.nodemanager.{kind}-dirs");
    let base = match setup.table().list(&key)?.first() {
        Some(listed) => path::absolute(listed.trim_start_matches("file://"))
            .map_err(|error| setup.table().error(&key, error))?
            .join("yarnsim"),
        None => setup.home.0.join("nodes"),
    };
    Ok(base.join(node).join(kind))
}
