use std::fs;

use proptest::prelude::*;
use zkstore_format::{Txn, TxnDigest, Zxid};
use zkstore_restore::{ErrorKind, Note, Options, Recovery};
use zkstore_testkit::{History, Model, Scratch, Style, flip_bit, log_bytes, overwrite, seeded};

use crate::restore;

/// Not even the last record is let off: a flip there is never taken for a torn tail.
#[test]
fn a_flipped_bit_in_any_byte_gives_the_right_state_or_an_error() {
    let scratch = Scratch::of_fixture("tiny");
    let expected = Model::of(&restore(&scratch, Options::default()).unwrap().tree);
    let (mut right, mut refused) = (0, 0);
    // Each round has one snapshot fewer, so that more of the logs are needed.
    while let Some(newest) = scratch.snapshots().pop() {
        for (file, bytes) in scratch.contents() {
            for offset in 0..bytes.len() as u64 {
                let bit = (offset + right) as u32 % 8;
                flip_bit(&file, offset, bit);
                match restore(&scratch, Options::default()) {
                    Ok(restored) => {
                        assert_eq!(Model::of(&restored.tree), expected, "{file:?} at {offset}");
                        right += 1;
                    }
                    Err(error) => {
                        assert_eq!(error.file(), Some(&*file), "{error}");
                        assert!(error.offset().unwrap() <= offset && error.last_good.is_some());
                        refused += 1;
                    }
                }
                flip_bit(&file, offset, bit);
            }
        }
        fs::remove_file(newest).unwrap();
    }
    assert!(right > 1000 && refused > 1000);
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn best_effort_gives_a_true_state_and_owns_up_to_any_loss(seed: u64, digests: bool, pick: prop::sample::Index, remove: bool) {
        let history = History::random(seed, 120, Style { digests, epochs: false });
        let scratch = history.write_directory(30);
        scratch.snapshots()[2..].iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
        let logs = scratch.logs();
        let log = pick.get(&logs[..logs.len() - 1]);
        if remove {
            fs::remove_file(log)?;
        } else {
            overwrite(log, pick.index(997) as u64, &[0; 256]);
        }

        let is_exact = restore(&scratch, Options::default()).is_ok();
        let restored = restore(&scratch, Options::default().recovery(Recovery::BestEffort))?;
        if !restored.report.notes.iter().any(|note| matches!(note, Note::Fuzzy(_))) {
            prop_assert_eq!(Some(&Model::of(&restored.tree)), history.state_at(restored.tree.zxid()));
        }
        prop_assert_eq!(restored.tree.zxid() == Zxid(120), is_exact);
        prop_assert_eq!(restored.report.loss.map(|loss| loss.last_known), (!is_exact).then_some(Zxid(120)));
    }
}

#[test]
fn a_digest_mismatch_is_an_error_unless_told_otherwise() {
    let (history, scratch) = (History::random(1, 40, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&scratch, 0, 0);
    let tamper = |txn| match txn {
        Txn { header, .. } if header.zxid == Zxid(25) => {
            Txn { digest: Some(TxnDigest::new(1)), ..txn }
        }
        _ => txn,
    };
    fs::write(scratch.file("log.1"), log_bytes(history.txns().map(tamper))).unwrap();

    let error = restore(&scratch, Options::default()).unwrap_err();
    assert!(
        matches!(&error.kind, ErrorKind::DigestMismatch(mismatch) if mismatch.zxid == Zxid(25))
    );
    assert_eq!((error.file(), error.last_good), (Some(&*scratch.file("log.1")), Some(Zxid(24))));

    let ignoring = restore(&scratch, Options::default().ignore_digests(true)).unwrap();
    assert_eq!(&Model::of(&ignoring.tree), history.last());
    assert!(matches!(ignoring.report.notes[..], [Note::DigestMismatch(_)]));
    let stopping = restore(&scratch, Options::default().recovery(Recovery::BestEffort)).unwrap();
    assert_eq!(Model::of(&stopping.tree), history.states[24]);
}
