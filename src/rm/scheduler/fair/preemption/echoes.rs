//! A slip of Hadoop's that changes later decisions.
//!
//! When a container ends before its ApplicationMaster has seen it, its asks are put back. If it was a victim, they
//! are put back a second time when its wait is over, even into a later attempt. A row that is missing by then comes
//! back with the count that the refunded row had when it was last in the table.

use smallvec::SmallVec;

use super::rows::{charged_places, row_at};
use crate::model::{AppId, Ask, AskKey, ContainerId, Locality, PartitionId, PlaceId};
use crate::rm::scheduler::fair::Fair;
use crate::rm::scheduler::{Policy, Sent};
use crate::rm::{Cluster, Container, KeyTable, Node, Row};

/// The refunds that will happen again.
#[derive(Debug, Default)]
pub(super) struct Echoes(Vec<Echo>);

/// One of them.
#[derive(Debug)]
pub(super) struct Echo {
    victim: ContainerId,
    key: AskKey,
    /// The most local first.
    rows: SmallVec<EchoRow, 3>,
}

#[derive(Clone, Copy, Debug)]
struct EchoRow {
    place: PlaceId,
    /// `None` until the first refund is done.
    row: Option<Row>,
    is_in_table: bool,
}

impl Echoes {
    /// For a container whose asks are about to be put back.
    pub fn note_refund(&mut self, container: &Container, node: &Node, is_victim: bool) {
        let places = || charged_places(container.locality, node);
        self.note_replaced((container.id.app, container.id.attempt), container.key, places());
        if is_victim {
            let rows = places().map(|place| EchoRow { place, row: None, is_in_table: true }).collect();
            self.0.push(Echo { victim: container.id, key: container.key, rows });
        }
    }

    /// For a key whose `*` row has just changed, as it does in a refund.
    #[inline]
    pub fn note_demand(&mut self, key: &KeyTable) {
        for echo in self.0.last_mut().into_iter().flat_map(|echo| &mut echo.rows) {
            echo.row.get_or_insert_with(|| row_at(key, echo.place));
        }
    }

    #[inline]
    pub fn note_grant(&mut self, cluster: &Cluster, app: AppId, key: AskKey, locality: Locality, node: &Node) {
        if !self.0.is_empty() {
            let rows = self.rows_in_table(attempt_of(cluster, app), key);
            for echo in rows.filter(|echo| charged_places(locality, node).any(|place| place == echo.place)) {
                echo.row.iter_mut().for_each(|row| row.count -= 1);
                echo.is_in_table = echo.row.is_some_and(|row| row.count > 0);
            }
        }
    }

    /// An ask replaces its row, and a `*` ask for nothing deletes the whole key.
    pub fn note_asks(&mut self, cluster: &Cluster, app: AppId, asks: &[Ask]) {
        if self.0.iter().any(|echo| echo.victim.app == app) {
            for ask in asks {
                let spares = |place| place != ask.place && (ask.place != PlaceId::ANY || ask.count > 0);
                self.rows_in_table(attempt_of(cluster, app), ask.key)
                    .for_each(|row| row.is_in_table = spares(row.place));
            }
        }
    }

    pub fn take(&mut self, victim: ContainerId) -> Option<Echo> {
        self.0.iter().position(|echo| echo.victim == victim).map(|position| self.0.remove(position))
    }

    fn note_replaced(&mut self, attempt: (AppId, u32), key: AskKey, places: impl Iterator<Item = PlaceId>) {
        for place in places {
            self.rows_in_table(attempt, key).for_each(|row| row.is_in_table = row.place != place);
        }
    }

    fn rows_in_table(&mut self, attempt: (AppId, u32), key: AskKey) -> impl Iterator<Item = &mut EchoRow> {
        let is_of_key = move |echo: &&mut Echo| (echo.victim.app, echo.victim.attempt) == attempt && echo.key == key;
        self.0.iter_mut().filter(is_of_key).flat_map(|echo| &mut echo.rows).filter(|row| row.is_in_table)
    }
}

fn attempt_of(cluster: &Cluster, app: AppId) -> (AppId, u32) {
    (app, cluster.apps[app].attempt.number)
}

impl Fair {
    /// Puts a victim's asks back a second time, if that is due.
    pub(super) fn echo_refund(&mut self, cluster: &mut Cluster, victim: ContainerId) {
        let echoes = &mut self.preemption.echoes;
        let app = victim.app;
        let (Some(Echo { key, rows, .. }), Some(tenant)) = (echoes.take(victim), self.apps.get_mut(app)) else {
            return;
        };
        let slot = cluster.apps[app].attempt.asks.slot(key);
        let places = || rows.iter().map(|echo| echo.place);
        echoes.note_replaced(attempt_of(cluster, app), key, places());
        tenant.preemption.rows.note_sent(cluster, key, slot, places());
        for (place, old) in rows.iter().filter_map(|echo| Some((echo.place, echo.row?))) {
            let asks = &mut cluster.apps[app].attempt.asks;
            let present = row_at(&asks[slot], place);
            let row = if present == Row::MISSING { old } else { Row { count: present.count + 1, ..old } };
            if place == PlaceId::ANY {
                let change = cluster.set_demand(app, slot, row, PartitionId::DEFAULT);
                self.demand_changed(cluster, app, change);
            } else {
                asks.set_place(slot, place, row);
            }
        }
        self.apps[app].preemption.rows.drop_if_empty(cluster, app, slot);
        self.master_called(cluster, app, Sent { rows: true, blacklist: false });
    }
}
