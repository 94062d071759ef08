//! Searches the settings that the user allows for better values, then checks the winner on runs that it did not see.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::grid::seeds_of;
use super::search::{Point, Search};
use super::settings::{self, Changed};
use super::{Difference, Effect, Progress, Verdict, simulate_seeds};
use crate::conf::capacity::PREFIX;
use crate::conf::{Conf, Setting, java};
use crate::model::{InputError, Millis, NEVER, Origin};
use crate::report::{Summary, counted, measure_ms};
use crate::scenario::{Change, Override, Recipe, Study, Tuning};

/// The seeds on which each candidate is judged, unless the scenario says.
const DEFAULT_SEEDS: u32 = 2;
const CONFIRMING_SEEDS: usize = 5;
/// A change is dropped from the winner if the objective grows by less than this without it.
const NEGLIGIBLE_SHARE: f64 = 0.02;

/// The result of a search.
#[derive(Debug, Serialize)]
pub struct Tuned {
    pub objective: String,
    /// How many combinations were judged, and how many of those Hadoop would refuse.
    pub candidates: usize,
    pub refused: usize,
    pub search_seeds: Vec<u64>,
    /// How the winner differs from the scenario. Empty if nothing was better.
    pub changes: Vec<Changed>,
    pub confirmation: Confirmation,
    /// The winner's whole configuration, if the confirmation bears it out.
    #[serde(skip)]
    pub conf: Option<Conf>,
}

/// The scenario's settings against the winner's, on seeds and perhaps a window that the search did not use.
#[derive(Debug, Serialize)]
pub struct Confirmation {
    pub seeds: Vec<u64>,
    pub is_on_other_window: bool,
    /// Whether the seeds change the jobs, and not only the timing of heartbeats.
    pub has_other_jobs: bool,
    /// `None` if it is endless on either side.
    pub objective: Option<Difference>,
    /// The runs in which every application succeeded and every SLO and deadline was met.
    pub clean_runs_before: usize,
    pub clean_runs_after: usize,
    pub effect: Effect,
    /// Whether the winner is better: it fails less or, failing no more, its objective is smaller beyond noise.
    pub holds: bool,
}

impl Confirmation {
    /// Whether the settings to use, the winner's or else the scenario's, passed every run.
    pub fn is_clean(&self) -> bool {
        self.seeds.len() == if self.holds { self.clean_runs_after } else { self.clean_runs_before }
    }
}

impl Tuned {
    /// A `-` line for each old value and a `+` line for each new one.
    pub fn diff(&self) -> String {
        let lines = self.changes.iter().flat_map(|Changed { key, before, after }| {
            [('-', before), ('+', after)].map(|(sign, value)| Some(format!("{sign} {key} = {}\n", value.as_ref()?)))
        });
        lines.flatten().collect()
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |count: usize, noun| counted(count as i64, noun);
        let (tried, seeds) = (count(self.candidates, "combination"), count(self.search_seeds.len(), "seed"));
        write!(f, "Judged {tried} for `{}`, with {seeds} each.", self.objective)?;
        if self.refused > 0 {
            write!(f, " Hadoop would refuse {} of them.", self.refused)?;
        }
        if self.changes.is_empty() {
            return writeln!(f, " None is better than the scenario's own settings.");
        }
        let check = &self.confirmation;
        let window = if check.is_on_other_window { " and a window" } else { "" };
        let runs = check.seeds.len();
        writeln!(f, " The best:\n\n{}\nOn {runs} seeds{window} that the search did not use:", self.diff())?;
        check.objective.iter().try_for_each(|change| writeln!(f, "  `{}` {change}.", self.objective))?;
        writeln!(f, "  Over the whole cluster, {}.", check.effect.overall.clauses())?;
        let (before, after) = (check.clean_runs_before, check.clean_runs_after);
        writeln!(f, "  {after} of {runs} runs finish everything and meet every SLO; {before} did before.")?;
        writeln!(f, "  {}", check.effect.gains_and_losses())?;
        if !check.holds {
            writeln!(f, "\nThat does not bear out a gain, so no settings are written.")?;
        } else if !check.has_other_jobs {
            writeln!(f, "\nOther seeds replay the same jobs. For a sterner test, set [tune] confirm_window.")?;
        }
        Ok(())
    }
}

/// A run, and the objective's value in it.
struct Sample {
    summary: Summary,
    objective_ms: Millis,
}

/// Summed over the seeds. The fields count in this order, and less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Score {
    undone: u64,
    /// How far the SLOs are overshot, as multiples of their limits, plus the missed deadlines.
    overshoot: f64,
    objective_ms: f64,
}

impl Score {
    fn of(samples: &[Sample]) -> Self {
        let mut score = Self::default();
        for Sample { summary, objective_ms } in samples {
            let missed = summary.slos.iter().filter(|slo| !slo.met);
            let overshoots = missed.map(|slo| slo.actual_ms.unwrap_or(NEVER) as f64 / slo.max_ms.max(1) as f64);
            score.undone += summary.measures.apps.undone();
            score.overshoot += overshoots.sum::<f64>() + summary.measures.deadlines.missed as f64;
            score.objective_ms += *objective_ms as f64;
        }
        score
    }

    fn is_nearly(&self, best: &Self) -> bool {
        self.undone <= best.undone
            && self.overshoot <= best.overshoot * (1.0 + NEGLIGIBLE_SHARE)
            && self.objective_ms <= best.objective_ms * (1.0 + NEGLIGIBLE_SHARE)
    }
}

/// Judges at most `budget` combinations of the scenario's `[tune.settings]`.
pub fn tune(study: &Study, budget: usize, progress: Progress<'_>) -> Result<Tuned, InputError> {
    let Some(tuning) = &study.tuning else {
        return Err(InputError::new("the scenario does not say which settings may change")
            .at(Origin::file(&study.file))
            .help("add [tune.settings] with a list of values or a range such as { min = 1, max = 4 } for each key"));
    };
    let tuner = Tuner { study, tuning, conf: study.recipe.build()?.conf, progress };
    tuner.check_keys()?;
    let search_seeds = seeds_of(study, DEFAULT_SEEDS);
    let sizes = tuning.settings.iter().map(|axis| axis.values.len()).collect();
    let mut search = Search::run(sizes, budget, study.recipe.seed, |point| {
        let recipe = tuner.recipe_at(point)?;
        recipe.build().is_ok().then(|| Ok(Score::of(&tuner.sample(&recipe, &search_seeds)?))).transpose()
    })?;
    let winner = tuner.recipe_at(&search.simplest_best(Score::is_nearly)?)?;
    let conf = winner.build()?.conf;
    let unseen = (1..).map(|offset| study.recipe.seed.wrapping_add(offset)).filter(|seed| !search_seeds.contains(seed));
    let confirmation = tuner.confirm(&winner, unseen.take(CONFIRMING_SEEDS).collect())?;
    let (candidates, refused) = search.counts();
    Ok(Tuned {
        objective: tuning.objective.to_string(),
        candidates,
        refused,
        search_seeds,
        changes: settings::differences(&settings::of_conf(&tuner.conf)?, &settings::of_conf(&conf)?),
        conf: confirmation.holds.then_some(conf),
        confirmation,
    })
}

struct Tuner<'a> {
    study: &'a Study,
    tuning: &'a Tuning,
    /// The scenario's own.
    conf: Conf,
    progress: Progress<'a>,
}

impl Tuner<'_> {
    /// The search passes over what Hadoop would refuse, so a key that can never work is refused here.
    fn check_keys(&self) -> Result<(), InputError> {
        let scheduler = self.conf.scheduler()?;
        for (dimension, axis) in self.tuning.settings.iter().enumerate() {
            if Setting::find(&axis.key).and_then(|it| it.scheduler).is_some_and(|owner| owner != scheduler) {
                let cause = format!("{} does nothing under the {scheduler} scheduler", axis.key);
                return Err(InputError::new(cause).at(axis.origin.clone()));
            }
            let attempt = |position| {
                let mut point = vec![None; self.tuning.settings.len()];
                point[dimension] = Some(position);
                self.recipe_at(&point)?.build().map(drop)
            };
            if !(0..axis.values.len()).any(|position| attempt(position).is_ok()) {
                return attempt(0);
            }
        }
        Ok(())
    }

    fn recipe_at(&self, point: &Point) -> Result<Recipe, InputError> {
        let chosen = self.tuning.settings.iter().zip(point).filter_map(|(axis, at)| Some(&axis.values[(*at)?]));
        let chosen: Vec<&Change> = chosen.collect();
        Ok(self.study.recipe.with(&rebalanced_siblings(&self.conf, &chosen)?).with(chosen))
    }

    fn sample(&self, recipe: &Recipe, seeds: &[u64]) -> Result<Vec<Sample>, InputError> {
        let objective = &self.tuning.objective;
        let samples = simulate_seeds(recipe, seeds, self.progress, |report| {
            Some(Sample { objective_ms: measure_ms(objective, &report.apps)?, summary: report.summary })
        });
        samples?.into_iter().collect::<Option<_>>().ok_or_else(|| {
            InputError::new(format!("the objective `{objective}` covers no application"))
                .at(Origin::file(&self.study.file))
        })
    }

    fn confirm(&self, winner: &Recipe, seeds: Vec<u64>) -> Result<Confirmation, InputError> {
        let period = self.tuning.confirm_period;
        let sample = |recipe: &Recipe| self.sample(&period.map_or(recipe.clone(), |it| recipe.with_period(it)), &seeds);
        let (before, after) = (sample(&self.study.recipe)?, sample(winner)?);
        let is_finite = before.iter().chain(&after).all(|sample| sample.objective_ms != NEVER);
        let objective = Difference::between(&before, &after, |sample| is_finite.then_some(sample.objective_ms));
        let failings = |samples: &[Sample]| {
            let missed = samples.iter().filter(|sample| !sample.summary.meets_objectives()).count();
            (Score::of(samples).undone, missed)
        };
        // A few very long waits widen the interval. A gain with each of five seeds is as unlikely to be chance.
        let always_gains = before.iter().zip(&after).all(|(before, after)| after.objective_ms < before.objective_ms);
        let is_smaller = match objective.map(|difference| difference.verdict) {
            Some(Verdict::Better) => true,
            Some(Verdict::WithinNoise) => always_gains,
            _ => false,
        };
        let clean_runs = |samples: &[Sample]| samples.iter().filter(|sample| sample.summary.is_success()).count();
        let summaries = |samples: Vec<Sample>| samples.into_iter().map(|sample| sample.summary).collect::<Vec<_>>();
        Ok(Confirmation {
            is_on_other_window: period.is_some(),
            has_other_jobs: period.is_some() || winner.build()?.workload.is_generated(),
            objective,
            clean_runs_before: clean_runs(&before),
            clean_runs_after: clean_runs(&after),
            holds: failings(&after) < failings(&before) || (failings(&after) == failings(&before) && is_smaller),
            effect: Effect::between(&summaries(before), &summaries(after)),
            seeds,
        })
    }
}

/// Capacities in percent must add up to 100. Where some are `chosen`, their siblings share the rest in the
/// proportions that they have now.
fn rebalanced_siblings(conf: &Conf, chosen: &[&Change]) -> Result<Vec<Change>, InputError> {
    let chosen = chosen.iter().filter_map(|change| if let Change::Set(set) = change { Some(set) } else { None });
    let percents: Vec<(&str, f64)> =
        chosen.filter_map(|set| Some((set.key.as_str(), java::real(&set.value)?))).collect();
    let parent_of = |key| Some(Setting::find(key).filter(|it| it.name == "capacity")?.queue?.rsplit_once('.')?.0);
    let mut changes = Vec::new();
    for parent in percents.iter().filter_map(|(key, _)| parent_of(key)).collect::<BTreeSet<_>>() {
        let (mut percent_left, mut others) = (100.0, Vec::new());
        for child in conf.table().list(&format!("{PREFIX}{parent}.queues"))? {
            let key = format!("{PREFIX}{parent}.{child}.capacity");
            match percents.iter().find(|(chosen, _)| *chosen == key) {
                Some((_, percent)) => percent_left -= percent,
                None => {
                    others.extend(conf.table().get(&key)?.and_then(|now| java::real::<f64>(&now)).map(|now| (key, now)))
                }
            }
        }
        let mut weight_left: f64 = others.iter().map(|(_, now)| now).sum();
        for (key, now) in others.into_iter().filter(|(_, now)| *now > 0.0) {
            let percent = (percent_left * now / weight_left * 100.0).round() / 100.0;
            (percent_left, weight_left) = (percent_left - percent, weight_left - now);
            changes.push(Change::Set(Override::new(key, percent)));
        }
    }
    Ok(changes)
}
