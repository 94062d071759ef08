//! Wait causes. Applications that the scheduler would treat alike form a group, which has one clock for each cause.
//!
//! An application joins and leaves at exact moments, and is charged what the clocks ran in between. Which clock runs
//! is judged when a group forms and at each sample, so the cost follows the groups and not the applications.

mod judge;
#[cfg(feature = "executor")]
mod now;
mod room;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::judge::{Judge, Preference, Verdict};
#[cfg(feature = "executor")]
pub use self::now::WaitsNow;
use self::room::Room;
use super::{Cause, Obstacle, Wait};
use crate::conf::Conf;
use crate::model::{AppId, AppTable, Depth, InputError, Millis, PartitionId, QueueId, SizeId, UserId};
use crate::rm::{App, AttemptState, Cluster, Demand, ResourceManager};

/// How often applications that wait for their ApplicationMaster can be split off from younger ones.
const MAX_SENIORITY: u8 = 3;
/// Among more groups than this, one is judged again only after a part of the time that its newest member has waited.
const CROWD: usize = 500;
const PARTS_OF_A_WAIT: Millis = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    queue: QueueId,
    user: UserId,
    size: SizeId,
    partition: PartitionId,
    preference: Preference,
    /// `Some` while waiting for an ApplicationMaster. Caps release the oldest first, so those can differ in cause.
    seniority: Option<u8>,
}

impl Key {
    /// The group of an application's most urgent unmet ask.
    fn of(app: &App) -> Option<Self> {
        let asks = &app.attempt.asks;
        let table = &asks[*asks.active().first()?];
        let preference = match table.any.relax {
            false => Preference::Required,
            true if table.row_count() > 1 => Preference::Preferred,
            true => Preference::Anywhere,
        };
        let seniority = (app.attempt.state == AttemptState::Scheduled).then_some(0);
        Some(Self {
            queue: app.queue,
            user: app.user,
            size: table.any.size,
            partition: table.partition,
            preference,
            seniority,
        })
    }

    fn ask(&self) -> Demand {
        Demand { count: 1, size: self.size, partition: self.partition }
    }
}

/// Time by cause, each with the latest verdict that gave that cause.
#[derive(Clone, Debug, Default)]
struct Clocks(SmallVec<(Millis, Verdict), 2>);

impl Clocks {
    fn add(&mut self, ms: Millis, verdict: Verdict) {
        match self.0.iter_mut().find(|(_, known)| known.cause == verdict.cause) {
            Some(clock) => *clock = (clock.0 + ms, verdict),
            None if ms > 0 => self.0.push((ms, verdict)),
            None => {}
        }
    }

    fn readings(&self) -> [Millis; Cause::ALL.len()] {
        let mut readings = [0; Cause::ALL.len()];
        self.0.iter().for_each(|(ms, verdict)| readings[verdict.cause as usize] = *ms);
        readings
    }
}

struct Group {
    members: BTreeSet<AppId>,
    verdict: Verdict,
    /// The clocks have been run up to this moment.
    run_until: Millis,
    last_joined_at: Millis,
    judged_at: Millis,
    clocks: Clocks,
}

impl Group {
    fn run_clock(&mut self, now: Millis) {
        if now > self.run_until {
            self.clocks.add(now - std::mem::replace(&mut self.run_until, now), self.verdict);
        }
    }
}

#[derive(Default)]
struct Account {
    /// Its group, and that group's clocks when it joined.
    membership: Option<(Key, [Millis; Cause::ALL.len()])>,
    charged: Clocks,
}

/// An unmet ask that something other than the scheduler's own pace keeps waiting.
pub(super) struct Blocked {
    pub queue: QueueId,
    pub ask: Demand,
}

pub(super) struct Waits {
    pub room: Room,
    judge: Judge,
    groups: FxHashMap<Key, Group>,
    accounts: AppTable<Account>,
    /// Many applications meet the same obstacle, and their rows share it.
    obstacles: FxHashSet<Arc<Obstacle>>,
}

impl Waits {
    pub(super) fn new(conf: &Conf) -> Result<Self, InputError> {
        Ok(Self {
            room: Room::default(),
            judge: Judge::new(conf)?,
            groups: FxHashMap::default(),
            accounts: AppTable::default(),
            obstacles: FxHashSet::default(),
        })
    }

    pub(super) fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// Files an application under its most urgent unmet ask, if it has one.
    pub(super) fn regroup(&mut self, now: Millis, rm: &ResourceManager, app: AppId) {
        if self.accounts.get(app).is_none() {
            self.accounts.insert(app, Account::default());
        }
        let key = rm.cluster().apps.get(app).and_then(Key::of);
        if self.accounts[app].membership.map(|(key, _)| key) != key {
            self.leave(now, app);
            key.into_iter().for_each(|key| self.join(now, rm, app, key));
        }
    }

    fn join(&mut self, now: Millis, rm: &ResourceManager, app: AppId, key: Key) {
        let group = self.groups.entry(key).or_insert_with(|| {
            self.room.refresh(rm);
            let verdict = self.judge.verdict(rm, &mut self.room, &rm.cluster().apps[app], key.ask(), key.preference);
            Group {
                members: BTreeSet::new(),
                verdict,
                run_until: now,
                last_joined_at: now,
                judged_at: now,
                clocks: Clocks::default(),
            }
        });
        group.run_clock(now);
        group.members.insert(app);
        group.last_joined_at = now;
        self.accounts[app].membership = Some((key, group.clocks.readings()));
    }

    fn leave(&mut self, now: Millis, app: AppId) {
        let Some(account) = self.accounts.get_mut(app) else { return };
        let Some((key, at_joining)) = account.membership.take() else { return };
        let group = self.groups.get_mut(&key).expect("a group lasts as long as it has members");
        group.run_clock(now);
        for &(ms, verdict) in group.clocks.0.iter().filter(|(ms, verdict)| *ms > at_joining[verdict.cause as usize]) {
            account.charged.add(ms - at_joining[verdict.cause as usize], verdict);
        }
        group.members.remove(&app);
        if group.members.is_empty() {
            self.groups.remove(&key);
        }
    }

    /// Judges the groups afresh, each by its youngest member.
    pub(super) fn sample(&mut self, now: Millis, rm: &ResourceManager) {
        self.room.refresh(rm);
        let apps = &rm.cluster().apps;
        let mut seniors = Vec::new();
        let is_crowded = self.groups.len() > CROWD;
        let is_due =
            |group: &Group| !is_crowded || (now - group.judged_at) * PARTS_OF_A_WAIT >= now - group.last_joined_at;
        let due: Vec<_> = self.groups.iter_mut().filter(|(_, group)| is_due(group)).collect();
        let youngest: Vec<AppId> = due.iter().filter_map(|(_, group)| group.members.last().copied()).collect();
        for (position, (key, group)) in due.into_iter().enumerate() {
            for (distance, depth) in [(9, Depth::Entry), (6, Depth::Value), (3, Depth::Part)] {
                youngest.get(position + distance).inspect(|app| rm.prefetch_standing(**app, depth));
            }
            group.judged_at = now;
            let mut judge =
                |app: &AppId| self.judge.verdict(rm, &mut self.room, &apps[*app], key.ask(), key.preference);
            group.run_clock(now);
            group.verdict = group.members.last().map_or(group.verdict, &mut judge);
            let cause = group.verdict.cause;
            if let (Some(seniority @ ..MAX_SENIORITY), Cause::MaxRunningApps | Cause::AmLimit) = (key.seniority, cause)
            {
                let older = group.members.iter().take(group.members.len() - 1);
                let released = older.take_while(|app| judge(app).cause != cause);
                seniors.extend(released.map(|app| (*app, Key { seniority: Some(seniority + 1), ..*key })));
            }
        }
        seniors.sort_unstable_by_key(|(app, _)| *app);
        for (app, key) in seniors {
            self.leave(now, app);
            self.join(now, rm, app, key);
        }
    }

    /// The asks that were blocked when last judged, in no particular order.
    pub(super) fn blocked(&self) -> impl Iterator<Item = Blocked> {
        let blocked = self.groups.iter().filter(|(_, group)| group.verdict.cause < Cause::Locality);
        blocked.map(|(key, _)| Blocked { queue: key.queue, ask: key.ask() })
    }

    /// What holds the application back now.
    pub(super) fn cause(&self, app: AppId) -> Option<Cause> {
        let (key, _) = self.accounts.get(app)?.membership?;
        Some(self.groups[&key].verdict.cause)
    }

    /// Closes an application's account.
    pub(super) fn settle(&mut self, now: Millis, cluster: &Cluster, app: AppId, user: &str) -> Vec<Wait> {
        self.leave(now, app);
        let mut clocks = self.accounts.remove(app).map(|account| account.charged.0).unwrap_or_default();
        clocks.sort_by_key(|(_, verdict)| verdict.cause);
        let wait =
            |&(ms, verdict): &(Millis, Verdict)| Wait { ms, obstacle: self.share(verdict.to_obstacle(cluster, user)) };
        clocks.iter().map(wait).collect()
    }

    fn share(&mut self, obstacle: Obstacle) -> Arc<Obstacle> {
        self.obstacles.get(&obstacle).cloned().unwrap_or_else(|| {
            let shared = Arc::new(obstacle);
            self.obstacles.insert(shared.clone());
            shared
        })
    }
}
