//! The input is one snapshot, plain or compressed.
#![no_main]

use std::fs;
use std::io::BufReader;

use libfuzzer_sys::fuzz_target;
use zkstore_format::{AclEntry, Compression, FileHeader, Limits, Zxid};
use zkstore_fuzz::{Contents, any_state, check_tree_survives_saving, mend};
use zkstore_restore::Source;
use zkstore_restore::transfer::{FuzzyState, read_snapshot};
use zkstore_snapshot::ErrorKind;
use zkstore_testkit::Scratch;

/// The size of the reader's and the writer's buffers.
const BUFFER_BYTES: usize = 256 << 10;

fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    mend::snapshot(&mut bytes);
    check_streams(&bytes);
    let dir = Scratch::empty();
    let path = dir.file("input");
    fs::write(&path, &bytes).unwrap();

    let contents = match Contents::read(&path) {
        Ok(contents) => contents,
        Err(error) => {
            let decodes = Contents::decode(&bytes).is_some();
            assert!(!decodes || matches!(error.kind, ErrorKind::Inconsistent(_)), "{error}");
            return;
        }
    };
    if Compression::sniff(&bytes) == Compression::None {
        assert_eq!(Contents::decode(&bytes).as_ref(), Some(&contents));
        check_writing(contents, &bytes, &dir);
    }
    if let Ok(restored) = Source::Snapshot(path).restore(&any_state()) {
        check_tree_survives_saving(&restored.tree);
    }
});

/// Where the pieces of a stream end must make no difference.
fn check_streams(bytes: &[u8]) {
    let read = |piece: usize| {
        let stream =
            |from: usize| BufReader::with_capacity(piece, bytes.get(from..).unwrap_or_default());
        let sealed = read_snapshot(stream(0), Limits::default());
        let bare = FuzzyState::read(stream(FileHeader::LEN), Zxid(1), Limits::default());
        (sealed.ok().map(|tree| tree.digest()), bare.ok().map(|state| state.reach()))
    };
    assert_eq!(read(61), read(BUFFER_BYTES));
}

fn check_writing(mut contents: Contents, bytes: &[u8], dir: &Scratch) {
    // No reader looks at the header's `dbid`, so the fuzzer is free to steer with it.
    let [.., steer, high, low] = bytes[..FileHeader::LEN] else { unreachable!() };
    let compression = match steer {
        0 => Compression::Gzip,
        1 => Compression::Snappy,
        _ => Compression::None,
    };
    if steer <= 2 {
        // One long ACL puts the edge of a buffer at any place in a small input.
        let filler = vec![0; BUFFER_BYTES - usize::from(u16::from_be_bytes([high, low]))];
        let entry = AclEntry { perms: 0, scheme: None, id: Some(&filler) };
        let id = (0..).find(|id| contents.tables.acls.iter().all(|acl| acl.0 != *id)).unwrap();
        contents.tables.acls.push((id, [entry].into_iter().collect()));
    }
    let written = contents.write(dir.path(), compression);
    assert_eq!(Contents::read(&written).unwrap(), contents);
    if bytes[8..FileHeader::LEN] == FileHeader::SNAPSHOT.dbid.to_be_bytes() {
        assert_eq!(fs::read(written).unwrap(), bytes);
    }
}
