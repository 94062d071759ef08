//! Finds the least number that passes a costly test, where a greater number usually passes too.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How many neighbours on each side of the answer are tested.
const NEIGHBOURS: u32 = 3;

/// What a search found.
#[derive(Debug, PartialEq, Eq)]
pub struct Boundary {
    /// The least number that passed. Its neighbours below were tested and failed.
    pub least: Option<u32>,
    /// Whether each tested number passed.
    pub tested: BTreeMap<u32, bool>,
}

impl Boundary {
    /// Searches `range` outward from `start` in doubling strides, bisects, then tests the answer's neighbours.
    pub fn find<E>(
        range: RangeInclusive<u32>,
        start: u32,
        first_stride: u32,
        passes: impl FnMut(u32) -> Result<bool, E>,
    ) -> Result<Self, E> {
        let mut search = Search { passes, tested: BTreeMap::new() };
        let least = search.run(&range, start.clamp(*range.start(), *range.end()), first_stride.max(1))?;
        Ok(Self { least, tested: search.tested })
    }

    /// The numbers above the answer that failed all the same.
    pub fn failures_above(&self) -> Vec<u32> {
        let above = self.tested.range(self.least.unwrap_or(u32::MAX)..);
        above.filter(|(_, passed)| !**passed).map(|(number, _)| *number).collect()
    }
}

struct Search<F> {
    passes: F,
    tested: BTreeMap<u32, bool>,
}

impl<E, F: FnMut(u32) -> Result<bool, E>> Search<F> {
    fn run(&mut self, range: &RangeInclusive<u32>, start: u32, stride: u32) -> Result<Option<u32>, E> {
        let (min, max) = (*range.start(), *range.end());
        // Too much can fail as well as too little: a locality delay grows with the cluster.
        let outward =
            std::iter::once(start).chain(strides(start, max, stride)).chain(strides(start, min, stride).take(2));
        let Some(mut least) = self.first_with(true, outward)? else { return Ok(None) };
        loop {
            least = self.descend(least, min, stride)?;
            let below = (least.saturating_sub(NEIGHBOURS).max(min)..least).rev();
            match self.first_with(true, below)? {
                Some(lower) => least = lower,
                None => break,
            }
        }
        for above in least..=least.saturating_add(NEIGHBOURS).min(max) {
            self.test(above)?;
        }
        Ok(Some(least))
    }

    /// From a number that passes to one that passes while the one below it does not.
    fn descend(&mut self, from: u32, min: u32, stride: u32) -> Result<u32, E> {
        let known_failure = self.tested.range(..from).rev().find(|(_, passed)| !**passed).map(|(number, _)| *number);
        let failure =
            if known_failure.is_some() { known_failure } else { self.first_with(false, strides(from, min, stride))? };
        let Some(mut failed) = failure else { return Ok(min) };
        let mut passed = self.tested.range(failed + 1..).next().map_or(from, |(number, _)| *number);
        while passed - failed > 1 {
            let middle = failed.midpoint(passed);
            if self.test(middle)? { passed = middle } else { failed = middle }
        }
        Ok(passed)
    }

    fn first_with(&mut self, outcome: bool, numbers: impl Iterator<Item = u32>) -> Result<Option<u32>, E> {
        for number in numbers {
            if self.test(number)? == outcome {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    fn test(&mut self, number: u32) -> Result<bool, E> {
        if let Some(passed) = self.tested.get(&number) {
            return Ok(*passed);
        }
        let passed = (self.passes)(number)?;
        self.tested.insert(number, passed);
        Ok(passed)
    }
}

/// The numbers after `from` in doubling strides, ending with `to`. No stride down goes below half, because a cluster
/// that is far too small is slow to simulate.
fn strides(from: u32, to: u32, first_stride: u32) -> impl Iterator<Item = u32> {
    let next = move |&(at, stride): &(u32, u32)| {
        let length = stride.min(at.abs_diff(to));
        (at != to)
            .then(|| (if to > at { at + length } else { at - length.min(at.div_ceil(2)) }, stride.saturating_mul(2)))
    };
    std::iter::successors(Some((from, first_stride)), next).skip(1).map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    fn search(start: u32, passes: impl Fn(u32) -> bool) -> Boundary {
        Boundary::find(1..=1000, start, start / 4, |number| Ok::<_, Infallible>(passes(number))).unwrap()
    }

    #[test]
    fn the_boundary_is_found_from_any_start_in_few_tests() {
        for answer in [1, 2, 37, 400, 1000] {
            for start in [1, 30, 400, 1000] {
                let boundary = search(start, |number| number >= answer);
                assert_eq!(boundary.least, Some(answer));
                assert!(boundary.tested.len() < 30);
            }
        }
        assert_eq!(search(10, |_| false).least, None);
    }

    #[test]
    fn a_ragged_boundary_is_looked_past_and_reported() {
        for start in [5, 41, 300] {
            let boundary = search(start, |number| number >= 40 || number == 37);
            assert_eq!((boundary.least, boundary.failures_above()), (Some(37), vec![38, 39]));
        }
    }
}
