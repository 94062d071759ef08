//! The logs that a node keeps: listing them, reading them, and deleting them when their time is up.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::time::{Duration, SystemTime};

use crate::live::ids::check_plain;
use crate::live::launcher::{Folders, named, open_log};
use crate::live::protocol::LogFile;
use crate::live::{AppName, ContainerName, Problem};

/// The most of a log in one answer.
const PIECE_BYTES: u64 = 4 << 20;

pub(super) fn list(folders: &Folders, node: &str, app: AppName) -> Vec<LogFile> {
    let of_container = |container: ContainerName| {
        let folder = folders.logs_of(container);
        named::<String>(&folder).into_iter().filter_map(move |name| {
            check_plain("a log", &name).ok()?;
            let bytes = open_log(&folder.join(&name)).ok()?.metadata().ok()?.len();
            Some(LogFile { container, name, node: node.into(), bytes })
        })
    };
    named(&folders.logs_of_app(app)).into_iter().flat_map(of_container).collect()
}

pub(super) fn read(folders: &Folders, container: ContainerName, name: &str, offset: u64) -> Result<Vec<u8>, Problem> {
    check_plain("the name of a log", name).map_err(Problem::bad_request)?;
    let piece = || -> io::Result<Vec<u8>> {
        let (mut file, mut piece) = (open_log(&folders.logs_of(container).join(name))?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(PIECE_BYTES).read_to_end(&mut piece)?;
        Ok(piece)
    };
    piece().map_err(|error| Problem::not_found(format_args!("the log {name} of {container}: {error}")))
}

/// Starts the retention time. It is kept as the time of the folder, so it outlasts a restart.
pub(super) fn retire(folders: &Folders, app: AppName) {
    // An application that never launched anything here has no folder.
    let _ = File::open(folders.logs_of_app(app)).and_then(|folder| folder.set_modified(SystemTime::now()));
}

/// Deletes the logs of applications that were retired `retention` ago.
pub(super) fn sweep(folders: &Folders, retention: Duration, is_unfinished: impl Fn(AppName) -> bool) {
    for app in named(&folders.logs).into_iter().filter(|app| !is_unfinished(*app)) {
        let folder = folders.logs_of_app(app);
        let age = fs::metadata(&folder).and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age >= retention) {
            // What cannot be deleted now is tried again in the next sweep.
            let _ = fs::remove_dir_all(folder);
        }
    }
}
