//! The readers: one module for each format, and what they share.

mod collector;
mod dependencies;
mod format;
mod hosts;
mod input;
mod json;
mod sls;

use std::path::{Path, PathBuf};

pub(super) use collector::Collector;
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
    let workload = collect(paths, options)?;
    if workload.listed.is_empty() && !workload.is_generated() {
        let error = InputError::new("no jobs found").at(paths.first().map(|path| Origin::file(path)));
        return Err(match workload.cluster() {
            [] => error.help(format::KNOWN_FORMATS),
            _ => error.help("this describes a cluster; name a trace beside it"),
        });
    }
    Ok(workload)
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
    let mut out = Collector::new(options.clone());
    let mut skipped = Vec::new();
    for file in input::find(paths)? {
        let input = Input::open(&file.path)?;
        let origin = input.origin.clone();
        match Format::of(input.head()) {
            Ok(format) => read_file(format, input, &mut out).map_err(|error| error.at(origin))?,
            Err(error) if file.named => return Err(error.at(origin)),
            Err(_) => skipped.push(file.path),
        }
    }
    if let Some(first) = skipped.first() {
        let text = format!("files in no known workload format are skipped, such as {}", first.display());
        out.assume_for(skipped.len(), "file", &text);
    }
    out.finish()
}

fn read_file(format: Format, input: Input, out: &mut Collector) -> Result<(), InputError> {
    out.count_file(format);
    match format {
        Format::Native => native::read(&mut Json::new(input), out),
        Format::Description => {
            let file = input.origin.file.clone();
            out.generators.push(Generator::parse(&file, &input.into_text()?, out.generators.len())?.into());
            Ok(())
        }
        Format::Sls => sls::read(&mut Json::new(input), out),
    }
}
