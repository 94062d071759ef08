//! The fewest nodes that meet a scenario's objectives, or the most load that its cluster holds.

mod show;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::explain::failures;
use super::grid::seeds_of;
use super::holdup::Holdup;
use super::{Boundary, Progress, in_parallel, simulate_seeds};
use crate::model::{InputError, Origin};
use crate::report::{AppRow, Cause, RunReport, SloResult, Summary};
use crate::scenario::{Change, Factor, MAX_NODES, Recipe, Shape, Study};

/// The seeds that each size must pass with, unless the scenario says.
const DEFAULT_SEEDS: u32 = 3;
/// The search gives up at this many times the scenario's nodes, or at [`LEAST_CEILING`] if that is more.
const CEILING_FACTOR: u32 = 64;
const LEAST_CEILING: u32 = 10_000;
/// About a quarter more load.
const FIRST_LOAD_STRIDE: u32 = 16;

/// What to search for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    FewestNodes,
    MostLoad,
}

/// The answers for every shape and growth factor.
#[derive(Debug, Serialize)]
pub struct Sizes {
    /// Of the best answer for the first growth factor: the cheapest, or else the smallest. `None` if nothing passes.
    pub nodes: Option<u32>,
    pub load: Option<f64>,
    pub goal: Goal,
    pub seeds: Vec<u64>,
    pub answers: Vec<Answer>,
}

/// The result of one search.
#[derive(Debug, Serialize)]
pub struct Answer {
    pub shape: Option<String>,
    pub growth: f64,
    pub found: Option<Found>,
    /// Whether it is the best of the shapes for its growth factor.
    pub is_best: bool,
    /// Why nothing passes, or what to know before trusting the answer, in sentences.
    pub remarks: Vec<String>,
    /// The runs with the scenario's own seed, by the number of nodes or the load.
    #[serde(skip)]
    pub tried: Vec<(f64, Summary)>,
}

/// A cluster and load that pass with every seed.
#[derive(Debug, Serialize)]
pub struct Found {
    pub nodes: u32,
    pub load: f64,
    /// The price of the nodes that are not fixed.
    pub cost: Option<f64>,
    /// The worst result of each SLO over the seeds.
    pub slos: Vec<SloResult>,
    pub memory_utilisation: f64,
    pub main_wait_cause: Option<Cause>,
}

/// Searches for each of the scenario's shapes and growth factors.
pub fn size(study: &Study, goal: Goal, progress: Progress<'_>) -> Result<Sizes, InputError> {
    let mut seeds = seeds_of(study, DEFAULT_SEEDS);
    seeds.retain(|seed| *seed != study.recipe.seed);
    seeds.insert(0, study.recipe.seed);
    let (growths, shapes) = (&study.sizing.growth, &study.sizing.shapes);
    let growths = if growths.is_empty() || goal == Goal::MostLoad { &[Factor::ONE][..] } else { growths };
    let shapes: Vec<Option<&Shape>> = if shapes.is_empty() { vec![None] } else { shapes.iter().map(Some).collect() };
    let questions: Vec<_> = growths.iter().flat_map(|growth| shapes.iter().map(|shape| (*growth, *shape))).collect();
    let mut answers = in_parallel(&questions, |&(growth, shape)| {
        let in_file = |cause| InputError::new(cause).at(Origin::file(&study.file));
        let load = Factor::try_from(study.recipe.load.get() * growth.get()).map_err(in_file)?;
        let recipe = study.recipe.with_shape(shape).with(&[Change::Load(load)]);
        let search = Search { ladder: Ladder::new(goal), recipe, seeds: &seeds, progress, probes: BTreeMap::new() };
        search.answer(shape, growth).map_err(|mut error| {
            error.cause.extend(shape.map(|shape| format!(" (with the shape `{}`)", shape.name)));
            error.at(Origin::file(&study.file))
        })
    })?;
    for rivals in answers.chunks_mut(shapes.len()) {
        mark_best(rivals, goal);
    }
    let best = answers[..shapes.len()].iter().find(|answer| answer.is_best).and_then(|answer| answer.found.as_ref());
    Ok(Sizes { nodes: best.map(|found| found.nodes), load: best.map(|found| found.load), goal, seeds, answers })
}

fn mark_best(rivals: &mut [Answer], goal: Goal) {
    let are_priced = rivals.iter().filter_map(|answer| answer.found.as_ref()).all(|found| found.cost.is_some());
    let badness = |found: &Found| match (goal, found.cost.filter(|_| are_priced)) {
        (Goal::FewestNodes, cost) => cost.unwrap_or(found.nodes.into()),
        (Goal::MostLoad, cost) => cost.unwrap_or(1.0) / found.load,
    };
    let ranked = rivals.iter_mut().filter_map(|answer| Some((badness(answer.found.as_ref()?), answer)));
    if let Some((_, best)) = ranked.min_by(|a, b| a.0.total_cmp(&b.0)) {
        best.is_best = true;
    }
}

/// Numbers the candidates so that a greater number has more room for its work.
enum Ladder {
    Nodes,
    /// From 99 down to 0.01, in steps of 1% to 2.5%.
    Loads(Vec<Factor>),
}

impl Ladder {
    fn new(goal: Goal) -> Self {
        let decade = || (100..200).step_by(2).chain((200..500).step_by(5)).chain((500..1000).step_by(10));
        let loads =
            [10_000.0, 1000.0, 100.0, 10.0].into_iter().flat_map(|scale| decade().map(move |n| f64::from(n) / scale));
        let mut loads: Vec<Factor> = loads.filter_map(|load| load.try_into().ok()).collect();
        loads.reverse();
        if goal == Goal::FewestNodes { Self::Nodes } else { Self::Loads(loads) }
    }

    /// The range to search, where to start and the first stride.
    fn bounds(&self, recipe: &Recipe) -> (RangeInclusive<u32>, u32, u32) {
        match self {
            Self::Nodes => {
                let (start, least) = (recipe.node_count(), recipe.fixed_node_count().max(1));
                (least..=start.saturating_mul(CEILING_FACTOR).clamp(LEAST_CEILING, MAX_NODES), start, start / 4)
            }
            Self::Loads(loads) => {
                let start = loads.partition_point(|load| load.get() > recipe.load.get());
                (0..=loads.len() as u32 - 1, start as u32, FIRST_LOAD_STRIDE)
            }
        }
    }

    fn change(&self, rung: u32) -> Change {
        match self {
            Self::Nodes => Change::Nodes(rung),
            Self::Loads(loads) => Change::Load(loads[rung as usize]),
        }
    }

    fn value(&self, rung: u32) -> f64 {
        match self {
            Self::Nodes => rung.into(),
            Self::Loads(loads) => loads[rung as usize].get(),
        }
    }

    fn name(&self, rung: u32) -> String {
        match self {
            Self::Nodes => crate::report::counted(rung.into(), "node"),
            Self::Loads(_) => format!("a load of {}", self.value(rung)),
        }
    }
}

struct Search<'a> {
    ladder: Ladder,
    recipe: Recipe,
    seeds: &'a [u64],
    progress: Progress<'a>,
    /// For each rung tried, the runs with the first seed or with all.
    probes: BTreeMap<u32, Vec<Summary>>,
}

impl Search<'_> {
    fn answer(mut self, shape: Option<&Shape>, growth: Factor) -> Result<Answer, InputError> {
        let mut boundary = self.find(Summary::is_success)?;
        let mut remarks = Vec::new();
        if boundary.least.is_none() {
            // An application that fails at any size, such as a rejected one, need not hide the answer.
            boundary = self.find(Summary::meets_objectives)?;
            remarks = self.blockers(&boundary)?;
        }
        let misses: Vec<String> = boundary.failures_above().into_iter().map(|rung| self.ladder.name(rung)).collect();
        if !misses.is_empty() {
            remarks.push(format!("The margin is thin: with more room it missed again, at {}.", misses.join(", ")));
        }
        let found = boundary.least.map(|rung| self.found(rung, shape));
        let tried = self.probes.into_iter().map(|(rung, mut runs)| (self.ladder.value(rung), runs.swap_remove(0)));
        let shape = shape.map(|shape| shape.name.clone());
        Ok(Answer { shape, growth: growth.get(), found, is_best: false, remarks, tried: tried.collect() })
    }

    /// One seed finds the neighbourhood of the answer, so the others are spent only there.
    fn find(&mut self, passes: fn(&Summary) -> bool) -> Result<Boundary, InputError> {
        let (range, start, stride) = self.ladder.bounds(&self.recipe);
        let mut search = |from, stride, seeds: usize| {
            Boundary::find(range.clone(), from, stride, |rung| {
                // Such as a cluster too small to have the node that a fault names.
                let is_impossible = rung != start && self.recipe.with(&[self.ladder.change(rung)]).build().is_err();
                Ok(!is_impossible && self.passes(rung, 1, passes)? && self.passes(rung, seeds, passes)?)
            })
        };
        let rough = search(start, stride, 1)?;
        match rough.least {
            Some(least) => search(least, 1, usize::MAX),
            None => Ok(rough),
        }
    }

    /// Whether a rung passes with the first `count` seeds. No run is made twice.
    fn passes(&mut self, rung: u32, count: usize, passes: fn(&Summary) -> bool) -> Result<bool, InputError> {
        let recipe = self.recipe.with(&[self.ladder.change(rung)]);
        let runs = self.probes.entry(rung).or_default();
        let untried: Vec<u64> = self.seeds.iter().copied().take(count).skip(runs.len()).collect();
        runs.extend(simulate_seeds(&recipe, &untried, self.progress, |report| report.summary)?);
        require_an_objective(&runs[0])?;
        Ok(runs.iter().take(count).all(passes))
    }

    fn found(&self, rung: u32, shape: Option<&Shape>) -> Found {
        let (recipe, runs) = (self.recipe.with(&[self.ladder.change(rung)]), &self.probes[&rung]);
        let worst =
            |slo| runs.iter().map(|run| &run.slos[slo]).max_by_key(|result: &&SloResult| result.actual_ms).cloned();
        let bought = recipe.node_count() - recipe.fixed_node_count();
        Found {
            nodes: recipe.node_count(),
            load: recipe.load.get(),
            cost: shape
                .and_then(|shape| shape.price)
                .map(|price| (price.0 * f64::from(bought) * 100.0).round() / 100.0),
            slos: (0..runs[0].slos.len()).filter_map(worst).collect(),
            memory_utilisation: runs[0].utilisation.memory,
            main_wait_cause: runs[0].measures.main_wait_cause,
        }
    }

    /// What still goes wrong at the answer or, without one, with the most room that was tried.
    fn blockers(&self, boundary: &Boundary) -> Result<Vec<String>, InputError> {
        let Some(rung) = boundary.least.or(self.probes.keys().next_back().copied()) else { return Ok(Vec::new()) };
        let seed = self.probes[&rung].iter().find(|run| !run.is_success()).map_or(self.seeds[0], |run| run.seed);
        let recipe = self.recipe.with(&[self.ladder.change(rung)]);
        let report = simulate_seeds(&recipe, &[seed], self.progress, |report| report)?.remove(0);
        let mut remarks = vec![match boundary.least {
            Some(_) => {
                "The objectives hold, but more room does not save every application, so `run` exits with 1.".into()
            }
            None => format!("More room does not help. Even with {}:", self.ladder.name(rung)),
        }];
        remarks.extend(failures(&report.apps.iter().collect::<Vec<_>>()));
        remarks.extend(limits_in_the_way(&recipe, &report)?);
        Ok(remarks)
    }
}

fn require_an_objective(run: &Summary) -> Result<(), InputError> {
    if run.slos.is_empty() && run.measures.deadlines == Default::default() {
        return Err(InputError::new("the scenario has no SLO and no deadline to size the cluster for")
            .help("add [[slo]] with, for example, metric = \"wait_p95\" and max = \"2m\""));
    }
    Ok(())
}

/// For each missed objective, what held its applications back.
fn limits_in_the_way(recipe: &Recipe, report: &RunReport) -> Result<Vec<String>, InputError> {
    let scenario = recipe.build()?;
    let settings = scenario.conf.stated()?;
    let why = |is_covered: &dyn Fn(&AppRow) -> bool| {
        let apps: Vec<&AppRow> = report.apps.iter().filter(|app| !app.is_warmup && is_covered(app)).collect();
        match Holdup::rank(&apps, &settings).iter().find(|holdup| holdup.obstacle.cause != Cause::Heartbeat) {
            Some(holdup) => format!(" Applications wait because {}", holdup.reason()),
            None if apps.is_empty() || apps.iter().any(|app| app.runtime_ms().is_none()) => String::new(),
            None => " No limit is in the way: start-up, heartbeats and the work itself take that long.".into(),
        }
    };
    let missed = scenario.slos.iter().zip(&report.summary.slos).filter(|(_, result)| !result.met);
    let mut remarks: Vec<String> = missed
        .map(|(slo, result)| result.finding().text + &why(&|app| slo.measure.covers(&app.queue, &app.user)))
        .collect();
    if report.summary.measures.deadlines.missed > 0 {
        let late = report.summary.measures.deadlines.missed;
        remarks.push(format!("Deadlines missed: {late}.{}", why(&|app| app.met_deadline() == Some(false))));
    }
    Ok(remarks)
}
