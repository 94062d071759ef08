//! Carries out a grid's runs: all of them, one shard, or what an interrupted attempt left undone.
//!
//! A finished run of a sweep leaves a receipt in its folder, with a fingerprint of its inputs. A later attempt, or a
//! merge, trusts a run whose fingerprint still matches. The receipts are removed when the whole grid is done.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Grid, Progress, Run, Variant, in_parallel};
use crate::conf::SchedulerKind;
use crate::model::InputError;
use crate::output::{Mark, create_folder, write_atomically};
use crate::report::{Finding, RunFolder, RunReport, Summary, check_index_is_ours};
use crate::scenario::{Scenario, Study};
use crate::workload;

const RECEIPT: &str = "receipt.json";
const RECEIPT_MARK: Mark = Mark("{\"fingerprint\":");

/// What each run does beyond the usual. A finished run that did otherwise is not taken over.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Extras {
    pub containers: bool,
    pub transcript: bool,
    pub live: bool,
}

/// Part `number` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = parts.map(|(number, count)| Self { number, count });
        shard.filter(|shard| (1..=shard.count).contains(&shard.number)).ok_or("write I/N, with I from 1 to N".into())
    }
}

/// What is kept in memory of a finished run.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub summary: Summary,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    fingerprint: u64,
    findings: Vec<Finding>,
}

/// Some or all of a grid's runs, and the folder for their reports.
pub struct Batch<'a> {
    grid: &'a Grid,
    out: &'a Path,
    runs: Vec<(&'a Variant, &'a Run)>,
    is_whole: bool,
    extras: Extras,
    /// For each study, a digest of its inputs, if its runs leave receipts.
    digests: Vec<Option<u64>>,
}

impl<'a> Batch<'a> {
    /// The runs of `shard`, or all. Refuses an `out` in which their reports would replace a user's file.
    pub fn new(grid: &'a Grid, out: &'a Path, shard: Option<Shard>, extras: Extras) -> Result<Self, InputError> {
        let Shard { number, count } = shard.unwrap_or(Shard { number: 1, count: 1 });
        let mut run_counts = vec![0; grid.studies.len()];
        grid.runs().for_each(|(variant, _)| run_counts[variant.study] += 1);
        let digests = grid.studies.iter().zip(run_counts).map(|(study, runs)| match shard.is_some() || runs > 1 {
            true => digest(study, extras),
            false => Ok(None),
        });
        let runs = grid.runs().skip(number - 1).step_by(count).collect();
        let batch =
            Self { grid, out, runs, is_whole: shard.is_none(), extras, digests: digests.collect::<Result<_, _>>()? };
        batch.check_nothing_is_overwritten()?;
        Ok(batch)
    }

    /// The whole grid, to be put together from the folders of its shards.
    pub fn of_shards(grid: &'a Grid, out: &'a Path, extras: Extras) -> Result<Self, InputError> {
        Ok(Self { is_whole: true, ..Self::new(grid, out, Some(Shard { number: 1, count: 1 }), extras)? })
    }

    pub fn runs(&self) -> &[(&'a Variant, &'a Run)] {
        &self.runs
    }

    /// How many runs an earlier attempt has finished.
    pub fn finished_count(&self) -> usize {
        self.runs.iter().filter(|(variant, run)| self.receipt_in(self.out, variant, run).is_some()).count()
    }

    /// Writes the reports of each run that is not finished yet. `measure` gets the scenario and its folder.
    pub fn run(
        &self,
        measure: impl Fn(&Scenario, &Path) -> Result<RunReport, InputError> + Sync + Send,
        progress: Progress<'_>,
    ) -> Result<Vec<Outcome>, InputError> {
        in_parallel(&self.runs, |(variant, run)| {
            let outcome = match self.finished_in(self.out, variant, run) {
                Some(outcome) => outcome,
                None => self.run_one(variant, run, &measure)?,
            };
            progress();
            Ok(outcome)
        })
    }

    /// Copies each run from the first of `folders` that holds it. If one is missing, nothing is copied.
    pub fn merge(&self, folders: &[PathBuf]) -> Result<Vec<Outcome>, InputError> {
        let found = in_parallel(&self.runs, |(variant, run)| {
            let found = folders.iter().find_map(|folder| Some((folder, self.finished_in(folder, variant, run)?)));
            found.ok_or_else(|| {
                InputError::new(format!("no folder holds a finished run `{}` of these inputs", run.name))
                    .help("run the missing shard; every shard and the merge need the same files, flags and version")
            })
        })?;
        for ((_, run), (folder, _)) in self.runs.iter().zip(&found) {
            let own = self.out.join(&run.name);
            remove_receipt(&own)?;
            self.run_folder(&own).copy_from(&folder.join(&run.name))?;
        }
        Ok(found.into_iter().map(|(_, outcome)| outcome).collect())
    }

    /// Removes the receipts once the whole grid and its index are written, so that the next `run` starts afresh.
    /// What a scenario reported before it became a sweep goes too.
    pub fn finish(&self) -> Result<(), InputError> {
        if !self.is_whole {
            return Ok(());
        }
        self.runs.iter().try_for_each(|(_, run)| remove_receipt(&self.out.join(&run.name)))?;
        let names: BTreeSet<&String> = self.runs.iter().map(|(_, run)| &run.name).collect();
        let mut swept = self.grid.studies.iter().map(|study| &study.recipe.name).filter(|name| !names.contains(name));
        swept.try_for_each(|name| self.run_folder(&self.out.join(name)).clear())
    }

    fn run_one(
        &self,
        variant: &Variant,
        run: &Run,
        measure: impl Fn(&Scenario, &Path) -> Result<RunReport, InputError>,
    ) -> Result<Outcome, InputError> {
        let folder = self.out.join(&run.name);
        create_folder(&folder)?;
        remove_receipt(&folder)?;
        let report = measure(&self.grid.recipe(variant, run).build()?, &folder)?;
        self.run_folder(&folder).remove_stale()?;
        report.write(&folder)?;
        let findings = report.findings();
        if let Some(fingerprint) = self.fingerprint(variant, run) {
            let receipt = Receipt { fingerprint, findings: findings.clone() };
            write_atomically(&folder.join(RECEIPT), |out| Ok(serde_json::to_writer(out, &receipt)?))?;
        }
        Ok(Outcome { summary: report.summary, findings })
    }

    fn fingerprint(&self, variant: &Variant, run: &Run) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        (self.digests[variant.study]?, &run.name, run.seed).hash(&mut hasher);
        Some(hasher.finish())
    }

    fn receipt_in(&self, out: &Path, variant: &Variant, run: &Run) -> Option<Receipt> {
        let fingerprint = self.fingerprint(variant, run)?;
        read_receipt(&out.join(&run.name)).filter(|receipt| receipt.fingerprint == fingerprint)
    }

    fn finished_in(&self, out: &Path, variant: &Variant, run: &Run) -> Option<Outcome> {
        let findings = self.receipt_in(out, variant, run)?.findings;
        let summary = serde_json::from_slice(&fs::read(out.join(&run.name).join("summary.json")).ok()?).ok()?;
        Some(Outcome { summary, findings })
    }

    fn run_folder<'p>(&self, path: &'p Path) -> RunFolder<'p> {
        RunFolder { path, has_containers: self.extras.containers }
    }

    /// Refuses an output folder in which a report would replace a file of the user's own.
    fn check_nothing_is_overwritten(&self) -> Result<(), InputError> {
        check_index_is_ours(self.out)?;
        self.runs.iter().try_for_each(|(variant, run)| {
            let folder = self.out.join(&run.name);
            self.run_folder(&folder).check_is_ours()?;
            self.fingerprint(variant, run).map_or(Ok(()), |_| RECEIPT_MARK.check_replaceable(&folder.join(RECEIPT)))
        })
    }
}

/// A hash of all that a study's runs depend on, wherever its files lie. A pipe has none: it cannot be read again.
fn digest(study: &Study, extras: Extras) -> Result<Option<u64>, InputError> {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), extras).hash(&mut hasher);
    for mut conf in study.recipe.confs_of_files().cloned() {
        // A sweep can select any scheduler.
        for kind in SchedulerKind::ALL {
            conf.set_scheduler(kind);
            conf.to_xml().ok().hash(&mut hasher);
        }
    }
    for file in [study.file.clone()].into_iter().chain(workload::files(&study.data_paths)?) {
        if !file.is_file() {
            return Ok(None);
        }
        hash_file(&file, &mut hasher).map_err(|error| InputError::io(&file, &error))?;
    }
    Ok(Some(hasher.finish()))
}

fn hash_file(file: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(file)?);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        let length = bytes.len();
        hasher.write(bytes);
        reader.consume(length);
    }
    Ok(())
}

fn read_receipt(folder: &Path) -> Option<Receipt> {
    serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()
}

fn remove_receipt(folder: &Path) -> Result<(), InputError> {
    RECEIPT_MARK.remove(&folder.join(RECEIPT))
}
