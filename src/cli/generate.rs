//! `yarnsim generate`: a workload file drawn from a description.

use std::path::PathBuf;

use super::CommandResult;
use super::convert::Destination;
use crate::model::{InputError, Origin};
use crate::scenario::DEFAULT_SEED;
use crate::workload::{Host, JobStream, Workload};

/// Draw a workload from a description of distributions, and write it as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim generate workloads/busy-day.toml --seed 7 --out day.json\n\n\
    A scenario can also name the description itself as its `workload`.")]
pub(super) struct Args {
    /// A TOML file; docs/workloads.md lists its keys
    description: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    drawing: Drawing,
}

/// What a scenario would supply.
#[derive(clap::Args)]
#[command(next_help_heading = "For a generator description")]
pub(super) struct Drawing {
    /// The same seed gives the same jobs
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Replicas go on node0, node1 and so on, up to this many
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    nodes: u32,
    /// Node i is in /rack(i mod racks)
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    racks: u32,
}

impl Drawing {
    pub(super) fn stream(&self, workload: &Workload) -> Result<JobStream, InputError> {
        let host = |i| Host { name: format!("node{i}"), rack: Some(format!("/rack{}", i % self.racks)) };
        workload.stream(self.seed, &(0..self.nodes).map(host).collect())
    }
}

pub(super) fn run(args: &Args) -> CommandResult {
    let sources = std::slice::from_ref(&args.description);
    let workload = Workload::read(sources)?;
    if !workload.is_generated() {
        let error = InputError::new("this is a trace, not a generator description").at(Origin::file(&args.description));
        return Err(error.help("`yarnsim convert` writes a trace in our format").into());
    }
    args.destination.write(sources, &[], args.drawing.stream(&workload)?)
}
