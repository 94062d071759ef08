//! Which node heartbeats next, among those whose heartbeat could change anything.
//!
//! All nodes share one interval, so a wheel of phases holds them in order. The scheduler ranks each node by how much
//! it has to offer and names the least rank that is of any use; the wheel passes over the rest.

use smallvec::SmallVec;

use crate::model::{Millis, NEVER, NodeId, PartitionId, prefetch};

/// How much a node has to offer, on a scale that its scheduler chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u32);

impl Rank {
    /// The node's heartbeats change nothing, whatever is wanted.
    pub const IDLE: Self = Self(0);
    /// As a wanted rank: every node that is not idle.
    pub const LOWEST: Self = Self(1);
    /// The node's heartbeats are always delivered. As a wanted rank: no other is.
    pub const ALWAYS: Self = Self(u32::MAX);

    /// An amount, such as free memory, as a rank below [`Self::ALWAYS`].
    #[inline]
    pub fn of(amount: i64) -> Self {
        Self(amount.clamp(0, i64::from(u32::MAX) - 1) as u32)
    }
}

/// A long interval shares this many slots; otherwise each millisecond has its own.
const MAX_SLOTS: Millis = 1024;
const SLOTS_PER_BLOCK: usize = 32;
/// With these a slot fills four cache lines, and holds its share of 10,000 nodes.
const INLINE_ENTRIES: usize = 15;

/// One node's rhythm.
#[derive(Clone, Copy, Debug, Default)]
struct Pulse {
    /// Its last delivered heartbeat. The next is due a whole number of intervals later.
    last: Millis,
    phase: Millis,
    skipped: u64,
    /// Modulo 2^32.
    delivered: u32,
    rank: Rank,
    /// The rank of its entry.
    filed: Rank,
    partition: PartitionId,
    is_beating: bool,
    is_poked: bool,
}

impl Pulse {
    fn rank_to_file(&self) -> Rank {
        match (self.is_beating, self.is_poked) {
            (false, _) => Rank::IDLE,
            (true, true) => Rank::ALWAYS,
            (true, false) => self.rank,
        }
    }
}

/// A point in the order of heartbeats: by time, then by node.
type Position = (Millis, NodeId);

#[derive(Clone, Copy, Debug)]
struct Entry {
    phase: Millis,
    node: NodeId,
    rank: Rank,
}

impl Entry {
    /// With the phase in place of the time.
    #[inline]
    fn position(&self) -> Position {
        (self.phase, self.node)
    }
}

/// The entries of a slot from a position on. Nodes whose containers end together can crowd one slot.
#[inline]
fn from(entries: &[Entry], position: Position) -> &[Entry] {
    // As one number, positions compare without a branch that is hard to predict.
    let number = |(phase, node): Position| i128::from(phase) << 64 | i128::from(node.0);
    let is_before = |entry: &Entry| number(entry.position()) < number(position);
    &entries[match entries.len() {
        ..=16 => entries.iter().filter(|entry| is_before(entry)).count(),
        _ => entries.partition_point(is_before),
    }..]
}

/// The highest of some ranks, none of which is above `most`.
#[inline]
fn highest(ranks: impl Iterator<Item = Rank>, most: Rank) -> Rank {
    let mut highest = Rank::IDLE;
    for rank in ranks {
        highest = highest.max(rank);
        if highest == most {
            break;
        }
    }
    highest
}

/// The nodes of one partition that are not idle.
#[derive(Debug)]
struct Lane {
    /// Each in order of position.
    slots: Vec<SmallVec<Entry, INLINE_ENTRIES>>,
    /// Their lengths, side by side so that they add up quickly.
    lengths: Vec<u32>,
    /// The highest rank in each slot, and in each block of slots.
    slot_ranks: Vec<Rank>,
    block_ranks: Vec<Rank>,
}

impl Lane {
    fn new() -> Self {
        let slots = MAX_SLOTS as usize;
        Self {
            slots: vec![SmallVec::new(); slots],
            lengths: vec![0; slots],
            slot_ranks: vec![Rank::IDLE; slots],
            block_ranks: vec![Rank::IDLE; slots / SLOTS_PER_BLOCK],
        }
    }

    #[inline(never)]
    fn file(&mut self, slot: usize, position: Position, rank: Rank) {
        let (entries, (phase, node)) = (&mut self.slots[slot], position);
        let at = entries.len() - from(entries, position).len();
        let old = match entries.get_mut(at).filter(|entry| entry.position() == position) {
            Some(_) if rank == Rank::IDLE => entries.remove(at).rank,
            Some(entry) => std::mem::replace(&mut entry.rank, rank),
            None => {
                entries.insert(at, Entry { phase, node, rank });
                Rank::IDLE
            }
        };
        // Every slot is crowded at some time, and one that stayed on the heap would cost a second cache miss.
        if entries.spilled() && entries.len() < INLINE_ENTRIES - 2 {
            entries.shrink_to_fit();
        }
        self.lengths[slot] = entries.len() as u32;
        let (in_slot, block) = (&mut self.slot_ranks[slot], slot / SLOTS_PER_BLOCK);
        if rank >= *in_slot {
            (*in_slot, self.block_ranks[block]) = (rank, rank.max(self.block_ranks[block]));
        } else if old == *in_slot {
            *in_slot = highest(entries.iter().map(|entry| entry.rank), old);
            if *in_slot < old && old == self.block_ranks[block] {
                let ranks = &self.slot_ranks[block * SLOTS_PER_BLOCK..][..SLOTS_PER_BLOCK];
                self.block_ranks[block] = Rank(ranks.iter().fold(0, |highest, rank| highest.max(rank.0)));
            }
        }
    }

    /// The first entry from `start`, which is in the slot `first`, to the slot `last` that is wanted and accepted.
    #[inline]
    fn find(
        &self,
        start: Position,
        [first, last]: [usize; 2],
        wanted: Rank,
        accept: impl Fn(Position) -> bool,
    ) -> Option<Position> {
        let mut slot = first;
        while slot <= last {
            if self.block_ranks[slot / SLOTS_PER_BLOCK] < wanted {
                slot = (slot / SLOTS_PER_BLOCK + 1) * SLOTS_PER_BLOCK;
                continue;
            }
            if self.slot_ranks[slot] >= wanted {
                let entries = if slot == first { from(&self.slots[slot], start) } else { &self.slots[slot][..] };
                if let Some(entry) = entries.iter().find(|entry| entry.rank >= wanted && accept(entry.position())) {
                    return Some(entry.position());
                }
            }
            slot += 1;
        }
        None
    }
}

/// The periodic heartbeats of all nodes. In one millisecond they come after every other call, in order of node.
#[derive(Debug)]
pub(super) struct Wheel {
    interval: Millis,
    /// A slot covers `1 << slot_shift` milliseconds.
    slot_shift: u32,
    pulses: Vec<Pulse>,
    /// By partition.
    lanes: Vec<Option<Lane>>,
    /// Every heartbeat before this position has happened.
    cursor: Position,
    /// The start of the turn of the wheel that the cursor is in.
    turn_start: Millis,
}

impl Wheel {
    pub fn new(interval: Millis) -> Self {
        let slot_shift = ((interval + MAX_SLOTS - 1) as u64 / MAX_SLOTS as u64).next_power_of_two().trailing_zeros();
        Self { interval, slot_shift, pulses: Vec::new(), lanes: Vec::new(), cursor: (0, NodeId(0)), turn_start: 0 }
    }

    #[inline]
    pub fn advance(&mut self, now: Millis) {
        if now > self.cursor.0 {
            self.cursor = (now, NodeId(0));
            if now - self.turn_start >= self.interval {
                self.turn_start = now - now % self.interval;
            }
        }
    }

    /// Notes that a node has registered. It has no periodic heartbeats until it is started.
    pub fn join(&mut self, node: NodeId, partition: PartitionId, rank: Rank) {
        self.pulses.resize(self.pulses.len().max(node.index() + 1), Pulse::default());
        self.lanes.resize_with(self.lanes.len().max(partition.index() + 1), || None);
        let skipped = self.pulses[node.index()].skipped;
        self.pulses[node.index()] = Pulse { last: self.cursor.0, skipped, rank, partition, ..Pulse::default() };
    }

    /// Starts the node's heartbeats, with the first at most an interval from now. That one is always delivered.
    pub fn start(&mut self, node: NodeId, first: Millis) {
        let interval = self.interval;
        self.lanes[self.pulses[node.index()].partition.index()].get_or_insert_with(Lane::new);
        self.set_phase(node, first % interval);
        self.update(node, |pulse| (pulse.last, pulse.is_beating, pulse.is_poked) = (first - interval, true, true));
    }

    pub fn stop(&mut self, node: NodeId) {
        let (last, skipped) = (self.latest(node), self.skipped(node));
        self.update(node, |pulse| (pulse.last, pulse.skipped, pulse.is_beating) = (last, skipped, false));
    }

    #[inline]
    pub fn set_rank(&mut self, node: NodeId, rank: Rank) {
        self.update(node, |pulse| pulse.rank = rank);
    }

    #[inline]
    pub fn poke(&mut self, node: NodeId) {
        self.update(node, |pulse| pulse.is_poked = true);
    }

    /// Fetches a few nodes at a time, so that their cache misses overlap.
    pub fn poke_all(&mut self, nodes: &[NodeId]) {
        for nodes in nodes.chunks(8) {
            nodes.iter().for_each(|node| self.prefetch_pulse(*node));
            nodes.iter().for_each(|node| self.prefetch_slot(*node));
            nodes.iter().for_each(|node| self.poke(*node));
        }
    }

    /// Notes that the node's heartbeat is being delivered now. One that will be ranked again is not filed until then.
    #[inline]
    pub fn beat(&mut self, node: NodeId, periodic: bool, will_be_ranked: bool) {
        let (now, skipped) = (self.cursor.0, self.skipped(node));
        self.set_phase(node, now - self.turn_start);
        let pulse = &mut self.pulses[node.index()];
        (pulse.last, pulse.skipped, pulse.is_poked) = (now, skipped, false);
        pulse.delivered = pulse.delivered.wrapping_add(1);
        if !will_be_ranked {
            self.update(node, |_| {});
        }
        if periodic {
            self.cursor.1 = NodeId(node.0 + 1);
        }
    }

    #[inline]
    pub fn cursor(&self) -> Position {
        self.cursor
    }

    /// How many heartbeats the node has had, delivered or not, modulo 2^32.
    #[inline]
    pub fn count(&self, node: NodeId) -> u32 {
        self.pulses[node.index()].delivered.wrapping_add(self.skipped(node) as u32)
    }

    #[inline]
    pub fn skipped(&self, node: NodeId) -> u64 {
        self.pulses[node.index()].skipped + self.missed_since_last(node) as u64
    }

    pub fn latest(&self, node: NodeId) -> Millis {
        self.pulses[node.index()].last + self.missed_since_last(node) * self.interval
    }

    #[inline(always)]
    pub fn prefetch_pulse(&self, node: NodeId) {
        prefetch(&self.pulses[node.index()]);
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, node: NodeId) {
        let pulse = &self.pulses[node.index()];
        if let Some(lane) = self.lanes[pulse.partition.index()].as_ref().filter(|_| pulse.filed != Rank::IDLE) {
            prefetch(&lane.slots[self.slot(pulse.phase)]);
        }
    }

    /// The node with the wanted rank whose phase follows closely on this one's.
    #[inline]
    pub fn after(&self, node: NodeId, wanted: impl Fn(PartitionId) -> Rank) -> Option<NodeId> {
        const NEAR_SLOTS: usize = 4;
        let Pulse { phase, partition, .. } = self.pulses[node.index()];
        let slots = [self.slot(phase), (self.slot(phase) + NEAR_SLOTS).min(MAX_SLOTS as usize - 1)];
        let lane = self.lanes[partition.index()].as_ref()?;
        lane.find((phase, NodeId(node.0 + 1)), slots, wanted(partition), |_| true).map(|(_, node)| node)
    }

    /// The next heartbeat before `before` of a node that has the rank wanted in its partition.
    #[inline]
    pub fn next(&self, mut before: Millis, wanted: impl Fn(PartitionId) -> Rank) -> Option<Position> {
        let mut next: Option<Position> = None;
        for (partition, lane) in self.lanes.iter().enumerate() {
            let Some(lane) = lane.as_ref().filter(|_| self.cursor.0 < before) else { continue };
            let wanted = wanted(PartitionId(partition as u32));
            if let Some(found) = self.next_in(lane, before.min(NEVER), wanted) {
                next = Some(next.map_or(found, |next| next.min(found)));
                before = found.0 + 1;
            }
        }
        next
    }

    /// How many heartbeats of the partition's nodes that are not idle lie between the cursor and `end`.
    pub fn due_before(&self, partition: PartitionId, end: Position) -> u64 {
        let Some(Some(lane)) = self.lanes.get(partition.index()) else { return 0 };
        let in_turn = |start: Millis| {
            let (first, last) =
                (self.slot((self.cursor.0 - start).max(0)), self.slot((end.0 - start).min(self.interval - 1)));
            let at_an_end = |slot: usize| {
                let to_come = from(&lane.slots[slot], (self.cursor.0 - start, self.cursor.1));
                let positions = to_come.iter().map(|entry| (start + entry.phase, entry.node));
                positions.take_while(|position| *position < end).filter(|position| self.is_due(*position)).count()
            };
            let between = || lane.lengths[first + 1..last].iter().sum::<u32>() as usize;
            (at_an_end(first) + if first < last { between() + at_an_end(last) } else { 0 }) as u64
        };
        match (end.0 - self.turn_start) / self.interval {
            0 => in_turn(self.turn_start),
            turns => {
                let whole = if turns > 1 { in_turn(self.turn_start + self.interval) * (turns - 1) as u64 } else { 0 };
                in_turn(self.turn_start) + whole + in_turn(self.turn_start + turns * self.interval)
            }
        }
    }

    /// Whether a heartbeat at this point is still to come. One that a node has sent out of turn stands in for it.
    #[inline]
    fn is_due(&self, position: Position) -> bool {
        let (time, node) = position;
        time > self.cursor.0 || (position >= self.cursor && time > self.pulses[node.index()].last)
    }

    #[inline]
    fn next_in(&self, lane: &Lane, before: Millis, wanted: Rank) -> Option<Position> {
        // The rest of this turn, then the next. A node that is in neither is in no later one.
        let mut first = (self.cursor.0 - self.turn_start, self.cursor.1);
        for start in [self.turn_start, self.turn_start + self.interval] {
            let last_phase = (before - 1 - start).min(self.interval - 1);
            if last_phase < 0 {
                break;
            }
            let is_due = |(phase, node): Position| self.is_due((start + phase, node));
            if let Some((phase, node)) = lane.find(first, [self.slot(first.0), self.slot(last_phase)], wanted, is_due) {
                return (phase <= last_phase).then_some((start + phase, node));
            }
            first = (0, NodeId(0));
        }
        None
    }

    #[inline]
    fn missed_since_last(&self, node: NodeId) -> i64 {
        let pulse = &self.pulses[node.index()];
        let elapsed = self.cursor.0 - Millis::from(node >= self.cursor.1) - pulse.last;
        if pulse.is_beating && elapsed >= self.interval { elapsed / self.interval } else { 0 }
    }

    #[inline]
    fn slot(&self, phase: Millis) -> usize {
        (phase >> self.slot_shift) as usize
    }

    /// A new phase leaves the node without an entry.
    #[inline]
    fn set_phase(&mut self, node: NodeId, phase: Millis) {
        if self.pulses[node.index()].phase != phase {
            self.file(node, Rank::IDLE);
            self.pulses[node.index()].phase = phase;
        }
    }

    /// Changes a node's pulse and brings its entry into step.
    #[inline(always)]
    fn update(&mut self, node: NodeId, change: impl FnOnce(&mut Pulse)) {
        change(&mut self.pulses[node.index()]);
        self.file(node, self.pulses[node.index()].rank_to_file());
    }

    #[inline(always)]
    fn file(&mut self, node: NodeId, rank: Rank) {
        let Pulse { phase, filed, partition, .. } = self.pulses[node.index()];
        let slot = self.slot(phase);
        if let Some(lane) = self.lanes[partition.index()].as_mut().filter(|_| rank != filed) {
            lane.file(slot, (phase, node), rank);
            self.pulses[node.index()].filed = rank;
        }
    }
}
