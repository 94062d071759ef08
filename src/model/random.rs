//! Seeded random streams: one for each entity, so that a change to one entity disturbs no other.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// The stream of the `entity`th thing of a `kind`, such as `("node phase", 17)`. A kind has at most 24 bytes.
pub fn stream(seed: u64, kind: &str, entity: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..8 + kind.len()].copy_from_slice(kind.as_bytes());
    let mut rng = ChaCha8Rng::from_seed(key);
    rng.set_stream(entity);
    rng
}
