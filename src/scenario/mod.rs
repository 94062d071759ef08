//! Scenario files, read into one checked value that holds all that a run needs.
//!
//! A [`Loader`] reads a file into a [`Study`]. Its [`Recipe`] can be varied by [`Change`]s, and builds a [`Scenario`].

pub(crate) mod assumed;
mod change;
mod checked;
mod entries;
mod faults;
mod file;
mod nodes;
mod recipe;
mod slo;
mod study;

pub use change::{Axis, Change, Override};
pub use checked::{DEFAULT_SEED, LabelSpec, NodeSpec, Scenario, Timing};
pub use faults::{Faults, Happening, Incident, JobFate, OutageKind, TaskFaults, When};
pub use file::{Factor, Price, ScenarioFile, Shape, Sizing};
pub use nodes::MAX_NODES;
pub use recipe::{Period, Recipe};
pub use slo::{Measure, Metric, Slo, Statistic, is_within};
pub use study::{Loader, MAX_SEEDS, Study, Tuning};
