//! Why applications waited, and what really happens when the setting behind it is changed.

use std::borrow::Borrow;
use std::fmt;

use serde::Serialize;

use super::grid::seeds_of;
use super::holdup::Holdup;
use super::remedy::{Remedy, Situation, against_all_alike, against_rejection};
use super::{Effect, GroupEffect, Progress, Verdict, in_parallel, simulate_seeds};
use crate::conf::Site;
use crate::model::units::format_duration;
use crate::model::{InputError, Millis, nearest};
use crate::report::{AppRow, AppState, Cause, Measures, Obstacle, RunReport, Summary, counted};
use crate::scenario::{Change, Factor, Study, is_within};

/// The seeds with which each change is tried, unless the scenario says.
const DEFAULT_SEEDS: u32 = 5;
/// A holdup with a smaller share of the waiting is left out, unless it is the largest.
const NOTABLE_SHARE: f64 = 0.1;
/// Applications that are held back for less than this on average have only waited for their first heartbeats.
const BRIEF_MS: Millis = 2000;
const MAX_TRIALS: usize = 5;

/// The applications that a question is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Focus {
    Cluster,
    Queue(String),
    App(String),
}

/// The answer to "why does it wait?". It displays as paragraphs.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// What became of the applications, in sentences.
    pub outcome: Vec<String>,
    /// Whether running applications block each other for ever.
    pub deadlock: bool,
    pub holdups: Vec<Holdup>,
    pub seeds: Vec<u64>,
    pub trials: Vec<Trial>,
}

/// The same workload, run again with a change.
#[derive(Debug, Serialize)]
pub struct Trial {
    /// As lines of a scenario file.
    pub changes: Vec<String>,
    /// On the applications in question.
    pub focus: GroupEffect,
    /// What holds them back most now.
    pub main_wait_cause: Option<Cause>,
    /// Whether some application now never finishes that did before.
    pub new_deadlock: bool,
    pub effect: Effect,
}

/// What is kept of a run.
struct Sample {
    summary: Summary,
    focus: Measures,
}

impl Borrow<Summary> for Sample {
    fn borrow(&self) -> &Summary {
        &self.summary
    }
}

impl Focus {
    fn apps<'a>(&self, report: &'a RunReport) -> Vec<&'a AppRow> {
        let is_meant = |app: &&AppRow| match self {
            Self::Cluster => !app.is_warmup,
            Self::Queue(queue) => !app.is_warmup && is_within(&app.queue, queue),
            Self::App(id) => app.app == *id,
        };
        report.apps.iter().filter(is_meant).collect()
    }

    fn kind_and_name(&self) -> (&'static str, &str) {
        match self {
            Self::Cluster => ("cluster", "root"),
            Self::Queue(queue) => ("queue", queue),
            Self::App(id) => ("application", id),
        }
    }

    fn sample(&self, report: RunReport) -> Sample {
        let apps: Vec<AppRow> =
            self.apps(&report).into_iter().map(|app| AppRow { is_warmup: false, ..app.clone() }).collect();
        Sample { focus: Measures::of(&apps.iter().collect::<Vec<_>>()), summary: report.summary }
    }

    fn not_found(&self, report: &RunReport) -> InputError {
        let (cause, meant) = match self {
            Self::Cluster => ("no application was submitted after the warm-up".into(), None),
            Self::Queue(queue) => (
                format!("no application ran in the queue `{queue}`"),
                nearest(queue, report.summary.queues.iter().map(|queue| queue.queue.as_str())),
            ),
            Self::App(id) => (
                format!("the workload has no application `{id}`"),
                nearest(id, report.apps.iter().map(|app| app.app.as_str())),
            ),
        };
        let help =
            meant.map_or("apps.csv of `yarnsim run` lists them".into(), |name| format!("did you mean `{name}`?"));
        InputError::new(cause).help(help)
    }
}

/// Simulates a scenario, names what held `focus` back, and tries the changes that suggest themselves.
pub fn explain(study: &Study, focus: &Focus, progress: Progress<'_>) -> Result<Explanation, InputError> {
    let (recipe, scenario) = (&study.recipe, study.recipe.build()?);
    let report = simulate_seeds(recipe, &[recipe.seed], progress, |report| report)?.remove(0);
    let apps = focus.apps(&report);
    if apps.is_empty() {
        return Err(focus.not_found(&report));
    }
    let (site, settings) = (Site::read(&scenario.conf)?, scenario.conf.stated()?);
    let has_rival_queues = report.summary.queues.len() > 1;
    let crowding = report.crowding();
    let is_crowded = crowding.is_some();
    let situation =
        Situation { scenario: &scenario, scheduler: site.scheduler, settings: &settings, has_rival_queues, is_crowded };
    let mut holdups = Holdup::rank(&apps, &settings);
    let joint = against_all_alike(&holdups);
    holdups.truncate(holdups.iter().filter(|holdup| holdup.share >= NOTABLE_SHARE).count().max(1));
    holdups.retain(|holdup| {
        holdup.obstacle.cause != Cause::Heartbeat || holdup.held_ms >= BRIEF_MS * apps.len() as Millis
    });

    let mut outcome = vec![headline(focus, &apps)];
    outcome.extend(failures(&apps));
    outcome.extend(crowding.filter(|_| holdups.iter().any(|holdup| holdup.obstacle.cause == Cause::Heartbeat)));
    let mut remedies: Vec<Remedy> = Vec::new();
    let deadlock = Deadlock::find(&report, &apps);
    if let Some(deadlock) = &deadlock {
        outcome.push(deadlock.describe(&situation));
        remedies.extend(situation.against_deadlock(deadlock.queue));
    }
    if apps.iter().any(|app| matches!(app.state, AppState::Failed | AppState::Rejected)) {
        let maximum = site.maximum_allocation;
        remedies.extend(situation.against_refusal((maximum.memory_mb(), maximum.vcores())));
    }
    if let Some(cap) = apps.iter().find_map(|app| situation.cap_that_rejected(app)) {
        outcome.push(format!("The setting is {cap}."));
        remedies.push(against_rejection(&cap));
    }
    let is_apart = |remedy: &Remedy| !joint.iter().any(|all| remedy.iter().all(|change| all.contains(change)));
    let single = holdups.iter().flat_map(|holdup| situation.against(holdup)).filter(is_apart);
    for remedy in joint.iter().cloned().chain(single) {
        if !remedies.contains(&remedy) {
            remedies.push(remedy);
        }
    }
    // A guess that Hadoop would refuse, such as more nodes where all are fixed, is no remedy.
    remedies.retain(|remedy| recipe.with(remedy).build().is_ok());
    remedies.truncate(MAX_TRIALS);
    // With another seed, a drawn workload gives the id to another job.
    let is_drawn = scenario.workload.is_generated() || recipe.load != Factor::ONE;
    let seeds =
        if is_drawn && matches!(focus, Focus::App(_)) { vec![recipe.seed] } else { seeds_of(study, DEFAULT_SEEDS) };
    let deadlock = deadlock.is_some();
    drop(report);
    let mut trials = try_remedies(study, focus, &remedies, &seeds, progress)?;
    // A bolder step that gains nothing more is not worth a paragraph.
    trials.dedup_by(|bolder, first| first.focus.verdict == Verdict::Better && bolder.effect == first.effect);
    Ok(Explanation { outcome, deadlock, holdups, seeds, trials })
}

fn try_remedies(
    study: &Study,
    focus: &Focus,
    remedies: &[Remedy],
    seeds: &[u64],
    progress: Progress<'_>,
) -> Result<Vec<Trial>, InputError> {
    if remedies.is_empty() {
        return Ok(Vec::new());
    }
    let run =
        |changes: &[Change]| simulate_seeds(&study.recipe.with(changes), seeds, progress, |run| focus.sample(run));
    let before = run(&[])?;
    in_parallel(remedies, |remedy| {
        let after = run(remedy)?;
        let runs = || before.iter().zip(&after);
        let pairs: Vec<_> = runs().map(|(before, after)| (&before.focus, &after.focus)).collect();
        let (kind, name) = focus.kind_and_name();
        let unfinished = |sample: &Sample| sample.summary.measures.apps.unfinished;
        Ok(Trial {
            changes: remedy.iter().map(Change::as_toml).collect(),
            focus: GroupEffect::of(kind, name, &pairs),
            main_wait_cause: after[0].focus.main_wait_cause,
            new_deadlock: runs().any(|(before, after)| unfinished(before) == 0 && unfinished(after) > 0),
            effect: Effect::between(&before, &after),
        })
    })
}

fn headline(focus: &Focus, apps: &[&AppRow]) -> String {
    let is_endless = apps.iter().any(|app| app.state == AppState::Unfinished);
    let held = format_duration(apps.iter().map(|app| app.held_ms()).sum());
    let held = if is_endless { format!("{held} before the run was given up") } else { held };
    if let [app] = apps {
        let id = &app.app;
        let wait = app
            .wait_ms
            .map_or("never got a task".into(), |ms| format!("waited {} for its first task", format_duration(ms)));
        let end = app.runtime_ms().map(|ms| format!(" and finished after {}", format_duration(ms))).unwrap_or_default();
        return format!("`{id}` of `{}` in `{}` {wait}{end}. It was held back for {held}.", app.user, app.queue);
    }
    let place = if let Focus::Queue(queue) = focus { format!("`{queue}`") } else { "The cluster".into() };
    let waits = Measures::of(apps).wait.map(|wait| {
        let (median, p95) = (format_duration(wait.p50_ms), format_duration(wait.p95_ms));
        format!(" Half had their first task within {median}, and 95% within {p95}.")
    });
    let count = counted(apps.len() as i64, "application");
    format!("{place} was given {count}.{} Together they were held back for {held}.", waits.unwrap_or_default())
}

/// A sentence for each way in which applications did not succeed, with the first one's reason.
pub(super) fn failures(apps: &[&AppRow]) -> Vec<String> {
    let describe = |state: AppState| {
        let mut ended_so = apps.iter().filter(|app| app.state == state);
        let first = ended_so.next()?;
        let others = Some(ended_so.count()).filter(|count| *count > 0).map(|count| format!(", like {count} more"));
        let reason = first.reason.as_ref().map(|reason| format!(": {}", reason.trim_end_matches('.')));
        Some(format!(
            "`{}` ended as {}{}{}.",
            first.app,
            state.name(),
            others.unwrap_or_default(),
            reason.unwrap_or_default()
        ))
    };
    [AppState::Rejected, AppState::Failed, AppState::Killed, AppState::Unfinished]
        .into_iter()
        .filter_map(describe)
        .collect()
}

/// Applications that have started and can never finish, because each needs room that the others hold.
struct Deadlock<'a> {
    started: usize,
    /// The queue of the first of them.
    queue: &'a str,
}

impl<'a> Deadlock<'a> {
    fn find(report: &'a RunReport, focus: &[&AppRow]) -> Option<Self> {
        let is_stuck = |app: &&AppRow| {
            app.state == AppState::Unfinished && !app.main_obstacle().is_some_and(Obstacle::lacks_nodes)
        };
        let started: Vec<&AppRow> = report.apps.iter().filter(is_stuck).filter(|app| app.start_ms.is_some()).collect();
        let queue = &*started.first().filter(|_| focus.iter().any(is_stuck))?.queue;
        Some(Self { started: started.len(), queue })
    }

    fn describe(&self, situation: &Situation<'_>) -> String {
        let setting = situation.master_share(self.queue).map(|share| format!(" Their share is set by {share}."));
        format!(
            "This is a deadlock: {} started, and none can get a container for its next task. Nothing that runs \
             will end, so no room will come free.{}",
            counted(self.started as i64, "ApplicationMaster"),
            setting.unwrap_or_default()
        )
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outcome.iter().try_for_each(|sentence| writeln!(f, "{sentence}"))?;
        self.holdups.iter().try_for_each(|holdup| writeln!(f, "\n{holdup}"))?;
        if !self.trials.is_empty() {
            let seeds = counted(self.seeds.len() as i64, "seed");
            writeln!(f, "\nThe same workload again, with a change ({seeds}; ± is a 95% interval):")?;
        }
        self.trials.iter().try_for_each(|trial| write!(f, "\n{trial}"))
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changes.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let verdict = match self.focus.verdict {
            _ if self.new_deadlock => "This causes a deadlock",
            Verdict::Better => "This helps",
            Verdict::Worse => "This makes it worse",
            Verdict::Same if self.focus.kind == "cluster" && !self.effect.winners.is_empty() => {
                "This helps some, but not the cluster as a whole"
            }
            Verdict::Same => "This does not help",
            Verdict::WithinNoise => "The seeds disagree too much to tell",
        };
        writeln!(f, "  {verdict}: {}.", self.focus.clauses())?;
        if let Some(cause) = self.main_wait_cause.filter(|cause| *cause != Cause::Heartbeat) {
            writeln!(f, "  Most of the remaining wait is because {} (`{cause}`).", cause.meaning())?;
        }
        writeln!(f, "  {}", self.effect.gains_and_losses())
    }
}
