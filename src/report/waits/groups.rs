//! The groups of waiting applications, with their clocks.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Key;
use super::judge::Verdict;
use crate::model::{AppId, Millis};
use crate::report::Cause;

/// Time by cause, each with the latest verdict that gave that cause.
#[derive(Clone, Debug, Default)]
pub(super) struct Clocks(pub SmallVec<(Millis, Verdict), 2>);

impl Clocks {
    pub fn add(&mut self, ms: Millis, verdict: Verdict) {
        match self.0.iter_mut().find(|(_, known)| known.cause == verdict.cause) {
            Some(clock) => *clock = (clock.0 + ms, verdict),
            None if ms > 0 => self.0.push((ms, verdict)),
            None => {}
        }
    }

    pub fn readings(&self) -> [Millis; Cause::ALL.len()] {
        let mut readings = [0; Cause::ALL.len()];
        self.0.iter().for_each(|(ms, verdict)| readings[verdict.cause as usize] = *ms);
        readings
    }
}

pub(super) struct Group {
    pub members: BTreeSet<AppId>,
    pub verdict: Verdict,
    /// The clocks have been run up to this moment.
    run_until: Millis,
    pub clocks: Clocks,
}

impl Group {
    pub fn run_clock(&mut self, now: Millis) {
        if now > self.run_until {
            self.clocks.add(now - std::mem::replace(&mut self.run_until, now), self.verdict);
        }
    }
}

/// What every sample reads of every group. Thousands are judged only now and then, so this is kept apart.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    pub key: Key,
    /// That of its verdict.
    pub cause: Cause,
    pub last_joined_at: Millis,
    pub judged_at: Millis,
}

/// In no particular order. A group has the same position in both lists.
#[derive(Default)]
pub(super) struct Groups {
    pub headings: Vec<Heading>,
    pub groups: Vec<Group>,
    positions: FxHashMap<Key, usize>,
}

impl Groups {
    pub fn verdict(&self, key: &Key) -> Verdict {
        self.groups[self.positions[key]].verdict
    }

    /// Adds a member, and returns the readings of its group's clocks. A new group needs a verdict.
    pub fn join(
        &mut self,
        now: Millis,
        app: AppId,
        key: Key,
        judge: impl FnOnce() -> Verdict,
    ) -> [Millis; Cause::ALL.len()] {
        let position = *self.positions.entry(key).or_insert_with(|| {
            let verdict = judge();
            self.headings.push(Heading { key, cause: verdict.cause, last_joined_at: now, judged_at: now });
            self.groups.push(Group { members: BTreeSet::new(), verdict, run_until: now, clocks: Clocks::default() });
            self.groups.len() - 1
        });
        self.headings[position].last_joined_at = now;
        let group = &mut self.groups[position];
        group.run_clock(now);
        group.members.insert(app);
        group.clocks.readings()
    }

    /// Removes a member, after `charge` has read its group's clocks.
    pub fn leave(&mut self, now: Millis, app: AppId, key: &Key, charge: impl FnOnce(&Clocks)) {
        let position = self.positions[key];
        let group = &mut self.groups[position];
        group.run_clock(now);
        charge(&group.clocks);
        group.members.remove(&app);
        if group.members.is_empty() {
            self.positions.remove(key);
            self.groups.swap_remove(position);
            self.headings.swap_remove(position);
            self.positions.extend(self.headings.get(position).map(|moved| (moved.key, position)));
        }
    }
}
