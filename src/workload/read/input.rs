//! From paths to bytes: folders, globs, decompression and byte-order marks.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::model::{InputError, Origin};
use crate::workload::limits::{
    self, FREE_EXPANSION_BYTES, FREE_EXPANSION_LINES, MAX_DOCUMENT_BYTES, MAX_EXPANSION, MAX_FILE_BYTES, MAX_FILES,
    MAX_LINE_BYTES,
};

/// How much of a file decides its format.
const HEAD_BYTES: u64 = 256 << 10;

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

/// The bytes of one file, decompressed and in UTF-8.
pub struct Input {
    pub origin: Origin,
    bytes: BufReader<Peeked>,
    line_end: u8,
}

type Peeked = io::Chain<Cursor<Vec<u8>>, Box<dyn Read>>;

impl Input {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let bytes = File::open(path).and_then(decoded).map_err(|error| unreadable(&error).at(Origin::file(path)))?;
        let line_end = line_end(bytes.get_ref().0.get_ref());
        Ok(Self { origin: Origin::file(path), bytes: BufReader::with_capacity(64 << 10, bytes), line_end })
    }

    /// The start of the file, however much has been read.
    pub fn head(&self) -> &[u8] {
        self.bytes.get_ref().get_ref().0.get_ref()
    }

    /// Adds the rest of the current line to `text`, its end included.
    pub fn read_line(&mut self, text: &mut Vec<u8>) -> Result<(), InputError> {
        let read = (&mut self.bytes).take(MAX_LINE_BYTES as u64 + 1).read_until(self.line_end, text);
        limits::at_most(read.map_err(|error| unreadable(&error))?, MAX_LINE_BYTES, "bytes in one line")
    }

    /// Calls `take` with each line that is not blank, its end included, and places any error on that line.
    pub fn lines(mut self, mut take: impl FnMut(&str) -> Result<(), InputError>) -> Result<(), InputError> {
        let (mut block, mut number) = (Vec::new(), 1);
        loop {
            self.read_block(&mut block).map_err(|error| {
                error.at(self.origin.at_line(number + memchr::memchr_iter(self.line_end, &block).count()))
            })?;
            if block.is_empty() {
                return Ok(());
            }
            // A stray byte in a job's name or a stack trace must not cost the whole log.
            let text = str::from_utf8(&block).map_or_else(|_| String::from_utf8_lossy(&block), Cow::Borrowed);
            let mut start = 0;
            let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
            for end in ends.chain((!text.ends_with('\n')).then_some(text.len())) {
                let line = &text[start..end];
                if !line.trim_ascii_start().is_empty() {
                    take(line).map_err(|error| error.at(self.origin.at_line(number)))?;
                }
                (start, number) = (end, number + 1);
            }
        }
    }

    /// Replaces `block` with some whole lines, which end in LF.
    fn read_block(&mut self, block: &mut Vec<u8>) -> Result<(), InputError> {
        block.clear();
        block.extend_from_slice(self.bytes.fill_buf().map_err(|error| unreadable(&error))?);
        self.bytes.consume(block.len());
        self.read_line(block)?;
        if self.line_end != b'\n' {
            block.iter_mut().filter(|byte| **byte == self.line_end).for_each(|end| *end = b'\n');
        }
        Ok(())
    }

    /// The whole of a small text file.
    pub fn into_text(self) -> Result<String, InputError> {
        let (origin, mut text) = (self.origin.clone(), String::new());
        let read = self.take(MAX_DOCUMENT_BYTES + 1).read_to_string(&mut text).map_err(|error| unreadable(&error));
        read.and_then(|bytes| limits::at_most(bytes, MAX_DOCUMENT_BYTES as usize, "bytes in a file of this kind"))
            .map_err(|error| error.at(origin))?;
        Ok(text)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.bytes.consume(count);
    }
}

/// LF, unless the file starts with lines that end in CR alone, as Excel for the Mac can save them.
pub fn line_end(head: &[u8]) -> u8 {
    if memchr::memchr(b'\n', head).is_none() && head.contains(&b'\r') { b'\r' } else { b'\n' }
}

/// Words a failure to read.
pub fn unreadable(error: &io::Error) -> InputError {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => cut_short(),
        _ => InputError::new(error.to_string()),
    }
}

pub fn cut_short() -> InputError {
    InputError::new("the file ends too early: it has been cut short").help("copy or export it again")
}

fn decoded(file: File) -> io::Result<Peeked> {
    let raw_bytes = Rc::default();
    let raw = peek(Box::new(Counted { file, bytes: Rc::clone(&raw_bytes) }), 4)?;
    let plain: Box<dyn Read> = match raw.get_ref().0.get_ref()[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
        [0x28, 0xb5, 0x2f, 0xfd] => Box::new(Zstd { frame: None, rest: Some(BufReader::new(raw)) }),
        _ => Box::new(raw),
    };
    let bounded = Bounded { plain, raw_bytes, bytes: 0, expanded_lines: 0 };
    peek(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bounded)), HEAD_BYTES)
}

fn peek(mut source: Box<dyn Read>, bytes: u64) -> io::Result<Peeked> {
    let mut head = Vec::new();
    source.by_ref().take(bytes).read_to_end(&mut head)?;
    Ok(Cursor::new(head).chain(source))
}

struct Counted {
    file: File,
    bytes: Rc<Cell<u64>>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.bytes.update(|bytes| bytes + count as u64))
    }
}

/// Stops a decompression bomb early. Lines count too, because a short one costs far more than its bytes.
struct Bounded {
    plain: Box<dyn Read>,
    raw_bytes: Rc<Cell<u64>>,
    bytes: u64,
    /// The lines that came while the file was over [`MAX_EXPANSION`].
    expanded_lines: usize,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.plain.read(buffer)?;
        self.bytes += count as u64;
        if self.bytes > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("the file is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30)));
        } else if self.bytes > self.raw_bytes.get() * MAX_EXPANSION {
            let ends = |end| memchr::memchr_iter(end, &buffer[..count]).count();
            self.expanded_lines += ends(b'\n').max(ends(b'\r'));
            if self.bytes > FREE_EXPANSION_BYTES || self.expanded_lines > FREE_EXPANSION_LINES {
                let cause = format!("the file grows past the limit of {MAX_EXPANSION} times its compressed size");
                return Err(io::Error::other(cause + "; if it really is a trace, unpack it first"));
            }
        }
        Ok(count)
    }
}

/// All the frames of a zstd file: Spark starts a new one at each flush, and the library reads only one.
struct Zstd {
    frame: Option<StreamingDecoder<BufReader<Peeked>, FrameDecoder>>,
    rest: Option<BufReader<Peeked>>,
}

impl Read for Zstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error: &dyn std::error::Error| io::Error::other(format!("cut or damaged zstd data ({error})"));
        loop {
            if let Some(frame) = &mut self.frame {
                match frame.read(buffer).map_err(|error| damaged(&error))? {
                    0 if !buffer.is_empty() => self.rest = self.frame.take().map(StreamingDecoder::into_inner),
                    count => return Ok(count),
                }
            }
            let Some(mut rest) = self.rest.take() else { return Ok(0) };
            if rest.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.frame = Some(StreamingDecoder::new(rest).map_err(|error| damaged(&error))?);
        }
    }
}
