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
pub use checked::{LabelSpec, NodeSpec, Scenario, Timing};
pub use file::Factor;
pub use recipe::{Period, Recipe};
#[doc(hidden)]
pub use slo::is_within;
pub use slo::{Measure, Metric, Slo, Statistic};
pub use study::{Loader, Study};

pub(crate) use checked::DEFAULT_SEED;
pub(crate) use faults::{Faults, Happening, Incident, JobFate, OutageKind, TaskFaults, When};
pub(crate) use file::{ScenarioFile, Shape, Sizing};
pub(crate) use nodes::MAX_NODES;
pub(crate) use study::{MAX_SEEDS, Tuning};
