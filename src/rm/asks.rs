//! One attempt's ask table: for each key, how many containers are wanted and where.

use std::collections::hash_map::Entry;
use std::ops::Index;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{AskKey, Locality, PartitionId, PlaceId, SizeId};

/// A key's position in its attempt's table. It never changes, so a scheduler can index its own counters by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeySlot(pub u32);

impl KeySlot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a key wants at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub count: i32,
    pub size: SizeId,
    pub relax: bool,
}

impl Row {
    /// How a row that is not there behaves.
    pub const MISSING: Self = Self { count: 0, size: SizeId(0), relax: true };
}

/// The containers that a key wants in all: its `*` row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    pub count: i32,
    pub size: SizeId,
    pub partition: PartitionId,
}

/// A key's demand before and after something happened. A count of 0 means none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DemandChange {
    pub slot: KeySlot,
    pub before: Demand,
    pub after: Demand,
}

/// The rows of one key.
#[derive(Clone, Debug)]
pub struct KeyTable {
    pub key: AskKey,
    /// The `*` row. The key is active while its count is above 0.
    pub any: Row,
    pub partition: PartitionId,
    /// Host and rack rows. One that was set to 0 stays; one that grants brought to 0 is gone.
    places: FxHashMap<PlaceId, Row>,
    has_strict_place: bool,
    /// The size of the first host or rack row, and whether a later one differed from it.
    place_size: Option<SizeId>,
    has_mixed_places: bool,
}

impl KeyTable {
    fn new(key: AskKey) -> Self {
        Self {
            key,
            any: Row::MISSING,
            partition: PartitionId::DEFAULT,
            places: FxHashMap::default(),
            has_strict_place: false,
            place_size: None,
            has_mixed_places: false,
        }
    }

    /// The row of a host or rack.
    #[inline]
    pub fn row(&self, place: PlaceId) -> Row {
        self.places.get(&place).copied().unwrap_or(Row::MISSING)
    }

    /// How many rows there are, `*` included.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.places.len() + usize::from(self.any.count > 0)
    }

    /// Whether any row may have relaxation off.
    #[inline]
    pub fn may_be_strict(&self) -> bool {
        self.has_strict_place || !self.any.relax
    }

    /// Whether any host or rack row may name another size than the `*` row.
    #[inline]
    pub fn has_mixed_sizes(&self) -> bool {
        self.has_mixed_places || self.place_size.is_some_and(|size| size != self.any.size)
    }

    #[inline]
    pub fn demand(&self) -> Demand {
        Demand { count: self.any.count, size: self.any.size, partition: self.partition }
    }

    fn clear(&mut self) {
        *self =
            Self { any: Row { size: self.any.size, ..Row::MISSING }, partition: self.partition, ..Self::new(self.key) };
    }

    #[inline]
    fn take_one(&mut self, place: PlaceId) -> Row {
        let Entry::Occupied(mut entry) = self.places.entry(place) else { return Row::MISSING };
        let row = *entry.get();
        entry.get_mut().count -= 1;
        if row.count == 1 {
            entry.remove();
        }
        row
    }
}

/// The rows that a grant used, kept so that they can be put back if the ApplicationMaster never sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Charge {
    /// The `*`, rack and host rows.
    sizes: [SizeId; 3],
    relax: [bool; 3],
    partition: PartitionId,
}

/// All the keys that an attempt has ever used.
#[derive(Clone, Debug, Default)]
pub struct AskTable {
    tables: Vec<KeyTable>,
    /// Every slot, in order of key.
    known: SmallVec<KeySlot, 4>,
    active: SmallVec<KeySlot, 4>,
}

impl AskTable {
    /// The keys that want containers, most urgent first.
    #[inline]
    pub fn active(&self) -> &[KeySlot] {
        &self.active
    }

    /// Every key that has had a row, active or not, in order of slot.
    pub fn tables(&self) -> &[KeyTable] {
        &self.tables
    }

    /// The key's slot, which is made on first use.
    pub(super) fn slot(&mut self, key: AskKey) -> KeySlot {
        match self.search(&self.known, key) {
            Ok(position) => self.known[position],
            Err(position) => {
                let slot = KeySlot(self.tables.len() as u32);
                self.tables.push(KeyTable::new(key));
                self.known.insert(position, slot);
                slot
            }
        }
    }

    /// Makes room for a key's first host and rack rows, to save growing step by step.
    #[inline]
    pub(super) fn expect_places(&mut self, slot: KeySlot, count: usize) {
        let places = &mut self.tables[slot.index()].places;
        if places.is_empty() {
            places.reserve(count);
        }
    }

    /// Replaces a host or rack row, and says whether it was otherwise before.
    #[inline]
    pub(super) fn set_place(&mut self, slot: KeySlot, place: PlaceId, row: Row) -> bool {
        let table = &mut self.tables[slot.index()];
        table.has_strict_place |= !row.relax;
        table.has_mixed_places |= *table.place_size.get_or_insert(row.size) != row.size;
        table.places.insert(place, row) != Some(row)
    }

    /// Replaces the `*` row. A count of 0 deletes the key's other rows too.
    pub(super) fn set_any(&mut self, slot: KeySlot, row: Row, partition: PartitionId) -> DemandChange {
        let table = &mut self.tables[slot.index()];
        let before = table.demand();
        (table.any, table.partition) = (row, partition);
        if row.count <= 0 {
            table.clear();
        }
        self.refile(slot, before)
    }

    /// Takes one off each row that a grant at this level uses.
    #[inline(always)]
    pub(super) fn charge(
        &mut self,
        slot: KeySlot,
        locality: Locality,
        host: PlaceId,
        rack: PlaceId,
    ) -> (Charge, DemandChange) {
        let table = &mut self.tables[slot.index()];
        let before = table.demand();
        let rack = if locality <= Locality::Rack { table.take_one(rack) } else { Row::MISSING };
        let host = if locality == Locality::Node { table.take_one(host) } else { Row::MISSING };
        let any = table.any;
        table.any.count -= 1;
        if table.row_count() == 0 {
            table.clear();
        }
        let charge = Charge {
            sizes: [any.size, rack.size, host.size],
            relax: [any.relax, rack.relax, host.relax],
            partition: before.partition,
        };
        (charge, self.refile(slot, before))
    }

    /// Undoes [`Self::charge`].
    pub(super) fn refund(
        &mut self,
        slot: KeySlot,
        locality: Locality,
        host: PlaceId,
        rack: PlaceId,
        charge: &Charge,
    ) -> DemandChange {
        let one_more = |row: Row, i: usize| Row { count: row.count + 1, size: charge.sizes[i], relax: charge.relax[i] };
        if locality == Locality::Node {
            self.set_place(slot, host, one_more(self[slot].row(host), 2));
        }
        if locality <= Locality::Rack {
            self.set_place(slot, rack, one_more(self[slot].row(rack), 1));
        }
        self.set_any(slot, one_more(self[slot].any, 0), charge.partition)
    }

    #[inline(always)]
    fn refile(&mut self, slot: KeySlot, before: Demand) -> DemandChange {
        let after = self[slot].demand();
        if (before.count > 0) != (after.count > 0) {
            match self.search(&self.active, self[slot].key) {
                Ok(position) => _ = self.active.remove(position),
                Err(position) => self.active.insert(position, slot),
            }
        }
        DemandChange { slot, before, after }
    }

    fn search(&self, slots: &[KeySlot], key: AskKey) -> Result<usize, usize> {
        slots.binary_search_by_key(&key, |slot| self[*slot].key)
    }
}

impl Index<KeySlot> for AskTable {
    type Output = KeyTable;
    #[inline]
    fn index(&self, slot: KeySlot) -> &KeyTable {
        &self.tables[slot.index()]
    }
}
