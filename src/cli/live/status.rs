//! `yarnsim node`, `queue` and `top`.

use std::cmp::Reverse;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};

use super::{ClientArgs, Done, fetch, report};
use crate::cli::output::{Format, print};
use crate::live::rest::{AppInfo, Metrics, NodeInfo, NodeState, QueueInfo};
use crate::live::{Client, Problem, Stop, tables};
use crate::model::units::format_memory;
use crate::report::link_to;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// List or show the live cluster's nodes
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["list", "status"]))]
#[command(after_help = "Example:\n  yarnsim node -list -all")]
pub(in crate::cli) struct NodeArgs {
    /// List the running nodes
    #[arg(long)]
    list: bool,
    /// With -list: in every state
    #[arg(long, requires = "list")]
    all: bool,
    /// With -list: in these states
    #[arg(long, value_delimiter = ',', num_args = 1.., requires = "list", default_value = "RUNNING")]
    states: Vec<NodeState>,
    /// Show a node
    #[arg(long, value_name = "NODE")]
    status: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// List or show the live cluster's queues
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["list", "status"]))]
#[command(after_help = "Example:\n  yarnsim queue -status default")]
pub(in crate::cli) struct QueueArgs {
    /// List all queues, or those under one
    #[arg(long, value_name = "QUEUE", num_args = 0..=1, default_missing_value = "all")]
    list: Option<String>,
    /// Show a queue
    #[arg(long, value_name = "QUEUE")]
    status: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// Watch the live cluster's queues and applications, until Ctrl-C
#[derive(Args)]
#[command(after_help = "Example:\n  yarnsim top -delay 1\n\nInto a pipe or a file, it prints once.")]
pub(in crate::cli) struct TopArgs {
    /// The time between screens
    #[arg(long, value_name = "SECONDS", default_value_t = 3, value_parser = value_parser!(u64).range(1..=86_400))]
    delay: u64,
    /// The most applications to show, the largest first
    #[arg(long, value_name = "N", default_value_t = 20)]
    rows: usize,
    #[command(flatten)]
    cluster: ClientArgs,
}

pub(super) fn node(args: &NodeArgs) -> Done {
    let client = args.cluster.connect()?;
    let Some(id) = &args.status else {
        let mut nodes: Vec<NodeInfo> = fetch(&client, "nodes", "/nodes/node")?;
        nodes.retain(|node| args.all || args.states.contains(&node.state));
        return Ok(args
            .format
            .print(&nodes, |nodes| format!("Total Nodes:{}\n{}", nodes.len(), tables::nodes(nodes)))?);
    };
    let node = fetch(&client, &format!("nodes/{}", link_to(id)), "/node")?;
    Ok(args.format.print(&node, |node: &NodeInfo| {
        let facts = [
            ("Node-Id", node.id.clone()),
            ("Rack", node.rack.clone()),
            ("Node-State", node.state.to_string()),
            ("Node-Http-Address", node.node_http_address.clone()),
            ("Containers", node.num_containers.to_string()),
            ("Memory-Used", format!("{}MB", node.used_memory_mb)),
            ("Memory-Capacity", format!("{}MB", node.total_resource.memory)),
            ("CPU-Used", format!("{} vcores", node.used_virtual_cores)),
            ("CPU-Capacity", format!("{} vcores", node.total_resource.vcores)),
            ("Node-Labels", node.node_labels.join(",")),
        ];
        report("Node Report", &facts)
    })?)
}

fn queues(client: &Client) -> Result<Vec<QueueInfo>, Problem> {
    client.get("/yarnsim/v1/queues")
}

/// A queue by its full path, or by the end of it if that fits only one.
fn find<'a>(queues: &'a [QueueInfo], name: &str) -> Result<&'a QueueInfo, String> {
    let suffix = format!(".{name}");
    let fitting: Vec<_> = queues.iter().filter(|queue| queue.path == name || queue.path.ends_with(&suffix)).collect();
    match fitting[..] {
        [] => Err(format!("there is no queue `{name}`: see `yarnsim queue -list`")),
        [first, second, ..] if first.path != name => {
            Err(format!("`{name}` could be {} or {}", first.path, second.path))
        }
        [first, ..] => Ok(first),
    }
}

pub(super) fn queue(args: &QueueArgs) -> Done {
    let mut queues = queues(&args.cluster.connect()?)?;
    let Some(name) = &args.status else {
        if let Some(parent) = args.list.as_deref().filter(|parent| *parent != "all") {
            let prefix = format!("{}.", find(&queues, parent)?.path);
            queues.retain(|queue| queue.path.starts_with(&prefix));
        }
        return Ok(args.format.print(&queues, |queues| tables::queues(queues).to_string())?);
    };
    Ok(args.format.print(find(&queues, name)?, |queue| {
        let facts = [
            ("Queue Name", queue.name().into()),
            ("Queue Path", queue.path.clone()),
            ("State", queue.state().into()),
            ("Capacity", format!("{:.2}% of the cluster", queue.guaranteed_percent)),
            ("Current Capacity", format!("{:.2}% of its capacity", queue.used_capacity())),
            ("Maximum Capacity", format!("{:.2}% of the cluster", queue.max_percent)),
            ("Memory Used", format_memory(queue.used.memory)),
            ("Memory Asked For", format_memory(queue.pending.memory)),
            ("Running Applications", queue.active_apps.to_string()),
            ("Waiting Applications", queue.pending_apps.to_string()),
        ];
        report("Queue Information", &facts)
    })?)
}

pub(super) fn top(args: &TopArgs) -> Done {
    let (client, stop) = (args.cluster.connect()?, Stop::on_signals()?);
    let mut screen = top_screen(&client, args.rows)?;
    while io::stdout().is_terminal() {
        write!(io::stdout(), "{CLEAR_SCREEN}")?;
        print(&screen)?;
        if !stop.sleep(Duration::from_secs(args.delay)) {
            return Ok(());
        }
        screen = top_screen(&client.until(&stop), args.rows)?;
    }
    Ok(print(screen)?)
}

fn top_screen(client: &Client, rows: usize) -> Result<String, Problem> {
    let metrics: Metrics = fetch(client, "metrics", "/clusterMetrics")?;
    let mut apps: Vec<AppInfo> = fetch(client, "apps?states=ACCEPTED,RUNNING", "/apps/app")?;
    apps.sort_by_key(|app| Reverse(app.allocated_mb));
    apps.truncate(rows);
    let line = |title: &str, text: fn(i64) -> String, figures: &[(&str, &str)]| {
        let figure = |(key, word): &(&str, &str)| format!("{} {word}", text(metrics.get(*key).copied().unwrap_or(0)));
        format!("{title:<14}{}\n", figures.iter().map(figure).collect::<Vec<_>>().join(", "))
    };
    let count = |number: i64| number.to_string();
    let outcomes = [("appsCompleted", "finished"), ("appsFailed", "failed"), ("appsKilled", "killed")];
    let lines = [
        line("Nodes", count, &[("activeNodes", "active"), ("decommissioningNodes", "draining"), ("lostNodes", "lost")]),
        line(
            "Applications",
            count,
            &[&[("appsRunning", "running"), ("appsPending", "waiting")], &outcomes[..]].concat(),
        ),
        line("Containers", count, &[("containersAllocated", "allocated"), ("containersPending", "asked for")]),
        line(
            "Memory",
            format_memory,
            &[("allocatedMB", "allocated"), ("availableMB", "free"), ("pendingMB", "asked for")],
        ),
    ];
    Ok(format!("{}\n{}\n\n{}", lines.concat(), tables::queues(&queues(client)?), tables::apps(&apps)))
}
