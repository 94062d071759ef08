//! `yarnsim check`: the queue tree of a configuration, and what is wrong or surprising in it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;

use super::CommandResult;
use super::output::{Format, print, tell};
use crate::conf::{Conf, SchedulerKind};
use crate::model::units::parse_memory_mb;
use crate::model::{InputError, Origin};
use crate::plan::check::{Checked, Machines, Severity};
use crate::scenario::{Change, Loader, MAX_NODES};

/// Show the queue tree of a configuration or scenario, and what in it is wrong or surprising
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yarnsim check /etc/hadoop/conf
  yarnsim check yarn-site.xml fair-scheduler.xml --nodes 40 --memory 128g --vcores 32
  yarnsim check scenarios/*.toml --strict")]
pub(super) struct Args {
    /// Configuration files or folders, each laid over those before it; or scenario files (.toml)
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    machines: MachineArgs,
    /// fifo, capacity or fair, in place of the one that is selected
    #[arg(long, value_name = "NAME")]
    scheduler: Option<SchedulerKind>,
    /// Exit with 1 for a warning too, and not only for a setting that Hadoop refuses
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The flags that describe a cluster of like nodes.
#[derive(clap::Args)]
pub(super) struct MachineArgs {
    /// The number of nodes in the cluster
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_NODES)))]
    nodes: Option<u32>,
    /// The memory of each node, such as 128g [default: what the configuration says]
    #[arg(long, value_name = "SIZE", requires = "nodes", value_parser = parse_memory_mb)]
    memory: Option<i64>,
    /// The vcores of each node [default: what the configuration says]
    #[arg(long, value_name = "N", requires = "nodes", value_parser = value_parser!(i64).range(1..=i32::MAX.into()))]
    vcores: Option<i64>,
}

impl MachineArgs {
    pub(super) fn get(&self) -> Option<Machines> {
        self.nodes.map(|count| Machines { count, memory_mb: self.memory, vcores: self.vcores })
    }
}

pub(super) fn run(args: &Args) -> CommandResult {
    let all = if args.paths.iter().any(|path| is_scenario(path)) { args.scenarios()? } else { vec![args.conf()?] };
    match (all.as_slice(), args.format) {
        ([only], format) => format.print(only, ToString::to_string)?,
        (_, Format::Json) => Format::Json.print(&all, |_| String::new())?,
        (_, Format::Text) => {
            let sections = args.paths.iter().zip(&all).map(|(path, it)| format!("== {}\n{it}", path.display()));
            print(sections.collect::<Vec<_>>().join("\n\n"))?;
        }
    }
    if let Some(obstacle) = all.iter().find_map(Checked::obstacle) {
        tell("error", format_args!("there is no queue tree: {}{}", obstacle.place(), obstacle.message));
        return Ok(ExitCode::from(2));
    }
    let mildest = if args.strict { Severity::Warning } else { Severity::Error };
    let has_failed = all.iter().flat_map(|checked| &checked.findings).any(|finding| finding.severity <= mildest);
    Ok(ExitCode::from(u8::from(has_failed)))
}

fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

impl Args {
    fn conf(&self) -> Result<Checked, InputError> {
        let mut conf = Conf::load(&self.paths)?;
        self.scheduler.into_iter().for_each(|kind| conf.set_scheduler(kind));
        Ok(Checked::of_conf(&conf, self.machines.get()))
    }

    fn scenarios(&self) -> Result<Vec<Checked>, InputError> {
        if let Some(other) = self.paths.iter().find(|path| !is_scenario(path)) {
            let error = InputError::new("scenarios and configuration files cannot be checked together");
            return Err(error.at(Origin::file(other)).help("name the configuration in the scenario's `conf`"));
        } else if self.machines.memory.or(self.machines.vcores).is_some() {
            return Err(InputError::new("a scenario states the size of its own nodes").help("change its [[nodes]]"));
        }
        let changes: Vec<_> =
            self.machines.nodes.map(Change::Nodes).into_iter().chain(self.scheduler.map(Change::Scheduler)).collect();
        let mut loader = Loader::default();
        let check = |path: &PathBuf| Ok(Checked::of_scenario(&loader.read(path)?.recipe.with(&changes).build()?));
        self.paths.iter().map(check).collect()
    }
}
