//! Settings as `key=value` lines, as in Ambari's edit box.

use super::{Loader, WHAT_TO_EXPORT, is_hadoop_key, other_shape};
use crate::model::{InputError, Origin};

pub(super) const DATAPROC: &str = "a Dataproc cluster description";
/// About as many as the other shapes have room for.
const MAX_SETTINGS: usize = 1_000_000;

impl Loader {
    pub(super) fn key_value_text(&mut self, text: &str, file: &Origin) -> Result<(), InputError> {
        if ["yarn:yarn.", "capacity-scheduler:yarn."].iter().any(|sign| text.contains(sign)) {
            return Err(other_shape(DATAPROC, file));
        } else if !lines(text).filter_map(|(line, _)| setting(line)).any(|(key, _)| is_hadoop_key(key)) {
            let error = InputError::new("this is not Hadoop XML, JSON or key=value text");
            return Err(error.at(file.clone()).help(WHAT_TO_EXPORT));
        } else if let Some((_, number)) = lines(text).nth(MAX_SETTINGS) {
            return Err(
                InputError::new(format!("the limit is {MAX_SETTINGS} settings in a file")).at(file.at_line(number))
            );
        }
        for (line, number) in lines(text) {
            let origin = file.at_line(number);
            let Some((key, value)) = setting(line) else {
                return Err(InputError::new("this line is not key=value").at(origin).help("start a comment with #"));
            };
            self.properties_in_file += 1;
            self.table.define(key, value, false, Some(origin));
        }
        Ok(())
    }
}

/// The lines that are neither blank nor comments, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    let trimmed = text.split(line_end).map(|line| line.trim_start().trim_end_matches('\r'));
    trimmed.zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with(['#', '!']))
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=')?;
    // Spaces in a value matter to an ACL, so of the leading ones only that of `key = value` is dropped.
    let value = if key.ends_with(' ') { value.trim_prefix(' ') } else { value };
    // Ambari drops trailing spaces, unless they are all that there is.
    let value = if value.trim().is_empty() { value } else { value.trim_end() };
    Some((key.trim(), value)).filter(|(key, _)| !key.is_empty() && !key.contains(char::is_whitespace))
}
