//! Many queues or users, stated briefly.

use std::sync::Arc;

use super::description::Names;
use super::distribution::{Weighted, not_negative};
use crate::model::InputError;
use crate::workload::limits::{self, MAX_NAME_BYTES, MAX_NAMES};

/// The names that a description stands for, each with its likelihood.
pub fn choice(stated: &Names) -> Result<Weighted<Arc<str>>, InputError> {
    let (patterns, weights, skew) = match stated {
        Names::One(pattern) => (std::slice::from_ref(pattern), None, 0.0),
        Names::Many(patterns) => (&patterns[..], None, 0.0),
        Names::Weighted { names, weights } => (&names[..], Some(weights), 0.0),
        Names::Skewed { names, skew } => (&names[..], None, not_negative("`skew`", *skew)?),
    };
    if let Some(weights) = weights.filter(|weights| weights.len() != patterns.len()) {
        return Err(InputError::new(format!("there are {} weights for {} names", weights.len(), patterns.len())));
    }
    let (mut names, mut shares) = (Vec::new(), Vec::new());
    for (position, pattern) in patterns.iter().enumerate() {
        let expanded = expand(pattern)?;
        let share = weights.map_or(1.0, |weights| weights[position] / expanded.len() as f64);
        names.extend(expanded.into_iter().map(Arc::from));
        limits::at_most(names.len(), MAX_NAMES, "names")?;
        shares.resize(names.len(), share);
    }
    Weighted::new(names, shares.iter().zip(1..).map(|(share, rank)| share / libm::pow(f64::from(rank), skew)))
}

/// Expands `q{0..2}` and `{etl,bi}` as a shell does. `{00..12}` keeps its leading zeros.
fn expand(pattern: &str) -> Result<Vec<String>, InputError> {
    limits::at_most(pattern.len(), MAX_NAME_BYTES, "bytes in a name")?;
    let malformed = || InputError::new(format!("`{pattern}` is not a name or a pattern such as q{{0..9}} or {{a,b}}"));
    let (mut names, mut rest) = (vec![String::new()], pattern);
    while let Some((before, after)) = rest.split_once('{') {
        let (inside, after) = after.split_once('}').ok_or_else(malformed)?;
        let options: Vec<String> = match inside.split_once("..") {
            Some((first, last)) => {
                let width = if first.starts_with('0') { first.len() } else { 0 };
                let range = first.parse::<u32>().ok().zip(last.parse().ok()).filter(|(first, last)| first <= last);
                let (first, last) = range.ok_or_else(malformed)?;
                (first..=last).take(MAX_NAMES + 1).map(|number| format!("{number:0width$}")).collect()
            }
            None => inside.split(',').map(|option| option.trim().into()).collect(),
        };
        limits::at_most(names.len() * options.len(), MAX_NAMES, "names")?;
        names =
            names.iter().flat_map(|name| options.iter().map(move |option| [name, before, option].concat())).collect();
        rest = after;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    if names.iter().any(|name| name.is_empty() || name.contains(['{', '}'])) { Err(malformed()) } else { Ok(names) }
}
