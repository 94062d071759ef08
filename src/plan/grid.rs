//! From scenario files to the list of runs: every combination of a sweep, with every seed, under a name of its own.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;

use super::{in_parallel, settings};
use crate::model::{InputError, Origin, nearest};
use crate::scenario::{Axis, Change, Recipe, Study};

/// The most runs that one scenario may ask for.
const MAX_RUNS: usize = 100_000;
/// Most file systems allow 255 bytes in a name.
const MAX_NAME_BYTES: usize = 200;

/// Every run that some scenario files ask for.
#[derive(Debug)]
pub struct Grid {
    pub studies: Vec<Study>,
    pub variants: Vec<Variant>,
}

/// One combination of a sweep, or a scenario without a sweep. Its runs differ only by seed.
#[derive(Debug)]
pub struct Variant {
    /// `STEM`, or `STEM/KEY=VALUE_KEY=VALUE` in a sweep.
    pub name: String,
    /// A position in [`Grid::studies`].
    pub study: usize,
    /// A value for each key of the sweep but `seed`.
    pub changes: Vec<Change>,
    pub runs: Vec<Run>,
}

/// One simulation.
#[derive(Debug)]
pub struct Run {
    /// Its folder, below the output folder.
    pub name: String,
    pub seed: u64,
}

impl Grid {
    pub fn new(mut studies: Vec<Study>) -> Result<Self, InputError> {
        let files: Vec<&Path> = studies.iter().map(|study| study.file.as_path()).collect();
        for (name, study) in folder_names(&files).into_iter().zip(&mut studies) {
            study.recipe.name = name;
        }
        let mut variants = Vec::new();
        for (position, study) in studies.iter().enumerate() {
            variants.extend(expand(study, position)?);
        }
        Ok(Self { studies, variants })
    }

    /// Every run with its variant, in the order of the reports.
    pub fn runs(&self) -> impl Iterator<Item = (&Variant, &Run)> {
        self.variants.iter().flat_map(|variant| variant.runs.iter().map(move |run| (variant, run)))
    }

    /// Builds every variant, so that nothing runs before all is known to be sound. Returns each note once.
    pub fn check(&self) -> Result<Vec<String>, InputError> {
        let notes = in_parallel(&self.variants, |variant| self.recipe(variant, &variant.runs[0]).build()?.notes())?;
        let mut seen = BTreeSet::new();
        Ok(notes.into_iter().flatten().filter(|note| seen.insert(note.clone())).collect())
    }

    /// For each variant, the position of the one that it is compared with: the one `named`, or else the first
    /// scenario with the same workload. A sweep is represented by the combination nearest to its file's own values.
    pub fn baselines(&self, named: Option<&str>) -> Result<Vec<usize>, InputError> {
        let Some(name) = named else {
            let first_alike =
                |study: &Study| self.studies.iter().position(|it| it.workload_number == study.workload_number);
            let by_study: Vec<usize> =
                self.studies.iter().filter_map(first_alike).map(|it| self.own_variant(it)).collect();
            return Ok(self.variants.iter().map(|variant| by_study[variant.study]).collect());
        };
        let study = self.studies.iter().position(|study| study.recipe.name == name || study.file == Path::new(name));
        let position = self.variants.iter().position(|variant| variant.name == name);
        let position = position.or(study.map(|study| self.own_variant(study))).ok_or_else(|| {
            let names = || self.variants.iter().map(|variant| variant.name.as_str());
            let example = nearest(name, names()).or(names().next()).unwrap_or_default();
            InputError::new(format!("no scenario is named `{name}`")).help(format!("write a name such as `{example}`"))
        })?;
        Ok(vec![position; self.variants.len()])
    }

    fn own_variant(&self, position: usize) -> usize {
        let study = &self.studies[position];
        let facts = LazyCell::new(|| settings::of_scenario(&study.recipe).unwrap_or_default());
        let own_value = |axis: &Axis| {
            let is_own = |value: &&Change| match value {
                Change::Nodes(count) => *count == study.recipe.node_count(),
                _ => facts.get(&axis.key) == Some(&value.to_string()),
            };
            axis.values.iter().find(is_own).unwrap_or(&axis.values[0]).clone()
        };
        let own: Vec<Change> = varied_axes(study).into_iter().map(own_value).collect();
        self.variants.iter().position(|variant| variant.study == position && variant.changes == own).unwrap_or(0)
    }

    pub fn recipe(&self, variant: &Variant, run: &Run) -> Recipe {
        let mut recipe = self.studies[variant.study].recipe.with(&variant.changes);
        (recipe.name, recipe.seed) = (run.name.clone(), run.seed);
        recipe
    }
}

/// The axes of a sweep that make variants: all but `seed`.
pub(super) fn varied_axes(study: &Study) -> Vec<&Axis> {
    study.sweep.iter().filter(|axis| !matches!(axis.values[0], Change::Seed(_))).collect()
}

/// The seeds that a scenario asks for, or else `default_count` counting up from its own.
pub(super) fn seeds_of(study: &Study, default_count: u32) -> Vec<u64> {
    let swept = study.sweep.iter().flat_map(|axis| &axis.values);
    let listed: Vec<u64> =
        swept.filter_map(|value| if let Change::Seed(seed) = value { Some(*seed) } else { None }).collect();
    if !listed.is_empty() {
        return listed;
    }
    (0..study.seeds.unwrap_or(default_count)).map(|offset| study.recipe.seed.wrapping_add(offset.into())).collect()
}

fn expand(study: &Study, position: usize) -> Result<Vec<Variant>, InputError> {
    let (axes, seeds) = (varied_axes(study), seeds_of(study, 1));
    if axes.iter().fold(seeds.len(), |runs, axis| runs.saturating_mul(axis.values.len())) > MAX_RUNS {
        return Err(InputError::new(format!("the sweep has more than the limit of {MAX_RUNS} runs"))
            .at(axes.last().map_or(Origin::file(&study.file), |axis| axis.origin.clone()))
            .help("every combination runs: list fewer values, or let `yarnsim tune` search them"));
    }
    let (stem, keys) = (&study.recipe.name, short_keys(&axes));
    let mut names = Names::default();
    let variants = combinations(&axes).into_iter().map(|changes| {
        let parts: Vec<String> = keys.iter().zip(&changes).map(|(key, value)| format!("{key}={value}")).collect();
        let point = (!parts.is_empty()).then(|| names.claim(&parts.join("_").replace(|c| !is_portable(c), "-")));
        let name = point.as_ref().map_or(stem.clone(), |point| format!("{stem}/{point}"));
        let run_name = |seed| match (seeds.len(), &point) {
            (1, _) => name.clone(),
            (_, None) => format!("{name}/seed={seed}"),
            (_, Some(_)) => format!("{name}_seed={seed}"),
        };
        let runs = seeds.iter().map(|&seed| Run { name: run_name(seed), seed }).collect();
        Variant { name, study: position, changes, runs }
    });
    Ok(variants.collect())
}

/// The last axis changes fastest.
fn combinations(axes: &[&Axis]) -> Vec<Vec<Change>> {
    axes.iter().fold(vec![Vec::new()], |starts, axis| {
        let extend = |start: &Vec<Change>, value: &Change| [start.as_slice(), std::slice::from_ref(value)].concat();
        starts.iter().flat_map(|start| axis.values.iter().map(move |value| extend(start, value))).collect()
    })
}

/// The shortest end of each key that tells it from the others: `etl.weight` for `fair.root.etl.weight`.
pub(super) fn short_keys<'a>(axes: &[&'a Axis]) -> Vec<&'a str> {
    let short = |key: &'a str| {
        let is_own = |end: &&str| axes.iter().all(|other| other.key == key || !other.key.ends_with(end));
        let is_of_queue = key.contains(".root.");
        let mut ends = key.rmatch_indices('.').map(|(dot, _)| &key[dot + 1..]).skip(is_of_queue.into());
        ends.find(is_own).unwrap_or(key)
    };
    axes.iter().map(|axis| short(&axis.key)).collect()
}

fn is_portable(character: char) -> bool {
    character.is_alphanumeric() || "._-=".contains(character)
}

/// Each file's stem. Files that share one get the names of their folders before it, as far as needed.
fn folder_names(files: &[&Path]) -> Vec<String> {
    let parts = |file: &Path| -> Vec<String> {
        let stem = std::path::absolute(file).unwrap_or(file.into()).with_extension("");
        stem.iter().skip(1).map(|part| part.to_string_lossy().replace(char::is_control, "-")).collect()
    };
    let files: Vec<Vec<String>> = files.iter().map(|file| parts(file)).collect();
    let last = |parts: &[String], count: usize| parts[parts.len().saturating_sub(count)..].join("-");
    let mut names = Names::default();
    // Files of the output folder itself.
    names.claim("index.html");
    names.claim("comparison.csv");
    let name_of = |own: &Vec<String>| {
        let is_unique = |name: &String, count| files.iter().filter(|other| last(other, count) == *name).count() == 1;
        let unique = (1..=own.len()).map(|count| (last(own, count), count)).find(|(name, n)| is_unique(name, *n));
        names.claim(&unique.map_or_else(|| last(own, 1), |(name, _)| name))
    };
    files.iter().map(name_of).collect()
}

/// Hands out folder names that differ even where letter case does not count.
#[derive(Default)]
struct Names(BTreeSet<String>);

impl Names {
    fn claim(&mut self, wanted: &str) -> String {
        let wanted = &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES)];
        let mut name = if wanted.trim_matches('.').is_empty() { "scenario".to_owned() } else { wanted.to_owned() };
        while !self.0.insert(name.to_lowercase()) {
            name = format!("{name}~{}", self.0.len());
        }
        name
    }
}
