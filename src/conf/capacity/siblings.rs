//! What legacy mode demands of the children of one parent: one way of writing capacities, and sums that add up.

use super::keys::{Keys, labelled};
use super::{QueueConf, ROOT, ShareConf, Source};
use crate::model::{InputError, Resource};

/// How far from 100% or 0% a sum of shares may be.
const TOLERANCE: f32 = 0.0005;

/// The way in which a group of siblings states its capacities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Percent,
    Weight,
    Absolute,
}

impl Mode {
    /// The mode of `queues` in the labels of `parent`, or `None` if they mix modes.
    pub fn of<'a>(parent: &QueueConf, queues: impl IntoIterator<Item = &'a QueueConf>) -> Option<Self> {
        let (mut percent, mut weight, mut absolute, mut any) = (false, false, false, false);
        for queue in queues {
            any = true;
            for share in parent.shares.keys().filter_map(|label| queue.shares.get(label)) {
                weight |= share.weight.is_some();
                absolute |= !share.min.is_zero();
                // As in Hadoop, an absolute queue hides the percentages that come before it.
                percent = share.min.is_zero() && (percent || (share.fraction > 0.0 && &*queue.path != ROOT));
            }
        }
        match (percent, weight || !any, absolute) {
            (_, false, false) => Some(Self::Percent),
            (false, true, false) => Some(Self::Weight),
            (false, false, true) => Some(Self::Absolute),
            _ => None,
        }
    }
}

/// Checks the capacities of `children` against each other and against their parent's.
pub(super) fn check(source: &Source, parent: &QueueConf, children: &[&QueueConf]) -> Result<(), InputError> {
    if !source.legacy_mode || children.is_empty() {
        return Ok(());
    }
    let keys = Keys::under(source.table(), [&parent.path]);
    let family = Family { source, keys, parent, children };
    let Some(mode) = Mode::of(parent, children.iter().copied()) else {
        return Err(family
            .error("", format!("the children of {} mix percentages, weights and absolute resources", parent.path))
            .help("write them all in one way, or set yarn.scheduler.capacity.legacy-queue-mode.enabled to false"));
    };
    let parent_mode = Mode::of(parent, [parent]);
    if (mode == Mode::Absolute) != (parent_mode == Some(Mode::Absolute)) && &*parent.path != ROOT {
        let cause = format!("{} and its children must all have absolute resources, or none of them", parent.path);
        return Err(family.error("", cause));
    }
    for (label, share) in &parent.shares {
        match mode {
            Mode::Absolute => family.check_resources(label, share)?,
            Mode::Percent => family.check_percentages(label, share, parent_mode == Some(Mode::Percent))?,
            Mode::Weight => {}
        }
    }
    Ok(())
}

struct Family<'a> {
    source: &'a Source,
    keys: Keys<'a>,
    parent: &'a QueueConf,
    children: &'a [&'a QueueConf],
}

impl Family<'_> {
    fn shares(&self, label: &str) -> impl Iterator<Item = &ShareConf> {
        self.children.iter().filter_map(move |child| child.shares.get(label))
    }

    fn check_resources(&self, label: &str, share: &ShareConf) -> Result<(), InputError> {
        let sum: Resource = self.shares(label).map(|child| child.min).sum();
        if !share.min.is_zero() && self.source.exceeds(&sum, &share.min) {
            let (path, wanted, held) = (&self.parent.path, sum.memory_mb(), share.min.memory_mb());
            return Err(
                self.error(label, format!("the children of {path} are guaranteed {wanted} MB of its {held} MB"))
            );
        }
        Ok(())
    }

    fn check_percentages(&self, label: &str, share: &ShareConf, parent_in_percent: bool) -> Result<(), InputError> {
        let path = &self.parent.path;
        let sum = self.shares(label).fold(0.0, |sum, child| sum + child.fraction);
        let (is_whole, is_zero) = ((1.0 - sum).abs() <= TOLERANCE, sum <= TOLERANCE);
        let must_match_parent = parent_in_percent && !self.keys.bool("allow-zero-capacity-sum", false)?;
        if !is_whole && (!is_zero || (must_match_parent && share.fraction > TOLERANCE)) {
            let percent = (sum * 100_000.0).round() / 1000.0;
            let cause = format!("the capacities of the children of {path} add up to {percent}%, not 100%");
            return Err(self.error(label, cause).help(self.listing(label)));
        }
        if is_whole && must_match_parent && share.fraction <= 0.0 {
            return Err(self
                .error(label, format!("{path} has no capacity, but its children have"))
                .help(format!("give it some, or set {}", self.keys.key("allow-zero-capacity-sum"))));
        }
        Ok(())
    }

    /// Each child's share, so that the wrong one can be seen at once.
    fn listing(&self, label: &str) -> String {
        const SHOWN: usize = 12;
        let percent = |child: &QueueConf| child.shares.get(label).map_or(0.0, |share| share.fraction * 100.0);
        let shown = self.children.iter().take(SHOWN);
        let parts: Vec<_> = shown.map(|child| format!("{} has {:.6}", child.name(), percent(child))).collect();
        let parts: Vec<_> = parts.iter().map(|part| part.trim_end_matches('0').trim_end_matches('.')).collect();
        format!("{}{}", parts.join(", "), if self.children.len() > SHOWN { ", ..." } else { "" })
    }

    /// An error at the last child's capacity, or else at the list of children.
    fn error(&self, label: &str, cause: String) -> InputError {
        let table = self.keys.table;
        let capacity_key = |child: &&QueueConf| Keys::under(table, [&child.path]).key(&labelled(label, "capacity"));
        let origin = self.children.iter().rev().find_map(|child| table.origin(&capacity_key(child)));
        let cause = if label.is_empty() { cause } else { format!("for the label `{label}`, {cause}") };
        InputError::new(cause).at(origin).at(table.origin(&self.keys.key("queues")))
    }
}
