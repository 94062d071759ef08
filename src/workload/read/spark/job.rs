//! From the attempts of one Spark application to a job.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Attempt, StageRun, Start};
use crate::model::{InputError, Millis};
use crate::workload::read::{Collector, Detail};
use crate::workload::{Framework, Job, Master, Recorded, Stage};

/// The longest that Spark is taken to need for its first executor. The rest was queueing.
const LONGEST_STARTUP_MS: Millis = 60_000;

/// A stage that ran tasks.
struct Run<'a> {
    /// The application's attempt, and the stage's id.
    key: (usize, i64),
    submit_ms: Millis,
    end_ms: Millis,
    stage: &'a StageRun,
}

/// `attempts` are in order of their starts.
pub fn add(id: String, attempts: &[(Start, Attempt)], out: &mut Collector) -> Result<(), InputError> {
    let ((start, first), (_, last)) = (&attempts[0], &attempts[attempts.len() - 1]);
    let (settings, runs) = (&first.settings, runs(attempts));
    let end_ms = last.end_ms.unwrap_or(last.last_ms).max(start.time_ms);
    let first_stage_ms = runs.first().map(|run| run.submit_ms);
    let ready_ms = first.first_executor_ms.into_iter().chain(first_stage_ms).min().unwrap_or(end_ms).max(start.time_ms);
    let idle_from_ms = runs.iter().map(|run| run.end_ms).max().unwrap_or(ready_ms);
    let executors = settings.executors(first.executors, first.executor_cores)?;
    let startup_ms = ready_ms - start.time_ms;
    note(attempts, startup_ms, out);
    let job = Job {
        id,
        name: start.name.clone(),
        user: out.user(start.user.as_deref()),
        queue: out.queue(settings.text("yarn.queue")),
        submit_ms: start.time_ms,
        priority: settings.text("yarn.priority").and_then(|priority| priority.parse().ok()),
        label: settings.text("yarn.am.nodeLabelExpression").map(|label| out.name(label)),
        master: Master {
            size: settings.master_size(start.attempt.is_some())?,
            startup_ms: Some(startup_ms.min(LONGEST_STARTUP_MS)),
            exit_ms: Some((end_ms - idle_from_ms).max(0)),
            ..Master::default()
        },
        stages: {
            let label = settings.text("yarn.executor.nodeLabelExpression").map(|label| out.name(label));
            stages(&runs, ready_ms, &Stage { size: executors.size.clone(), label, ..Stage::default() }, out)?
        },
        framework: Framework::Executors(executors),
        recorded: Recorded {
            runtime_ms: last.end_ms.map(|_| end_ms - start.time_ms),
            kind: Some(out.name("SPARK")),
            ..Recorded::default()
        },
        ..Job::default()
    };
    out.add_real(job, Detail::Tasks)
}

fn note(attempts: &[(Start, Attempt)], startup_ms: Millis, out: &mut Collector) {
    let (first, last) = (&attempts[0].1, &attempts[attempts.len() - 1].1);
    let elsewhere = first.settings.text("master").is_some_and(|url| !url.starts_with("yarn"));
    for (applies, text) in [
        (true, "a Spark job is submitted when its driver started, and keeps the driver's pauses between stages"),
        (attempts.len() > 1, "the attempts of one Spark application are one job, which does the work of each in turn"),
        (last.end_ms.is_none(), "an event log without an end is replayed up to its last task"),
        (startup_ms > LONGEST_STARTUP_MS, "a wait of over a minute for the first executor is taken as queueing"),
        (first.settings.text("executor.memory").is_none(), "no size is stated, so executors have Spark's default 1 GB"),
        (
            first.settings.asks_for_gpus(),
            "executors' GPUs are left out: the log does not say whether YARN counted them",
        ),
        (elsewhere, "a Spark job that did not run on YARN is replayed as if it had"),
    ] {
        out.assume_for(usize::from(applies), "job", text);
    }
}

/// In order of submission.
fn runs(attempts: &[(Start, Attempt)]) -> Vec<Run<'_>> {
    let all = attempts.iter().enumerate().flat_map(|(number, (_, attempt))| {
        attempt.stages.iter().filter_map(move |(&(id, _), stage)| {
            let first_ms = stage.tasks.iter().map(|task| task.0).min()?;
            let last_ms = stage.tasks.iter().map(|task| task.1).max()?;
            let submit_ms = stage.submit_ms.unwrap_or(first_ms);
            Some(Run { key: (number, id), submit_ms, end_ms: stage.complete_ms.unwrap_or(last_ms), stage })
        })
    });
    let mut runs: Vec<Run> = all.collect();
    runs.sort_by_key(|run| run.submit_ms);
    runs
}

/// A stage waits for its parents, and for whichever stage the driver saw end last before submitting it.
fn stages(runs: &[Run], ready_ms: Millis, template: &Stage, out: &mut Collector) -> Result<Vec<Stage>, InputError> {
    let mut positions: FxHashMap<(usize, i64), usize> = FxHashMap::default();
    let mut ends: BTreeSet<(Millis, usize)> = BTreeSet::new();
    let mut stages = Vec::with_capacity(runs.len());
    for (position, run) in runs.iter().enumerate() {
        let before = ends.range(..=(run.submit_ms, usize::MAX)).next_back().copied();
        let parents = run.stage.parents.iter().filter_map(|&parent| positions.get(&(run.key.0, parent)).copied());
        let after: BTreeSet<usize> = parents.chain(before.map(|(_, position)| position)).collect();
        let mut stage = Stage {
            name: out.name(&format!("stage{}", run.key.1)),
            after: after.into_iter().collect(),
            delay_ms: (run.submit_ms - before.map_or(ready_ms, |(end_ms, _)| end_ms)).max(0),
            ..template.clone()
        };
        let mut tasks = run.stage.tasks.clone();
        tasks.sort_unstable();
        tasks.iter().try_for_each(|(from_ms, to_ms)| out.push_tasks(&mut stage.tasks, 1, to_ms - from_ms, &[]))?;
        stages.push(stage);
        positions.insert(run.key, position);
        ends.insert((run.end_ms, position));
    }
    Ok(stages)
}
