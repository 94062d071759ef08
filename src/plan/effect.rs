//! What a change did: differences between runs that share their seeds, and who gains and loses by them.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Estimate;
use crate::model::Millis;
use crate::model::units::format_duration;
use crate::report::{Cell, Measures, Summary, Table, Tone, counted};

/// A smaller share of the time before is no change, however steady.
const NOTABLE_SHARE: f64 = 0.02;
/// Nor is less than one heartbeat.
const NOTABLE_MS: f64 = 1000.0;

/// Whether a change helped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Better,
    Worse,
    /// Too small to matter.
    Same,
    /// The seeds disagree by more than the change.
    WithinNoise,
}

impl Verdict {
    fn is_clear(self) -> bool {
        matches!(self, Self::Better | Self::Worse)
    }

    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Better => Tone::Good,
            Self::Worse => Tone::Bad,
            Self::Same | Self::WithinNoise => Tone::Plain,
        }
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Same => "the same",
            Self::WithinNoise => "no clear change",
        }
    }
}

/// One time before and after a change, averaged over the seeds. It displays as "goes from ... to ...".
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub before_ms: Millis,
    pub after_ms: Millis,
    pub change_ms: Estimate,
    pub verdict: Verdict,
}

impl Difference {
    /// Pairs the runs in order. A pair in which either side has no value is left out.
    pub fn between<T>(before: &[T], after: &[T], time_ms: impl Fn(&T) -> Option<Millis>) -> Option<Self> {
        let pairs = before.iter().zip(after).filter_map(|(before, after)| time_ms(before).zip(time_ms(after)));
        let pairs: Vec<(f64, f64)> = pairs.map(|(before, after)| (before as f64, after as f64)).collect();
        let change_ms = Estimate::of_differences(pairs.iter().copied())?;
        let before_ms = pairs.iter().map(|pair| pair.0).sum::<f64>() / pairs.len() as f64;
        let verdict = if change_ms.mean.abs() < NOTABLE_MS.max(NOTABLE_SHARE * before_ms) {
            Verdict::Same
        } else if change_ms.is_noise() {
            Verdict::WithinNoise
        } else if change_ms.mean < 0.0 {
            Verdict::Better
        } else {
            Verdict::Worse
        };
        let after_ms = (before_ms + change_ms.mean).round() as Millis;
        Some(Self { before_ms: before_ms.round() as Millis, after_ms, change_ms, verdict })
    }

    /// Such as `-1m 30s ± 12s`.
    fn change(&self) -> String {
        let mean_ms = self.change_ms.mean.round() as Millis;
        let margin_ms = self.change_ms.margin.map(|ms| ms.round() as Millis).filter(|ms| *ms > 0);
        let margin = margin_ms.map(|ms| format!(" ± {}", format_duration(ms)));
        format!("{}{}{}", if mean_ms > 0 { "+" } else { "" }, format_duration(mean_ms), margin.unwrap_or_default())
    }

    pub(super) fn change_cell(difference: Option<Self>) -> Cell {
        Cell::optional(difference, |it| Cell::number(it.change(), it.change_ms.mean).toned(it.verdict.tone()))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noise = if self.verdict == Verdict::WithinNoise { ", within noise" } else { "" };
        let (before, after) = (format_duration(self.before_ms), format_duration(self.after_ms));
        match self.verdict {
            Verdict::Same => write!(f, "stays at about {before}"),
            _ => write!(f, "goes from {before} to {after} ({}{noise})", self.change()),
        }
    }
}

/// What a change did to a set of applications.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GroupEffect {
    /// `cluster`, `queue`, `user` or `application`.
    pub kind: &'static str,
    pub name: String,
    pub wait_p95: Option<Difference>,
    pub runtime_mean: Option<Difference>,
    /// How many more applications do not succeed, on average over the seeds.
    pub more_undone: f64,
    /// By the applications that do not succeed, since times leave those out; else by the mean runtime; else,
    /// if that has no clear change, by the p95 wait.
    pub verdict: Verdict,
}

impl GroupEffect {
    /// Each pair is the group's measures before and after, with one seed.
    pub(super) fn of(kind: &'static str, name: &str, pairs: &[(&Measures, &Measures)]) -> Self {
        let (before, after): (Vec<&Measures>, Vec<&Measures>) = pairs.iter().copied().unzip();
        let undone = pairs.iter().map(|(before, after)| (before.apps.undone() as f64, after.apps.undone() as f64));
        let undone = Estimate::of_differences(undone);
        let runtime_mean = Difference::between(&before, &after, |measures| Some(measures.runtime?.mean_ms));
        let wait_p95 = Difference::between(&before, &after, |measures| Some(measures.wait?.p95_ms));
        let by_times = [runtime_mean, wait_p95].into_iter().flatten().map(|difference| difference.verdict);
        let verdict = match undone.filter(|undone| undone.mean != 0.0) {
            Some(undone) if undone.is_noise() => Verdict::WithinNoise,
            Some(undone) if undone.mean > 0.0 => Verdict::Worse,
            Some(_) => Verdict::Better,
            None => {
                by_times.min_by_key(|verdict| (!verdict.is_clear(), *verdict == Verdict::Same)).unwrap_or(Verdict::Same)
            }
        };
        Self {
            kind,
            name: name.into(),
            wait_p95,
            runtime_mean,
            more_undone: undone.map_or(0.0, |undone| undone.mean),
            verdict,
        }
    }

    /// Clauses such as `p95 wait goes from 2m 00s to 5.0s (-1m 55s)`, joined into the body of a sentence.
    pub(super) fn clauses(&self) -> String {
        let is_one = self.kind == "application";
        let names = if is_one { ["its wait", "its runtime"] } else { ["p95 wait", "mean runtime"] };
        let times = names.iter().zip([self.wait_p95, self.runtime_mean]);
        let times = times.filter_map(|(name, difference)| Some(format!("{name} {}", difference?)));
        let count = self.more_undone.abs().ceil() as i64;
        let fate = match (is_one, self.more_undone > 0.0) {
            (true, true) => "it no longer succeeds".into(),
            (true, false) => "it now succeeds".into(),
            (false, true) => format!("{} cannot succeed", counted(count, "more application")),
            (false, false) => format!("{} can now succeed", counted(count, "more application")),
        };
        let clauses: Vec<String> = (count > 0).then_some(fate).into_iter().chain(times).collect();
        if clauses.is_empty() { "still nothing succeeds".into() } else { clauses.join("; ") }
    }

    /// Orders groups by how much happened to them.
    fn weight(&self) -> (f64, f64) {
        let share = |runtime: Difference| runtime.change_ms.mean.abs() / runtime.before_ms.max(1) as f64;
        (self.more_undone.abs(), self.runtime_mean.map_or(0.0, share))
    }

    fn short(&self) -> String {
        let decides = |difference: &Difference| self.more_undone == 0.0 && difference.verdict == self.verdict;
        let what = match (self.runtime_mean.filter(decides), self.wait_p95.filter(decides)) {
            (Some(runtime), _) => format!("mean runtime {}", runtime.change()),
            (None, Some(wait)) => format!("p95 wait {}", wait.change()),
            (None, None) => {
                let side = if self.more_undone < 0.0 { "more succeed" } else { "more do not succeed" };
                format!("{} {side}", (self.more_undone.abs() * 10.0).round() / 10.0)
            }
        };
        format!("{} `{}` ({what})", self.kind, self.name)
    }
}

/// What a change did to the whole cluster, and to each queue and user that it touched.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    pub overall: GroupEffect,
    /// Queues and then users, each with the largest change first.
    pub winners: Vec<GroupEffect>,
    pub losers: Vec<GroupEffect>,
}

impl Effect {
    /// Compares runs in pairs. A queue or user that either side lacks is left out.
    pub fn between<S: Borrow<Summary>>(before: &[S], after: &[S]) -> Self {
        let runs = || before.iter().map(S::borrow).zip(after.iter().map(S::borrow));
        let wholes: Vec<_> = runs().map(|(before, after)| (&before.measures, &after.measures)).collect();
        let mut pairs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (before, after) in runs() {
            let after = groups(after);
            for (group, before) in groups(before) {
                pairs.entry(group).or_default().extend(after.get(&group).map(|after| (before, *after)));
            }
        }
        let mut effects: Vec<_> =
            pairs.iter().map(|((kind, name), pairs)| GroupEffect::of(kind, name, pairs)).collect();
        effects.sort_by(|a, b| (a.kind, b.weight()).partial_cmp(&(b.kind, a.weight())).unwrap_or(a.name.cmp(&b.name)));
        let with = |verdict| effects.iter().filter(|effect| effect.verdict == verdict).cloned().collect();
        Self {
            overall: GroupEffect::of("cluster", "root", &wholes),
            winners: with(Verdict::Better),
            losers: with(Verdict::Worse),
        }
    }

    /// The `count` queues and `count` users that gain most, then those that lose most.
    pub(super) fn leaders(&self, count: usize) -> impl Iterator<Item = &GroupEffect> {
        [&self.winners, &self.losers].into_iter().flat_map(move |side| leaders_of(side, count))
    }

    /// Two sentences that name the main winners and losers.
    pub(super) fn gains_and_losses(&self) -> String {
        let sentence = |title: &str, verb: &str, side: &[GroupEffect]| {
            let named: Vec<String> = leaders_of(side, 2).map(GroupEffect::short).collect();
            match side.len() - named.len() {
                _ if side.is_empty() => format!("No queue or user {verb}."),
                0 => format!("{title}: {}.", named.join(", ")),
                more => format!("{title}: {} and {more} more.", named.join(", ")),
            }
        };
        if self.winners.is_empty() && self.losers.is_empty() {
            return "No queue or user gains or loses.".into();
        }
        format!("{} {}", sentence("Winners", "gains", &self.winners), sentence("Losers", "loses", &self.losers))
    }

    /// A row for each leading winner and loser of each named effect.
    pub(super) fn table<'a>(effects: impl Iterator<Item = (&'a str, &'a Self)>, count: usize) -> Table {
        let rows: Vec<_> = effects.flat_map(|(name, it)| it.leaders(count).map(move |group| (name, group))).collect();
        let mut table = Table::of(
            "Winners and losers",
            &rows,
            &[
                ("scenario", &|(name, _)| Cell::text(*name)),
                ("who", &|(_, group)| Cell::text(format!("{} {}", group.kind, group.name))),
                ("verdict", &|(_, group)| Cell::text(group.verdict.words()).toned(group.verdict.tone())),
                ("mean runtime before", &|(_, group)| Cell::duration(group.runtime_mean.map(|it| it.before_ms))),
                ("runtime change", &|(_, group)| Difference::change_cell(group.runtime_mean)),
                ("p95 wait before", &|(_, group)| Cell::duration(group.wait_p95.map(|it| it.before_ms))),
                ("wait change", &|(_, group)| Difference::change_cell(group.wait_p95)),
                ("more undone", &|(_, group)| undone_cell(group)),
            ],
        );
        table.caption = format!("On each side, up to {count} queues and {count} users whose runtime changed most.");
        table
    }
}

pub(super) fn undone_cell(group: &GroupEffect) -> Cell {
    let change = Some(group.more_undone).filter(|change| *change != 0.0);
    Cell::optional(change, |change| Cell::number(format!("{change:+.1}"), change).toned(Tone::of(change < 0.0)))
}

fn leaders_of(side: &[GroupEffect], count: usize) -> impl Iterator<Item = &GroupEffect> {
    side.chunk_by(|a, b| a.kind == b.kind).flat_map(move |kind| kind.iter().take(count))
}

fn groups(summary: &Summary) -> BTreeMap<(&'static str, &str), &Measures> {
    let queues = summary.queues.iter().map(|queue| (("queue", queue.queue.as_str()), &queue.measures));
    queues.chain(summary.users.iter().map(|user| (("user", user.user.as_str()), &user.measures))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairing_finds_a_steady_gain_and_does_not_sell_noise_as_one() {
        let verdict =
            |after: [i64; 3]| Difference::between(&[100, 500, 900], &after, |s| Some(s * 1000)).unwrap().verdict;
        assert_eq!(verdict([80, 478, 881]), Verdict::Better);
        assert_eq!(verdict([20, 540, 879]), Verdict::WithinNoise);
        assert_eq!(verdict([101, 501, 901]), Verdict::Same);
    }
}
