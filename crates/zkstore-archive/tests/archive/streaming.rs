//! Objects that are too large to be read before a restore comes to them.

use std::fs;

use zkstore_archive::{Point, Source};
use zkstore_db::{NodeSpec, Store};
use zkstore_restore::{Certainty, Options, Recovery};
use zkstore_testkit::{Model, Scratch};

use crate::world::World;

/// An archive with a large log in each of two epochs, and one that has a change of epoch in it.
fn large_archive() -> (World, Scratch, Model) {
    let (world, dir, mut rng) = (World::new(), Scratch::empty(), fastrand::Rng::with_seed(1));
    let store = Store::open(zkstore_db::Options::new(dir.path())).unwrap();
    for (round, new_epoch) in [(0, Some(1)), (1, None), (2, Some(2)), (3, None)] {
        if let Some(epoch) = new_epoch {
            store.begin_epoch(epoch).unwrap();
        }
        for index in 0..24 {
            let value = Vec::from_iter((0..100_000).map(|_| rng.u8(..)));
            store.create(NodeSpec::new(format!("/{round}-{index}"), value)).unwrap();
        }
        world.ship(&dir).unwrap();
    }
    let model = Model::of(&store.freeze());
    (world, dir, model)
}

fn latest(world: &World) -> Source {
    world.archive.fetch(Point::End, Point::End).unwrap().whole().unwrap()
}

#[test]
fn a_restore_downloads_each_object_once_and_only_when_it_comes_to_it() {
    let (world, _dir, model) = large_archive();
    let large = |world: &World| {
        let requests = world.requests.lock().clone();
        let is_large =
            |key: &str| world.folder.path().join(key).metadata().unwrap().len() > 2 << 20;
        let keys = requests.iter().filter_map(|request| request.strip_prefix("get "));
        Vec::from_iter(keys.filter(|key| is_large(key)).map(str::to_owned))
    };
    world.requests.lock().clear();
    let source = latest(&world);
    // Only a log in which an epoch begins, or whose end no key tells, must be looked into first.
    assert!(large(&world).len() <= 3, "{:#?}", world.requests);
    world.requests.lock().clear();
    let restored = source.restore(&Options::default()).unwrap();
    assert!(Model::of(&restored.tree) == model && restored.report.certainty() == Certainty::Exact);
    let mut keys = large(&world);
    keys.dedup();
    assert!(keys.len() >= 3 && keys == large(&world) && keys.is_sorted(), "{:#?}", world.requests);
    world.is_sound();
}

#[test]
fn a_large_object_that_goes_bad_is_named_and_gives_no_wrong_state() {
    let (world, _dir, model) = large_archive();
    let logs = world.data("/log/");
    let large = Vec::from_iter(logs.iter().filter(|path| path.metadata().unwrap().len() > 2 << 20));
    assert!(large.len() >= 3);
    for (index, path) in large.iter().enumerate() {
        let (sound, name) = (fs::read(path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let flipped = |at: usize| [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat();
        let other = fs::read(large[(index + 1) % large.len()]).unwrap();
        for bytes in
            [Some(flipped(sound.len() / 2)), Some(flipped(sound.len() - 6)), Some(other), None]
        {
            let source = latest(&world);
            bytes
                .as_ref()
                .map_or_else(|| fs::remove_file(path), |bytes| fs::write(path, bytes))
                .unwrap();
            match source.restore(&Options::default()) {
                // The last object that was looked into is still in memory.
                Ok(restored) => {
                    assert!(Model::of(&restored.tree) == model && index + 1 == large.len())
                }
                Err(error) => assert!(error.to_string().contains(name), "{error}"),
            }
            if bytes.is_some_and(|bytes| bytes.len() == sound.len()) {
                let faults = world.timeline(None).verify().unwrap().faults;
                assert!(faults.iter().any(|fault| fault.to_string().contains(name)), "{faults:?}");
                let fetched = world.archive.fetch(Point::End, Point::End).unwrap();
                let kept =
                    fetched.source.restore(&Options::default().recovery(Recovery::BestEffort));
                assert!(kept.is_err() || kept.is_ok_and(|kept| kept.report.has_loss()));
            }
            fs::write(path, &sound).unwrap();
        }
    }
}

#[test]
fn an_older_snapshot_stands_in_for_a_bad_one() {
    let (mut world, history) =
        (World::new(), zkstore_testkit::History::random(6, 100, crate::world::ENSEMBLE));
    world.options.keep_for = Some(std::time::Duration::from_secs(150));
    world.follow(&mut crate::world::Member::at(&history, 0), &history, 100, 7);
    let bases = world.data("/base/");
    let [.., older, newest] = &bases[..] else { panic!("{bases:?}") };
    fs::copy(older, newest).unwrap();
    let restored = latest(&world).restore(&Options::default()).unwrap();
    assert!(Model::of(&restored.tree) == *history.last());
    let [skipped] = &restored.report.skipped[..] else { panic!("{:?}", restored.report) };
    assert!(skipped.is_warning() && skipped.path.file_name() == newest.file_name());
    assert!(skipped.to_string().contains("the checksum in its name"), "{skipped}");

    bases.iter().for_each(|base| fs::write(base, "damaged").unwrap());
    let error = latest(&world).restore(&Options::default()).unwrap_err();
    assert!(error.to_string().contains(".zst is damaged") && error.fs_cause().is_none(), "{error}");
}
