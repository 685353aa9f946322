use std::fs;
use std::time::{Duration, SystemTime};

use zkstore_archive::{Error, Notice, Point};
use zkstore_format::Zxid;
use zkstore_testkit::{History, Style};

use crate::world::{ENSEMBLE, FORMATS, Member, World, layout, restores, state};

#[test]
fn each_bad_object_is_named_and_never_gives_a_wrong_state() {
    FORMATS.map(World::of).into_iter().for_each(damage_each_object);
}

fn damage_each_object(mut world: World) {
    let old = History::random(6, 130, Style::STANDALONE);
    world.options.keep_for = Some(Duration::from_secs(150));
    world.follow(&mut Member::at(&old, 0), &old, 100, 7);
    world.follow(&mut Member::at(&old, 110), &old, 130, 10);
    let new = old.fork(125, 15, Zxid(126), old.txn(129).header.time + 1000);
    let mut member = Member::at(&new, 125);
    member.log(&new, 130);
    world.force(&member.dir);
    world.follow(&mut member, &new, 140, 5);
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
        let mut others = objects[index + 1..].iter().map(|path| fs::read(path).unwrap());
        let neighbour = others.find(|bytes| !bytes.is_empty()).unwrap();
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
            let is_last =
                key(index).contains("/log/") && !key(index + 1).starts_with(&key(index)[..13]);
            // Nor does a reader need a claim that has been carried out, or the period.
            let is_spare = ["first", "settings", "log/0000000000000064-"]
                .iter()
                .any(|part| key(index).contains(part))
                || key(index).contains("base")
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
    for index in [0, 1, 3] {
        let (mut world, mut member) = (World::new(), Member::at(&history, 0));
        world.follow(&mut member, &history, 45, 15);
        fs::write(&world.data("")[index], "damaged").unwrap();
        assert!(
            matches!(world.archive.shipped_from(&layout(&member.dir)), Err(Error::Damaged { .. })),
            "{index}"
        );

        member.log(&history, 60);
        (world.options.new_timeline, world.options.keep_for) = (true, None);
        assert_eq!(
            world.ship(&member.dir).unwrap().notices,
            [Notice::NewTimeline { timeline: 2, fork: None }]
        );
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

#[test]
fn any_objects_that_are_deleted_are_named_and_then_mended_from_the_member() {
    let history = History::random(9, 100, ENSEMBLE);
    let follow = || {
        let (world, mut member) = (World::new(), Member::at(&history, 0));
        world.follow(&mut member, &history, 100, 8);
        (world, member)
    };
    let count = follow().0.objects().len();
    // One at a time, and then the oldest up to each, as a bucket's own expiry would.
    for lost in (0..count).map(|index| index..=index).chain((1..count - 3).map(|last| 0..=last)) {
        let (mut world, member) = follow();
        let objects = world.objects();
        objects[lost.clone()].iter().for_each(|path| fs::remove_file(path).unwrap());
        world.archive = world.timeline(None);
        let says_whole =
            world.archive.timelines().is_ok_and(|timelines| timelines[0].faults.is_empty());
        let is_whole = [1, 50]
            .iter()
            .all(|&count| state(&world.archive, Point::Zxid(history.states[count].zxid)).is_ok());
        assert!(is_whole || !says_whole, "{:?}", &objects[lost.clone()]);

        let mut keeper = world.keeper(&member.dir);
        keeper.ship_with(&mut world.shipper(&member.dir)).unwrap();
        let notices = keeper.tidy(SystemTime::now()).unwrap().notices;
        assert!(
            says_whole || matches!(notices[..], [Notice::Mended(_), ..]),
            "{notices:?}: {:?}",
            &objects[lost.clone()]
        );
        restores(&world.archive, &history, 1..=100);
        world.is_sound();
    }
}

#[test]
fn a_lost_snapshot_that_the_member_has_purged_is_reported_and_the_latest_state_is_saved() {
    let (world, history) = (World::new(), History::random(10, 100, ENSEMBLE));
    world.ship(&Member::with(&history, 100).dir).unwrap();
    fs::remove_file(&world.data("base")[0]).unwrap();
    assert!(
        matches!(&world.archive.timelines().unwrap()[..], [only] if only.runs.is_empty() && !only.has_latest)
    );

    let mut member = Member::at(&history, 90);
    member.log(&history, 100);
    assert_eq!(
        world.keeper(&member.dir).tidy(SystemTime::now()).unwrap().notices,
        [Notice::Lost(1)]
    );
    assert!(state(&world.archive, Point::End) == Ok(history.last().clone()));
}

#[test]
fn a_late_writers_log_stays_if_it_has_more_than_the_merged_one_before_a_hole() {
    let history = History::random(11, 60, Style::STANDALONE);
    let (world, late) = (World::new(), World::new());
    world.follow(&mut Member::at(&history, 0), &history, 40, 3);
    let mut member = Member::with(&history, 6);
    late.ship(&member.dir).unwrap();
    member.log(&history, 20);
    late.ship(&member.dir).unwrap();

    let logs = world.data("/log/");
    assert!(logs[0].to_str().unwrap().ends_with("-0000000000000009-1.zst"), "{logs:?}");
    logs[1..].iter().for_each(|path| fs::remove_file(path).unwrap());
    let [_, from] = &late.data("/log/")[..] else { panic!() };
    let only_copy = logs[0].with_file_name(from.file_name().unwrap());
    fs::copy(from, &only_copy).unwrap();
    let _ = world.keeper(&Member::at(&history, 60).dir).tidy(SystemTime::now());
    assert!(only_copy.exists());
}
