//! Decompression and byte-order marks.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::workload::limits::{FREE_EXPANSION_BYTES, FREE_EXPANSION_LINES, MAX_EXPANSION, MAX_FILE_BYTES};

/// How much of a file decides its format.
const HEAD_BYTES: u64 = 256 << 10;

/// A stream whose start stays at hand.
pub type Peeked = io::Chain<Cursor<Vec<u8>>, Box<dyn Read>>;

pub fn decoded(file: File) -> io::Result<Peeked> {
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
