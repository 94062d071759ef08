//! `yarnsim sls`: takes the flags of Hadoop's `slsrun.sh`, and writes its output files.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgGroup, ValueEnum};

use super::CommandResult;
use super::output::{print, tell};
use crate::model::InputError;
use crate::model::units::{format_count, format_duration};
use crate::scenario::Scenario;
use crate::sls::{self, Inputs, Outcome, Setup};

/// How many of the jobs that did not finish are named.
const JOBS_NAMED: usize = 20;

/// Run a Scheduler Load Simulator case, with the flags and output files of slsrun.sh
#[derive(clap::Args)]
#[command(group = ArgGroup::new("trace").required(true), after_help = "Example:\n  \
    yarnsim sls --tracetype=SLS --tracelocation=jobs.json --nodes=nodes.json --output-dir=out --conf etc/hadoop")]
pub(super) struct Args {
    /// The format of the traces. They are recognised by their content, so it is optional
    #[arg(long, ignore_case = true, value_name = "TYPE")]
    tracetype: Option<TraceType>,
    /// The traces, separated by commas
    #[arg(long, group = "trace", value_delimiter = ',', value_name = "FILES")]
    tracelocation: Vec<PathBuf>,
    /// The older form of --tracetype=SLS --tracelocation
    #[arg(long, group = "trace", value_delimiter = ',', value_name = "FILES")]
    input_sls: Vec<PathBuf>,
    /// The older form of --tracetype=RUMEN --tracelocation
    #[arg(long, group = "trace", value_delimiter = ',', value_name = "FILES")]
    input_rumen: Vec<PathBuf>,
    /// Where to write jobruntime.csv and realtimetrack.json
    #[arg(long, value_name = "DIR")]
    output_dir: PathBuf,
    /// A topology file [default: the nodes that the traces describe]
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// Accepted for slsrun.sh's sake: no metrics of single jobs are written
    #[arg(long, value_name = "IDS")]
    track_jobs: Option<String>,
    /// Describe the nodes, jobs and queues before the run
    #[arg(long)]
    print_simulation: bool,
    /// The folder of sls-runner.xml, yarn-site.xml and the scheduler's file [default: $HADOOP_CONF_DIR]
    #[arg(long, value_name = "DIR")]
    conf: Option<PathBuf>,
    /// Decides the phases of the nodes' heartbeats [default: the most typical of up to 15 runs]
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
enum TraceType {
    Sls,
    Rumen,
    Synth,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let from_environment = || std::env::var_os("HADOOP_CONF_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    let inputs = Inputs {
        traces: [&args.tracelocation, &args.input_sls, &args.input_rumen].into_iter().flatten().cloned().collect(),
        nodes: args.nodes.clone(),
        conf: args.conf.clone().or_else(from_environment),
        seed: args.seed,
    };
    if inputs.conf.is_none() {
        tell("note", "Neither --conf nor HADOOP_CONF_DIR names a folder, so the settings are those that Hadoop ships.");
    }
    let setup = Setup::read(&inputs)?;
    setup.scenario.notes()?.iter().for_each(|note| tell("note", note));
    if args.track_jobs.is_some() {
        tell("note", "--track-jobs does nothing. `yarnsim explain` follows one job.");
    }
    if args.print_simulation {
        print(describe(&setup.scenario)?)?;
    }
    let outcome = sls::run(&setup, &args.output_dir)?;
    outcome.notes.iter().for_each(|note| tell("note", note));
    for (id, fate) in outcome.unfinished.iter().take(JOBS_NAMED) {
        tell("warning", format_args!("{id} {fate}"));
    }
    print(summarise(&outcome))?;
    Ok(if outcome.unfinished.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(scenario: &Scenario) -> Result<String, InputError> {
    let mut racks: Vec<&str> = scenario.nodes.iter().map(|node| node.rack.as_str()).collect();
    racks.sort_unstable();
    racks.dedup();
    let mut lines = vec![
        format!("Nodes: {} in {} racks", format_count(scenario.nodes.len() as i64), racks.len()),
        format!("Queues: {}", scenario.workload.queues().join(", ")),
        "Jobs (id, queue, user, start, tasks):".into(),
    ];
    for job in scenario.workload.stream(scenario.seed, &Arc::default())?.jobs {
        let job = job?;
        let start = format_duration(job.submit_ms);
        lines.push(format!("  {}  {}  {}  {start}  {}", job.id, job.queue, job.user, job.task_count()));
    }
    Ok(lines.join("\n"))
}

fn summarise(outcome: &Outcome) -> String {
    let (finished, unfinished) = (outcome.finished.len() as i64, outcome.unfinished.len() as i64);
    let counts = format!("{} of {} jobs finished", format_count(finished), format_count(finished + unfinished));
    let Some((mean_ms, makespan_ms)) = outcome.mean_runtime_ms().zip(outcome.makespan_ms()) else { return counts };
    format!("{counts}: mean runtime {}, makespan {}", format_duration(mean_ms), format_duration(makespan_ms))
}
