//! The default store: one redb file in the home folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use redb::backends::InMemoryBackend;
use redb::{Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition};

use super::{Bid, Election, Fault, Standing, Store, Write, check_version};
use crate::live::access::lock_folder;
use crate::model::{InputError, Origin};

const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("state");
const CACHE_BYTES: usize = 16 << 20;

/// The store's folder, which no other ResourceManager can use meanwhile.
pub(super) struct Folder {
    file: PathBuf,
    handle: File,
}

impl Folder {
    pub fn lock(folder: PathBuf) -> Result<Self, InputError> {
        Ok(Self { handle: lock_folder(&folder, "ResourceManager")?, file: folder.join("state.redb") })
    }

    /// The file appears whole, so one that is empty or cut short is known to be damaged.
    fn create(&self) -> Result<(), Fault> {
        let draft = self.file.with_extension("partial");
        File::create(&draft).map_err(|error| fault(&draft, error))?;
        let database = Database::create(&draft).map_err(|error| fault(&draft, error))?;
        Embedded { database, file: draft.clone() }.write(Vec::new())?;
        fs::rename(&draft, &self.file).and_then(|()| self.handle.sync_all()).map_err(|error| fault(&draft, error))
    }

    /// Opening repairs and marks the file, so a copy in memory is checked first.
    fn inspect(&self) -> Result<(), Fault> {
        let bytes = fs::read(&self.file).map_err(|error| fault(&self.file, error))?;
        let copy = InMemoryBackend::new();
        copy.set_len(bytes.len() as u64).and_then(|()| copy.write(0, &bytes)).map_err(Fault::damaged)?;
        let check = || {
            let opened = Database::builder().set_check_integrity_on_open(true).create_with_backend(copy);
            check_version(&mut Embedded { database: opened.map_err(Fault::damaged)?, file: self.file.clone() })
        };
        match catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err(Fault::damaged("it cannot be read"))) {
            Err(fault) => Err(Fault::Lasting(fault.error().at(Origin::file(&self.file)))),
            Ok(()) => Ok(()),
        }
    }
}

impl Election for Folder {
    fn campaign(&mut self, _: Bid) -> Result<Standing, Fault> {
        if !self.file.exists() {
            self.create()?;
        }
        self.inspect()?;
        let opened = Database::builder().set_cache_size(CACHE_BYTES).open(&self.file);
        let database = opened.map_err(|error| fault(&self.file, error))?;
        Ok(Standing::Leader(Box::new(Embedded { database, file: self.file.clone() })))
    }

    fn format(&mut self) -> Result<(), Fault> {
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(fault(&self.file, error)),
            _ => Ok(()),
        }
    }
}

struct Embedded {
    database: Database,
    file: PathBuf,
}

impl Store for Embedded {
    fn keys(&mut self) -> Result<Vec<String>, Fault> {
        let keys = || -> Result<_, redb::Error> {
            let table = self.database.begin_read()?.open_table(TABLE)?;
            table.iter()?.map(|entry| Ok(entry?.0.value().to_owned())).collect()
        };
        keys().map_err(|error| fault(&self.file, error))
    }

    fn read(&mut self, keys: &[String]) -> Result<Vec<Vec<u8>>, Fault> {
        let values = || -> Result<_, redb::Error> {
            let table = self.database.begin_read()?.open_table(TABLE)?;
            let missing = |key| redb::Error::Corrupted(format!("`{key}` is missing"));
            keys.iter().map(|key| Ok(table.get(key.as_str())?.ok_or_else(|| missing(key))?.value().to_vec())).collect()
        };
        values().map_err(|error| fault(&self.file, error))
    }

    fn write(&mut self, writes: Vec<Write>) -> Result<(), Fault> {
        let write = || -> Result<(), redb::Error> {
            let mut transaction = self.database.begin_write()?;
            // With one phase, damage to the last commit would look like a crash during it, and be rolled back.
            transaction.set_two_phase_commit(true);
            let mut table = transaction.open_table(TABLE)?;
            for (key, value) in &writes {
                match value {
                    Some(value) => table.insert(key.as_str(), value.as_slice())?,
                    None => table.remove(key.as_str())?,
                };
            }
            drop(table);
            Ok(transaction.commit()?)
        };
        write().map_err(|error| fault(&self.file, error))
    }
}

fn fault(file: &Path, error: impl Into<redb::Error>) -> Fault {
    let unusable = |error: io::Error| InputError::new(format!("the state store cannot be used: {error}"));
    match error.into() {
        redb::Error::Io(error) => Fault::Passing(unusable(error).at(Origin::file(file))),
        error => Fault::Lasting(Fault::damaged(error).error().at(Origin::file(file))),
    }
}
