//! A grid's results set against a baseline: in words, tables and curves for the index page, and as data.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::effect::undone_cell;
use super::grid::varied_axes;
use super::{Difference, Effect, Estimate, Grid, Outcome, Variant, curves, settings};
use crate::model::{InputError, Millis};
use crate::report::{Cell, Comparison, Entry, Finding, Summary, Table, Tone};

/// With more variants than this, only the best are described in words and by queue and user.
const VARIANTS_DESCRIBED: usize = 4;
/// How many queues, and how many users, are listed on each side.
const LEADERS: usize = 5;
/// The most differing settings listed for one scenario.
const SETTINGS_LISTED: usize = 60;

/// Every variant of a grid, measured over its seeds and set against the baseline.
#[derive(Debug, Serialize)]
pub struct Contrast<'a> {
    #[serde(skip)]
    grid: &'a Grid,
    #[serde(skip)]
    baselines: &'a [usize],
    scenarios: Vec<Measured<'a>>,
}

/// One variant with its runs.
#[derive(Debug, Serialize)]
pub(super) struct Measured<'a> {
    #[serde(skip)]
    pub variant: &'a Variant,
    name: &'a str,
    /// The swept keys, with their values here.
    settings: BTreeMap<&'a str, String>,
    /// The name of the variant that it is compared with, which can be its own.
    baseline: &'a str,
    against_baseline: Option<Effect>,
    /// One for each seed.
    pub runs: Vec<&'a Summary>,
}

/// A variant that is not a baseline, and how it differs from its own.
type Rival<'a> = (&'a Measured<'a>, &'a Effect);

impl<'a> Contrast<'a> {
    /// `outcomes` holds all the runs of the grid, in order. `baselines` is from [`Grid::baselines`].
    pub fn new(grid: &'a Grid, outcomes: &'a [Outcome], baselines: &'a [usize]) -> Self {
        let mut summaries = outcomes.iter().map(|outcome| &outcome.summary);
        let runs: Vec<Vec<_>> =
            grid.variants.iter().map(|it| summaries.by_ref().take(it.runs.len()).collect()).collect();
        let measured = grid.variants.iter().zip(baselines).enumerate().map(|(position, (variant, &baseline))| {
            let keys = varied_axes(&grid.studies[variant.study]).into_iter().map(|axis| axis.key.as_str());
            Measured {
                variant,
                name: &variant.name,
                settings: keys.zip(variant.changes.iter().map(ToString::to_string)).collect(),
                baseline: &grid.variants[baseline].name,
                against_baseline: (position != baseline).then(|| Effect::between(&runs[baseline], &runs[position])),
                runs: runs[position].clone(),
            }
        });
        Self { grid, baselines, scenarios: measured.collect() }
    }

    /// The content of index.html and comparison.csv.
    pub fn comparison(&self) -> Result<Comparison, InputError> {
        let entries = self.scenarios.iter().flat_map(|measured| {
            measured.variant.runs.iter().zip(&measured.runs).map(|(run, summary)| Entry {
                name: run.name.clone(),
                folder: Some(run.name.clone()),
                settings: measured.settings.iter().map(|(key, value)| (key.to_string(), value.clone())).collect(),
                summary: (*summary).clone(),
            })
        });
        let studies = self.scenarios.chunk_by(|a, b| a.variant.study == b.variant.study);
        let curves = studies.flat_map(|measured| curves::of(&self.grid.studies[measured[0].variant.study], measured));
        let described = self.rivalries().flat_map(|rivals| best_of(&rivals)).map(|(it, effect)| (it.name, effect));
        let tables = [Effect::table(described, LEADERS), self.differing_settings()?];
        Ok(Comparison {
            entries: entries.collect(),
            findings: self.findings(),
            answer: Some(self.table()).filter(|table| !table.rows.is_empty()),
            curves: curves.collect(),
            tables: tables.into_iter().filter(|table| !table.rows.is_empty()).collect(),
            ..Comparison::default()
        })
    }

    /// Whether any variant ran with several seeds.
    pub fn has_intervals(&self) -> bool {
        self.scenarios.iter().any(|measured| measured.runs.len() > 1)
    }

    /// A row for each variant, unless there is nothing to compare or to average.
    pub fn table(&self) -> Table {
        if self.rivalries().next().is_none() && !self.has_intervals() {
            return Table::default();
        }
        let overall = |measured: &Measured<'_>| Some(measured.against_baseline.as_ref()?.overall.clone());
        let verdict = |measured: &Measured<'_>| match overall(measured) {
            Some(overall) => Cell::text(overall.verdict.words()).toned(overall.verdict.tone()),
            None => Cell::text("baseline"),
        };
        let mut table = Table::of(
            "Against the baseline",
            &self.scenarios,
            &[
                ("scenario", &|measured| Cell::text(measured.name)),
                ("clean runs", &|measured| measured.clean_runs()),
                ("wait p95", &|measured| measured.mean_cell(|run| Some(run.measures.wait?.p95_ms))),
                ("wait change", &|measured| Difference::change_cell(overall(measured).and_then(|it| it.wait_p95))),
                ("mean runtime", &|measured| measured.mean_cell(|run| Some(run.measures.runtime?.mean_ms))),
                ("runtime change", &|it| Difference::change_cell(overall(it).and_then(|it| it.runtime_mean))),
                ("more undone", &|measured| Cell::optional(overall(measured), |overall| undone_cell(&overall))),
                ("verdict", &verdict),
            ],
        );
        table.caption =
            "Means over the seeds. A change is paired by seed, and ± gives its 95% interval. A run is clean \
                         if all its applications succeed and it meets its SLOs and deadlines."
                .into();
        table
    }

    /// What the comparison shows, in sentences.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for rivals in self.rivalries() {
            let best = best_of(&rivals);
            let mut baseline = format!("`{}`", rivals[0].0.baseline);
            if best.len() < rivals.len() {
                let (count, all) = (best.len(), rivals.len());
                let text = format!("Of {all} alternatives to {baseline}, these {count} have the least mean runtime.");
                findings.push(text.into());
                baseline = "that baseline".into();
            }
            findings.extend(best.into_iter().map(|(Measured { name, .. }, effect)| Finding {
                tone: effect.overall.verdict.tone(),
                text: format!(
                    "`{name}` against {baseline}: {}. {}",
                    effect.overall.clauses(),
                    effect.gains_and_losses()
                ),
            }));
        }
        if !findings.is_empty() && !self.has_intervals() {
            findings.push("One seed cannot tell a small change from noise: `--seeds 5` gives 95% intervals.".into());
        }
        findings
    }

    /// For each baseline that has any, the variants that are compared with it.
    fn rivalries(&self) -> impl Iterator<Item = Vec<Rival<'_>>> {
        let mut by_baseline: BTreeMap<usize, Vec<Rival<'_>>> = BTreeMap::new();
        for (measured, baseline) in self.scenarios.iter().zip(self.baselines) {
            if let Some(effect) = &measured.against_baseline {
                by_baseline.entry(*baseline).or_default().push((measured, effect));
            }
        }
        by_baseline.into_values()
    }

    /// How each scenario file differs from the baseline's. What a sweep varies is in the names of its runs.
    fn differing_settings(&self) -> Result<Table, InputError> {
        let mut table = Table::new("Settings that differ", &["scenario", "setting", "in the baseline", "here"]);
        let facts = |variant: &Variant| settings::of_scenario(&self.grid.recipe(variant, &variant.runs[0]));
        let mut seen = BTreeSet::new();
        for (measured, &baseline) in self.scenarios.iter().zip(self.baselines) {
            let baseline = &self.grid.variants[baseline];
            if baseline.study == measured.variant.study || !seen.insert(measured.variant.study) {
                continue;
            }
            let differences = settings::differences(&facts(baseline)?, &facts(measured.variant)?);
            let more = differences.len().saturating_sub(SETTINGS_LISTED);
            for difference in differences.into_iter().take(SETTINGS_LISTED) {
                let [before, after] =
                    [difference.before, difference.after].map(|value| Cell::optional(value, Cell::text));
                table.rows.push(vec![Cell::text(measured.name), Cell::text(difference.key), before, after]);
            }
            if more > 0 {
                table.rows.push([measured.name, &format!("and {more} more"), "", ""].map(Cell::text).into());
            }
        }
        Ok(table)
    }
}

/// All the rivals if they are few, and otherwise those that leave least undone and have the least mean runtime.
fn best_of<'a>(rivals: &[Rival<'a>]) -> Vec<Rival<'a>> {
    let mut best = rivals.to_vec();
    if best.len() > VARIANTS_DESCRIBED {
        best.sort_by_key(|(_, Effect { overall, .. })| {
            ((overall.more_undone * 1000.0) as i64, overall.runtime_mean.map_or(Millis::MAX, |it| it.after_ms))
        });
        best.truncate(VARIANTS_DESCRIBED - 1);
    }
    best
}

impl Measured<'_> {
    fn mean_cell(&self, time_ms: fn(&Summary) -> Option<Millis>) -> Cell {
        let times: Vec<f64> = self.runs.iter().filter_map(|run| Some(time_ms(run)? as f64)).collect();
        Cell::duration(Estimate::of(&times).map(|estimate| estimate.mean.round() as Millis))
    }

    fn clean_runs(&self) -> Cell {
        let (clean, all) = (self.runs.iter().filter(|run| run.is_success()).count(), self.runs.len());
        Cell::number(format!("{clean}/{all}"), clean as f64).toned(if clean < all { Tone::Bad } else { Tone::Plain })
    }
}
