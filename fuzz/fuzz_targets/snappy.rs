//! The input is a snapshot in snappy-java's container. It must read as its plain bytes do.
#![no_main]

use std::fs;

use libfuzzer_sys::{Corpus, fuzz_target};
use zkstore_format::Compression;
use zkstore_fuzz::{Contents, mend};
use zkstore_testkit::Scratch;

const HEADER_LEN: usize = 16;
const LARGEST_BLOCK: usize = 16 << 20;

/// A header, or the size that a block expands to.
enum Part<'a> {
    Header(&'a [u8]),
    Block(usize),
}

fuzz_target!(|input: &[u8]| -> Corpus {
    if Compression::sniff(input) != Compression::Snappy {
        return Corpus::Reject;
    }
    let dir = Scratch::empty();
    let read = |bytes: &[u8]| {
        fs::write(dir.file("input"), bytes).unwrap();
        Contents::read(&dir.file("input")).ok()
    };
    let Some((parts, mut plain)) = unpack(input) else {
        assert_eq!(read(input), None);
        return Corpus::Keep;
    };
    let is_plain = Compression::sniff(&plain) == Compression::None;
    assert_eq!(read(input), read(&plain).filter(|_| is_plain));

    mend::snapshot(&mut plain);
    if let Some(contents) = read(&plain).filter(|_| is_plain) {
        assert_eq!(read(&pack(&parts, &plain)).as_ref(), Some(&contents));
        let written = fs::read(contents.write(dir.path(), Compression::Snappy)).unwrap();
        assert_eq!(Contents::decode(&unpack(&written).unwrap().1), Some(contents));
    }
    Corpus::Keep
});

/// The container, read in one piece.
fn unpack(mut input: &[u8]) -> Option<(Vec<Part<'_>>, Vec<u8>)> {
    let (mut parts, mut plain) = (Vec::new(), Vec::new());
    while !input.is_empty() {
        if input.starts_with(&Compression::SNAPPY_MAGIC[..4]) {
            parts.push(Part::Header(input.split_off(..HEADER_LEN)?));
            continue;
        }
        let len = u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?);
        let block = input.split_off(..len as usize)?;
        let expanded = snap::raw::decompress_len(block).ok().filter(|&len| len <= LARGEST_BLOCK)?;
        plain.extend(snap::raw::Decoder::new().decompress_vec(block).ok()?);
        parts.push(Part::Block(expanded));
    }
    Some((parts, plain))
}

/// Compresses `plain` again, cut into the same parts.
fn pack(parts: &[Part<'_>], mut plain: &[u8]) -> Vec<u8> {
    let (mut out, mut encoder) = (Vec::new(), snap::raw::Encoder::new());
    for part in parts {
        match *part {
            Part::Header(bytes) => out.extend(bytes),
            Part::Block(len) => {
                let block = encoder.compress_vec(plain.split_off(..len).unwrap()).unwrap();
                out.extend((block.len() as u32).to_be_bytes());
                out.extend(block);
            }
        }
    }
    out
}
