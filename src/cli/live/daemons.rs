//! `yarnsim cluster`, `resourcemanager`, `nodemanager` and `token`.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clap::{Args, value_parser};

use super::{ClientArgs, Done, SetupArgs, application, fetch};
use crate::cli::output::{print, tell};
use crate::live::rest::{AppInfo, Metrics};
use crate::live::{
    self, Client, ManagerOptions, NodeManagerDaemon, NodeOptions, Principal, ResourceManagerDaemon, Setup, Stop,
};
use crate::model::InputError;
use crate::model::units::parse_memory_mb;
use crate::report::counted;

const MAX_LOCAL_NODES: i64 = 100;
const POLL: Duration = Duration::from_millis(25);

/// Start a ResourceManager and NodeManagers on this machine, until Ctrl-C
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim cluster
  yarnsim cluster --nodes 5 --memory 4g --conf conf/production

Containers run as you. Ctrl-C kills the applications that have not ended.")]
pub(in crate::cli) struct ClusterArgs {
    /// How many NodeManagers
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=MAX_LOCAL_NODES))]
    nodes: u32,
    #[command(flatten)]
    size: SizeArgs,
    #[command(flatten)]
    manager: ListenArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

/// Run the ResourceManager of a live cluster
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim resourcemanager --conf conf/production
  yarnsim resourcemanager --conf conf/ha --id rm1
  yarnsim resourcemanager -format-state-store")]
pub(in crate::cli) struct ManagerArgs {
    /// Which of yarn.resourcemanager.ha.rm-ids this is [default: the one whose address is this host's]
    #[arg(long)]
    id: Option<String>,
    /// Delete every application from the state store, and exit
    #[arg(long)]
    format_state_store: bool,
    #[command(flatten)]
    manager: ListenArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

/// Run a NodeManager, whose containers run as you
#[derive(Args)]
#[command(after_help = "Example:\n  yarnsim nodemanager --conf conf/production --name worker1 --memory 16g")]
pub(in crate::cli) struct NodeArgs {
    /// The node's name in the cluster [default: yarn.nodemanager.hostname, or this host's]
    #[arg(long)]
    name: Option<String>,
    /// [default: /default-rack]
    #[arg(long)]
    rack: Option<String>,
    /// The node label of its partition
    #[arg(long)]
    label: Option<String>,
    /// Where ApplicationMasters reach it [default: yarn.nodemanager.address, or a free port on loopback]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    #[command(flatten)]
    size: SizeArgs,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// Print a token that lets a user in under that name
#[derive(Args)]
#[command(after_help = "Example:\n  YARNSIM_TOKEN=$(yarnsim token ann) yarnsim submit -- whoami")]
pub(in crate::cli) struct TokenArgs {
    /// The name that the ACLs see
    user: String,
    #[command(flatten)]
    setup: SetupArgs,
}

#[derive(Args)]
struct ListenArgs {
    /// Where the ResourceManager listens; port 0 is any free one [default: as configured, or 127.0.0.1:8088]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Save the ResourceManager's calls and answers, for `yarnsim replay`
    #[arg(long, value_name = "DIR")]
    transcript: Option<PathBuf>,
}

#[derive(Args)]
struct SizeArgs {
    /// The memory that a node offers, such as 16g [default: yarn.nodemanager.resource.memory-mb]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory_mb)]
    memory: Option<i64>,
    /// The vcores that a node offers [default: yarn.nodemanager.resource.cpu-vcores]
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..))]
    vcores: Option<i64>,
}

impl ListenArgs {
    fn start(&self, setup: &Setup, id: Option<String>, stop: &Stop) -> Result<ResourceManagerDaemon, InputError> {
        setup.remarks()?.iter().for_each(|remark| tell("note", remark));
        let options = ManagerOptions { listen: self.listen.clone(), id, transcript: self.transcript.clone() };
        ResourceManagerDaemon::start(setup, options, stop)
    }
}

impl SizeArgs {
    fn options(&self, name: Option<String>, managers: Vec<String>) -> NodeOptions {
        NodeOptions { name, managers, memory_mb: self.memory, vcores: self.vcores, ..NodeOptions::default() }
    }
}

pub(super) fn resource_manager(args: &ManagerArgs) -> Done {
    let setup = args.setup.read()?;
    if args.format_state_store {
        live::format_store(&setup)?;
        return Ok(print("The state store is empty.")?);
    }
    let daemon = args.manager.start(&setup, args.id.clone(), &Stop::on_signals()?)?;
    let url = daemon.url().to_owned();
    Ok(daemon.run(|| _ = print(format_args!("The ResourceManager is listening at {url}")))?)
}

pub(super) fn node_manager(args: &NodeArgs) -> Done {
    let options = NodeOptions {
        rack: args.rack.clone(),
        label: args.label.clone(),
        listen: args.listen.clone(),
        ..args.size.options(args.name.clone(), args.cluster.rm.clone())
    };
    Ok(NodeManagerDaemon::start(&args.cluster.setup.read()?, options, &Stop::on_signals()?)?.run()?)
}

pub(super) fn token(args: &TokenArgs) -> Done {
    let user = Principal::user(&args.user)?;
    Ok(print(args.setup.read()?.home.existing_secret()?.sign(&user))?)
}

pub(super) fn cluster(args: &ClusterArgs) -> Done {
    let (setup, interrupt, manager_stop) = (args.setup.read()?, Stop::on_signals()?, Stop::default());
    if setup.is_highly_available()? {
        let error = InputError::new("a local cluster has one ResourceManager");
        return Err(error.help("add -D yarn.resourcemanager.ha.enabled=false").into());
    }
    let daemon = args.manager.start(&setup, None, &manager_stop)?;
    let (url, (ready, is_ready)) = (daemon.url().to_owned(), mpsc::channel());
    thread::scope(|scope| {
        let manager = scope.spawn(|| daemon.run(move || _ = ready.send(())).inspect_err(|_| interrupt.request()));
        let nodes = is_ready.recv().map_or(Ok(()), |()| run_nodes(args, &setup, &url, &interrupt));
        manager_stop.request();
        Ok(manager.join().expect("the ResourceManager does not panic").and(nodes)?)
    })
}

/// Runs the nodes of a local cluster until it is interrupted, or one of them fails.
fn run_nodes(args: &ClusterArgs, setup: &Setup, url: &str, interrupt: &Stop) -> Result<(), InputError> {
    let client = setup.client(vec![url.into()], setup.home.token()?, 0)?;
    let stops: Vec<Stop> = (0..args.nodes).map(|_| Stop::default()).collect();
    let start = |(number, stop)| {
        let options = args.size.options(Some(format!("node{number}")), vec![url.into()]);
        NodeManagerDaemon::start(setup, options, stop)
    };
    let daemons: Vec<_> = stops.iter().enumerate().map(start).collect::<Result<_, _>>()?;
    thread::scope(|scope| {
        let run = |daemon: NodeManagerDaemon| scope.spawn(|| daemon.run().inspect_err(|_| interrupt.request()));
        let nodes: Vec<_> = daemons.into_iter().map(run).collect();
        let is_whole = || {
            fetch::<Metrics>(&client, "metrics", "/clusterMetrics")
                .is_ok_and(|metrics| metrics["totalNodes"] >= args.nodes.into())
        };
        while !is_whole() && interrupt.sleep(POLL) {}
        if !interrupt.is_requested() {
            let (nodes, token) = (counted(args.nodes.into(), "node"), setup.home.token_file());
            _ = print(format_args!("A cluster of {nodes} is running at {url}\nIts token is in {}", token.display()));
        }
        while interrupt.sleep(POLL) {}
        kill_unfinished(&client).unwrap_or_else(|problem| tell("warning", problem));
        stops.iter().for_each(Stop::request);
        nodes.into_iter().try_for_each(|node| node.join().expect("a NodeManager does not panic"))
    })
}

/// Otherwise their commands would run again, unasked, whenever a cluster is next started.
fn kill_unfinished(client: &Client) -> Result<(), live::Problem> {
    let apps: Vec<AppInfo> = fetch(client, "apps?states=ACCEPTED,RUNNING", "/apps/app")?;
    apps.iter().try_for_each(|app| application::kill(client, app.id, Some("the cluster was stopped")).map(drop))
}
