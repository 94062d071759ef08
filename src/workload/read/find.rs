//! From files, folders and globs to a list of files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::model::{InputError, Origin};
use crate::workload::limits::{self, MAX_FILES};

/// A file to read.
pub struct Found {
    pub path: PathBuf,
    /// Whether the user named this very file, rather than its folder or a pattern.
    pub named: bool,
}

/// Lists the files that `paths` stand for, each once, in a fixed order.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Found>, InputError> {
    let mut finder = Finder::default();
    for path in paths {
        let text = path.to_string_lossy();
        if path.exists() || !text.contains(['*', '?', '[']) {
            finder.visit(path, true)?;
            continue;
        }
        let error = |cause: String| InputError::new(cause).at(Origin::file(path));
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut matches = glob::glob_with(&text, options).map_err(|fault| error(fault.to_string()))?.peekable();
        if matches.peek().is_none() {
            return Err(error("no file matches this pattern".into()));
        }
        for found in matches {
            finder.visit(&found.map_err(|fault| error(fault.to_string()))?, false)?;
        }
    }
    Ok(finder.files)
}

/// Whether `file` is one of the files that `paths` stand for.
pub fn is_among(file: &Path, paths: &[PathBuf]) -> bool {
    let Ok(real) = fs::canonicalize(file) else { return false };
    find(paths)
        .is_ok_and(|files| files.iter().any(|found| fs::canonicalize(&found.path).is_ok_and(|path| path == real)))
}

#[derive(Default)]
struct Finder {
    files: Vec<Found>,
    /// Real paths, so that neither a link nor an overlap of patterns reads anything twice.
    seen: rustc_hash::FxHashSet<PathBuf>,
}

impl Finder {
    fn visit(&mut self, path: &Path, named: bool) -> Result<(), InputError> {
        let error = |error: io::Error| InputError::io(path, &error);
        let kind = fs::metadata(path).map_err(error)?;
        if !self.seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        limits::at_most(self.seen.len(), MAX_FILES, "files")?;
        if kind.is_dir() {
            let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(error)?;
            let shown = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            let mut children: Vec<_> = shown.map(fs::DirEntry::path).collect();
            children.sort();
            children.iter().try_for_each(|child| self.visit(child, false))?;
        } else if named || kind.is_file() {
            self.files.push(Found { path: path.into(), named });
        }
        Ok(())
    }
}
