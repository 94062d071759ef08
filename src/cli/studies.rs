//! What the commands that simulate scenarios share: their flags, their threads and their progress bar.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::{Format, tell};
use crate::scenario::{Loader, MAX_SEEDS, Study};

const MAX_THREADS: i64 = 1024;

/// Flags that mean the same for every such command.
#[derive(Args)]
pub(super) struct StudyArgs {
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Repeat each run with this many seeds, counting up from the scenario's
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SEEDS)))]
    seeds: Option<u32>,
    /// Simulate this many runs at once; the results are the same [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_THREADS))]
    jobs: Option<u32>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl StudyArgs {
    /// Starts the threads, and reads each scenario file once, with the flags laid over it.
    pub(super) fn read(&self, files: &[PathBuf]) -> Result<Vec<Study>, Box<dyn Error>> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.unwrap_or(0) as usize).build_global();
        threads.map_err(|error| format!("cannot start the threads ({error}): try a smaller --jobs"))?;
        let (mut loader, mut seen) = (Loader::default(), std::collections::BTreeSet::new());
        let files = files.iter().filter(|file| seen.insert(file.canonicalize().unwrap_or(file.to_path_buf())));
        Ok(files.map(|file| loader.read(file).map(|study| self.laid_over(study))).collect::<Result<_, _>>()?)
    }

    /// The same for one scenario, which is checked, and whose notes are shown.
    pub(super) fn read_one(&self, file: &Path) -> Result<Study, Box<dyn Error>> {
        let study = self.read(&[file.into()])?.remove(0);
        study.recipe.build()?.notes()?.iter().for_each(|note| tell("note", note));
        if study.sweep.iter().any(|axis| axis.key != "seed") {
            tell("note", "Only `yarnsim run` follows [sweep]. This answer is for the scenario's own values.");
        }
        Ok(study)
    }

    fn laid_over(&self, mut study: Study) -> Study {
        if self.seed.is_some() || self.seeds.is_some() {
            // The flags replace a list of seeds; `--seed` alone keeps its length.
            let listed = study.sweep.extract_if(.., |axis| axis.key == "seed").next();
            study.seeds = self.seeds.or(listed.map(|axis| axis.values.len() as u32)).or(study.seeds);
            study.recipe.seed = self.seed.unwrap_or(study.recipe.seed);
        }
        study
    }
}

/// Counts runs on standard error, if that is a terminal. It vanishes when dropped.
pub(super) fn progress_bar(total: Option<usize>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total as u64), "{spinner} {bar:30} {pos}/{len} runs, {elapsed}"),
        None => (ProgressBar::no_length(), "{spinner} {pos} runs, {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}
