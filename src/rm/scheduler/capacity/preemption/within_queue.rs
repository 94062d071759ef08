//! Taking containers from some applications of a leaf for others: those of higher priority, or of poorer users.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::super::calculator::scale;
use super::super::users::{Among, UserSlot};
use super::claims::pending_in;
use super::picks::{Expendable, Targets, Victim};
use super::{Abandoned, Round};
use crate::conf::capacity::{AppOrder, IntraQueue};
use crate::model::{AppId, PartitionId, QueueId, Resource};
use crate::rm::java_order::{self, Heap};

/// One application in one partition.
#[derive(Clone, Debug, Default)]
struct Stake {
    app: AppId,
    user: UserSlot,
    priority: i32,
    used: Resource,
    master: Resource,
    /// What other kinds of preemption have picked from it in this round.
    picked: Resource,
    ideal: Resource,
    /// What it ought to get from others, what it could give, and what it is to give.
    wants: Resource,
    spare: Resource,
    gives: Resource,
}

/// One user in one partition, ApplicationMasters aside.
#[derive(Clone, Debug, Default)]
struct Holding {
    used: Resource,
    limit: Resource,
    picked: Resource,
    ideal: Resource,
    /// Whether all that the user holds beyond the limit has been given out.
    is_drained: bool,
}

/// Who is to give what in one leaf and partition.
struct Plan {
    leaf: QueueId,
    partition: PartitionId,
    /// For a user of weight 1.
    user_limit: Resource,
    /// The least favoured first.
    stakes: Vec<Stake>,
    users: FxHashMap<UserSlot, Holding>,
}

/// The sum of earlier picks, by application and the partition that it asked for.
type Picked = FxHashMap<(AppId, PartitionId), Resource>;

impl Round<'_> {
    pub(super) fn pick_within_queues(&mut self, settings: IntraQueue) -> Result<(), Abandoned> {
        let mut picked = Picked::default();
        for victim in self.picks.victims.iter().filter(|victim| self.is_of_current_attempt(victim)) {
            *picked.entry((victim.id.app, victim.asked_partition)).or_default() += victim.size;
        }
        let mut plans = Vec::new();
        for partition in self.claims.partitions.clone() {
            for leaf in self.claims.underserved[partition.index()].clone() {
                plans.extend(self.plan(leaf, partition, &picked, settings));
            }
        }
        let earlier = self.earlier_picks()?;
        for plan in &mut plans {
            let of_plan =
                earlier.iter().filter(|victim| (victim.queue, victim.partition) == (plan.leaf, plan.partition));
            for victim in of_plan {
                plan.stakes.iter_mut().for_each(|stake| stake.gives = self.credited(stake.gives, victim));
            }
        }
        for plan in &plans {
            let conf = &self.capacity.queue(plan.leaf).conf;
            if !conf.preemption_disabled && !conf.intra_queue_preemption_disabled {
                self.carry_out(plan, &plans, settings)?;
            }
        }
        Ok(())
    }

    fn is_of_current_attempt(&self, victim: &Victim) -> bool {
        self.cluster.apps.get(victim.id.app).is_some_and(|app| app.attempt.number == victim.id.attempt)
    }

    fn plan(&mut self, leaf: QueueId, partition: PartitionId, picked: &Picked, settings: IntraQueue) -> Option<Plan> {
        let is_shared = self.capacity.queue(leaf).is_leaf && self.capacity.leaf(leaf).apps().nth(1).is_some();
        if !is_shared || self.capacity.load(self.cluster, leaf, partition, true) < settings.threshold {
            return None;
        }
        self.capacity.recall_users(leaf, usize::MAX);
        let user_limit = self.capacity.cached_user_limit(self.cluster, leaf, partition, Among::All);
        let mut plan = Plan { leaf, partition, user_limit, stakes: Vec::new(), users: FxHashMap::default() };
        if self.capacity.usage(leaf, partition).asking_keys > 0 {
            let masters = self.note_stakes(&mut plan);
            self.share_among_apps(&mut plan, masters, picked, settings);
            self.find_spare(&mut plan, settings);
            self.match_wants(&mut plan, settings);
        }
        Some(plan)
    }

    /// Returns the sum of the ApplicationMasters of the activated applications.
    fn note_stakes(&self, plan: &mut Plan) -> Resource {
        let (cluster, leaf, partition) = (&*self.cluster, self.capacity.leaf(plan.leaf), plan.partition);
        let mut masters = Resource::ZERO;
        for (position, id) in leaf.apps().enumerate() {
            let (app, user) = (&cluster.apps[id], self.capacity.apps[id].user);
            let holding = plan.users.entry(user).or_insert_with(|| Holding {
                used: leaf.users[user].usage[partition].used,
                limit: leaf.users.weighted(&self.capacity.calc, user, plan.user_limit),
                ..Holding::default()
            });
            let master =
                if app.master_ask.partition == partition { cluster.size(app.master_ask.size) } else { Resource::ZERO };
            if position < leaf.served.len() {
                (holding.used, holding.limit, masters) =
                    (holding.used - master, holding.limit - master, masters + master);
            }
            let here = cluster.containers_of(id).filter(|container| container.partition == partition);
            let used = if cluster.partitions.len() == 1 {
                app.attempt.used
            } else {
                here.map(|held| cluster.size(held.size)).sum()
            };
            let master = if app.attempt.master.is_some() { master } else { Resource::ZERO };
            plan.stakes.push(Stake { app: id, user, priority: app.priority, used, master, ..Stake::default() });
        }
        masters
    }

    /// The positions of the stakes as they are served, and as they give up containers.
    fn orders(&self, plan: &Plan, settings: IntraQueue) -> (Vec<usize>, Vec<usize>) {
        let is_fair = matches!(self.capacity.queue(plan.leaf).leaf_conf().order, AppOrder::Fair { .. });
        let mut positions: Vec<usize> = (0..plan.stakes.len()).collect();
        if !is_fair || !settings.user_limit_first {
            positions.sort_unstable_by_key(|at| (std::cmp::Reverse(plan.stakes[*at].priority), plan.stakes[*at].app));
            return (positions.clone(), positions.into_iter().rev().collect());
        }
        // This comparison is no order when two users hold the same, so the result is that of Java's own containers.
        let compare = |a: &usize, b: &usize| self.compare_fairly(plan, &plan.stakes[*a], &plan.stakes[*b]);
        positions.rotate_left(self.capacity.leaf(plan.leaf).served.len());
        let buckets = java_order::map_buckets(positions.len());
        java_order::sort_by_bucket(&mut positions, buckets, |at| {
            java_order::attempt_hash(plan.stakes[*at].app, self.cluster.apps[plan.stakes[*at].app].attempt.number)
        });
        let mut heap = Heap::default();
        positions.into_iter().for_each(|at| heap.push(at, compare));
        let served: Vec<usize> = std::iter::from_fn(|| heap.pop(compare)).collect();
        let giving = java_order::tree_order(served.iter().copied(), |a, b| compare(b, a));
        (served, giving)
    }

    fn compare_fairly(&self, plan: &Plan, a: &Stake, b: &Stake) -> Ordering {
        if a.user == b.user {
            let [a, b] = [a, b].map(|stake| self.capacity.entry_of(self.cluster, stake.app));
            return a.cmp(&b);
        }
        let (a_holds, b_holds) = (&plan.users[&a.user].used, &plan.users[&b.user].used);
        if a_holds == b_holds {
            a.app.cmp(&b.app)
        } else {
            self.capacity.calc.compare(&self.cluster.total, a_holds, b_holds).then(Ordering::Greater)
        }
    }

    /// Shares what the leaf is to keep among its applications, the most favoured first, within their users' limits.
    fn share_among_apps(&self, plan: &mut Plan, masters: Resource, picked: &Picked, settings: IntraQueue) {
        let (calc, total, claim) =
            (&self.capacity.calc, &self.cluster.total, &self.claims[(plan.leaf, plan.partition)]);
        let mut pool = claim.used - claim.target - masters;
        let (served, giving) = self.orders(plan, settings);
        for position in served {
            if !calc.less(total, &Resource::ZERO, &pool) || (settings.conservative && !self.is_all_positive(&pool)) {
                break;
            }
            let stake = &mut plan.stakes[position];
            let user = plan.users.entry(stake.user).or_default();
            stake.picked = picked.get(&(stake.app, plan.partition)).copied().unwrap_or_default();
            user.picked += stake.picked;
            if calc.less(total, &user.ideal, &user.limit) {
                let kept = stake.used - stake.master - stake.picked;
                let wanted = kept + pending_in(self.cluster, &self.cluster.apps[stake.app].attempt, plan.partition);
                stake.ideal = calc.min(total, pool, calc.min(total, wanted, user.limit - user.ideal));
                user.ideal += stake.ideal;
                stake.wants = if calc.less(total, &kept, &stake.ideal) { stake.ideal - kept } else { Resource::ZERO };
                pool = less_down_to_zero(pool, stake.ideal);
            }
        }
        plan.stakes = giving.into_iter().map(|position| std::mem::take(&mut plan.stakes[position])).collect();
    }

    /// What each application holds beyond its ideal, as far as the leaf's and the round's budgets go.
    fn find_spare(&self, plan: &mut Plan, settings: IntraQueue) {
        let (calc, total, claim) =
            (&self.capacity.calc, &self.cluster.total, &self.claims[(plan.leaf, plan.partition)]);
        let most = scale(&claim.guarantee, settings.budget_per_round.into());
        let left = if calc.less(total, &claim.target, &most) { most - claim.target } else { Resource::ZERO };
        let mut budget = calc.min(total, left, self.picks.budget);
        for stake in &mut plan.stakes {
            if calc.less(total, &Resource::ZERO, &budget) && calc.less(total, &Resource::ZERO, &stake.used) {
                let mut spare =
                    less_down_to_zero(less_down_to_zero(stake.used - stake.ideal, stake.picked), stake.master);
                if settings.user_limit_first {
                    spare = less_down_to_zero(spare, calc.step);
                }
                stake.spare = calc.min(total, calc.max(total, spare, Resource::ZERO), budget);
                budget = less_down_to_zero(budget, stake.spare);
            }
        }
    }

    /// Meets the wants of the most favoured applications out of the spare of the least favoured.
    fn match_wants(&self, plan: &mut Plan, settings: IntraQueue) {
        let (calc, total) = (&self.capacity.calc, &self.cluster.total);
        let is_some = |amount: &Resource| calc.less(total, &Resource::ZERO, amount);
        let givers: Vec<usize> = (0..plan.stakes.len()).filter(|at| is_some(&plan.stakes[*at].spare)).collect();
        for taker in (0..plan.stakes.len()).rev() {
            let Stake { mut wants, user: taking_user, priority, .. } = plan.stakes[taker];
            if !is_some(&wants) {
                continue;
            }
            for &giver in &givers {
                let giver = &mut plan.stakes[giver];
                let user = plan.users.entry(giver.user).or_default();
                let (is_other, is_over) = (giver.user != taking_user, calc.less(total, &user.limit, &user.used));
                let may_take = if is_other { is_over || !settings.user_limit_first } else { giver.priority < priority };
                if !may_take || wants.is_zero() || !calc.less(total, &giver.gives, &giver.spare) {
                    continue;
                }
                let mut available = giver.spare - giver.gives;
                if is_other && is_over && giver.priority == priority {
                    let beyond_limit =
                        if user.is_drained { Resource::ZERO } else { user.used - user.picked - user.limit };
                    if calc.less(total, &beyond_limit, &available) {
                        (user.is_drained, available) = (true, beyond_limit);
                    }
                }
                if is_some(&available) {
                    let moved = calc.min(total, wants, available);
                    wants -= moved;
                    giver.gives += moved;
                }
            }
        }
    }

    /// An application that is to give anything may give all that the leaf is to give.
    fn carry_out(&mut self, plan: &Plan, plans: &[Plan], settings: IntraQueue) -> Result<(), Abandoned> {
        let mut targets = Targets::from_iter([(plan.partition, plan.stakes.iter().map(|stake| stake.gives).sum())]);
        let mut used_by_user: FxHashMap<UserSlot, Resource> = FxHashMap::default();
        for stake in plan.stakes.iter().filter(|stake| !stake.gives.is_zero()) {
            let users = &self.capacity.leaf(plan.leaf).users;
            let used = used_by_user.entry(stake.user).or_insert(users[stake.user].usage[plan.partition].used);
            let mut order = Expendable::of(self.cluster, stake.app);
            while let Some(container) = self.next_candidate(&mut order).filter(|_| !targets.is_empty()) {
                let victim = Victim::of_container(self.cluster, &container);
                if container.is_master {
                    continue;
                }
                // Hadoop looks the leaf up by its last name here.
                self.capacity.find_queue(self.cluster, self.capacity.queue(plan.leaf).conf.name()).ok_or(Abandoned)?;
                let there = plans.iter().find(|other| (other.leaf, other.partition) == (plan.leaf, victim.partition));
                if settings.user_limit_first
                    && there.is_some_and(|there| !self.is_over_limit(there, stake.user, *used - victim.size))
                {
                    break;
                }
                if self.try_pick(victim, &mut targets, settings.conservative) {
                    *used -= victim.size;
                }
            }
        }
        Ok(())
    }

    fn is_over_limit(&self, plan: &Plan, user: UserSlot, used: Resource) -> bool {
        let calc = &self.capacity.calc;
        calc.less(
            &self.cluster.total,
            &self.capacity.leaf(plan.leaf).users.weighted(calc, user, plan.user_limit),
            &used,
        )
    }
}

/// Hadoop lets custom types go below zero here.
fn less_down_to_zero(amount: Resource, less: Resource) -> Resource {
    let mut left = amount - less;
    left.0[..=Resource::VCORES].iter_mut().for_each(|amount| *amount = (*amount).max(0));
    left
}
