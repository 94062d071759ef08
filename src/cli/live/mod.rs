//! The commands of the live cluster. Those that `yarn` has take its flags, with one dash or two.

mod admin;
mod application;
mod daemons;
mod logs;
mod status;
mod submit;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::CommandResult;
use crate::live::protocol::variables;
use crate::live::{self, Client, Home, Problem, Setup};
use crate::model::{InputError, Millis};

/// How long a command looks for a lone ResourceManager, and for the active one of several.
const PATIENCE_MS: Millis = 2000;
const FAILOVER_PATIENCE_MS: Millis = 30_000;
const YARN_COMMANDS: [&str; 10] = [
    "application",
    "app",
    "applicationattempt",
    "container",
    "node",
    "queue",
    "logs",
    "top",
    "rmadmin",
    "resourcemanager",
];

#[derive(Subcommand)]
pub(super) enum Command {
    Cluster(daemons::ClusterArgs),
    Resourcemanager(daemons::ManagerArgs),
    Nodemanager(daemons::NodeArgs),
    Token(daemons::TokenArgs),
    Submit(submit::SubmitArgs),
    #[command(visible_alias = "app")]
    Application(application::ApplicationArgs),
    Applicationattempt(application::AttemptArgs),
    Container(application::ContainerArgs),
    Logs(logs::LogsArgs),
    Node(status::NodeArgs),
    Queue(status::QueueArgs),
    Top(status::TopArgs),
    Rmadmin(admin::AdminArgs),
    /// The built-in ApplicationMaster, which nodes run
    #[command(hide = true, after_help = "Example:\n  yarnsim submit -- echo hello")]
    Master,
    /// The parent of a container's processes, which nodes run
    #[command(hide = true, after_help = "Example:\n  yarnsim submit -- echo hello")]
    ContainerGuard {
        grace_ms: u64,
        command: String,
    },
}

pub(super) fn run(command: Command) -> CommandResult {
    match command {
        Command::Cluster(args) => daemons::cluster(&args)?,
        Command::Resourcemanager(args) => daemons::resource_manager(&args)?,
        Command::Nodemanager(args) => daemons::node_manager(&args)?,
        Command::Token(args) => daemons::token(&args)?,
        Command::Submit(args) => return submit::run(&args),
        Command::Application(args) => application::application(&args)?,
        Command::Applicationattempt(args) => application::attempt(&args)?,
        Command::Container(args) => application::container(&args)?,
        Command::Logs(args) => logs::run(&args)?,
        Command::Node(args) => status::node(&args)?,
        Command::Queue(args) => status::queue(&args)?,
        Command::Top(args) => status::top(&args)?,
        Command::Rmadmin(args) => admin::run(&args)?,
        Command::Master => live::run_master()?,
        Command::ContainerGuard { grace_ms, command } => {
            return Ok(live::run_guard(&command, Duration::from_millis(grace_ms))?.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What a command returns if it has no exit status of its own.
type Done = Result<(), Box<dyn std::error::Error>>;

/// Turns `yarn`'s `-list` into `--list`.
pub(super) fn with_double_dashes(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if arguments.get(1).is_some_and(|command| YARN_COMMANDS.iter().any(|known| command == known)) {
        for argument in &mut arguments[2..] {
            let word = argument.to_str().and_then(|text| text.strip_prefix('-')).unwrap_or_default();
            if word.len() > 1 && word.starts_with(char::is_alphabetic) && !word.contains('=') {
                *argument = format!("--{word}").into();
            }
        }
    }
    arguments
}

fn key_and_value(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.into(), value.into())).ok_or_else(|| "write NAME=VALUE".into())
}

/// Which cluster is meant.
#[derive(Args)]
#[command(next_help_heading = "Cluster")]
struct SetupArgs {
    /// A folder of Hadoop XML files, or one file; may be repeated [default: what Hadoop ships]
    #[arg(long, alias = "config", value_name = "PATH", env = "YARNSIM_CONF")]
    conf: Vec<PathBuf>,
    /// A setting to lay over the files; may be repeated
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = key_and_value)]
    settings: Vec<(String, String)>,
    /// The folder of the secret, the token, the store and the nodes' files [default: ~/.yarnsim]
    #[arg(long, value_name = "DIR", env = "YARNSIM_HOME")]
    home: Option<PathBuf>,
}

impl SetupArgs {
    fn read(&self) -> Result<Setup, InputError> {
        let home = self.home.clone().or_else(|| Some(env::home_dir()?.join(".yarnsim")));
        let home = home.ok_or_else(|| InputError::new("you have no home folder").help("give --home"))?;
        Setup::read(Home(home), self.conf.clone(), self.settings.clone())
    }
}

/// How to reach the cluster.
#[derive(Args)]
struct ClientArgs {
    #[command(flatten)]
    setup: SetupArgs,
    /// The ResourceManager's address, or several between commas [default: the configured one]
    #[arg(long, value_name = "HOST:PORT", env = variables::MANAGERS, value_delimiter = ',')]
    rm: Vec<String>,
}

impl ClientArgs {
    fn connect(&self) -> Result<Client, InputError> {
        let setup = self.setup.read()?;
        let urls = setup.manager_urls(&self.rm)?;
        let patience_ms = if urls.len() > 1 { FAILOVER_PATIENCE_MS } else { PATIENCE_MS };
        setup.client(urls, token(&setup)?, patience_ms)
    }
}

/// A token is never a flag, because other users can read a command line.
fn token(setup: &Setup) -> Result<String, InputError> {
    env::var(variables::TOKEN).map(|token| token.trim().into()).or_else(|_| setup.home.token())
}

/// What the REST API has at `path`, from inside the wrappers that `pointer` names.
fn fetch<T: DeserializeOwned>(client: &Client, path: &str, pointer: &str) -> Result<T, Problem> {
    let mut answer: Value = client.get(&format!("/ws/v1/cluster/{path}"))?;
    serde_json::from_value(answer.pointer_mut(pointer).map(Value::take).unwrap_or_default()).map_err(Problem::internal)
}

/// Details in the layout of `yarn`'s reports.
fn report(title: &str, facts: &[(&str, String)]) -> String {
    let line = |(name, value): &(&str, String)| format!("\n    {name} : {}", value.replace('\n', "\n        "));
    format!("{title} :{}", facts.iter().map(line).collect::<String>())
}
