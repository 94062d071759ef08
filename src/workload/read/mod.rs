//! The readers: one module for each format, and what they share.

mod clock;
mod cluster;
mod collector;
mod dependencies;
mod dynoyarn;
mod fields;
mod find;
mod format;
mod hosts;
mod index;
mod input;
mod jhist;
mod json;
mod mapreduce;
mod rest_apps;
mod rm_log;
mod rumen;
mod sls;
mod spark;
mod spreadsheet;
mod swim;
mod synth;
mod totals;
mod unpack;

use std::path::{Path, PathBuf};

pub(super) use collector::Collector;
use collector::Detail;
pub use find::{find, is_among};
pub use format::Format;
use input::Input;
pub(super) use json::Json;

use super::generate::Generator;
use super::{About, Workload, native};
use crate::model::{InputError, Origin, Size};

/// What to assume where SLS's formats are silent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    pub sls_master: Size,
    pub sls_task: Size,
    /// Read a Rumen trace as SLS does: the last attempt of each task, whole, at SLS's sizes, preferring the host on
    /// which it ran, and reduces only after all maps.
    pub rumen_as_sls: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { sls_master: Size::new(1024, 1), sls_task: Size::new(1024, 1), rumen_as_sls: false }
    }
}

pub(super) fn workload(paths: &[PathBuf], options: &ReadOptions) -> Result<Workload, InputError> {
    let workload = jobs_or_nodes(paths, options)?;
    if !workload.has_jobs() {
        return Err(no_jobs(paths).help("this describes only a cluster; name a trace beside it"));
    }
    Ok(workload)
}

pub(super) fn jobs_or_nodes(paths: &[PathBuf], options: &ReadOptions) -> Result<Workload, InputError> {
    let workload = collect(paths, options)?;
    if !workload.has_jobs() && workload.cluster().is_empty() {
        return Err(no_jobs(paths).help(format::KNOWN_FORMATS));
    }
    Ok(workload)
}

fn no_jobs(paths: &[PathBuf]) -> InputError {
    InputError::new("no jobs found").at(paths.first().map(|path| Origin::file(path)))
}

pub(super) fn cluster(path: &Path) -> Result<About, InputError> {
    let about = collect(&[path.into()], &ReadOptions::default())?.about().clone();
    if about.nodes.is_empty() {
        let help = "save the answer of http://RESOURCEMANAGER:8088/ws/v1/cluster/nodes";
        return Err(InputError::new("no nodes found").at(Origin::file(path)).help(help));
    }
    Ok(about)
}

fn collect(paths: &[PathBuf], options: &ReadOptions) -> Result<Workload, InputError> {
    let mut readers = Readers { out: Collector::new(options.clone()), ..Readers::default() };
    let mut skipped = Vec::new();
    for file in find(paths)?.into_iter().filter(|file| !jhist::is_companion(&file.path)) {
        let input = Input::open(&file.path)?;
        let origin = input.origin.clone();
        match Format::of(input.head()) {
            Ok(format) => readers.read(format, input).map_err(|error| error.at(origin))?,
            Err(unknown) if file.named || unknown.holds_jobs => return Err(unknown.error.at(origin)),
            Err(_) => skipped.push(file.path),
        }
    }
    if let Some(first) = skipped.first() {
        let text = format!("files in no known workload format are skipped, such as {}", first.display());
        readers.out.assume_for(skipped.len(), "file", &text);
    }
    readers.finish()
}

/// The collector, and the readers of those formats in which one job can span several files.
#[derive(Default)]
struct Readers {
    out: Collector,
    rest_apps: rest_apps::Answers,
    rm_log: rm_log::Log,
    spark: spark::Logs,
}

impl Readers {
    fn read(&mut self, format: Format, input: Input) -> Result<(), InputError> {
        let out = &mut self.out;
        out.count_file(format);
        match format {
            Format::Native => native::read(&mut Json::new(input), out),
            Format::Description => {
                let file = input.origin.file.clone();
                out.generators.push(Generator::parse(&file, &input.into_text()?, out.generators.len())?.into());
                Ok(())
            }
            Format::Sls => sls::read(&mut Json::new(input), out),
            Format::Synth => synth::read(&mut Json::new(input), out),
            Format::Rumen => rumen::read(&mut Json::new(input), out),
            Format::JobHistory => jhist::read(input, out),
            Format::ResourceManagerLog => self.rm_log.read(input, out),
            Format::RestApps => self.rest_apps.read(&mut Json::new(input), out),
            Format::SparkEvents => self.spark.read(input, out),
            Format::DynoYarn => dynoyarn::read(&mut Json::new(input), out),
            Format::Swim => swim::read(input, out),
            Format::Spreadsheet => spreadsheet::read(input, out),
            Format::RestNodes => cluster::read_rest(&mut Json::new(input), out),
            Format::SlsTopology => cluster::read_sls(&mut Json::new(input), out),
            Format::RumenTopology => cluster::read_rumen(&mut Json::new(input), out),
        }
    }

    fn finish(mut self) -> Result<Workload, InputError> {
        self.spark.finish(&mut self.out)?;
        self.rm_log.finish(&mut self.out)?;
        self.rest_apps.finish(&mut self.out)?;
        self.out.finish()
    }
}
