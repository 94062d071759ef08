//! The order in which Java walks its hash maps. Some of Hadoop's decisions depend on it, and all imitation is here.
//!
//! Hashes assume what the driver of real Hadoop fixes: a ResourceManager started at time 0, and nodes on port 8041.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::model::{AppId, AskKey, ContainerId};

const FIRST_BUCKETS: usize = 16;

fn mix(seed: i32, prime: i32, parts: [i32; 2]) -> i32 {
    parts.into_iter().fold(seed, |hash, part| hash.wrapping_mul(prime).wrapping_add(part))
}

fn fold(long: u64) -> i32 {
    (long ^ (long >> 32)) as i32
}

pub fn app_hash(app: AppId) -> i32 {
    mix(6521, 371_237, [0, app.0 as i32])
}

pub fn attempt_hash(app: AppId, attempt: u32) -> i32 {
    mix(5501, 347_671, [app_hash(app), attempt as i32])
}

pub fn container_hash(id: ContainerId) -> i32 {
    fold(id.number).wrapping_mul(31).wrapping_add(attempt_hash(id.app, id.attempt))
}

pub fn key_hash(key: AskKey) -> i32 {
    let priority = 9511_i32.wrapping_mul(517_861).wrapping_add(key.priority);
    mix(priority, 31, [fold(key.request as u64), 0])
}

/// The buckets of a `HashMap` that has held at most this many entries.
pub fn map_buckets(most_entries: usize) -> usize {
    (most_entries * 4).div_ceil(3).next_power_of_two().max(FIRST_BUCKETS)
}

/// A small `HashMap` also doubles when one bucket gets a ninth entry. This gives the number of entries that a map
/// must be taken to have held at most, after the last of `hashes` was added to it.
pub fn most_entries_after_collisions(most_entries: usize, mut hashes: impl DoubleEndedIterator<Item = i32>) -> usize {
    const LARGEST_THAT_DOUBLES: usize = 32;
    const MOST_IN_A_BUCKET: usize = 8;
    let buckets = map_buckets(most_entries);
    let is_crowded = most_entries > MOST_IN_A_BUCKET && buckets <= LARGEST_THAT_DOUBLES && {
        let newest = hashes.next_back().map(|hash| bucket(hash, buckets));
        hashes.filter(|hash| Some(bucket(*hash, buckets)) == newest).count() >= MOST_IN_A_BUCKET
    };
    if is_crowded { buckets * 3 / 4 + 1 } else { most_entries }
}

/// The buckets of a `ConcurrentHashMap`, which grows one entry sooner.
pub fn concurrent_map_buckets(most_entries: usize) -> usize {
    map_buckets(most_entries + 1)
}

/// Puts items that are in order of insertion into the order of a map with that many buckets.
pub fn sort_by_bucket<T>(items: &mut [T], buckets: usize, hash: impl Fn(&T) -> i32) {
    items.sort_by_cached_key(|item| bucket(hash(item), buckets));
}

pub fn bucket(hash: i32, buckets: usize) -> usize {
    (hash as u32 ^ (hash as u32 >> 16)) as usize & (buckets - 1)
}

pub fn string_hash(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

pub fn node_hash(host: &str) -> i32 {
    mix(8501, 493_217, [string_hash(host), 8041])
}

/// Lists its entries as a `ConcurrentHashMap` does its keys. That reorders each bucket when it grows.
#[derive(Clone, Debug)]
pub struct ConcurrentSet<T> {
    /// In that order, with their hashes.
    entries: SmallVec<(i32, T), 2>,
    buckets: usize,
}

impl<T> Default for ConcurrentSet<T> {
    fn default() -> Self {
        Self { entries: SmallVec::new(), buckets: FIRST_BUCKETS }
    }
}

impl<T: Copy + Eq> ConcurrentSet<T> {
    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.entries.iter().map(|(_, entry)| *entry)
    }

    /// An entry that is there already keeps its place.
    pub fn insert(&mut self, hash: i32, entry: T) {
        if let Err(end_of_bucket) = self.locate(hash, entry) {
            self.entries.insert(end_of_bucket, (hash, entry));
            if self.entries.len() * 4 >= self.buckets * 3 {
                self.grow();
            }
        }
    }

    pub fn remove(&mut self, hash: i32, entry: T) {
        if let Ok(position) = self.locate(hash, entry) {
            self.entries.remove(position);
        }
    }

    fn locate(&self, hash: i32, entry: T) -> Result<usize, usize> {
        let own = bucket(hash, self.buckets);
        let end = self.entries.partition_point(|(other, _)| bucket(*other, self.buckets) <= own);
        let mut neighbours = (0..end).rev().take_while(|&i| bucket(self.entries[i].0, self.buckets) == own);
        neighbours.find(|&i| self.entries[i].1 == entry).ok_or(end)
    }

    /// The longest tail of a bucket that stays together keeps its order. The entries before it are reversed.
    fn grow(&mut self) {
        let (old, new) = (self.buckets, self.buckets * 2);
        for entries in self.entries.chunk_by_mut(|a, b| bucket(a.0, old) == bucket(b.0, old)) {
            let tail = entries.chunk_by(|a, b| bucket(a.0, new) == bucket(b.0, new)).last().map_or(0, <[_]>::len);
            let head = entries.len() - tail;
            entries[..head].reverse();
        }
        self.buckets = new;
        sort_by_bucket(&mut self.entries, new, |(hash, _)| *hash);
    }
}

/// Gives out its items as a `PriorityQueue` does, also when they tie or the comparison is not an order.
#[derive(Clone, Debug)]
pub struct Heap<T>(SmallVec<T, 16>);

impl<T> Default for Heap<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T: Copy> Heap<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As an iterator would list them; the first is the next to be given out.
    pub fn items(&self) -> &[T] {
        &self.0
    }

    #[inline]
    pub fn push(&mut self, item: T, compare: impl Fn(&T, &T) -> Ordering) {
        let mut at = self.0.len();
        self.0.push(item);
        let items = &mut self.0[..];
        while at > 0 && compare(&item, &items[(at - 1) / 2]).is_lt() {
            (items[at], at) = (items[(at - 1) / 2], (at - 1) / 2);
        }
        items[at] = item;
    }

    #[inline]
    pub fn pop(&mut self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> {
        let last = self.0.pop()?;
        let items = &mut self.0[..];
        let Some(&first) = items.first() else { return Some(last) };
        let mut at = 0;
        while at < items.len() / 2 {
            let left = 2 * at + 1;
            let child = left + usize::from(left + 1 < items.len() && compare(&items[left], &items[left + 1]).is_gt());
            if compare(&last, &items[child]).is_le() {
                break;
            }
            (items[at], at) = (items[child], child);
        }
        items[at] = last;
        Some(first)
    }
}

/// Sorts as `Collections.sort` does below 32 items, and above that if the comparison is an order.
pub fn sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let falls = |at: usize| compare(&items[at], &items[at - 1]).is_lt();
    let is_falling = items.len() > 1 && falls(1);
    let run = (1..items.len()).find(|at| falls(*at) != is_falling).unwrap_or(items.len());
    if is_falling {
        items[..run].reverse();
    }
    for next in run..items.len() {
        let (mut low, mut high) = (0, next);
        while low < high {
            let middle = (low + high) / 2;
            (low, high) =
                if compare(&items[next], &items[middle]).is_lt() { (low, middle) } else { (middle + 1, high) };
        }
        items[low..=next].rotate_right(1);
    }
}

/// The order of a `TreeSet` that is given these distinct items, also when the comparison is not an order.
pub fn tree_order<T>(items: impl Iterator<Item = T>, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let mut root = None;
    for item in items {
        Branch::insert(&mut root, item, &compare).is_red = false;
    }
    let mut order = Vec::new();
    Branch::list(root, &mut order);
    order
}

/// A node of a red-black tree.
struct Branch<T> {
    item: T,
    is_red: bool,
    children: [Option<Box<Self>>; 2],
}

impl<T> Branch<T> {
    fn insert<'a>(link: &'a mut Option<Box<Self>>, item: T, compare: &impl Fn(&T, &T) -> Ordering) -> &'a mut Self {
        let Some(mut top) = link.take() else {
            return link.insert(Box::new(Self { item, is_red: true, children: [None, None] }));
        };
        let side = usize::from(compare(&item, &top.item).is_ge());
        let child = Self::insert(&mut top.children[side], item, compare);
        let red_grandchild = (0..2).find(|below| child.is_red && child.has_red(*below));
        if red_grandchild.is_some() && top.has_red(1 - side) {
            top.is_red = true;
            top.children.iter_mut().flatten().for_each(|child| child.is_red = false);
        } else if let Some(below) = red_grandchild {
            if below != side {
                top.children[side] = top.children[side].take().map(|child| child.lift(below));
            }
            top.is_red = true;
            top = top.lift(side);
            top.is_red = false;
        }
        link.insert(top)
    }

    fn has_red(&self, side: usize) -> bool {
        self.children[side].as_ref().is_some_and(|child| child.is_red)
    }

    /// Rotates the child on that side into this node's place.
    fn lift(mut self: Box<Self>, side: usize) -> Box<Self> {
        let Some(mut child) = self.children[side].take() else { return self };
        self.children[side] = child.children[1 - side].take();
        child.children[1 - side] = Some(self);
        child
    }

    fn list(link: Option<Box<Self>>, order: &mut Vec<T>) {
        if let Some(Self { item, children: [before, after], .. }) = link.map(|branch| *branch) {
            Self::list(before, order);
            order.push(item);
            Self::list(after, order);
        }
    }
}

/// The numbers below `count` as a `TreeSet` lists them after they were added in turn. When `compare` is not an
/// order, that depends on the shape of its red-black tree.
pub fn tree_set_order(count: usize, compare: impl Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut tree = Tree { children: vec![[None; 2]; count], is_red: vec![true; count], root: None };
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for item in 0..count {
        path.clear();
        while let Some(next) = *tree.link(path.last()) {
            path.push((next, usize::from(compare(item, next).is_gt())));
        }
        let place =
            path.last().and_then(|&(parent, side)| Some(order.iter().position(|other| *other == parent)? + side));
        order.insert(place.unwrap_or(0), item);
        tree.attach(item, &mut path);
    }
    order
}

struct Tree {
    children: Vec<[Option<usize>; 2]>,
    is_red: Vec<bool>,
    root: Option<usize>,
}

impl Tree {
    /// What hangs on one side of an item, or else the root.
    fn link(&mut self, place: Option<&(usize, usize)>) -> &mut Option<usize> {
        place.map_or(&mut self.root, |&(item, side)| &mut self.children[item][side])
    }

    /// Hangs an item at the end of a path of items and sides, and restores the balance.
    fn attach(&mut self, mut item: usize, path: &mut Vec<(usize, usize)>) {
        *self.link(path.last()) = Some(item);
        while let [.., (grandparent, outer), (parent, inner)] = path[..]
            && self.is_red[parent]
        {
            path.truncate(path.len() - 2);
            self.is_red[grandparent] = true;
            if let Some(uncle) = self.children[grandparent][1 - outer].filter(|uncle| self.is_red[*uncle]) {
                (self.is_red[parent], self.is_red[uncle], item) = (false, false, grandparent);
                continue;
            }
            let top = if inner == outer { parent } else { self.lift(item, parent, inner) };
            *self.link(path.last()) = Some(self.lift(top, grandparent, outer));
            self.is_red[top] = false;
            break;
        }
        self.root.into_iter().for_each(|root| self.is_red[root] = false);
    }

    /// Rotates the child on that side above its parent, and gives it back for the caller to hang up.
    fn lift(&mut self, child: usize, parent: usize, side: usize) -> usize {
        self.children[parent][side] = self.children[child][1 - side].replace(parent);
        child
    }
}
