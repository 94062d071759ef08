//! What a run measured, and the files, pages and tables that show it.
//!
//! [`measure`] gives a [`RunReport`], which is plain data.
//! [`RunReport::write`] turns one into a folder of files, and a [`Comparison`] turns
//! the [`Summary`] of each of several runs into a table and an index page.

mod apps;
mod cause;
mod comparison;
mod csv;
mod files;
mod findings;
mod folder;
mod html;
mod measures;
mod record;
mod slo;
mod summary;
mod table;
mod timeline;
mod waits;

pub use apps::{AppRow, AppState, Locality, Wait};
pub(crate) use cause::counted;
pub use cause::{Amount, Cause, Obstacle};
#[doc(hidden)]
pub use comparison::{Comparison, Entry};
pub(crate) use comparison::{Curve, CurvePoint, Series, Unit};
pub use findings::Finding;
pub(crate) use folder::{CONTAINERS_FILE, RunFolder, check_index_is_ours};
#[cfg(feature = "executor")]
pub(crate) use html::link_to;
pub use measures::{AppCounts, Deadlines, Measures, Times};
pub use record::measure;
pub(crate) use record::measure_with;
use serde::{Deserialize, Serialize};
pub(crate) use slo::measure_ms;
pub use summary::{LostWork, QueueSummary, Replay, SloResult, Summary, UserSummary, Utilisation};
pub use table::Tone;
pub(crate) use table::format_percent;
pub(crate) use table::{Cell, Table, printable};
pub use timeline::{Load, QueueTimeline, Timeline};
#[cfg(feature = "executor")]
pub(crate) use waits::WaitsNow;

/// Everything that is kept of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub summary: Summary,
    /// In order of submission.
    pub apps: Vec<AppRow>,
    pub timeline: Timeline,
}

/// `part / whole` to four decimals, or 0 when there is no whole.
fn ratio(part: f64, whole: f64) -> f64 {
    // Adding 0 turns -0, the sum of no floats, into 0.
    if whole > 0.0 { (part / whole * 1e4).round() / 1e4 + 0.0 } else { 0.0 }
}
