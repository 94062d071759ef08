//! One file's text, as bytes, as lines or whole.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::unpack::{Peeked, decoded};
use crate::model::{InputError, Origin};
use crate::workload::limits::{self, MAX_DOCUMENT_BYTES, MAX_LINE_BYTES};

/// The bytes of one file, decompressed and in UTF-8.
pub struct Input {
    pub origin: Origin,
    bytes: BufReader<Peeked>,
    line_end: u8,
}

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
