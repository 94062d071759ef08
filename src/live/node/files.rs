//! An application's uploaded files: fetched once for each node, and linked into each work folder.

use std::fs::{self, Permissions};
use std::io::{self, Cursor};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;

use crate::live::protocol::Upload;
use crate::live::{AppName, Client};

/// Fills `cache`, which exists only once it is whole.
pub(super) fn fetch(client: &Client, app: AppName, cache: &Path) -> io::Result<()> {
    let uploads: Vec<Upload> = client.get(&format!("/yarnsim/v1/node/files/{app}")).map_err(io::Error::other)?;
    let draft = cache.with_extension("partial");
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    fs::create_dir_all(&draft)?;
    for upload in &uploads {
        unpack(upload, &draft.join(&upload.name))
            .map_err(|error| io::Error::other(format!("the file {}: {error}", upload.name)))?;
    }
    fs::rename(draft, cache)
}

/// Both libraries leave out or refuse any entry that would land outside `to`.
fn unpack(upload: &Upload, to: &Path) -> io::Result<()> {
    let bytes = BASE64_STANDARD.decode(&upload.base64).map_err(io::Error::other)?;
    match bytes[..] {
        _ if !upload.is_archive => {
            fs::write(to, bytes)?;
            fs::set_permissions(to, Permissions::from_mode(0o500))
        }
        [b'P', b'K', 3, 4, ..] => Ok(zip::ZipArchive::new(Cursor::new(bytes))?.extract(to)?),
        [0x1f, 0x8b, ..] => tar::Archive::new(GzDecoder::new(&bytes[..])).unpack(to),
        _ => tar::Archive::new(&bytes[..]).unpack(to),
    }
}

pub(super) fn link(cache: &Path, work: &Path) -> io::Result<()> {
    fs::read_dir(cache)?
        .try_for_each(|entry| entry.and_then(|entry| symlink(entry.path(), work.join(entry.file_name()))))
}
