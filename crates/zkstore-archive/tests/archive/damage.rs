use std::fs;
use std::time::Duration;

use zkstore_archive::{Error, Notice, Point};
use zkstore_format::Zxid;
use zkstore_testkit::{History, Style};

use crate::world::{Member, World, layout, restores, state};

#[test]
fn each_bad_object_is_named_and_never_gives_a_wrong_state() {
    let (mut world, old) = (World::new(), History::random(6, 130, Style::STANDALONE));
    world.options.keep_for = Some(Duration::from_secs(150));
    world.follow(&mut Member::at(&old, 0), &old, 100, 7);
    world.follow(&mut Member::at(&old, 110), &old, 130, 10);
    let new = old.fork(125, 15, Zxid(126), old.txn(129).header.time + 1000);
    world.follow(&mut Member::at(&new, 125), &new, 140, 5);
    world.is_sound();

    let (objects, mut rng) = (world.objects(), fastrand::Rng::with_seed(6));
    let key =
        |index: usize| objects[index].strip_prefix(world.folder.path()).unwrap().to_str().unwrap();
    for (index, path) in objects.iter().enumerate().filter(|&(index, _)| key(index).contains('/')) {
        let sound = fs::read(path).unwrap();
        if sound.is_empty() {
            continue;
        }
        let mut flipped = sound.clone();
        flipped[rng.usize(sound.len() / 2..sound.len())] ^= 1 << rng.u8(..8);
        let neighbour = fs::read(&objects[index + 1]).unwrap();
        for bytes in [
            Some(&flipped[..]),
            Some(&sound[..sound.len() - 1]),
            Some(&[][..]),
            Some(&neighbour[..]),
            None,
        ] {
            bytes.map_or_else(|| fs::remove_file(path), |bytes| fs::write(path, bytes)).unwrap();
            let archive = world.timeline(None);
            let faults =
                Vec::from_iter(archive.verify().unwrap().faults.iter().map(ToString::to_string));
            // Nothing mentions a timeline's last object, or a snapshot that only saves time.
            let is_last = !key(index + 1).starts_with(&key(index)[..9]);
            let is_spare = key(index).contains("base")
                && !["0000000000000000", "006e"].iter().any(|zxid| key(index).contains(zxid));
            let is_named =
                faults.iter().any(|fault| fault.contains(&key(index)[..key(index).len().min(29)]));
            assert!(
                is_named || (bytes.is_none() && (is_last || is_spare)),
                "{}: {faults:?}",
                key(index)
            );
            for count in [rng.usize(1..=140), 140] {
                let found = state(&archive, Point::Zxid(Zxid(count as u64)));
                assert!(
                    found.ok().is_none_or(|found| found == new.states[count]),
                    "{} at {count}",
                    key(index)
                );
            }
            // With its last objects gone, a timeline looks like one that ended earlier.
            for count in (3..=140).step_by(7).filter(|_| bytes.is_none() && !is_last) {
                let found = state(&archive, Point::Time(new.txn(count - 1).header.time));
                assert!(
                    found.ok().is_none_or(|found| found == new.states[count]),
                    "{} at {count}",
                    key(index)
                );
            }
        }
        fs::write(path, sound).unwrap();
    }
}

#[test]
fn a_bad_object_stops_a_purge_and_a_new_timeline_mends_the_archive() {
    let history = History::random(7, 60, Style::STANDALONE);
    // The base, the first log and the last log.
    for index in [1, 2, 5] {
        let (mut world, mut member) = (World::new(), Member::at(&history, 0));
        world.follow(&mut member, &history, 45, 15);
        fs::write(&world.objects()[index], "damaged").unwrap();
        assert!(
            matches!(world.archive.shipped_from(&layout(&member.dir)), Err(Error::Damaged(..))),
            "{index}"
        );

        member.log(&history, 60);
        (world.options.new_timeline, world.options.keep_for) = (true, None);
        assert_eq!(world.ship(&member.dir).unwrap().notices, [Notice::NewTimeline(2, None)]);
        restores(&world.archive, &history, 1..=60);
        assert_eq!(world.archive.timelines().unwrap().len(), 2);
    }
}

#[test]
fn a_shipper_tells_of_an_archive_that_was_emptied_and_does_not_make_its_folder_again() {
    let (world, history) = (World::new(), History::random(8, 30, Style::STANDALONE));
    let mut member = Member::with(&history, 10);
    let mut shipper = world.shipper(&member.dir);
    shipper.ship().unwrap();
    fs::remove_dir_all(world.folder.path()).unwrap();
    member.log(&history, 30);
    assert!(shipper.ship().unwrap_err().may_pass() && !world.folder.path().exists());

    fs::create_dir(world.folder.path()).unwrap();
    assert_eq!(shipper.ship().unwrap().notices, [Notice::Vanished]);
    restores(&world.archive, &history, 1..=30);
}
