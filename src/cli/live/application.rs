//! `yarnsim application`, `applicationattempt` and `container`.

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::{ClientArgs, Done, fetch, report};
use crate::cli::output::{Format, print};
use crate::live::rest::{AppInfo, AppState, AttemptInfo, ContainerInfo, StateChange};
use crate::live::{AppName, AttemptName, Client, ContainerName, Problem, tables};

/// List, show, kill and move the live cluster's applications
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["list", "status", "kill", "movetoqueue", "change_queue", "update_priority"]))]
#[command(after_help = "Examples:
  yarnsim application -list -appStates ALL
  yarnsim app -kill application_1767225600000_0001
  yarnsim app -movetoqueue application_1767225600000_0001 -queue etl")]
pub(in crate::cli) struct ApplicationArgs {
    /// List applications
    #[arg(long)]
    list: bool,
    /// With -list: only these states, or ALL [default: SUBMITTED,ACCEPTED,RUNNING]
    #[arg(long = "appStates", value_name = "STATES", num_args = 1.., value_delimiter = ',', requires = "list")]
    states: Vec<String>,
    /// With -list: only these types
    #[arg(long = "appTypes", value_name = "TYPES", num_args = 1.., value_delimiter = ',', requires = "list")]
    types: Vec<String>,
    /// With -list: only those that have one of these tags
    #[arg(long = "appTags", value_name = "TAGS", num_args = 1.., value_delimiter = ',', requires = "list")]
    tags: Vec<String>,
    /// Show an application, and why it waits
    #[arg(long, value_name = "ID")]
    status: Option<AppName>,
    /// Kill applications
    #[arg(long, value_name = "ID", num_args = 1..)]
    kill: Vec<AppName>,
    /// Move an application to -queue
    #[arg(long, value_name = "ID", requires = "queue")]
    movetoqueue: Option<AppName>,
    /// The queue for -movetoqueue
    #[arg(long, requires = "movetoqueue")]
    queue: Option<String>,
    /// Move the application -appId to this queue
    #[arg(long = "changeQueue", value_name = "QUEUE", requires = "app")]
    change_queue: Option<String>,
    /// Give the application -appId this priority
    #[arg(long = "updatePriority", value_name = "N", requires = "app")]
    update_priority: Option<i32>,
    /// The application for -changeQueue and -updatePriority
    #[arg(long = "appId", value_name = "ID")]
    app: Option<AppName>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// List or show the attempts of a live application
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["list", "status"]))]
#[command(after_help = "Example:\n  yarnsim applicationattempt -list application_1767225600000_0001")]
pub(in crate::cli) struct AttemptArgs {
    /// List an application's attempts
    #[arg(long, value_name = "APPLICATION")]
    list: Option<AppName>,
    /// Show an attempt
    #[arg(long, value_name = "ATTEMPT")]
    status: Option<AttemptName>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// List or show the running containers of a live application
#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["list", "status"]))]
#[command(after_help = "Example:\n  yarnsim container -list appattempt_1767225600000_0001_000001")]
pub(in crate::cli) struct ContainerArgs {
    /// List the containers of an attempt, or of an application's current one
    #[arg(long, value_name = "ATTEMPT")]
    list: Option<String>,
    /// Show a container
    #[arg(long, value_name = "CONTAINER")]
    status: Option<ContainerName>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

/// Returns the state that the application is in afterwards.
pub(super) fn kill(client: &Client, app: AppName, why: Option<&str>) -> Result<AppState, Problem> {
    let change = StateChange { state: AppState::Killed, diagnostics: why.map(Into::into) };
    client.put(&format!("/ws/v1/cluster/apps/{app}/state"), &change).map(|answer: StateChange| answer.state)
}

pub(super) fn application(args: &ApplicationArgs) -> Done {
    let client = args.cluster.connect()?;
    if args.list {
        let apps = args.listed(&client)?;
        let text = |apps: &Vec<_>| format!("Total number of applications: {}\n{}", apps.len(), tables::apps(apps));
        args.format.print(&apps, text)?;
    }
    if let Some(id) = args.status {
        let app: AppInfo = fetch(&client, &format!("apps/{id}"), "/app")?;
        args.format.print(&app, |app| report("Application Report", &tables::app_facts(app)))?;
    }
    for &app in &args.kill {
        match kill(&client, app, None)? {
            AppState::Killed => print(format_args!("Killed application {app}"))?,
            _ => print(format_args!("Application {app} has already finished"))?,
        }
    }
    if let Some((app, queue)) = args.movetoqueue.zip(args.queue.as_ref()).or(args.app.zip(args.change_queue.as_ref())) {
        let moved: Value = client.put(&format!("/ws/v1/cluster/apps/{app}/queue"), &json!({"queue": queue}))?;
        print(format_args!("Moved application {app} to queue {}", moved["queue"].as_str().unwrap_or(queue)))?;
    }
    if let Some((app, priority)) = args.app.zip(args.update_priority) {
        let set: Value = client.put(&format!("/ws/v1/cluster/apps/{app}/priority"), &json!({"priority": priority}))?;
        print(format_args!("Application {app} has priority {}", set["priority"]))?;
    }
    Ok(())
}

impl ApplicationArgs {
    fn listed(&self, client: &Client) -> Result<Vec<AppInfo>, Box<dyn std::error::Error>> {
        let states: Vec<AppState> = match &self.states[..] {
            [] => vec![AppState::Submitted, AppState::Accepted, AppState::Running],
            named if named.iter().any(|state| state.eq_ignore_ascii_case("all")) => AppState::ALL.into(),
            named => named.iter().map(|state| state.parse()).collect::<Result<_, _>>()?,
        };
        let list = |items: &[String]| crate::report::link_to(&items.join(","));
        let states = Vec::from_iter(states.iter().map(AppState::to_string)).join(",");
        let query =
            format!("states={states}&applicationTypes={}&applicationTags={}", list(&self.types), list(&self.tags));
        Ok(fetch(client, &format!("apps?{query}"), "/apps/app")?)
    }
}

fn attempts_of(client: &Client, app: AppName) -> Result<Vec<AttemptInfo>, Problem> {
    fetch(client, &format!("apps/{app}/appattempts"), "/appAttempts/appAttempt")
}

fn path_of(attempt: AttemptName) -> String {
    format!("apps/{}/appattempts/{attempt}", attempt.app)
}

pub(super) fn attempt(args: &AttemptArgs) -> Done {
    let client = args.cluster.connect()?;
    if let Some(app) = args.list {
        let text =
            |all: &Vec<_>| format!("Total number of application attempts: {}\n{}", all.len(), tables::attempts(all));
        args.format.print(&attempts_of(&client, app)?, text)?;
    }
    if let Some(id) = args.status {
        args.format.print(&fetch(&client, &path_of(id), "")?, |attempt: &AttemptInfo| {
            let facts = [
                ("ApplicationAttempt-Id", id.to_string()),
                ("State", attempt.app_attempt_state.clone()),
                ("AMContainer", attempt.container_id.clone()),
                ("AM Host", attempt.node_id.clone()),
                ("Diagnostics", attempt.diagnostics.clone()),
            ];
            report("Application Attempt Report", &facts)
        })?;
    }
    Ok(())
}

pub(super) fn container(args: &ContainerArgs) -> Done {
    let client = args.cluster.connect()?;
    if let Some(id) = &args.list {
        let attempt = match id.parse() {
            Ok(app) => AttemptName { app, number: attempts_of(&client, app)?.last().map_or(1, |last| last.id) },
            Err(_) => id.parse()?,
        };
        let containers = fetch(&client, &format!("{}/containers", path_of(attempt)), "/container")?;
        let text = |all: &Vec<_>| format!("Total number of containers: {}\n{}", all.len(), tables::containers(all));
        args.format.print(&containers, text)?;
    }
    if let Some(id) = args.status {
        let container = fetch(&client, &format!("{}/containers/{id}", path_of(id.attempt())), "")?;
        args.format.print(&container, |container: &ContainerInfo| {
            let facts = [
                ("Container-Id", id.to_string()),
                ("Start-Time", container.started_time.to_string()),
                ("State", container.container_state.clone()),
                ("Resource", format!("{} MB, {} vcores", container.allocated_mb, container.allocated_vcores)),
                ("LOG-URL", container.log_url.clone()),
                ("Host", container.node_id.clone()),
                ("NodeHttpAddress", container.node_http_address.clone()),
            ];
            report("Container Report", &facts)
        })?;
    }
    Ok(())
}
