//! The order in which Java walks its hash maps. Some of Hadoop's decisions depend on it, and all imitation is here.
//!
//! Hashes assume what the driver of real Hadoop fixes: a ResourceManager started at time 0, and nodes on port 8041.

use std::cmp::Ordering;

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

/// The same for a `ConcurrentHashMap`, which grows one entry sooner.
pub fn concurrent_map_buckets(most_entries: usize) -> usize {
    map_buckets(most_entries + 1)
}

/// Puts items that are in order of insertion into the order of a map with that many buckets.
pub fn sort_by_bucket<T>(items: &mut [T], buckets: usize, hash: impl Fn(&T) -> i32) {
    items.sort_by_key(|item| bucket(hash(item), buckets));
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
    buckets: Vec<Vec<(i32, T)>>,
    len: usize,
}

impl<T> Default for ConcurrentSet<T> {
    fn default() -> Self {
        Self { buckets: Vec::new(), len: 0 }
    }
}

impl<T: Copy + Eq> ConcurrentSet<T> {
    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.buckets.iter().flatten().map(|(_, entry)| *entry)
    }

    /// An entry that is there already keeps its place.
    pub fn insert(&mut self, hash: i32, entry: T) {
        if self.locate(hash, entry).is_some() {
            return;
        }
        if self.buckets.is_empty() {
            self.buckets.resize_with(FIRST_BUCKETS, Vec::new);
        }
        let size = self.buckets.len();
        self.buckets[bucket(hash, size)].push((hash, entry));
        self.len += 1;
        if self.len * 4 >= size * 3 {
            self.grow();
        }
    }

    pub fn remove(&mut self, hash: i32, entry: T) {
        if let Some((bucket, position)) = self.locate(hash, entry) {
            self.buckets[bucket].remove(position);
            self.len -= 1;
        }
    }

    fn locate(&self, hash: i32, entry: T) -> Option<(usize, usize)> {
        let bucket = bucket(hash, self.buckets.len().max(1));
        Some((bucket, self.buckets.get(bucket)?.iter().position(|(_, other)| *other == entry)?))
    }

    /// The longest tail of a bucket that stays together keeps its order. Each other entry goes to the front.
    fn grow(&mut self) {
        let size = self.buckets.len() * 2;
        let old = std::mem::take(&mut self.buckets);
        self.buckets.resize_with(size, Vec::new);
        for mut entries in old {
            let Some(last) = entries.last().map(|(hash, _)| bucket(*hash, size)) else { continue };
            let tail = entries.iter().rposition(|(hash, _)| bucket(*hash, size) != last).map_or(0, |before| before + 1);
            self.buckets[last] = entries.split_off(tail);
            entries.into_iter().for_each(|entry| self.buckets[bucket(entry.0, size)].insert(0, entry));
        }
    }
}

/// Gives out its items as a `PriorityQueue` does, also when they tie or the comparison is not an order.
#[derive(Clone, Debug)]
pub struct Heap<T>(Vec<T>);

impl<T> Default for Heap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Heap<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As an iterator would list them; the first is the next to be given out.
    pub fn items(&self) -> &[T] {
        &self.0
    }

    pub fn push(&mut self, item: T, compare: impl Fn(&T, &T) -> Ordering) {
        let mut at = self.0.len();
        self.0.push(item);
        while at > 0 && compare(&self.0[at], &self.0[(at - 1) / 2]).is_lt() {
            self.0.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }

    pub fn pop(&mut self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> {
        let items = &mut self.0;
        let first = (!items.is_empty()).then(|| items.swap_remove(0))?;
        let mut at = 0;
        while at < items.len() / 2 {
            let left = 2 * at + 1;
            let child = left + usize::from(left + 1 < items.len() && compare(&items[left], &items[left + 1]).is_gt());
            if compare(&items[at], &items[child]).is_le() {
                break;
            }
            items.swap(at, child);
            at = child;
        }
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
