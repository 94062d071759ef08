//! How long a job would take with the cluster to itself: the yardstick for slowdown.

use crate::am;
use crate::model::Millis;
use crate::scenario::Timing;
use crate::workload::{Framework, Job, Stage};

/// The ApplicationMaster's start and exit, and the longest chain of stages, with every ask granted at once.
pub(super) fn ideal_runtime_ms(job: &Job, timing: &Timing) -> Millis {
    let mut ends_ms: Vec<Millis> = Vec::with_capacity(job.stages.len());
    for (position, stage) in job.stages.iter().enumerate() {
        let after = stage.after.iter().map(|&earlier| ends_ms[earlier]).max();
        // Reduces follow the maps, whether or not the job says so.
        let is_reduce = position > 0 && matches!(job.framework, Framework::MapReduce(_));
        let ready_ms = if is_reduce { ends_ms[0] } else { after.unwrap_or(0) };
        ends_ms.push(ready_ms.saturating_add(stage.delay_ms).saturating_add(work_ms(stage, &job.framework)));
    }
    let master = &job.master;
    let launch_ms = if job.task_count() == 0 { 0 } else { master.task_launch_ms.unwrap_or(timing.task_launch_ms) };
    let master_ms = master.startup_ms.unwrap_or(timing.master_startup_ms)
        + am::exit_ms(job, timing.master_exit_ms, timing.masters_as_sls);
    ends_ms.into_iter().max().unwrap_or(0).saturating_add(master_ms + launch_ms)
}

fn work_ms(stage: &Stage, framework: &Framework) -> Millis {
    let durations_ms = stage.tasks.durations_ms();
    let longest_ms = durations_ms.clone().max().unwrap_or(0);
    let Framework::Executors(pool) = framework else { return longest_ms };
    let slots = (i64::from(pool.slots) * i64::from(pool.max)).max(1);
    longest_ms.max(durations_ms.fold(0, Millis::saturating_add) / slots)
}
