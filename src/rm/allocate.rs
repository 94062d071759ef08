//! The allocate call. It exchanges state with an ApplicationMaster and never schedules.

use smallvec::SmallVec;

use super::scheduler::Sent;
use super::{AttemptState, KeySlot, Reason, Refusal, Request, ResourceManager, Row};
use crate::model::{AppId, Ask, Exit, PartitionId, PlaceId, Resource, SizeId};

/// What the scheduler made of a run of asks that share their size and label.
#[derive(Clone, Copy)]
struct Terms {
    /// The position of the first ask after the run.
    end: usize,
    size: SizeId,
    partition: PartitionId,
}

impl ResourceManager {
    pub(super) fn allocate(&mut self, id: AppId, request: &Request) -> Result<(), Refusal> {
        self.reply.granted.clear();
        self.reply.completed.clear();
        self.reply.preempt.clear();
        self.reply.headroom = Resource::ZERO;
        self.hear_from_master(id)?;
        let terms = self.check_request(id, request)?;

        // A container released in this call is reported in the next.
        let attempt = &mut self.cluster.apps[id].attempt;
        std::mem::swap(&mut self.reply.completed, &mut attempt.completed);
        self.cluster.spare_ends.take_back(std::mem::take(&mut attempt.completed));
        if attempt.state == AttemptState::Finishing {
            return Ok(());
        }
        for &container in &request.release {
            if self.cluster.epoch > 0 && self.cluster.container(container).is_none() {
                self.cluster.apps[id].attempt.early_releases.push(container);
            }
            self.policy.end_container(&mut self.cluster, container, Exit::ABORTED);
        }
        let rows = !request.asks.is_empty() && self.store_asks(id, &request.asks, &terms);
        let sent = Sent { rows, blacklist: self.update_blacklist(id, request) };
        self.hand_over(id);
        self.policy.master_called(&mut self.cluster, id, sent);
        if request.wants_headroom {
            self.reply.headroom = self.policy.headroom(&self.cluster, id);
        }
        Ok(())
    }

    /// One bad part refuses the whole call, so all is checked before anything is stored.
    fn check_request(&mut self, id: AppId, request: &Request) -> Result<SmallVec<Terms, 4>, Refusal> {
        let mut terms = SmallVec::new();
        let mut end = 0;
        for run in request.asks.chunk_by(|a, b| a.size == b.size && a.label == b.label) {
            let (app, label) = (&self.cluster.apps[id], run[0].label);
            if label.is_some_and(|label| label != PartitionId::DEFAULT) {
                if !self.cluster.site.labels_enabled {
                    return Err(Reason::Label.because("an ask has a label, and yarn.node-labels.enabled is off"));
                }
                if run.iter().any(|ask| ask.place != PlaceId::ANY) {
                    return Err(Reason::Label.because("an ask for a host or rack cannot have a label"));
                }
            }
            let size = self.policy.normalise(&self.cluster, app, run[0].size)?;
            let partition = match run.iter().any(|ask| ask.place == PlaceId::ANY) {
                true => self.policy.partition_for(&self.cluster, app, label.or(app.label))?,
                false => PartitionId::DEFAULT,
            };
            end += run.len();
            terms.push(Terms { end, size: self.cluster.intern_size(size), partition });
        }
        let attempt = self.cluster.apps[id].attempt.number;
        if request.release.iter().any(|container| (container.app, container.attempt) != (id, attempt)) {
            return Err(Reason::Misuse.because("an attempt can release only its own containers"));
        }
        if request.blacklist.contains(&PlaceId::ANY) {
            return Err(Reason::Misuse.because("`*` cannot be blacklisted"));
        }
        Ok(terms)
    }

    /// Stores the `*` rows last, because one of 0 also deletes the other rows that come with it. Says whether any
    /// row has changed: after a grant, an ApplicationMaster often sends what the table has already.
    fn store_asks(&mut self, id: AppId, asks: &[Ask], terms: &[Terms]) -> bool {
        let table = &mut self.cluster.apps[id].attempt.asks;
        let mut totals: SmallVec<(KeySlot, Row, PartitionId), 4> = SmallVec::new();
        let (mut start, mut is_changed) = (0, false);
        for &Terms { end, size, partition } in terms {
            for run in asks[start..end].chunk_by(|a, b| a.key == b.key) {
                let slot = table.slot(run[0].key);
                table.expect_places(slot, run.len() - 1);
                for ask in run {
                    let row = Row { count: ask.count.max(0), size, relax: ask.relax };
                    match ask.place {
                        PlaceId::ANY => totals.push((slot, row, partition)),
                        place => is_changed |= table.set_place(slot, place, row),
                    }
                }
            }
            start = end;
        }
        totals.sort_by_key(|(slot, ..)| slot.0);
        for duplicates in totals.chunk_by(|a, b| a.0 == b.0) {
            let (slot, row, partition) = duplicates[duplicates.len() - 1];
            is_changed |= self.cluster.apps[id].attempt.asks[slot].any != row;
            let change = self.cluster.set_demand(id, slot, row, partition);
            is_changed |= change.before != change.after;
            self.policy.demand_changed(&mut self.cluster, id, change);
        }
        self.policy.asks_stored(&mut self.cluster, id, asks);
        is_changed
    }

    fn update_blacklist(&mut self, id: AppId, request: &Request) -> bool {
        let blacklist = &mut self.cluster.apps[id].attempt.blacklist;
        let added = request.blacklist.iter().filter(|place| blacklist.insert(**place)).count();
        let removed = request.unblacklist.iter().filter(|place| blacklist.remove(place)).count();
        added + removed > 0
    }

    fn hand_over(&mut self, id: AppId) {
        self.cluster.hand_over(id, |container| self.reply.granted.push(*container));
        let attempt = &mut self.cluster.apps[id].attempt;
        if !attempt.wanted_back.is_empty() {
            self.reply.preempt.extend(&attempt.wanted_back);
            if !self.policy.repeats_warnings() {
                attempt.wanted_back.clear();
            }
        }
    }
}
