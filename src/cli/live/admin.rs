//! `yarnsim rmadmin`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::{ClientArgs, Done, fetch, token};
use crate::cli::output::print;
use crate::live::rest::Transition;
use crate::live::{Client, Problem, Setup};
use crate::model::InputError;
use crate::output::write_atomically;

/// Administer the live cluster's ResourceManagers
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true)
    .args(["refresh_queues", "refresh_nodes", "save_workload", "state", "all_states", "to_active", "to_standby"]))]
#[command(after_help = "Examples:
  yarnsim rmadmin -refreshQueues
  yarnsim rmadmin -refreshNodes -g
  yarnsim rmadmin -saveWorkload today.json
  yarnsim rmadmin --conf conf/ha -transitionToStandby rm1 --forcemanual")]
pub(in crate::cli) struct AdminArgs {
    /// Have the scheduler's files read again
    #[arg(long = "refreshQueues")]
    refresh_queues: bool,
    /// Have the include and exclude files read again
    #[arg(long = "refreshNodes")]
    refresh_nodes: bool,
    /// With -refreshNodes: let excluded nodes drain, for up to nodemanager-graceful-decommission-timeout-secs
    #[arg(long, short, requires = "refresh_nodes")]
    graceful: bool,
    /// With -g: return at once, as yarnsim always does
    #[arg(long, requires = "graceful")]
    server: bool,
    /// Save the nodes and the applications that have ended as a workload for the simulator
    #[arg(long = "saveWorkload", value_name = "FILE")]
    save_workload: Option<PathBuf>,
    /// Print whether a ResourceManager is active or standby
    #[arg(long = "getServiceState", value_name = "ID")]
    state: Option<String>,
    /// The same for all
    #[arg(long = "getAllServiceState")]
    all_states: bool,
    /// Make the ResourceManager ID the leader, and depose the present one
    #[arg(long = "transitionToActive", requires = "id")]
    to_active: bool,
    /// Make the ResourceManager ID give up the lead
    #[arg(long = "transitionToStandby", requires = "id")]
    to_standby: bool,
    /// One of yarn.resourcemanager.ha.rm-ids, for a transition
    #[arg(conflicts_with_all = ["refresh_queues", "refresh_nodes", "save_workload", "state", "all_states"])]
    id: Option<String>,
    /// Make a transition although failover is automatic
    #[arg(long)]
    forcemanual: bool,
    #[command(flatten)]
    cluster: ClientArgs,
}

pub(super) fn run(args: &AdminArgs) -> Done {
    if args.refresh_queues {
        args.cluster.connect()?.post::<()>("/yarnsim/v1/admin/refresh-queues", &())?;
    } else if args.refresh_nodes {
        args.cluster.connect()?.post::<()>("/yarnsim/v1/admin/refresh-nodes", &args.graceful)?;
    } else if let Some(file) = &args.save_workload {
        let workload = args.cluster.connect()?.unhurried().get_bytes("/yarnsim/v1/workload")?;
        write_atomically(file, |out| out.write_all(&workload))?;
    } else if let Some(id) = &args.state {
        print(state(&peer(&args.cluster.setup.read()?, id)?)?)?;
    } else if let Some(id) = &args.id {
        let transition = Transition { to_active: args.to_active, is_forced: args.forcemanual };
        peer(&args.cluster.setup.read()?, id)?.post::<()>("/yarnsim/v1/admin/transition", &transition)?;
    } else {
        let setup = args.cluster.setup.read()?;
        for url in setup.manager_urls(&args.cluster.rm)? {
            let state =
                state(&only(&setup, url.clone())?).unwrap_or_else(|problem| format!("Failed to connect: {problem}"));
            print(format_args!("{:<30} {state}", url.rsplit('/').next().unwrap_or_default()))?;
        }
    }
    Ok(())
}

fn state(client: &Client) -> Result<String, Problem> {
    fetch::<String>(client, "info", "/clusterInfo/haState").map(|state| state.to_lowercase())
}

fn peer(setup: &Setup, id: &str) -> Result<Client, InputError> {
    let peer = setup.peers()?.into_iter().find(|peer| peer.id.as_deref() == Some(id)).ok_or_else(|| {
        InputError::new(format!("`{id}` is not in yarn.resourcemanager.ha.rm-ids, or high availability is off"))
            .help("give the cluster's configuration with --conf")
    })?;
    only(setup, setup.url(&peer.address))
}

/// One try at one ResourceManager.
fn only(setup: &Setup, url: String) -> Result<Client, InputError> {
    setup.client(Vec::new(), token(setup)?, 0)?.at(&url).map_err(Problem::into_error)
}
