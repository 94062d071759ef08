//! Which of a starved attempt's asks get victims. That depends on the order of its rows in Hadoop's hash maps.
//!
//! The order follows from every row that has come and gone. Few attempts ever starve, so the comings and goings are
//! only logged, and played through when the order is needed.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::what_is_left;
use crate::model::{AppId, Ask, AskKey, Locality, PlaceId, Resource, SizeId};
use crate::rm::java_order::{self, ConcurrentSet};
use crate::rm::{Cluster, Container, KeySlot, KeyTable, Node, Row};

/// A longer log is played through to free its memory.
const LONGEST_LOG: usize = 1 << 15;

/// The order of one attempt's keys and rows.
#[derive(Debug, Default)]
pub(super) struct RowOrder {
    keys: ConcurrentSet<KeySlot>,
    by_slot: Vec<KeyRows>,
}

#[derive(Debug, Default)]
struct KeyRows {
    rows: ConcurrentSet<PlaceId>,
    log: Vec<Logged>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Sent(PlaceId),
    EndOfCall,
    UsedUp(PlaceId),
}

/// A step in half the memory: a large cluster's waiting tasks log tens of millions.
#[derive(Clone, Copy, Debug)]
struct Logged(i32);

impl Step {
    #[inline]
    fn logged(self) -> Logged {
        Logged(match self {
            Self::Sent(place) => place.0 as i32 + 1,
            Self::EndOfCall => 0,
            Self::UsedUp(place) => -(place.0 as i32 + 1),
        })
    }
}

impl Logged {
    #[inline]
    fn step(self) -> Step {
        let place = || PlaceId(self.0.unsigned_abs() - 1);
        match self.0 {
            1.. => Step::Sent(place()),
            0 => Step::EndOfCall,
            ..0 => Step::UsedUp(place()),
        }
    }
}

/// Containers to make room for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wanted {
    pub place: PlaceId,
    pub size: SizeId,
    pub count: i32,
    pub relax: bool,
}

/// The places already dealt with for one priority and size. A host, its rack and `*` name the same containers.
struct Visited {
    group: (i32, SizeId),
    anywhere: bool,
    /// For each rack: whether it was visited as a whole, or else through a host.
    racks: FxHashMap<PlaceId, bool>,
}

impl RowOrder {
    /// Notes asks that the attempt's table has just stored.
    pub fn note_asks(&mut self, cluster: &mut Cluster, app: AppId, asks: &[Ask]) {
        let mut slots: SmallVec<KeySlot, 4> = SmallVec::new();
        for run in asks.chunk_by(|a, b| a.key == b.key) {
            let slot = cluster.apps[app].attempt.asks.slot(run[0].key);
            let log = &mut self.rows_mut(slot).log;
            slots.extend((!matches!(log.last().copied().map(Logged::step), Some(Step::Sent(_)))).then_some(slot));
            log.extend(run.iter().map(|ask| Step::Sent(ask.place).logged()));
        }
        let table = &cluster.apps[app].attempt.asks;
        let (buckets, hash) =
            (java_order::map_buckets(slots.len()), |slot: &KeySlot| java_order::key_hash(table[*slot].key));
        java_order::sort_by_bucket(&mut slots, buckets, hash);
        for slot in slots {
            self.keys.insert(hash(&slot), slot);
            self.by_slot[slot.index()].end_call(cluster);
            self.drop_if_empty(cluster, app, slot);
        }
    }

    /// Notes a grant that the attempt's table has just been charged for.
    #[inline]
    pub fn note_grant(&mut self, cluster: &Cluster, &Container { id, slot, node, locality, .. }: &Container) {
        let (key, log) = (&cluster.apps[id.app].attempt.asks[slot], &mut self.by_slot[slot.index()].log);
        let places = charged_places(locality, cluster.node(node));
        log.extend(places.filter(|place| row_at(key, *place).count == 0).map(Step::UsedUp).map(Step::logged));
        self.drop_if_empty(cluster, id.app, slot);
    }

    /// Notes rows of one key that the ResourceManager itself sends.
    pub fn note_sent(&mut self, cluster: &Cluster, key: AskKey, slot: KeySlot, places: impl Iterator<Item = PlaceId>) {
        let rows = self.rows_mut(slot);
        rows.log.extend(places.map(Step::Sent).map(Step::logged));
        rows.end_call(cluster);
        self.keys.insert(java_order::key_hash(key), slot);
    }

    /// Goes through the rows until they add up to what the attempt lacks. Less than one container gets nothing.
    pub fn wanted_within(&mut self, cluster: &Cluster, app: AppId, mut lacking: Resource) -> SmallVec<Wanted, 2> {
        let (mut wanted, mut visited) = (SmallVec::new(), SmallVec::<Visited, 2>::new());
        for slot in self.keys.iter() {
            let (key, rows) = (&cluster.apps[app].attempt.asks[slot], &mut self.by_slot[slot.index()]);
            rows.play_log(cluster);
            for place in rows.rows.iter() {
                if lacking.memory_mb() == 0 {
                    return wanted;
                }
                let row = row_at(key, place);
                let size = cluster.size(row.size);
                let fitting = (lacking.memory_mb() as f32 / size.memory_mb() as f32).floor() as i32;
                let count = row.count.min(fitting);
                let group = (key.key.priority, row.size);
                let position = visited.iter().position(|visited| visited.group == group).unwrap_or_else(|| {
                    visited.push(Visited { group, anywhere: false, racks: FxHashMap::default() });
                    visited.len() - 1
                });
                if visited[position].visit(cluster, place) && count > 0 {
                    // Hadoop makes a new row when it lowers the count, and forgets to copy `relax`.
                    wanted.push(Wanted { place, size: row.size, count, relax: row.relax || count < row.count });
                    lacking = what_is_left(lacking, size * count.into());
                }
            }
        }
        wanted
    }

    fn rows_mut(&mut self, slot: KeySlot) -> &mut KeyRows {
        self.by_slot.resize_with(self.by_slot.len().max(slot.index() + 1), KeyRows::default);
        &mut self.by_slot[slot.index()]
    }

    #[inline]
    pub fn drop_if_empty(&mut self, cluster: &Cluster, app: AppId, slot: KeySlot) {
        let key = &cluster.apps[app].attempt.asks[slot];
        if key.row_count() == 0 {
            self.keys.remove(java_order::key_hash(key.key), slot);
            self.by_slot[slot.index()] = KeyRows::default();
        }
    }
}

impl KeyRows {
    fn end_call(&mut self, cluster: &Cluster) {
        self.log.push(Step::EndOfCall.logged());
        if self.log.len() > LONGEST_LOG {
            self.play_log(cluster);
        }
    }

    fn play_log(&mut self, cluster: &Cluster) {
        if self.log.is_empty() {
            return;
        }
        let hash = |place: PlaceId| cluster.place_hash(place);
        let (mut sent, mut seen) = (Vec::new(), FxHashSet::default());
        for step in self.log.drain(..).map(Logged::step) {
            match step {
                Step::Sent(place) => sent.extend(seen.insert(place).then(|| (hash(place), place))),
                Step::UsedUp(place) => self.rows.remove(hash(place), place),
                // The rows of a call pass through a map of their own on the way.
                Step::EndOfCall => {
                    java_order::sort_by_bucket(&mut sent, java_order::map_buckets(seen.len()), |(hash, _)| *hash);
                    sent.drain(..).for_each(|(hash, place)| self.rows.insert(hash, place));
                    seen.clear();
                }
            }
        }
    }
}

impl Visited {
    /// Whether the place has nodes and overlaps nothing visited before.
    fn visit(&mut self, cluster: &Cluster, place: PlaceId) -> bool {
        if place == PlaceId::ANY {
            self.anywhere |= self.racks.is_empty();
            return self.anywhere;
        }
        let Some(rack) = cluster.nodes_at(place).first().map(|node| cluster.node(*node).rack) else { return false };
        !self.anywhere && *self.racks.entry(rack).or_insert(place == rack) == (place == rack)
    }
}

/// A key's row for a host, a rack or `*`.
#[inline]
pub(super) fn row_at(key: &KeyTable, place: PlaceId) -> Row {
    match place {
        PlaceId::ANY if key.any.count > 0 => key.any,
        _ => key.row(place),
    }
}

/// The rows that a grant at this level is charged to, the most local first.
pub(super) fn charged_places(locality: Locality, node: &Node) -> impl Iterator<Item = PlaceId> {
    [node.host, node.rack, PlaceId::ANY].into_iter().skip(locality as usize)
}
