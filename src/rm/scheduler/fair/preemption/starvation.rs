//! The scan for starved applications, after each update tick on a cluster that is busy enough.
//!
//! A leaf in which nothing has changed would give the same result again, except that the clocks of those found to
//! be well fed would move up to the present. So such a leaf is left alone until its first timeout, and those clocks
//! are marked as standing at the latest scan, whenever that was.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use super::what_is_left;
use crate::model::{AppId, Millis, NEVER, QueueId, Resource};
use crate::rm::java_order::Heap;
use crate::rm::scheduler::fair::Fair;
use crate::rm::scheduler::fair::state::Queue;
use crate::rm::{Cluster, Tick};

/// What the next scan must look at.
#[derive(Debug, Default)]
pub(super) struct Scans {
    /// Whether the latest tick scanned. If not, `latest` is the last that did.
    is_running: bool,
    latest: Millis,
    leaves_created: u64,
    /// With their serial numbers.
    changed: Vec<(u64, QueueId)>,
    timeouts: BinaryHeap<Reverse<(Millis, QueueId)>>,
    cool_downs: VecDeque<(Millis, AppId)>,
}

/// A leaf's part in the scans.
#[derive(Debug, Default)]
pub(super) struct LeafScan {
    /// Leaves are scanned in order of creation.
    serial: u64,
    has_changed: bool,
    timeout: Option<Millis>,
    /// When it was last seen at its minimum; `None` for the latest scan.
    at_min_share: Option<Millis>,
    /// The application that the latest scan saw at its fair share.
    well_fed: Option<AppId>,
    /// The applications whose min-share amount is not 0.
    lacking_min_share: Vec<AppId>,
}

/// How starved an attempt was when a scan last reached it.
#[derive(Debug, Default)]
pub(super) struct Hunger {
    pub fair_share: Resource,
    pub min_share: Resource,
    /// When it was last seen at its fair share, unless it is its leaf's `well_fed`.
    at_fair_share: Millis,
    /// Its position among the starved applications, while it waits there.
    queued_as: Option<usize>,
}

/// The applications that wait for a round of preemption.
#[derive(Debug, Default)]
pub(super) struct StarvedApps {
    /// With all that each lacks.
    entries: Vec<(AppId, Resource)>,
    order: Heap<usize>,
}

impl Scans {
    pub fn new_leaf(&mut self, now: Millis) -> LeafScan {
        self.leaves_created += 1;
        LeafScan { serial: self.leaves_created, at_min_share: Some(now), ..LeafScan::default() }
    }

    /// The time of the latest scan before this call, delivered or not.
    fn latest(&self, cluster: &Cluster) -> Millis {
        cluster.last_tick(Tick::FairUpdate).filter(|_| self.is_running).unwrap_or(self.latest)
    }
}

impl Hunger {
    pub fn new(now: Millis) -> Self {
        Self { at_fair_share: now, ..Self::default() }
    }
}

impl StarvedApps {
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Queues an application, unless it is there, and notes what it lacks now.
    fn add(&mut self, app: AppId, hunger: &mut Hunger) {
        if hunger.queued_as.is_none() {
            hunger.queued_as = Some(self.entries.len());
            self.entries.push((app, hunger.fair_share + hunger.min_share));
            self.order.push(self.entries.len() - 1, |a, b| Self::compare(&self.entries, *a, *b));
        }
    }

    fn note_change(&mut self, hunger: &Hunger) {
        if let Some(position) = hunger.queued_as {
            self.entries[position].1 = hunger.fair_share + hunger.min_share;
        }
    }

    /// Hadoop favours the one that lacks less, and never calls two equal.
    fn compare(entries: &[(AppId, Resource)], a: usize, b: usize) -> Ordering {
        if entries[a].1.fits_in(&entries[b].1) { Ordering::Less } else { Ordering::Greater }
    }
}

impl Fair {
    /// Has the next scan look at a leaf, because its usage, demand, shares or members have changed.
    #[inline]
    pub fn note_leaf_changed(&mut self, leaf: QueueId) {
        let scan = &mut self.queues[leaf].leaf.preemption.scan;
        if self.settings.preemption.is_some() && !std::mem::replace(&mut scan.has_changed, true) {
            self.preemption.scans.changed.push((scan.serial, leaf));
        }
    }

    /// For an application that is leaving its leaf.
    pub fn withdraw_from_scans(&mut self, cluster: &Cluster, id: AppId) {
        let app = &mut self.apps[id];
        let leaf = &mut self.queues[app.queue].leaf.preemption;
        leaf.claimants.retain(|claimant| *claimant != id);
        leaf.scan.lacking_min_share.retain(|other| *other != id);
        if leaf.scan.well_fed.take_if(|well_fed| *well_fed == id).is_some() {
            app.preemption.hunger.at_fair_share = self.preemption.scans.latest(cluster);
        }
    }

    /// For an application that has been moved into its leaf.
    pub fn enter_scans(&mut self, id: AppId) {
        let app = &self.apps[id];
        let leaf = &mut self.queues[app.queue].leaf.preemption;
        leaf.claimants.extend((!app.preemption.claimed_nodes.is_empty()).then_some(id));
        leaf.scan.lacking_min_share.extend(app.preemption.lacks_min_share().then_some(id));
    }

    fn is_busy_enough(&self, cluster: &Cluster) -> bool {
        let part_used = |i: usize| cluster.used[i] as f32 / cluster.total[i] as f32;
        let exceeds = |threshold| part_used(Resource::MEMORY) > threshold || part_used(Resource::VCORES) > threshold;
        self.settings.preemption.as_ref().is_some_and(|settings| exceeds(settings.utilization_threshold))
    }

    pub fn next_useful_scan(&self, cluster: &Cluster) -> Millis {
        let scans = &self.preemption.scans;
        match (scans.is_running, self.is_busy_enough(cluster)) {
            (false, false) => NEVER,
            (true, true) if scans.changed.is_empty() => {
                let timeout = scans.timeouts.peek().map_or(NEVER, |Reverse((time, _))| *time);
                timeout.min(scans.cool_downs.front().map_or(NEVER, |(time, _)| *time))
            }
            _ => 0,
        }
    }

    pub fn scan_for_starvation(&mut self, cluster: &mut Cluster) {
        let previous = self.preemption.scans.latest(cluster);
        (self.preemption.scans.latest, self.preemption.scans.is_running) = (previous, self.is_busy_enough(cluster));
        if !self.preemption.scans.is_running {
            return;
        }
        self.note_timers(cluster.now);
        let mut leaves = std::mem::take(&mut self.preemption.scans.changed);
        leaves.sort_unstable();
        leaves.drain(..).for_each(|(_, leaf)| self.scan_leaf(cluster, leaf, previous));
        self.preemption.scans.changed = leaves;
    }

    fn note_timers(&mut self, now: Millis) {
        while let Some(&Reverse((time, leaf))) = self.preemption.scans.timeouts.peek().filter(|next| next.0.0 <= now) {
            self.preemption.scans.timeouts.pop();
            if self.queues[leaf].leaf.preemption.scan.timeout.take_if(|timeout| *timeout == time).is_some() {
                self.note_leaf_changed(leaf);
            }
        }
        while let Some((_, app)) = self.preemption.scans.cool_downs.pop_front_if(|(time, _)| *time <= now) {
            if let Some(leaf) = self.apps.get(app).map(|app| app.queue) {
                self.note_leaf_changed(leaf);
            }
        }
    }

    /// `previous` is the time of the scan before this one.
    fn scan_leaf(&mut self, cluster: &mut Cluster, id: QueueId, previous: Millis) {
        let scan = &mut self.queues[id].leaf.preemption.scan;
        scan.has_changed = false;
        if let Some(app) = scan.well_fed.take() {
            self.apps[app].preemption.hunger.at_fair_share = previous;
        }
        let mut changed = std::mem::take(&mut self.scratch);
        let for_fair_share = self.scan_fair_shares(id, cluster.now, &mut changed);
        let lacking = what_is_left(self.lacking_for_min_share(id, cluster.now, previous), for_fair_share);
        self.clear_min_shares(id, cluster.now, &mut changed);
        if !lacking.is_zero() {
            self.share_out_min_share(id, lacking, cluster.now, &mut changed);
        }
        changed.drain(..).for_each(|app| self.reseat(cluster, app));
        self.scratch = changed;
    }

    /// Goes through the applications in order for as long as they are starved, and sums what they lack.
    /// It lists in `changed` those that have begun or ceased to lack anything.
    fn scan_fair_shares(&mut self, id: QueueId, now: Millis, changed: &mut Vec<AppId>) -> Resource {
        let (queue, mut sum, mut last) = (&self.queues[id], Resource::ZERO, None);
        for (seat, _) in queue.leaf.workers.merged(Some(&queue.leaf.masters), |member| member.cools_until <= now) {
            let app = &mut self.apps[seat.member.app];
            let threshold = f64::from(queue.settings.fair_share_threshold);
            let owed = queue.share_of(app).map(|amount| (amount as f64 * threshold) as i64).each_min(app.demand);
            let hunger = &mut app.preemption.hunger;
            let is_short = self.scale.is_below(queue.policy, &app.usage, &owed);
            let due = is_short.then_some(hunger.at_fair_share + queue.settings.fair_share_timeout_ms);
            let lacking =
                if due.is_some_and(|due| due <= now) { what_is_left(owed, app.usage) } else { Resource::ZERO };
            if std::mem::replace(&mut hunger.fair_share, lacking).is_zero() != lacking.is_zero() {
                changed.push(seat.member.app);
            }
            self.preemption.starved.note_change(hunger);
            if lacking.is_zero() {
                last = Some((seat.member.app, due));
                break;
            }
            self.preemption.starved.add(seat.member.app, hunger);
            sum += lacking;
        }
        match last {
            Some((app, None)) => self.queues[id].leaf.preemption.scan.well_fed = Some(app),
            Some((_, Some(due))) => self.scan_again_at(id, due),
            None => {}
        }
        sum
    }

    /// What the leaf lacks for its minimum, once it has lacked something for long enough.
    fn lacking_for_min_share(&mut self, id: QueueId, now: Millis, previous: Millis) -> Resource {
        let queue = &mut self.queues[id];
        let lacking = what_is_left(queue.settings.min.each_min(queue.demand), queue.usage);
        let since = &mut queue.leaf.preemption.scan.at_min_share;
        if lacking.is_zero() {
            *since = None;
            return lacking;
        }
        let due = *since.get_or_insert(previous) + queue.settings.min_share_timeout_ms;
        if now < due {
            self.scan_again_at(id, due);
            return Resource::ZERO;
        }
        lacking
    }

    /// Clears the min-share amount of each application that the scan reaches. The others keep theirs.
    fn clear_min_shares(&mut self, id: QueueId, now: Millis, changed: &mut Vec<AppId>) {
        self.queues[id].leaf.preemption.scan.lacking_min_share.retain(|&id| {
            let app = &mut self.apps[id];
            let is_reached = app.ticket.is_some() && now >= app.preemption.cools_until;
            if is_reached {
                app.preemption.hunger.min_share = Resource::ZERO;
                self.preemption.starved.note_change(&app.preemption.hunger);
                changed.push(id);
            }
            !is_reached
        });
    }

    fn share_out_min_share(&mut self, id: QueueId, mut lacking: Resource, now: Millis, changed: &mut Vec<AppId>) {
        let Queue { policy, ref mut leaf, .. } = self.queues[id];
        for (seat, _) in leaf.workers.merged(Some(&leaf.masters), |member| member.cools_until <= now) {
            let app = &mut self.apps[seat.member.app];
            let hunger = &mut app.preemption.hunger;
            let asked = what_is_left(app.demand - app.usage, hunger.fair_share);
            (hunger.min_share, lacking) = match self.scale.compare(policy, &asked, &lacking) {
                // Hadoop gives it what it asks beyond the lack, where the lack itself was surely meant.
                Ordering::Greater => (what_is_left(asked, lacking), Resource::ZERO),
                _ => (asked, what_is_left(lacking, asked)),
            };
            if !hunger.min_share.is_zero() {
                leaf.preemption.scan.lacking_min_share.push(seat.member.app);
                changed.push(seat.member.app);
            }
            self.preemption.starved.note_change(hunger);
            self.preemption.starved.add(seat.member.app, hunger);
            if lacking.is_zero() {
                break;
            }
        }
    }

    fn scan_again_at(&mut self, leaf: QueueId, time: Millis) {
        let timeout = &mut self.queues[leaf].leaf.preemption.scan.timeout;
        if time < timeout.unwrap_or(NEVER) {
            *timeout = Some(time);
            self.preemption.scans.timeouts.push(Reverse((time, leaf)));
        }
    }

    /// The next starved attempt that has not ended, with all that it lacks.
    pub(super) fn take_starved(&mut self) -> Option<(AppId, Resource)> {
        let StarvedApps { entries, order } = &mut self.preemption.starved;
        while let Some(position) = order.pop(|a, b| StarvedApps::compare(entries, *a, *b)) {
            let queued_as = self.apps.get_mut(entries[position].0).map(|app| &mut app.preemption.hunger.queued_as);
            if queued_as.is_some_and(|queued_as| queued_as.take_if(|queued_as| *queued_as == position).is_some()) {
                return Some(entries[position]);
            }
        }
        entries.clear();
        None
    }

    /// Leaves an application out of the scans for a while.
    pub(super) fn cool_down(&mut self, id: AppId, until: Millis) {
        let app = &mut self.apps[id];
        app.preemption.cools_until = until;
        if let Some(ticket) = app.ticket {
            self.queues[app.queue].leaf.line_mut(app.waits_for_master).member_mut(ticket).cools_until = until;
        }
        self.preemption.scans.cool_downs.push_back((until, id));
        self.note_leaf_changed(self.apps[id].queue);
    }
}
