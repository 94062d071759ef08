//! Wait causes. Applications that the scheduler would treat alike form a group, which has one clock for each cause.
//!
//! An application joins and leaves at exact moments, and is charged what the clocks ran in between. Which clock runs
//! is judged when a group forms and at each sample, so the cost follows the groups and not the applications.

mod groups;
mod judge;
#[cfg(feature = "executor")]
mod now;
mod room;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::groups::{Clocks, Groups, Heading};
use self::judge::{Judge, Preference, Verdict};
#[cfg(feature = "executor")]
pub use self::now::WaitsNow;
use self::room::Room;
use super::{Cause, Obstacle, Wait};
use crate::conf::Conf;
use crate::model::{AppId, AppTable, Depth, InputError, Millis, PartitionId, QueueId, SizeId, UserId, prefetch};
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
    groups: Groups,
    accounts: AppTable<Account>,
    /// Many applications meet the same obstacle, and their rows share it.
    obstacles: FxHashSet<Arc<Obstacle>>,
}

impl Waits {
    pub(super) fn new(conf: &Conf) -> Result<Self, InputError> {
        Ok(Self {
            room: Room::default(),
            judge: Judge::new(conf)?,
            groups: Groups::default(),
            accounts: AppTable::default(),
            obstacles: FxHashSet::default(),
        })
    }

    pub(super) fn group_count(&self) -> usize {
        self.groups.headings.len()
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
        let readings = self.groups.join(now, app, key, || {
            self.room.refresh(rm);
            self.judge.verdict(rm, &mut self.room, &rm.cluster().apps[app], key.ask(), key.preference)
        });
        self.accounts[app].membership = Some((key, readings));
    }

    fn leave(&mut self, now: Millis, app: AppId) {
        let Some(account) = self.accounts.get_mut(app) else { return };
        let Some((key, at_joining)) = account.membership.take() else { return };
        self.groups.leave(now, app, &key, |clocks| {
            for &(ms, verdict) in clocks.0.iter().filter(|(ms, verdict)| *ms > at_joining[verdict.cause as usize]) {
                account.charged.add(ms - at_joining[verdict.cause as usize], verdict);
            }
        });
    }

    /// Judges the groups afresh, each by its youngest member.
    pub(super) fn sample(&mut self, now: Millis, rm: &ResourceManager) {
        self.room.refresh(rm);
        let apps = &rm.cluster().apps;
        let mut seniors = Vec::new();
        let Groups { headings, groups, .. } = &mut self.groups;
        let is_due = |heading: &Heading| {
            headings.len() <= CROWD || (now - heading.judged_at) * PARTS_OF_A_WAIT >= now - heading.last_joined_at
        };
        let due: Vec<usize> = (0..headings.len()).filter(|position| is_due(&headings[*position])).collect();
        due.iter().for_each(|position| prefetch(&groups[*position]));
        let youngest: Vec<AppId> =
            due.iter().filter_map(|position| groups[*position].members.last().copied()).collect();
        for (turn, position) in due.into_iter().enumerate() {
            for (distance, depth) in [(9, Depth::Entry), (6, Depth::Value), (3, Depth::Part)] {
                youngest.get(turn + distance).inspect(|app| rm.prefetch_standing(**app, depth));
            }
            let (key, group) = (headings[position].key, &mut groups[position]);
            let mut judge =
                |app: &AppId| self.judge.verdict(rm, &mut self.room, &apps[*app], key.ask(), key.preference);
            group.run_clock(now);
            group.verdict = group.members.last().map_or(group.verdict, &mut judge);
            let cause = group.verdict.cause;
            (headings[position].cause, headings[position].judged_at) = (cause, now);
            if let (Some(seniority @ ..MAX_SENIORITY), Cause::MaxRunningApps | Cause::AmLimit) = (key.seniority, cause)
            {
                let older = group.members.iter().take(group.members.len() - 1);
                let released = older.take_while(|app| judge(app).cause != cause);
                seniors.extend(released.map(|app| (*app, Key { seniority: Some(seniority + 1), ..key })));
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
        let blocked = self.groups.headings.iter().filter(|heading| heading.cause < Cause::Locality);
        blocked.map(|Heading { key, .. }| Blocked { queue: key.queue, ask: key.ask() })
    }

    /// What holds the application back now.
    pub(super) fn obstacle(&self, cluster: &Cluster, app: AppId, user: &str) -> Option<Obstacle> {
        let (key, _) = self.accounts.get(app)?.membership?;
        Some(self.groups.verdict(&key).to_obstacle(cluster, user))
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
