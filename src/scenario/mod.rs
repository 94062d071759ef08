//! Scenario files, read into one checked value that holds all that a run needs.

mod checked;
mod slo;

pub use checked::{DEFAULT_SEED, LabelSpec, NodeSpec, Scenario, Timing};
pub use slo::{Measure, Metric, Slo, Statistic, is_within};
