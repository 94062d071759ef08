//! Delay scheduling: a key holds out for its hosts, then for its racks, and then takes any node.

use crate::conf::fair::LocalityDelay;
use crate::model::{Locality, Millis};
use crate::rm::KeySlot;

/// When keys give in, in a cluster of a certain size.
#[derive(Clone, Copy, Debug)]
pub(super) enum DelayRule {
    None,
    Offers {
        /// The counts at which a key gives up its hosts, and its racks.
        loosens_at: [u64; 2],
        /// Counts go on at the last level, but can only be told apart below the thresholds. They stop here, so that
        /// a cluster in which nothing else happens comes to rest. It would have to grow 16-fold for that to show.
        most: u64,
    },
    Time {
        wait_ms: [Millis; 2],
    },
}

impl DelayRule {
    pub fn new(delay: LocalityDelay, nodes: usize) -> Self {
        let first_above = |threshold: f32| (nodes as f64 * f64::from(threshold)) as u64 + 1;
        match delay {
            LocalityDelay::None => Self::None,
            LocalityDelay::Offers { node, rack } => {
                Self::Offers { loosens_at: [node, rack].map(first_above), most: 16 * nodes as u64 + 1024 }
            }
            LocalityDelay::Time { node_ms, rack_ms } => Self::Time { wait_ms: [node_ms, rack_ms] },
        }
    }

    #[inline]
    pub fn is_off(&self) -> bool {
        matches!(self, Self::None)
    }

    #[inline]
    pub fn counts_offers(&self) -> bool {
        matches!(self, Self::Offers { .. })
    }

    /// After this many offers, more of them change nothing.
    pub fn offers_to_settle(&self) -> u64 {
        match self {
            Self::Offers { loosens_at: [node, rack], most } => 1 + node + rack + most,
            Self::None | Self::Time { .. } => 0,
        }
    }
}

/// How far one key has given in. It outlives the key's asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Patience {
    /// `None` before its first offer.
    level: Option<Locality>,
    offers: u64,
    since: Millis,
}

impl Patience {
    /// The least local grant that the key accepts.
    #[inline]
    pub fn level(&self, rule: &DelayRule) -> Locality {
        if rule.is_off() { Locality::Any } else { self.level.unwrap_or(Locality::Node) }
    }

    /// Whether no number of offers would change it.
    #[inline]
    pub fn is_settled(&self, rule: &DelayRule) -> bool {
        self.level(rule) == Locality::Any && !matches!(rule, DelayRule::Offers { most, .. } if self.offers < *most)
    }

    /// Takes note of a number of offers, the last of them made now. The very first offer loosens nothing.
    pub fn note_offers(&mut self, rule: &DelayRule, mut count: u64, now: Millis) {
        while count > 0 {
            let Some(level) = self.level else {
                *self = Self { level: Some(Locality::Node), offers: 1, since: now };
                count -= 1;
                continue;
            };
            let needed = match (*rule, level) {
                (DelayRule::Offers { most, .. }, Locality::Any) => {
                    self.offers = self.offers.max(most.min(self.offers + count));
                    return;
                }
                (DelayRule::None, _) | (_, Locality::Any) => return,
                (DelayRule::Offers { loosens_at, .. }, _) => {
                    loosens_at[level as usize].saturating_sub(self.offers).max(1)
                }
                (DelayRule::Time { wait_ms }, _) if now - self.since > wait_ms[level as usize] => 1,
                (DelayRule::Time { .. }, _) => return,
            };
            if count < needed {
                self.offers += count;
                return;
            }
            count -= needed;
            let looser = if level == Locality::Node { Locality::Rack } else { Locality::Any };
            *self = Self { level: Some(looser), offers: 0, since: now };
        }
    }

    /// A grant that is more local than the level makes it the level. The count goes on.
    pub fn tighten(&mut self, granted: Locality) {
        self.level = self.level.map(|level| level.min(granted));
    }
}

/// The patience of all of an attempt's keys.
///
/// When every offer that reaches the attempt counts for the same key, an offer that is of no use to it need not
/// visit it. The queue or attempt that the offer passes over keeps a count instead, and the key catches up later.
#[derive(Debug, Default)]
pub(super) struct Delays {
    by_slot: Vec<Patience>,
    /// The key for which such offers count.
    pub steady_key: Option<KeySlot>,
    /// The offers that passed over the attempt alone, since it last caught up.
    pub passed_over: u64,
    /// The sum of its queues' counts when it last caught up.
    queues_passed_over: u64,
}

impl Delays {
    #[inline]
    pub fn of(&self, slot: KeySlot) -> Patience {
        self.by_slot.get(slot.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn of_mut(&mut self, slot: KeySlot) -> &mut Patience {
        self.by_slot.resize(self.by_slot.len().max(slot.index() + 1), Patience::default());
        &mut self.by_slot[slot.index()]
    }

    /// Counts the offers that have passed it over, given the sum of its queues' counts.
    #[inline]
    pub fn catch_up(&mut self, rule: &DelayRule, queues_passed_over: u64) {
        let before = std::mem::replace(&mut self.queues_passed_over, queues_passed_over);
        let own = std::mem::take(&mut self.passed_over);
        if let Some(slot) = self.steady_key {
            self.of_mut(slot).note_offers(rule, own + queues_passed_over - before, 0);
        }
    }
}
