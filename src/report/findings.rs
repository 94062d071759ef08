//! What a run showed, in sentences for a reader who will not study the charts.

use serde::{Deserialize, Serialize};

use super::cause::counted;
use super::table::format_percent;
use super::{AppRow, AppState, Cause, Entry, Obstacle, RunReport, SloResult, Summary, Tone, ratio};
use crate::model::units::format_duration;

/// A share of the cluster or of the work that is too small to mention.
const NOTABLE_SHARE: f64 = 0.02;
/// The share of its memory at which a cluster counts as full.
const FULL_SHARE: f64 = 0.9;
/// A share of the waiting that earns its cause a sentence.
const LARGE_SHARE: f64 = 0.25;

/// One or two sentences. Text between backticks is a name or a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub tone: Tone,
    pub text: String,
}

impl<T: Into<String>> From<T> for Finding {
    fn from(text: T) -> Self {
        Self { tone: Tone::Plain, text: text.into() }
    }
}

impl Finding {
    fn new(tone: Tone, text: String) -> Self {
        Self { tone, text }
    }
}

impl RunReport {
    /// The findings, the gravest first.
    pub fn findings(&self) -> Vec<Finding> {
        let summary = &self.summary;
        let mut findings = self.outcomes();
        findings.extend(summary.slos.iter().map(SloResult::finding));
        findings.extend(deadlines(summary).into_iter().chain(waits(summary)).chain(causes(summary)));
        findings.extend(
            self.crowding().filter(|_| summary.measures.main_wait_cause == Some(Cause::Heartbeat)).map(Finding::from),
        );
        findings.extend([idle_room(summary), lost_work(summary), replay(summary)].into_iter().flatten());
        findings
    }

    /// Says what `heartbeat` means here, if the cluster was all but full while applications waited.
    pub(crate) fn crowding(&self) -> Option<String> {
        let share = self.timeline.memory_share_while_held();
        (share >= FULL_SHARE).then(|| {
            format!(
                "The cluster was in effect full: {} of its memory was in use while applications waited. A small ask \
                 counts under `heartbeat` whenever some node has room for it, even if others keep taking that room.",
                format_percent(share)
            )
        })
    }

    fn outcomes(&self) -> Vec<Finding> {
        let measures = &self.summary.measures;
        let all = counted(measures.apps.submitted as i64, "application");
        if measures.apps.succeeded == measures.apps.submitted {
            let text = format!("Nothing was left undone: {all} finished in {}.", format_duration(measures.makespan_ms));
            return vec![Finding::new(Tone::Good, text)];
        }
        let outcome = |(state, verb): (AppState, &str)| {
            let apps: Vec<&AppRow> = self.apps.iter().filter(|app| app.state == state).collect();
            let first = apps.first()?;
            let held_back = first.main_obstacle().map(Obstacle::meaning);
            let why =
                first.reason.as_deref().or(held_back.as_deref()).map(|why| format!(": {}", why.trim_end_matches('.')));
            let text =
                format!("{} of {all} {verb}. The first was `{}`{}.", apps.len(), first.app, why.unwrap_or_default());
            Some(Finding::new(Tone::Bad, text))
        };
        let verbs = [
            (AppState::Unfinished, "never finished"),
            (AppState::Rejected, "got rejected"),
            (AppState::Failed, "failed"),
            (AppState::Killed, "got killed"),
        ];
        verbs.into_iter().filter_map(outcome).collect()
    }
}

impl SloResult {
    /// The result as a sentence.
    pub fn finding(&self) -> Finding {
        let actual = match self.actual_ms {
            Some(ms) => format!("was {}", format_duration(ms)),
            None if self.is_endless => "was endless".into(),
            None => "covers no application".into(),
        };
        let (verdict, max) = (if self.met { "met" } else { "missed" }, format_duration(self.max_ms));
        Finding::new(
            Tone::of(self.met),
            format!("SLO {verdict}: `{}` {actual}, against a limit of {max}.", self.measure),
        )
    }
}

fn deadlines(summary: &Summary) -> Option<Finding> {
    let deadlines = summary.measures.deadlines;
    let all = counted((deadlines.met + deadlines.missed) as i64, "deadline");
    match (deadlines.met, deadlines.missed) {
        (0, 0) => None,
        (_, 0) => Some(Finding::new(Tone::Good, format!("No miss among {all}."))),
        (_, missed) => Some(Finding::new(Tone::Bad, format!("{missed} of {all} missed."))),
    }
}

fn waits(summary: &Summary) -> Option<Finding> {
    let wait = summary.measures.wait?;
    let (median, p95) = (format_duration(wait.p50_ms), format_duration(wait.p95_ms));
    let mut text = format!("Half of the applications had their first task within {median}, and 95% within {p95}.");
    let slowest = summary.queues.iter().filter_map(|queue| Some((queue.measures.wait?.p95_ms, &queue.queue))).max();
    if let Some((p95_ms, queue)) = slowest.filter(|(p95_ms, _)| *p95_ms > wait.p95_ms) {
        text += &format!(" Waits were longest in `{queue}`, where that took {}.", format_duration(p95_ms));
    }
    Some(text.into())
}

/// The main cause, and any other with a large share.
fn causes(summary: &Summary) -> Vec<Finding> {
    let total_ms = summary.measures.total_held_ms() as f64;
    let mut shares: Vec<_> =
        summary.measures.held_ms.iter().map(|(cause, &ms)| (*cause, ratio(ms as f64, total_ms))).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let large = shares.iter().enumerate().take_while(|(rank, (_, share))| *rank == 0 || *share >= LARGE_SHARE);
    large.map(|(_, &(cause, share))| cause_finding(summary, cause, share)).collect()
}

fn cause_finding(summary: &Summary, cause: Cause, share: f64) -> Finding {
    let worst_queue = summary.queues.iter().max_by_key(|queue| queue.measures.held_ms.get(&cause));
    let sample = worst_queue
        .and_then(|queue| Some((&queue.queue, queue.obstacles.iter().find(|obstacle| obstacle.cause == cause)?)));
    let (meaning, detail) = match sample {
        Some((queue, Obstacle { setting: Some(setting), limit: Some(limit), .. })) => {
            (cause.meaning(), format!(" In `{queue}` the limit was {limit}, set by `{setting}`."))
        }
        Some((queue, obstacle)) if obstacle.meaning() != cause.meaning() => {
            ("no node had room", format!(" For `{queue}`, {}.", obstacle.meaning()))
        }
        _ => (cause.meaning(), String::new()),
    };
    format!("{} of all waiting was because {meaning} (`{cause}`).{detail}", format_percent(share)).into()
}

fn idle_room(summary: &Summary) -> Option<Finding> {
    let used = summary.utilisation;
    let mut text = format!("On average {} of the cluster's memory was in use.", format_percent(used.memory));
    for (share, what) in
        [(used.stranded, "left in pieces that no container can use"), (used.reserved, "idle under reservations")]
    {
        if share >= NOTABLE_SHARE {
            text += &format!(" Another {} was {what}.", format_percent(share));
        }
    }
    let is_a_limit =
        |cause| matches!(cause, Cause::MaxRunningApps | Cause::AmLimit | Cause::UserLimit | Cause::QueueMax);
    if summary.measures.main_wait_cause.is_some_and(is_a_limit) {
        text += " The main wait came from a setting, while nodes had room.";
    }
    (summary.measures.containers > 0).then(|| text.into())
}

fn lost_work(summary: &Summary) -> Option<Finding> {
    let lost = summary.lost_work;
    let share = |mb_seconds: i64| format_percent(ratio(mb_seconds as f64, summary.measures.memory_mb_seconds as f64));
    let parts = [(lost.preempted_mb_seconds, "preemption"), (lost.failed_mb_seconds, "failures")];
    let parts = parts.iter().filter(|(mb_seconds, _)| *mb_seconds > 0);
    let parts: Vec<String> = parts.map(|(mb_seconds, what)| format!("{} to {what}", share(*mb_seconds))).collect();
    let containers = counted(lost.containers as i64, "container");
    (!parts.is_empty())
        .then(|| format!("{containers} ended early. Of all the work done, that lost {}.", parts.join(" and ")).into())
}

fn replay(summary: &Summary) -> Option<Finding> {
    let replay = summary.replay?;
    let mut text = format!(
        "Against the trace's own record of {}, half of the runtimes are within {} and 95% within {}.",
        counted(replay.apps as i64, "application"),
        format_percent(replay.runtime_absolute_error_p50),
        format_percent(replay.runtime_absolute_error_p95),
    );
    if let Some(error) = replay.memory_mb_seconds_error {
        let side = if error < 0.0 { "below" } else { "above" };
        text += &format!(" Total MB-seconds are {} {side} the record.", format_percent(error.abs()));
    }
    Some(text.into())
}

/// Which runs left applications undone or missed an SLO, or that none did.
pub(super) fn failures_across(entries: &[Entry]) -> Vec<Finding> {
    let failing = |what: &str, fails: fn(&Summary) -> bool| {
        let names: Vec<String> =
            entries.iter().filter(|entry| fails(&entry.summary)).map(|entry| format!("`{}`", entry.name)).collect();
        let who = if names.len() > 4 { format!("{} of {} runs", names.len(), entries.len()) } else { names.join(", ") };
        (!names.is_empty()).then(|| Finding::new(Tone::Bad, format!("{what} in {who}.")))
    };
    let undone =
        failing("Some applications did not succeed", |run| run.measures.apps.succeeded < run.measures.apps.submitted);
    let missed = failing("An SLO was missed", |run| run.slos.iter().any(|slo| !slo.met));
    let late = failing("A deadline was missed", |run| run.measures.deadlines.missed > 0);
    let undone = undone.unwrap_or_else(|| Finding::new(Tone::Good, "Every application succeeded in every run.".into()));
    [Some(undone), missed, late].into_iter().flatten().collect()
}
