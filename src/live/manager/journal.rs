//! The layout of the store, and the writes that wait for the next commit.
//!
//! `header` describes the cluster, and `app-N` holds a [`Record`]. Its uploads and its work are blobs, kept in pieces
//! under `files-N-I` and `work-N-I`. A record is written after its pieces and deleted before them.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::live::store::{Fault, MAX_VALUE_BYTES, Store, Write, check_version};
use crate::live::wall_clock_ms;
use crate::model::AppId;

const HEADER_KEY: &str = "header";
const RECORD_PREFIX: &str = "app-";

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Header {
    /// When the store was created, in milliseconds since 1970.
    pub cluster: i64,
    /// How many times a ResourceManager has started on it before.
    pub epoch: u32,
    /// The highest application number given out.
    pub last_app: u32,
    /// The highest number of an application that ended and is no longer kept.
    pub last_dropped: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Blob {
    Files,
    Work,
}

impl Blob {
    fn keys(self, app: AppId, pieces: usize) -> impl Iterator<Item = String> {
        let name = match self {
            Self::Files => "files",
            Self::Work => "work",
        };
        (0..pieces).map(move |piece| format!("{name}-{}-{piece}", app.0))
    }
}

pub(super) struct Journal {
    store: Box<dyn Store>,
    pub header: Header,
    writes: Vec<Write>,
    deletions: Vec<String>,
}

impl Journal {
    /// Reads all but the blobs, and begins a new epoch.
    pub fn open(mut store: Box<dyn Store>) -> Result<(Self, Vec<Record>), Fault> {
        check_version(store.as_mut())?;
        let keys = store.keys()?;
        let record_keys: Vec<_> = keys.iter().filter(|key| key.starts_with(RECORD_PREFIX)).cloned().collect();
        let records: Vec<Record> =
            store.read(&record_keys)?.iter().map(|value| decode(value)).collect::<Result<_, _>>()?;
        let header = if keys.iter().any(|key| key == HEADER_KEY) {
            let last: Header = decode(&store.read(&[HEADER_KEY.into()])?.concat())?;
            Header { epoch: last.epoch + 1, ..last }
        } else if records.is_empty() {
            Header { cluster: wall_clock_ms(), ..Header::default() }
        } else {
            return Err(Fault::damaged("it has applications and no header"));
        };
        let pieces = |record: &Record| {
            Blob::Files.keys(record.id.id, record.file_pieces).chain(Blob::Work.keys(record.id.id, record.work_pieces))
        };
        let in_use: BTreeSet<String> = records.iter().flat_map(pieces).collect();
        let is_orphan = |key: &String| (key.starts_with("files-") || key.starts_with("work-")) && !in_use.contains(key);
        let writes = keys.into_iter().filter(is_orphan).map(|key| (key, None)).collect();
        let mut journal = Self { store, header, writes, deletions: Vec::new() };
        journal.save_header();
        Ok((journal, records))
    }

    pub fn save_header(&mut self) {
        self.writes.push((HEADER_KEY.into(), Some(encode(&self.header))));
    }

    pub fn save(&mut self, record: &Record) {
        self.writes.push((format!("{RECORD_PREFIX}{}", record.id.id.0), Some(encode(record))));
    }

    pub fn delete(&mut self, record: &Record) {
        let app = record.id.id;
        self.header.last_dropped = self.header.last_dropped.max(app.0);
        self.save_header();
        self.deletions.push(format!("{RECORD_PREFIX}{}", app.0));
        self.delete_blob(Blob::Work, app, record.work_pieces);
    }

    /// Returns the number of pieces.
    pub fn save_blob(&mut self, blob: Blob, app: AppId, bytes: &[u8]) -> usize {
        let pieces = bytes.chunks(MAX_VALUE_BYTES);
        let count = pieces.len();
        self.writes.extend(blob.keys(app, count).zip(pieces.map(|piece| Some(piece.to_vec()))));
        count
    }

    pub fn delete_blob(&mut self, blob: Blob, app: AppId, pieces: usize) {
        self.deletions.extend(blob.keys(app, pieces));
    }

    pub fn read_blob(&mut self, blob: Blob, app: AppId, pieces: usize) -> Result<Vec<u8>, Fault> {
        let keys: Vec<String> = blob.keys(app, pieces).collect();
        let waiting: Vec<&[u8]> = self
            .writes
            .iter()
            .filter(|(key, _)| keys.contains(key))
            .filter_map(|(_, piece)| piece.as_deref())
            .collect();
        Ok(if waiting.len() == pieces { waiting.concat() } else { self.store.read(&keys)?.concat() })
    }

    /// Makes all writes durable. If there are none, it checks that this ResourceManager still leads.
    pub fn commit(&mut self, strictly: bool) -> Result<(), Fault> {
        self.writes.extend(self.deletions.drain(..).map(|key| (key, None)));
        match self.writes.is_empty() {
            true => self.store.confirm_lead(strictly),
            false => self.store.write(std::mem::take(&mut self.writes)),
        }
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored values are plain data")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(bytes).map_err(Fault::damaged)
}
