//! Scenario files, read into one checked value that holds all that a run needs.

mod checked;

pub use checked::{LabelSpec, NodeSpec, Scenario, Timing};
