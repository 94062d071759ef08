//! `yarnsim submit`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, value_parser};

use super::{ClientArgs, application, fetch, key_and_value};
use crate::cli::CommandResult;
use crate::cli::output::{Format, print, tell};
use crate::live::protocol::{Amounts, FinalStatus, Program};
use crate::live::rest::{
    AppInfo, Commands, ContainerSpec, DATA_URI, Entries, LocalResource, MAX_UPLOAD_BYTES, NewApplication, OneOrMany,
    ResourceInfo, SubmissionContext, Tags,
};
use crate::live::{AppName, Client, Copies, Problem, Stop, command_of, tables};
use crate::model::units::{format_duration, parse_memory_mb};
use crate::model::{InputError, Origin};

const MAX_COPIES: i64 = 1_000_000;
/// How long it waits for a ResourceManager that has gone away, once there has been one.
const RESTART_PATIENCE: Duration = Duration::from_secs(900);
const SHORTEST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// A wait that lasts this long is explained.
const LONG_WAIT: Duration = Duration::from_secs(5);

/// Run copies of a command on the live cluster, or your own ApplicationMaster
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim submit -- echo hello
  yarnsim submit -n 10 --memory 2g --file work.py -- 'python3 work.py $YARNSIM_TASK_INDEX'
  yarnsim submit --master --file examples/pi.py -- python3 pi.py

It prints the application's id, and waits. Ctrl-C kills the application.
Exit status: 0 if it succeeded; 1 if it did not; 2 if it was not submitted.")]
pub(in crate::cli) struct SubmitArgs {
    /// A program and its arguments; or, as one word, a line for bash
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
    /// How many copies to run, each in a container
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_COPIES))]
    copies: u32,
    /// Run the command as the ApplicationMaster, in place of the built-in one
    #[arg(long, conflicts_with_all = ["copies", "master_memory", "resource"])]
    master: bool,
    /// The memory of the command's container
    #[arg(long, value_name = "SIZE", default_value = "1g", value_parser = parse_memory_mb)]
    memory: i64,
    /// The vcores of the command's container
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(i64).range(1..))]
    vcores: i64,
    /// An amount of a custom resource for each copy; may be repeated
    #[arg(long, value_name = "TYPE=N", value_parser = amount)]
    resource: Vec<(String, i64)>,
    /// The memory of the built-in ApplicationMaster
    #[arg(long, value_name = "SIZE", default_value = "512m", value_parser = parse_memory_mb)]
    master_memory: i64,
    /// The queue to ask for
    #[arg(long, short, default_value = "default")]
    queue: String,
    /// The application's name [default: the program's]
    #[arg(long)]
    name: Option<String>,
    /// Higher is more urgent
    #[arg(long, value_name = "N")]
    priority: Option<i32>,
    /// The node label to run on
    #[arg(long)]
    label: Option<String>,
    /// How often the ApplicationMaster may be started [default: yarn.resourcemanager.am.max-attempts]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_attempts: Option<u32>,
    /// An environment variable for the command; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = key_and_value)]
    env: Vec<(String, String)>,
    /// A file to put in each work folder; may be repeated
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// A tar, tar.gz or zip file to unpack into a folder of its name; may be repeated
    #[arg(long, value_name = "PATH")]
    archive: Vec<PathBuf>,
    /// Return as soon as it is accepted
    #[arg(long, short)]
    detach: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    cluster: ClientArgs,
}

fn amount(text: &str) -> Result<(String, i64), String> {
    let (name, amount) = key_and_value(text)?;
    Ok((name, amount.parse::<u32>().map_err(|error| error.to_string())?.into()))
}

pub(super) fn run(args: &SubmitArgs) -> CommandResult {
    let (spec, resource) = args.master()?;
    let (client, interrupt) = (args.cluster.connect()?, Stop::on_signals()?);
    let new: NewApplication = client.until(&interrupt).post("/ws/v1/cluster/apps/new-application", &())?;
    let (id, patient) = (new.application_id, client.retrying(RESTART_PATIENCE, LONGEST_POLL / 4).until(&interrupt));
    // A submission whose answer is lost may have been stored, so even that failure names the application.
    let unknown = |problem: Problem| InputError::new(format!("{id}: {problem}"));
    client.until(&interrupt).post::<()>("/ws/v1/cluster/apps", &args.context(id, spec, resource)).map_err(unknown)?;
    if args.format == Format::Text {
        print(id)?;
    }
    let app = match watch(&patient, id, args.detach, &interrupt) {
        _ if interrupt.is_requested() && !args.detach => {
            application::kill(&client, id, Some("`yarnsim submit` was interrupted"))?;
            fetch(&client, &format!("apps/{id}"), "/app")?
        }
        outcome => outcome.map_err(unknown)?,
    };
    if args.format == Format::Json {
        args.format.print(&app, |_| String::new())?;
    }
    if app.state.is_final() {
        let outcome = format!("{} after {}", app.final_status, format_duration(app.elapsed_time));
        let hint = if app.launch_time > 0 { format!("see `yarnsim logs -applicationId {id}`") } else { String::new() };
        tell(&outcome, format!("{}\n{hint}", app.diagnostics).trim());
    }
    let is_well = matches!(app.final_status, FinalStatus::Succeeded) || (args.detach && !app.state.is_final());
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Looks at the application once, or until it has ended. Says once why it waits, for each cause that lasts.
fn watch(client: &Client, id: AppName, only_once: bool, interrupt: &Stop) -> Result<AppInfo, Problem> {
    let (start, mut told) = (Instant::now(), Vec::new());
    let mut waiting = (None, start);
    loop {
        let app: AppInfo = fetch(client, &format!("apps/{id}"), "/app")?;
        let pause = (start.elapsed() / 50).clamp(SHORTEST_POLL, LONGEST_POLL);
        if only_once || app.state.is_final() || !interrupt.sleep(pause) {
            return Ok(app);
        }
        let cause = app.wait.as_ref().map(|wait| wait.cause);
        if cause != waiting.0 {
            waiting = (cause, Instant::now());
        } else if let Some(wait) = app.wait.filter(|_| waiting.1.elapsed() > LONG_WAIT && !told.contains(&cause)) {
            tell("waiting", tables::explained(&wait));
            told.push(cause);
        }
    }
}

impl SubmitArgs {
    /// What the ApplicationMaster runs, and its size.
    fn master(&self) -> Result<(ContainerSpec, ResourceInfo), InputError> {
        let command = match &self.command[..] {
            [line] => line.clone(),
            words => command_of(words),
        };
        let mut program = Program { command, environment: self.env.iter().cloned().collect() };
        let mut size = ResourceInfo { memory: self.memory, vcores: self.vcores };
        if !self.master {
            let resource = Amounts { custom: self.resource.iter().cloned().collect(), ..size.into() };
            program = Copies { count: self.copies, resource, program }.master_program()?;
            size = ResourceInfo { memory: self.master_memory, vcores: 1 };
        }
        let commands = Commands { command: OneOrMany::One(program.command) };
        let environment = program.environment.into_iter().collect();
        Ok((ContainerSpec { commands, environment, local_resources: self.uploads()? }, size))
    }

    fn uploads(&self) -> Result<Entries<LocalResource>, InputError> {
        let mut room = MAX_UPLOAD_BYTES;
        let mut upload = |path: &Path, kind: &str| {
            let mut bytes = Vec::new();
            let read = File::open(path).and_then(|file| file.take(room as u64 + 1).read_to_end(&mut bytes));
            let too_large = format!("the files are above the limit of {} MB", MAX_UPLOAD_BYTES >> 20);
            room = (room.checked_sub(read.map_err(|error| InputError::io(path, &error))?))
                .ok_or_else(|| InputError::new(too_large).at(Origin::file(path)))?;
            let resource = format!("{DATA_URI}{}", BASE64_STANDARD.encode(bytes));
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok((name, LocalResource { resource, kind: Some(kind.into()) }))
        };
        let files = self.file.iter().map(|path| (path, "FILE"));
        files.chain(self.archive.iter().map(|path| (path, "ARCHIVE"))).map(|(path, kind)| upload(path, kind)).collect()
    }

    fn context(&self, id: AppName, spec: ContainerSpec, resource: ResourceInfo) -> SubmissionContext {
        // The rest of a command line may hold a password, and every user sees the name.
        let mut words = self.command[0].split_whitespace().filter(|word| !word.contains('='));
        let program = words.next().and_then(|word| word.rsplit('/').next());
        SubmissionContext {
            application_id: id,
            application_name: self.name.clone().or(program.map(|name| name.chars().take(40).collect())),
            application_type: None,
            queue: Some(self.queue.clone()),
            priority: self.priority,
            am_container_spec: spec,
            resource,
            max_app_attempts: self.max_attempts,
            application_tags: Tags::default(),
            app_node_label_expression: self.label.clone(),
            others: Default::default(),
        }
    }
}
