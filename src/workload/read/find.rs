//! From files, folders and globs to a list of files.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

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
            finder.visit(path, None, true)?;
            continue;
        }
        let error = |cause: String| InputError::new(cause).at(Origin::file(path));
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut matches = glob::glob_with(&text, options).map_err(|fault| error(fault.to_string()))?.peekable();
        if matches.peek().is_none() {
            return Err(error("no file matches this pattern".into()));
        }
        for found in matches {
            finder.visit(&found.map_err(|fault| error(fault.to_string()))?, None, false)?;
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
    seen: rustc_hash::FxHashSet<OsString>,
    /// The folder of the latest file, and its real path.
    folder: (OsString, PathBuf),
}

impl Finder {
    /// `listed` is the file's type if its folder has told it, which saves a system call.
    fn visit(&mut self, path: &Path, listed: Option<FileType>, named: bool) -> Result<(), InputError> {
        let error = |error: io::Error| InputError::io(path, &error);
        let own = listed.map_or_else(|| fs::symlink_metadata(path).map(|own| own.file_type()), Ok).map_err(error)?;
        let (kind, real) = match own.is_symlink() {
            true => (fs::metadata(path).map_err(error)?.file_type(), fs::canonicalize(path).ok()),
            false => (own, self.in_real_folder(path).or_else(|| fs::canonicalize(path).ok())),
        };
        if !self.seen.insert(real.unwrap_or_else(|| path.into()).into()) {
            return Ok(());
        }
        limits::at_most(self.seen.len(), MAX_FILES, "files")?;
        if kind.is_dir() {
            let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(error)?;
            let mut children: Vec<_> =
                entries.iter().map(|entry| (entry.file_name(), entry.file_type().ok())).collect();
            children.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
            children.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
            children.into_iter().try_for_each(|(name, kind)| self.visit(&path.join(name), kind, false))?;
        } else if named || kind.is_file() {
            self.files.push(Found { path: path.into(), named });
        }
        Ok(())
    }

    /// The real path of what is not a link itself. Resolving each of a million files would take seconds.
    fn in_real_folder(&mut self, path: &Path) -> Option<PathBuf> {
        let (folder, name) = path.parent().filter(|folder| !folder.is_empty()).zip(path.file_name())?;
        if self.folder.0 != folder.as_os_str() {
            self.folder = (folder.into(), fs::canonicalize(folder).ok()?);
        }
        Some(self.folder.1.join(name))
    }
}
