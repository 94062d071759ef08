//! The answers of a sizing, for a terminal and for a page.

use std::fmt;

use super::{Answer, Found, Goal, Sizes};
use crate::report::{Cause, format_percent};
use crate::report::{Cell, Comparison, Curve, CurvePoint, Entry, Finding, Series, Summary, Table, Tone, Unit, counted};

/// An answer that uses less of its memory than this may be buying nodes to get around a setting.
const MOSTLY_IDLE: f64 = 0.25;

impl Sizes {
    /// A page with the answers, each SLO against the sizes tried, and those runs.
    pub fn page(&self) -> Comparison {
        let key = self.key();
        let entries = self.answers.iter().flat_map(|answer| {
            answer.tried.iter().map(move |(value, summary)| Entry {
                name: format!("{}, {key}={value}", answer.name()),
                summary: summary.clone(),
                ..Entry::default()
            })
        });
        let entries: Vec<Entry> = entries.collect();
        let slo_count = entries.first().map_or(0, |entry| entry.summary.slos.len());
        Comparison {
            title: "How large a cluster".into(),
            findings: self.sentences().into_iter().map(Finding::from).collect(),
            curves: (0..slo_count).map(|slo| self.curve(&entries[0].summary, slo)).collect(),
            answer: Some(self.table()),
            is_search: true,
            tables: Vec::new(),
            entries,
        }
    }

    fn key(&self) -> &'static str {
        if self.goal == Goal::FewestNodes { "nodes" } else { "load" }
    }

    fn curve(&self, any_run: &Summary, slo: usize) -> Curve {
        let series = self.answers.iter().map(|answer| {
            let points = answer.tried.iter().filter_map(|(x, run)| {
                let y = run.slos[slo].actual_ms? as f64;
                Some(CurvePoint { x: *x, y, low: y, high: y })
            });
            let mut points: Vec<CurvePoint> = points.collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series { name: answer.name(), points }
        });
        let result = &any_run.slos[slo];
        Curve {
            title: format!("{} by {}", result.measure, self.key()),
            x_label: self.key().into(),
            y_label: result.measure.clone(),
            y_unit: Unit::Millis,
            target: Some(("SLO".into(), result.max_ms as f64)),
            series: series.collect(),
            ..Curve::default()
        }
    }

    /// The best answer for each growth factor, then each answer's remarks.
    fn sentences(&self) -> Vec<String> {
        let seeds = counted(self.seeds.len() as i64, "seed");
        let best = self.answers.iter().filter(|answer| answer.is_best);
        let best = best.filter_map(|answer| {
            let Found { nodes, load, cost, .. } = answer.found.as_ref()?;
            let shape = answer.shape.as_ref().map(|shape| format!(" of `{shape}`")).unwrap_or_default();
            let cost = cost.map(|cost| format!(", at a cost of {cost}")).unwrap_or_default();
            let nodes = counted((*nodes).into(), "node");
            Some(match self.goal {
                Goal::FewestNodes => format!("A load of {load} needs {nodes}{shape}{cost}, checked with {seeds}."),
                Goal::MostLoad => format!("The most load for {nodes}{shape} is {load}{cost}, checked with {seeds}."),
            })
        });
        let remarks = self.answers.iter().filter(|answer| !answer.remarks.is_empty()).map(|answer| {
            let subject = if self.answers.len() > 1 { format!("{}: ", answer.name()) } else { String::new() };
            subject + &answer.remarks.join(" ")
        });
        let doubt = self.answers.iter().filter(|answer| answer.is_best).find_map(|it| it.found.as_ref()?.doubt());
        best.chain(doubt).chain(remarks).collect()
    }

    fn table(&self) -> Table {
        let found = |cell: fn(&Found) -> Cell| move |answer: &Answer| Cell::optional(answer.found.as_ref(), cell);
        let number = |number: f64| Cell::number(number.to_string(), number);
        let mut table = Table::of(
            "Answers",
            &self.answers,
            &[
                ("shape", &|answer| Cell::optional(answer.shape.as_ref(), Cell::text)),
                ("growth", &|answer| Cell::optional((self.goal == Goal::FewestNodes).then_some(answer.growth), number)),
                ("nodes", &|answer| match &answer.found {
                    Some(it) => {
                        Cell::count(it.nodes.into()).toned(if answer.is_best { Tone::Good } else { Tone::Plain })
                    }
                    None => Cell::text("none").toned(Tone::Bad),
                }),
                ("load", &|it| {
                    Cell::optional(it.found.as_ref().filter(|_| self.goal == Goal::MostLoad), |it| number(it.load))
                }),
                ("cost", &|answer| Cell::optional(answer.found.as_ref().and_then(|found| found.cost), number)),
                ("memory used", &found(|found| Cell::percent(found.memory_utilisation))),
            ],
        );
        let slos = self.answers.iter().find_map(|answer| answer.found.as_ref()).map_or(&[][..], |found| &found.slos);
        for (position, slo) in slos.iter().enumerate() {
            table.columns.push(slo.measure.clone());
            for (row, answer) in table.rows.iter_mut().zip(&self.answers) {
                row.push(Cell::duration(answer.found.as_ref().and_then(|found| found.slos[position].actual_ms)));
            }
        }
        table.caption = "Each SLO shows its worst value over the seeds.".into();
        table
    }
}

impl Found {
    fn doubt(&self) -> Option<String> {
        let is_want_of_room = |cause: &Cause| matches!(cause, Cause::ClusterFull | Cause::Fragmentation);
        let cause = self.main_wait_cause.filter(|cause| !is_want_of_room(cause) && self.nodes > 1)?;
        (self.memory_utilisation < MOSTLY_IDLE).then(|| {
            format!(
                "Only {} of that memory is used, and most waiting is because {} (`{cause}`). A setting may do more \
                 than nodes: try `yarnsim explain`.",
                format_percent(self.memory_utilisation),
                cause.meaning()
            )
        })
    }
}

impl Answer {
    fn name(&self) -> String {
        let shape = self.shape.as_ref().map(|shape| format!("{shape}, ")).unwrap_or_default();
        format!("{shape}growth {}", self.growth)
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.answers.iter().any(|answer| answer.found.is_some()) {
            writeln!(f, "{}\n", self.table())?;
        }
        f.write_str(&self.sentences().join("\n"))
    }
}
