//! Conversations with the ResourceManager as files: a case folder of configuration, calls and answers.
//!
//! The format is the one that the driver of real Hadoop in `conformance/` reads and writes.

mod answer;
mod line;
mod record;
mod replay;
mod wire;

pub use record::Recorder;
pub use replay::replay;

const CONF_FOLDER: &str = "conf";
const CALLS_FILE: &str = "calls.jsonl";
const ANSWERS_FILE: &str = "answers.jsonl";
