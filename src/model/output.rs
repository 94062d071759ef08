//! Files that appear whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use super::InputError;

/// Replaces `file` with what `fill` writes. If that fails or is interrupted, the earlier file stays as it was.
pub fn write_atomically(file: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), InputError> {
    let write = || {
        let mut out = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(file)?);
        fill(&mut out)?;
        out.into_inner()?.commit()
    };
    write().map_err(|error| InputError::io(file, &error))
}
