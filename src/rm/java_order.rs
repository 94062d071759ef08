//! The order in which Java walks its hash maps. Some of Hadoop's decisions depend on it, and all imitation is here.
//!
//! Hashes assume what the driver of real Hadoop fixes: a ResourceManager started at time 0, and nodes on port 8041.

use crate::model::ContainerId;

fn mix(seed: i32, prime: i32, parts: [i32; 2]) -> i32 {
    parts.into_iter().fold(seed, |hash, part| hash.wrapping_mul(prime).wrapping_add(part))
}

pub fn container_hash(id: ContainerId) -> i32 {
    let app = mix(6521, 371_237, [0, id.app.0 as i32]);
    let attempt = mix(5501, 347_671, [app, id.attempt as i32]);
    ((id.number ^ (id.number >> 32)) as i32).wrapping_mul(31).wrapping_add(attempt)
}

/// The buckets of a `HashMap` that has held at most this many entries.
pub fn map_buckets(most_entries: usize) -> usize {
    (most_entries * 4).div_ceil(3).next_power_of_two().max(16)
}

/// The same for a `ConcurrentHashMap`, which grows one entry sooner.
pub fn concurrent_map_buckets(most_entries: usize) -> usize {
    map_buckets(most_entries + 1)
}

/// Puts items that are in order of insertion into the order of a map with that many buckets.
pub fn sort_by_bucket<T>(items: &mut [T], buckets: usize, hash: impl Fn(&T) -> i32) {
    items.sort_by_key(|item| {
        let hash = hash(item) as u32;
        (hash ^ (hash >> 16)) as usize & (buckets - 1)
    });
}

pub fn string_hash(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

pub fn node_hash(host: &str) -> i32 {
    mix(8501, 493_217, [string_hash(host), 8041])
}
