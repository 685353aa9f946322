//! The input is a directory: a byte of flags, a byte that picks a zxid, and then each file as
//! `\n==> NAME\n` and its bytes.
#![no_main]

use std::fs;
use std::num::NonZeroUsize;

use libfuzzer_sys::fuzz_target;
use zkstore_format::{FileName, Zxid};
use zkstore_fs::{Layout, ReadMode};
use zkstore_fuzz::{any_state, check_tree, check_tree_survives_saving, mend};
use zkstore_restore::{Recovery, Selection, Source};
use zkstore_testkit::{Facts, Model, Scratch};

const FILE_MARK: &[u8] = b"\n==> ";
/// A digest is one more checksum, which nearly every mutation breaks.
const IGNORE_DIGESTS: u8 = 1;
const RENUMBER: u8 = 2;
const TRUST_EMPTY: u8 = 4;

fuzz_target!(|input: &[u8]| {
    let [flags, steps_back, ref files @ ..] = *input else { return };
    let dir = unpack(files, flags & RENUMBER != 0);
    let (source, before) = (Source::Directory(Layout::new(dir.path(), None)), dir.contents());
    let options = any_state()
        .ignore_digests(flags & IGNORE_DIGESTS != 0)
        .trust_empty(flags & TRUST_EMPTY != 0);
    let state = |options| source.restore(&options).ok().map(|restored| Model::of(&restored.tree));

    let exact = source.restore(&options).ok().map(|exact| check_tree_survives_saving(&exact.tree));
    let both_ways = [None, Some(Selection::default())].map(|selection| {
        let options =
            if steps_back % 4 == 2 { options.recovery(Recovery::BestEffort) } else { options };
        let outcome = match selection {
            Some(selection) => source.restore_only(selection, &options),
            None => source.restore(&options),
        };
        format!("{:?}", outcome.map(|restored| (Facts::of(&restored.tree), restored.report)))
    });
    assert_eq!(both_ways[0], both_ways[1]);
    match steps_back % 4 {
        0 => {
            let threads = NonZeroUsize::new(2).unwrap();
            assert_eq!(state(options.read_mode(ReadMode::Mapped).threads(threads)), exact);
        }
        1 => {
            let strict = state(options.recovery(Recovery::Strict));
            assert!(strict.is_none() || strict == exact);
        }
        _ => {}
    }
    if let Some(exact) = exact {
        let target = Zxid(exact.zxid.0.saturating_sub((steps_back / 4).into()));
        if let Ok(earlier) = source.restore(&options.at(target)) {
            assert_eq!(check_tree(&earlier.tree).zxid, target);
        }
    } else if let Ok(salvaged) = source.restore(&options.recovery(Recovery::BestEffort)) {
        let loss = salvaged.report.loss.expect("a state that is not exact says so");
        assert_eq!(check_tree(&salvaged.tree).zxid, loss.kept);
    }
    assert_eq!(dir.contents(), before);
});

fn unpack(mut rest: &[u8], renumber: bool) -> Scratch {
    let dir = Scratch::empty();
    while let Some(start) = rest.windows(FILE_MARK.len()).rposition(|bytes| bytes == FILE_MARK) {
        let mut file = rest[start + FILE_MARK.len()..].splitn(2, |&byte| byte == b'\n');
        rest = &rest[..start];
        let name = file.next().and_then(|name| FileName::parse(str::from_utf8(name).ok()?));
        let (Some(name), Some(mut bytes)) = (name, file.next().map(Vec::from)) else { continue };
        match name {
            FileName::Log(zxid) => mend::log(&mut bytes, renumber.then_some(zxid)),
            FileName::Snapshot { .. } => mend::snapshot(&mut bytes),
        }
        fs::write(dir.file(&name.to_string()), bytes).unwrap();
    }
    dir
}
