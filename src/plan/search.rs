//! A seeded search for the best point of a grid that is too large to try whole.
//!
//! A third of the budget is spread evenly over the grid. The rest goes to small changes of the best points so far.
//! Points are judged in batches of a fixed size, so the result does not depend on the number of threads.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::model::random;

const BATCH: usize = 8;
/// How many of the best points breed.
const PARENTS: usize = 3;
/// Draws for each place in a batch, after which the neighbourhood counts as used up.
const DRAWS: usize = 50;

/// For each dimension, the position of a value, or `None` to leave the setting as it is.
pub(super) type Point = Vec<Option<usize>>;

/// The points judged so far. A smaller score is better, and a point without a score is not allowed.
pub(super) struct Search<S, F> {
    sizes: Vec<usize>,
    judge: F,
    scores: BTreeMap<Point, Option<S>>,
}

impl<S, E, F> Search<S, F>
where
    S: PartialOrd + Send,
    E: Send,
    F: Fn(&Point) -> Result<Option<S>, E> + Sync,
{
    /// Judges the point that changes nothing, then at most `budget` others.
    pub(super) fn run(sizes: Vec<usize>, budget: usize, seed: u64, judge: F) -> Result<Self, E> {
        let mut search = Self { scores: BTreeMap::new(), judge, sizes };
        let mut rng = random::stream(seed, "tuning", 0);
        search.judge_all(vec![vec![None; search.sizes.len()]])?;
        let points = search.sizes.iter().fold(1, |count: usize, size| count.saturating_mul(*size));
        if points <= budget {
            search.judge_all((0..points).map(|number| search.point_number(number)).collect())?;
            return Ok(search);
        }
        search.judge_all(search.spread(budget.div_ceil(3), &mut rng))?;
        while search.scores.len() <= budget {
            let batch = search.breed(BATCH.min(budget + 1 - search.scores.len()), &mut rng);
            if batch.is_empty() {
                break;
            }
            search.judge_all(batch)?;
        }
        Ok(search)
    }

    /// The best point, without the changes whose undoing leaves it `as_good` as the best.
    pub(super) fn simplest_best(&mut self, as_good: impl Fn(&S, &S) -> bool) -> Result<Point, E> {
        let Some(best) = self.ranking().first().map(|point| (*point).clone()) else {
            return Ok(vec![None; self.sizes.len()]);
        };
        let mut simplest = best.clone();
        for dimension in 0..simplest.len() {
            let mut simpler = simplest.clone();
            simpler[dimension] = None;
            self.judge_all(vec![simpler.clone()])?;
            if self.scores[&simpler].as_ref().zip(self.scores[&best].as_ref()).is_some_and(|(a, b)| as_good(a, b)) {
                simplest = simpler;
            }
        }
        Ok(simplest)
    }

    /// How many points were judged, and how many of them were not allowed.
    pub(super) fn counts(&self) -> (usize, usize) {
        (self.scores.len(), self.scores.values().filter(|score| score.is_none()).count())
    }

    fn judge_all(&mut self, mut points: Vec<Point>) -> Result<(), E> {
        points.sort();
        points.dedup();
        points.retain(|point| !self.scores.contains_key(point));
        let scores: Vec<_> = points.par_iter().map(&self.judge).collect();
        for (point, score) in points.into_iter().zip(scores) {
            self.scores.insert(point, score?);
        }
        Ok(())
    }

    /// The allowed points, best first.
    fn ranking(&self) -> Vec<&Point> {
        let mut scored: Vec<_> =
            self.scores.iter().filter_map(|(point, score)| Some((point, score.as_ref()?))).collect();
        scored.sort_by(|a, b| a.1.partial_cmp(b.1).unwrap_or(std::cmp::Ordering::Equal));
        scored.into_iter().map(|(point, _)| point).collect()
    }

    fn point_number(&self, mut number: usize) -> Point {
        let digit = |size: &usize| {
            let position = number % size;
            number /= size;
            Some(position)
        };
        self.sizes.iter().map(digit).collect()
    }

    /// A Latin hypercube: in each dimension, the points cover the values evenly.
    fn spread(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Point> {
        let mut points = vec![Point::new(); count];
        for size in &self.sizes {
            let mut positions: Vec<usize> = (0..count).map(|slot| (2 * slot + 1) * size / (2 * count)).collect();
            positions.shuffle(rng);
            points.iter_mut().zip(positions).for_each(|(point, position)| point.push(Some(position)));
        }
        points
    }

    fn breed(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Point> {
        let mut parents = self.ranking();
        parents.truncate(PARENTS);
        let mut children = Vec::new();
        for draw in 0..count * DRAWS {
            let Some(parent) = parents.get(draw % parents.len().max(1)) else { break };
            let child = self.mutate(parent, rng);
            if children.len() < count && !self.scores.contains_key(&child) && !children.contains(&child) {
                children.push(child);
            }
        }
        children
    }

    /// Changes one or two dimensions, more often by a short step than by a jump.
    fn mutate(&self, parent: &Point, rng: &mut ChaCha8Rng) -> Point {
        let mut child = parent.clone();
        for _ in 0..rng.random_range(1..=2u32) {
            let dimension = rng.random_range(0..self.sizes.len());
            let last = self.sizes[dimension] - 1;
            let reach = last.div_ceil(5);
            let positions = match child[dimension] {
                Some(at) if rng.random_ratio(2, 3) => at.saturating_sub(reach)..=(at + reach).min(last),
                _ => 0..=last,
            };
            child[dimension] = Some(rng.random_range(positions));
        }
        child
    }
}
