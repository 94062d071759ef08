//! Files that appear whole or not at all, and never in place of somebody else's.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::model::{InputError, Origin};

/// How far into a file its [`Mark`] can be.
const MARK_WITHIN_BYTES: u64 = 4096;

/// Replaces `file` with what `fill` writes. If that fails or is interrupted, the earlier file stays as it was.
pub fn write_atomically(file: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), InputError> {
    let write = || {
        // A link, a pipe or a device must still be one afterwards.
        if fs::metadata(file).is_ok_and(|kind| !kind.is_file()) {
            let mut out = BufWriter::new(File::options().write(true).open(file)?);
            return fill(&mut out).and_then(|()| out.flush());
        }
        let target = file.canonicalize().unwrap_or_else(|_| file.into());
        let mut out = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(target)?);
        fill(&mut out)?;
        out.into_inner()?.commit()
    };
    write().map_err(|error| InputError::io(file, &error))
}

/// Creates a folder and those above it, if need be.
pub fn create_folder(folder: &Path) -> Result<(), InputError> {
    fs::create_dir_all(folder).map_err(|error| InputError::io(folder, &error))
}

impl InputError {
    /// An output would replace `file`, which is somebody else's.
    pub(crate) fn not_ours(file: &Path) -> Self {
        let error = Self::new("yarnsim did not write this file, and will not replace it").at(Origin::file(file));
        error.help("move it away, or choose another place with --out or the like")
    }
}

/// Text near the start of one kind of output, which tells it from a user's own file of the same name.
#[derive(Clone, Copy, Debug)]
pub struct Mark(pub &'static str);

impl Mark {
    /// Refuses a `file` with content that yarnsim did not write.
    pub fn check_replaceable(self, file: &Path) -> Result<(), InputError> {
        if !fs::metadata(file).is_ok_and(|kind| kind.is_file() && kind.len() > 0) || self.is_in(file) {
            return Ok(());
        }
        Err(InputError::not_ours(file))
    }

    /// Removes `file` if yarnsim wrote it.
    pub fn remove(self, file: &Path) -> Result<(), InputError> {
        match (file.is_file() && self.is_in(file)).then(|| fs::remove_file(file)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(InputError::io(file, &error)),
            _ => Ok(()),
        }
    }

    fn is_in(self, file: &Path) -> bool {
        let mut start = Vec::new();
        let read = File::open(file).and_then(|file| file.take(MARK_WITHIN_BYTES).read_to_end(&mut start));
        read.is_ok() && memchr::memmem::find(&start, self.0.as_bytes()).is_some()
    }
}
