//! The users of one leaf, and how much each of them may hold.

use std::collections::BTreeMap;
use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::amount::Amount;
use super::by_partition::ByPartition;
use super::calculator::Calculator;
use super::shares::Share;
use crate::conf::capacity::LeafConf;
use crate::model::{PartitionId, Resource, UserId, prefetch_head};
use crate::rm::{Cluster, MasterTurn, java_order};

/// A user's position among those that a leaf has ever had.
pub(super) type UserSlot = usize;

/// Which of a leaf's user limits is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Among {
    /// The users who ask for containers: the limit that allocation keeps to.
    Active,
    /// The same, on nodes that a shared label lends.
    Borrowers,
    /// All users: the limit that preemption within a queue aims at.
    All,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct UserUsage {
    /// `used` as a part of the partition.
    ratio: f32,
    /// Containers and reservations.
    pub used: Resource,
    /// The ApplicationMasters of activated applications.
    pub masters: Resource,
}

// All that a container touches is in the first cache line.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct User {
    /// Hadoop forgets a user whose last application leaves. They start afresh, one `generation` on, if they return.
    pub exists: bool,
    is_active: bool,
    pub generation: u32,
    pub usage: ByPartition<UserUsage>,
    pub weight: f32,
    /// What they held at the end of each earlier generation in which that was anything.
    former_usages: Vec<(u32, ByPartition<UserUsage>)>,
    waiting_apps: i32,
    activated_apps: i32,
    /// The applications that make the user count as asking. This outlives being forgotten.
    asking_apps: u32,
    id: UserId,
    configured_weight: f32,
    name_hash: i32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
struct Totals {
    used_by_active: Resource,
    /// A running sum of the users' ratios, which drifts as Hadoop's does.
    ratio: f32,
    /// For each [`Among`], the limit of a user of weight 1 and the version that it is from.
    cached: [(u64, Resource); 3],
}

/// Hadoop's cached refusal of a user. It outlasts their being forgotten and their return, up to the next version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bar {
    pub user: UserSlot,
    pub partition: PartitionId,
    pub among: Among,
    /// What the refused application had reserved. One with more is not barred.
    pub reserved: Resource,
}

/// The users with applications that wait for activation, and none that is activated.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WaitingUsers {
    pub users: u32,
    /// Their number when a limit was last worked out. This is the one that Hadoop uses.
    pub counted: u32,
}

/// What a user limit depends on, beside the users.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub calc: &'a Calculator,
    pub conf: &'a LeafConf,
    pub share: &'a Share,
    pub partition: PartitionId,
    pub total: &'a Resource,
}

// What a container touches comes first.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Users {
    records: Vec<User>,
    /// Rises with every change that makes Hadoop work the limits out again.
    version: u64,
    pub changed_at: MasterTurn,
    pub waiting: WaitingUsers,
    totals: ByPartition<Totals>,
    active_weight: f32,
    has_weights: bool,
    /// Whether a user may be forgotten who still has activated applications, as when a held attempt leaves.
    pub may_miscount: bool,
    /// The users who exist and those who are active, in order of arrival, with the most that there have been.
    present: (Vec<UserSlot>, usize),
    active: (Vec<UserSlot>, usize),
    /// Each with the version that it holds for.
    bars: Vec<(u64, Bar)>,
    asking_users: u32,
    slots: FxHashMap<UserId, UserSlot>,
}

impl std::ops::Index<UserSlot> for Users {
    type Output = User;
    #[inline]
    fn index(&self, slot: UserSlot) -> &User {
        &self.records[slot]
    }
}

impl User {
    /// The applications that are not held back by a cap on running ones.
    pub fn apps(&self) -> i32 {
        self.waiting_apps + self.activated_apps
    }

    /// What Hadoop's record of that generation says. One that was forgotten stays as it was then.
    pub fn held_in(&self, generation: u32, partition: PartitionId) -> Resource {
        let former = || self.former_usages.iter().rfind(|(of, _)| *of == generation).map(|(_, usage)| usage);
        let usage = if generation == self.generation { Some(&self.usage) } else { former() };
        usage.map_or(Resource::ZERO, |usage| usage[partition].used)
    }

    fn only_waits(&self) -> bool {
        self.exists && self.waiting_apps > 0 && self.activated_apps <= 0
    }
}

impl Users {
    /// The user's slot, which is made on first use.
    pub fn slot(&mut self, cluster: &Cluster, id: UserId, weights: &BTreeMap<String, f32>) -> UserSlot {
        *self.slots.entry(id).or_insert_with(|| {
            let name = cluster.user_name(id);
            let configured_weight = weights.get(name).copied().unwrap_or(1.0);
            self.records.push(User {
                id,
                configured_weight,
                name_hash: java_order::string_hash(name),
                ..User::default()
            });
            self.records.len() - 1
        })
    }

    pub fn set_weights(&mut self, cluster: &Cluster, weights: &BTreeMap<String, f32>) {
        for user in &mut self.records {
            user.configured_weight = weights.get(cluster.user_name(user.id)).copied().unwrap_or(1.0);
            user.weight = if user.exists { user.configured_weight } else { 1.0 };
        }
        self.has_weights = !weights.is_empty();
        self.weigh_active();
        self.invalidate_limits();
    }

    #[inline]
    pub fn prefetch(&self, slot: UserSlot) {
        prefetch_head(&self.records[slot], 1);
    }

    #[inline]
    pub fn prefetch_totals(&self) {
        prefetch_head(self, offset_of!(Self, totals) + offset_of!(Totals, cached));
    }

    /// Makes the user exist.
    #[inline]
    pub fn admit(&mut self, slot: UserSlot) {
        if !self.records[slot].exists {
            self.start_afresh(slot);
        }
    }

    fn start_afresh(&mut self, slot: UserSlot) {
        let user = &mut self.records[slot];
        (user.exists, user.generation, user.weight) = (true, user.generation + 1, user.configured_weight);
        (user.waiting_apps, user.activated_apps) = (0, 0);
        let usage = std::mem::take(&mut user.usage);
        let held_any = usage.iter().any(|(_, usage)| !usage.used.is_zero());
        user.former_usages.extend(held_any.then_some((user.generation - 1, usage)));
        enlist(&mut self.present, slot);
    }

    /// Changes the numbers of the user's applications that wait for activation and that are activated.
    pub fn count_apps(&mut self, slot: UserSlot, more_waiting: i32, more_activated: i32) {
        self.admit(slot);
        let user = &mut self.records[slot];
        self.waiting.users -= u32::from(user.only_waits());
        user.waiting_apps += more_waiting;
        user.activated_apps += more_activated;
        self.may_miscount |= user.waiting_apps < 0 || user.activated_apps < 0;
        self.waiting.users += u32::from(user.only_waits());
    }

    /// Forgets a user without applications. Hadoop keeps the limits that it has cached.
    pub fn forget_if_idle(&mut self, slot: UserSlot) {
        let user = &mut self.records[slot];
        if user.apps() == 0 {
            self.waiting.users -= u32::from(user.only_waits());
            (user.exists, user.is_active, user.weight) = (false, false, 1.0);
            delist(&mut self.present, slot);
            delist(&mut self.active, slot);
            self.weigh_active();
        }
    }

    pub fn bar(&mut self, bar: Bar) {
        if !self.is_barred(&bar) {
            self.bars.retain(|(version, _)| *version == self.version);
            self.bars.push((self.version, bar));
        }
    }

    pub fn is_barred(&self, asker: &Bar) -> bool {
        self.bars.iter().any(|(version, bar)| {
            *version == self.version
                && *bar == Bar { reserved: bar.reserved, ..*asker }
                && asker.reserved.fits_in(&bar.reserved)
        })
    }

    pub fn add_master(&mut self, slot: UserSlot, partition: PartitionId, size: Resource) {
        self.records[slot].usage[partition].masters += size;
    }

    /// Adds to what the user holds; a negative amount gives back.
    #[inline]
    pub fn charge(
        &mut self,
        calc: &Calculator,
        slot: UserSlot,
        partition: PartitionId,
        total: &Resource,
        size: Resource,
    ) {
        self.admit(slot);
        let (user, totals) = (&mut self.records[slot], &mut self.totals[partition]);
        if user.is_active {
            totals.used_by_active += size;
        }
        let usage = &mut user.usage[partition];
        usage.used += size;
        let ratio = calc.ratio(&usage.used, total);
        totals.ratio += ratio - std::mem::replace(&mut usage.ratio, ratio);
        self.version += 1;
    }

    /// Notes that an application has begun to ask. It counts, and this says so, only if the user has an activated one.
    #[inline]
    pub fn start_asking(&mut self, slot: UserSlot) -> bool {
        let user = &mut self.records[slot];
        if user.exists && user.activated_apps <= 0 {
            return false;
        }
        user.asking_apps += 1;
        if user.asking_apps == 1 {
            self.asking_users += 1;
            self.admit(slot);
            self.set_active(slot, true);
        }
        true
    }

    /// Undoes a `start_asking` that counted.
    #[inline]
    pub fn stop_asking(&mut self, slot: UserSlot) {
        let user = &mut self.records[slot];
        user.asking_apps -= 1;
        if user.asking_apps == 0 {
            self.asking_users -= 1;
            self.set_active(slot, false);
        }
    }

    fn set_active(&mut self, slot: UserSlot, is_active: bool) {
        self.version += 1;
        let user = &mut self.records[slot];
        if std::mem::replace(&mut user.is_active, is_active) == is_active {
            return;
        }
        for (partition, usage) in user.usage.iter() {
            let sum = &mut self.totals[partition].used_by_active;
            *sum = if is_active { *sum + usage.used } else { *sum - usage.used };
        }
        if is_active {
            enlist(&mut self.active, slot);
        } else {
            delist(&mut self.active, slot);
        }
        self.weigh_active();
    }

    fn weigh_active(&mut self) {
        self.active_weight = self.weight_of(&self.active.0, java_order::map_buckets(self.active.1));
    }

    fn weight_of(&self, users: &[UserSlot], buckets: usize) -> f32 {
        if !self.has_weights {
            return users.len() as f32;
        }
        self.in_hadoop_order(users, buckets).into_iter().fold(0.0, |sum, slot| sum + self[slot].weight)
    }

    /// The order in which Hadoop adds up users, and so rounds.
    fn in_hadoop_order(&self, users: &[UserSlot], buckets: usize) -> Vec<UserSlot> {
        let mut users = users.to_vec();
        java_order::sort_by_bucket(&mut users, buckets, |slot| self[*slot].name_hash);
        users
    }

    /// Adds up the users' ratios afresh, after the size of the cluster has changed.
    pub fn rebuild_ratios(&mut self, calc: &Calculator, cluster: &Cluster) {
        self.totals.values_mut().for_each(|totals| totals.ratio = 0.0);
        for slot in self.in_hadoop_order(&self.present.0, java_order::concurrent_map_buckets(self.present.1)) {
            let usages = self.records[slot].usage.values_mut();
            for ((usage, partition), id) in usages.zip(&cluster.partitions).zip((0..).map(PartitionId)) {
                usage.ratio = calc.ratio(&usage.used, &partition.total);
                self.totals[id].ratio += usage.ratio;
            }
        }
    }

    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    #[inline]
    pub fn is_count_behind(&self) -> bool {
        self.waiting.counted != self.waiting.users
    }

    pub fn invalidate_limits(&mut self) {
        self.version += 1;
    }

    /// The number of users among whom the ApplicationMasters' share is divided.
    pub fn contenders(&self) -> u32 {
        self.asking_users + self.waiting.counted
    }

    /// The limit of a user of weight 1, if Hadoop has it cached.
    #[inline]
    pub fn cached_limit(&self, partition: PartitionId, among: Among) -> Option<&Resource> {
        let (version, limit) = &self.totals[partition].cached[among as usize];
        (*version == self.version).then_some(limit)
    }

    /// Caches a limit that has just been worked out. Hadoop then also counts the waiting users.
    pub fn cache_limit(&mut self, partition: PartitionId, among: Among, limit: Resource) {
        self.totals[partition].cached[among as usize] = (self.version, limit);
        self.waiting.counted = self.waiting.users;
    }

    /// The limit of a user of weight 1.
    pub fn limit(&self, terms: Terms, among: Among) -> Resource {
        // With the setting a constant, all that concerns the other types is compiled away.
        let by_memory = Calculator { dominant: false, ..*terms.calc };
        match terms.calc.dominant {
            true => self.work_out_limit(terms, among),
            false => self.work_out_limit(Terms { calc: &by_memory, ..terms }, among),
        }
    }

    #[inline(always)]
    fn work_out_limit(&self, terms: Terms, among: Among) -> Resource {
        let Terms { calc, conf, share, total, .. } = terms;
        let totals = &self.totals[terms.partition];
        let guarantee = calc.max(total, share.min, calc.step);
        let consumed = calc.mul_up(total, totals.ratio.into());
        let current = if calc.less(total, &consumed, &guarantee) { guarantee } else { consumed + calc.step };
        let even = match among {
            Among::All => {
                let buckets = java_order::concurrent_map_buckets(self.present.1);
                calc.ceil_div(&current, self.weight_of(&self.present.0, buckets))
            }
            _ => calc.ceil_div(&(totals.used_by_active + calc.step), self.active_weight),
        };
        let percent = f64::from(conf.min_user_limit_percent);
        let floor = calc.each(&current, |value, _| ((value as f64 * percent) as i64).saturating_add(99) / 100);
        let top = if among == Among::Borrowers { *total } else { terms.most_for_one_user() };
        calc.round_up(calc.min(total, calc.max(total, even, floor), top))
    }

    /// Turns the limit of a user of weight 1 into this user's.
    #[inline]
    pub fn weighted<A: Amount>(&self, calc: &Calculator, slot: UserSlot, limit: A) -> A {
        if self.has_weights { A::of(&calc.mul_down(&limit.whole(), self[slot].weight.into())) } else { limit }
    }
}

impl Terms<'_> {
    /// What `user-limit-factor` allows, before rounding.
    #[inline(always)]
    pub fn most_for_one_user(&self) -> Resource {
        let Self { calc, conf, share, total, .. } = *self;
        match conf.user_limit_factor {
            Some(factor) if !share.min.is_zero() => {
                // Hadoop would overflow on a factor that is absurdly large.
                let times_factor = |amount, _| ((amount as f64 * f64::from(factor)) as i64).min(i64::MAX / 2);
                calc.each(&calc.max(total, share.min, calc.step), times_factor)
            }
            _ => calc.round_down(share.max),
        }
    }
}

fn delist((users, _): &mut (Vec<UserSlot>, usize), slot: UserSlot) {
    if let Some(position) = users.iter().position(|other| *other == slot) {
        users.remove(position);
    }
}

fn enlist((users, most): &mut (Vec<UserSlot>, usize), slot: UserSlot) {
    users.push(slot);
    *most = users.len().max(*most);
}
