use std::fs;

use zkstore_format::{Limits, Zxid};
use zkstore_retention::{Error, Essentials};
use zkstore_testkit::{Scratch, Style, flip_bit, truncate};

use crate::common::{damage, layout, regular};

fn find(scratch: &Scratch) -> Result<Essentials, Error> {
    Essentials::find(&layout(scratch).list().unwrap(), Limits::default())
}

#[test]
fn they_are_the_newest_good_snapshot_and_the_records_after_it() {
    let (_, scratch) = regular(Style::STANDALONE);
    let len = scratch.file("log.51").metadata().unwrap().len();
    truncate(&scratch.file("log.51"), len + 5000);
    damage(&scratch.file("snapshot.50"));
    let found = find(&scratch).unwrap();
    assert_eq!((found.snapshot.unwrap().zxid, found.zxid), (Zxid(0x40), Zxid(0x60)));
    assert_eq!(found.logs.iter().map(|log| log.zxid).collect::<Vec<_>>(), [Zxid(0x41), Zxid(0x51)]);
    assert_eq!(found.logs[1].ranges, Vec::from_iter(Some(16..len)));
}

#[test]
fn damage_that_the_snapshot_covers_is_left_out() {
    let (history, scratch) = regular(Style::STANDALONE);
    history.write_snapshot(&scratch, 0x58, 0x58);
    assert_eq!(find(&scratch).unwrap().logs[0].zxid, Zxid(0x51));
    flip_bit(&scratch.file("log.51"), 40, 0);
    assert_eq!(find(&scratch).unwrap().logs[0].zxid, Zxid(0x59));
}

#[test]
fn an_older_state_is_no_substitute() {
    let (_, scratch) = regular(Style::STANDALONE);
    // What a leader sent in place of logs, and all that shows those transactions.
    fs::write(scratch.file("snapshot.200000000"), "damaged").unwrap();
    assert!(matches!(find(&scratch), Err(Error::EndsEarly { .. })));
    damage(&scratch.file("log.51"));
    assert!(matches!(find(&scratch), Err(Error::Log(_))));
}
