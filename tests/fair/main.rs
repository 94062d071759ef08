//! The Fair Scheduler: its settings and its decisions.

mod decisions;
mod settings;
