//! When reduces are asked for, taken back and set to work: slow start, ramp-up and preemption.

use super::{MAP, MapReduceMaster, REDUCE};
use crate::am::{Action, Launch, TaskRef, Topology};
use crate::model::{Millis, NEVER, Resource};

/// The largest share of the job's resources that reduces may hold while maps wait.
const RAMP_UP_LIMIT: f32 = 0.5;
/// The share of the job's resources that starved maps take back at once, if they need that much.
const PREEMPTION_LIMIT: f32 = 0.5;
/// Maps that have waited this long take room from reduces whatever the headroom says.
const UNCONDITIONAL_PREEMPTION_MS: Millis = 300_000;
/// Hadoop ramps on every heartbeat. A job that gets no container and loses none gains little by that, and thousands
/// may wait at once, so it looks only this often.
const QUIET_LOOK_MS: Millis = 30_000;

impl MapReduceMaster {
    /// Whether the headroom could change which reduces are asked for or kept.
    #[inline]
    pub(super) fn watches_headroom(&self) -> bool {
        let is_ramping = self.slow_start_maps == 0 && !self.pending.is_empty();
        self.phases[MAP].waiting > 0 && (is_ramping || self.is_starved())
    }

    /// Whether no map runs, while reduces hold or want room.
    #[inline]
    fn is_starved(&self) -> bool {
        let [maps, reduces] = &self.phases;
        maps.assigned == 0 && reduces.waiting + reduces.assigned > 0
    }

    #[inline]
    pub(super) fn steer_reduces(
        &mut self,
        now: Millis,
        headroom: Resource,
        topology: &Topology,
        actions: &mut Vec<Action>,
    ) {
        self.look_at = NEVER;
        if self.ask_maps_at < NEVER {
            return;
        }
        if self.phases[MAP].done >= self.slow_start_maps {
            self.slow_start_maps = 0;
        }
        if self.watches_headroom() {
            if self.has_asked_headroom {
                self.weigh_headroom(now, headroom, topology, actions);
            }
            let is_urgent = !self.has_asked_headroom || self.is_starved();
            self.look_at = now + if is_urgent { 1 } else { QUIET_LOOK_MS };
        } else if self.slow_start_maps == 0 {
            self.ramp_up(now, i64::MAX, topology);
        }
        if self.phases[MAP].done + self.outputs.lost_count() == self.phases[MAP].total && self.phases[REDUCE].total > 0
        {
            self.set_reduces_to_work(now, actions);
        }
    }

    fn weigh_headroom(&mut self, now: Millis, headroom: Resource, topology: &Topology, actions: &mut Vec<Action>) {
        let [maps, reduces] = &self.phases;
        let limit = headroom + maps.size * maps.assigned.into() + reduces.size * reduces.assigned.into();
        let has_room_for_a_map = self.fit(headroom - reduces.size * reduces.waiting.into(), maps.size) > 0;
        let has_waited_long = now - self.maps_waiting_since > UNCONDITIONAL_PREEMPTION_MS;
        if maps.assigned == 0 && (has_waited_long || !has_room_for_a_map) {
            let wanted =
                self.need(maps.size, reduces.size).max(self.need(share(limit, PREEMPTION_LIMIT), reduces.size));
            let victims = wanted.min(self.need(maps.size * maps.waiting.into(), reduces.size));
            self.ramp_down(i64::MAX);
            return self.preempt(now, victims, topology, actions);
        }
        if self.slow_start_maps > 0 || self.pending.is_empty() {
            return;
        }
        let unfinished_maps = i64::from(maps.waiting + maps.assigned);
        let mut budget = share(limit, (maps.done as f32 / maps.total as f32).min(RAMP_UP_LIMIT));
        if self.fit(limit - budget, maps.size) >= unfinished_maps {
            budget = limit - maps.size * unfinished_maps;
        }
        let more = self.fit(budget - reduces.size * (reduces.waiting + reduces.assigned).into(), reduces.size);
        self.ramp_up(now, more, topology);
        self.ramp_down(-more);
    }

    #[inline]
    fn ramp_up(&mut self, now: Millis, count: i64, topology: &Topology) {
        for _ in 0..count {
            let Some(index) = self.pending.pop_front() else { return };
            self.ask(now, TaskRef { stage: REDUCE as u32, index }, false, topology);
        }
    }

    /// Withdraws the oldest asks for reduces.
    fn ramp_down(&mut self, count: i64) {
        for _ in 0..count {
            let lines = self.phases[REDUCE].lines;
            let Some(task) = lines.into_iter().find_map(|line| self.backlog.take_oldest(line)) else { return };
            self.phases[REDUCE].waiting -= 1;
            if self.speculator.part_twins(task).is_none() {
                self.pending.push_back(task.index);
            }
        }
    }

    /// Stops the reduces that have made the least progress: those that still wait for maps, then the latest to begin.
    fn preempt(&mut self, now: Millis, count: i64, topology: &Topology, actions: &mut Vec<Action>) {
        if self.phases[REDUCE].assigned == 0 {
            return;
        }
        let mut victims: Vec<_> = self
            .running
            .iter()
            .map(|(id, attempt)| (if attempt.end == NEVER { 0 } else { NEVER - attempt.start }, id))
            .collect();
        victims.sort_unstable();
        for (_, container) in victims.into_iter().take(count.max(0) as usize) {
            if let Some(attempt) = self.stop(container, actions) {
                self.retry(now, attempt.task, topology);
            }
        }
    }

    /// Each map has been done once. A reduce that started after an output was lost waits until that is made again.
    fn set_reduces_to_work(&mut self, now: Millis, actions: &mut Vec<Action>) {
        self.reduce_from = self.reduce_from.min(now + self.assignment.stage(REDUCE as u32).delay_ms);
        let earliest_loss = self.outputs.earliest_loss();
        while let Some(container) =
            self.shuffling.pop_front_if(|id| self.running.get_mut(*id).is_none_or(|it| it.start <= earliest_loss))
        {
            let Some(attempt) = self.running.get_mut(container) else { continue };
            let (task, node, distance) = (attempt.task, attempt.node, attempt.distance);
            let duration_ms = self.assignment.duration_ms(task);
            attempt.start = attempt.start.max(self.reduce_from).max(now);
            attempt.end = attempt.start + duration_ms;
            self.speculator.note_end(REDUCE, container, attempt.end, self.phases[REDUCE].waiting);
            let launch = Launch { container, node, task, slot: None, duration_ms, distance };
            actions.push(Action::Run(launch, attempt.start - now));
        }
    }

    /// How many containers of a size fit in some room, which may be negative.
    fn fit(&self, room: Resource, size: Resource) -> i64 {
        self.counted(size).map(|kind| room[kind] / size[kind]).min().unwrap_or(i32::MAX.into())
    }

    /// How many containers of a size it takes to free some room.
    fn need(&self, room: Resource, size: Resource) -> i64 {
        self.counted(size).map(|kind| (room[kind] + size[kind] - 1) / size[kind]).max().unwrap_or(1)
    }

    fn counted(&self, size: Resource) -> impl Iterator<Item = usize> {
        let last = if self.assignment.counts_vcores { Resource::VCORES } else { Resource::MEMORY };
        (Resource::MEMORY..=last).filter(move |kind| size[*kind] > 0)
    }
}

fn share(whole: Resource, fraction: f32) -> Resource {
    whole.map(|amount| (amount as f64 * f64::from(fraction)) as i64)
}
