use std::fs;
use std::io::Read;
use std::path::Path;

use zkstore_archive::{Archive, Error, Point, Settings, Shipper};
use zkstore_db::{NodeSpec, Store};
use zkstore_format::Zxid;
use zkstore_fs::Layout;
use zkstore_restore::Source;
use zkstore_testkit::{
    History, Model, Scratch, Style, fixture, flip_bit, log_bytes, sample, truncate,
};

use crate::world::{ENSEMBLE, Member, OLD, World, files_below, restores, state, url_of};

fn state_of(dir: &Path, at: Option<Zxid>) -> Model {
    let restored =
        Source::open(dir, None).unwrap().restore(&zkstore_restore::Options::default().at(at));
    without_config(Model::of(&restored.unwrap().tree.freeze()))
}

/// Each member writes that node by its own clock.
fn without_config(mut model: Model) -> Model {
    model.nodes.remove(&b"/zookeeper/config"[..]);
    model
}

#[test]
fn what_real_servers_wrote_comes_back_at_its_start_middle_and_end() {
    for name in [
        "plain",
        "gzip",
        "snappy",
        "split-dirs",
        "no-digest",
        "standalone-3.4",
        "standalone-3.6",
        "windows-1252",
    ] {
        let (world, dir) = (World::new(), fixture(name));
        Shipper::new(&world.archive, Layout::discover(&dir, None).unwrap(), world.options)
            .ship()
            .unwrap();
        let end = world.archive.end().unwrap().zxid;
        assert_eq!(end, state_of(&dir, None).zxid, "{name}");
        for zxid in [Zxid(1), Zxid(end.0 / 2), end] {
            let found = state(&world.archive, Point::Zxid(zxid)).map(without_config);
            assert!(found == Ok(state_of(&dir, Some(zxid))), "{name} at {zxid}");
        }
        world.is_sound();
    }
}

#[test]
fn the_members_of_a_real_ensemble_make_one_history_in_any_order() {
    for name in ["ensemble", "ensemble-3.4"] {
        for order in [[1, 2, 3], [2, 3, 1], [3, 1, 2]] {
            let world = World::new();
            let dirs = order.map(|member| Scratch::of_fixture(&format!("{name}/member-{member}")));
            dirs.iter().for_each(|dir| drop(world.ship(dir).unwrap()));
            let timelines = world.archive.timelines().unwrap();
            assert_eq!(
                (timelines.len(), timelines[0].runs.len()),
                (1, 1),
                "{name} {order:?}: {timelines:#?}"
            );
            assert!(
                state(&world.archive, Point::End).map(without_config)
                    == Ok(state_of(dirs[0].path(), None))
            );
            world.is_sound();
        }
    }
}

#[test]
fn following_restores_every_moment_through_merges_with_and_without_digests() {
    for (seed, style) in [(1, ENSEMBLE), (2, OLD), (3, Style::STANDALONE)] {
        let (world, history) = (World::new(), History::random(seed, 200, style));
        let mut member = Member::at(&history, 0);
        for count in [70, 130, 200] {
            world.follow(&mut member, &history, count, 4);
            member.snapshot(&history, count);
        }
        assert!(world.objects().len() < 25, "{:#?}", world.objects());
        restores(&world.archive, &history, 1..=200);
        world.is_sound();
    }
}

#[test]
fn it_makes_two_requests_for_each_shipment_and_none_while_the_server_is_idle() {
    let (world, history) = (World::new(), History::random(4, 50, ENSEMBLE));
    let mut member = Member::with(&history, 10);
    let mut shipper = world.shipper(&member.dir);
    let mut requests_of_a_call = |member: &Member| {
        let before = (member.dir.contents(), world.requests.lock().len());
        shipper.ship().unwrap();
        assert!(member.dir.contents() == before.0);
        Vec::from_iter(
            world.requests.lock()[before.1..].iter().map(|request| request[..3].to_owned()),
        )
    };
    (0..2).for_each(|_| drop(requests_of_a_call(&member)));
    for count in [20, 30] {
        member.log(&history, count);
        assert_eq!(requests_of_a_call(&member), ["lis", "put"]);
    }
    assert_eq!(requests_of_a_call(&member), ["lis"]);
    assert!(requests_of_a_call(&member).is_empty());

    let uploaded = world.archive.uploaded_bytes();
    assert_eq!(world.ship(&member.dir).unwrap().transactions, 0);
    assert_eq!(world.archive.uploaded_bytes(), uploaded);
}

#[test]
fn members_that_take_turns_and_lag_ship_each_transaction_once() {
    let (world, history, mut rng) =
        (World::new(), History::random(5, 200, ENSEMBLE), fastrand::Rng::with_seed(5));
    let mut members = [1, 2, 3].map(|count| Member::with(&history, count));
    let (mut shippers, mut total) =
        (members.each_ref().map(|member| world.shipper(&member.dir)), 0);
    while members.iter().any(|member| member.count < 200) {
        let turn = rng.usize(..3);
        let count = 200.min(members[turn].count + rng.usize(..12));
        members[turn].log(&history, count);
        let shipped = shippers[turn].ship().unwrap();
        assert_eq!(shipped.notices, []);
        total += shipped.transactions;
        world.keeper(&members[turn].dir).tidy(std::time::SystemTime::now()).unwrap();
    }
    assert_eq!(total, 200);
    restores(&world.archive, &history, 1..=200);
}

#[test]
fn it_follows_an_open_store_through_its_snapshots() {
    let (world, dir) = (World::new(), Scratch::empty());
    let store =
        Store::open(zkstore_db::Options::new(dir.path()).snap_count(20).preallocation(4096))
            .unwrap();
    let mut shipper = world.shipper(&dir);
    for number in 0..100 {
        store.create(NodeSpec::new("/job-", "work").sequential()).unwrap();
        if number % 7 == 1 {
            assert_eq!(shipper.ship().unwrap().notices, []);
        }
    }
    assert!(state(&world.archive, Point::End) == Ok(Model::of(&store.freeze())));
}

#[test]
fn a_damaged_record_is_not_shipped_and_is_named() {
    let (world, history) = (World::new(), History::random(6, 50, Style::STANDALONE));
    let member = Member::with(&history, 50);
    flip_bit(&member.dir.logs()[0], log_bytes(history.txns().take(30)).len() as u64 + 20, 1);
    let error = world.ship(&member.dir).unwrap_err();
    assert!(
        matches!(&error, Error::Local(cause) if cause.file() == Some(&member.dir.logs()[0])),
        "{error}"
    );
    assert!(matches!(world.archive.end(), Err(Error::NotAnArchive(_))));
}

#[test]
fn the_lost_end_of_an_epoch_is_not_passed_over_if_a_later_snapshot_shows_it() {
    let (world, dir) = (World::new(), Scratch::of_fixture("ensemble-3.4/member-3"));
    truncate(&dir.file("log.1000000a6"), 288);
    world.ship(&dir).unwrap();
    let end = Point::Zxid(world.archive.end().unwrap().zxid);
    assert!(state(&world.archive, end).map(without_config) == Ok(state_of(dir.path(), None)));
    assert!(state(&world.archive, Point::Zxid(Zxid(0x200000001))).is_err());
}

#[test]
fn a_digest_stands_in_for_the_damaged_snapshot_that_starts_an_epoch() {
    let (world, dir) = (World::new(), Scratch::of_fixture("ensemble/member-3"));
    flip_bit(&dir.file("snapshot.400000000"), 7000, 1);
    world.ship(&dir).unwrap();
    let end = Point::Zxid(world.archive.end().unwrap().zxid);
    assert!(state(&world.archive, end).map(without_config) == Ok(state_of(dir.path(), None)));
}

#[test]
fn a_restore_downloads_only_what_it_needs() {
    let (mut world, history) = (World::new(), History::random(7, 100, ENSEMBLE));
    world.options.merge_count = 48;
    world.follow(&mut Member::at(&history, 0), &history, 100, 10);
    world.requests.lock().clear();
    let (from, until) =
        (Point::Zxid(history.states[45].zxid), Point::Time(history.txn(54).header.time));
    world.archive.fetch_logs(from, until).unwrap();
    assert_eq!(world.requests.lock().len(), 1 + 2, "{:#?}", world.requests);
}

#[test]
fn unpacked_objects_of_format_1_are_ordinary_snapshots_and_logs() {
    let (world, history, by_hand) = (
        World::of(zkstore_archive::Format::Gzip),
        History::random(8, 100, ENSEMBLE),
        Scratch::empty(),
    );
    world.follow(&mut Member::at(&history, 0), &history, 100, 5);
    for path in world.objects().iter().filter(|path| path.extension() == Some("gz".as_ref())) {
        let (mut decoder, mut bytes) =
            (flate2::read::GzDecoder::new(fs::File::open(path).unwrap()), Vec::new());
        decoder.read_to_end(&mut bytes).unwrap();
        let name = decoder.header().unwrap().filename().unwrap_or(b"snapshot.0");
        fs::write(by_hand.file(str::from_utf8(name).unwrap()), bytes).unwrap();
    }
    assert!(state_of(by_hand.path(), None) == without_config(history.last().clone()));
}

#[test]
fn a_folder_with_other_files_or_a_later_format_is_refused() {
    let member = Member::with(&History::random(9, 5, ENSEMBLE), 5);
    for (name, saying) in
        [("notes.txt", "not an archive"), ("zkstore-archive-3", "a later zkstore")]
    {
        let world = World::new();
        fs::write(world.folder.path().join(name), "").unwrap();
        assert!(world.ship(&member.dir).unwrap_err().to_string().contains(saying));
        assert_eq!(world.objects().len(), 1);
    }
}

/// That folder must stay as it is, for as long as format 1 is read.
#[test]
fn an_archive_of_format_1_opens_whole() {
    let url = url_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1"));
    let open =
        |suffix: &str| Archive::open(&format!("{url}{suffix}"), &Settings::default()).unwrap();
    let verified = open("").verify().unwrap();
    assert_eq!((verified.faults.len(), verified.proven.len()), (0, 2));
    assert!(state(&open("#1"), Point::End).map(without_config) == Ok(state_of(&sample(), None)));
    let rolled_back = state(&open(""), Point::End).map(without_config).unwrap();
    assert!(rolled_back.nodes == state_of(&sample(), Some(Zxid(0xb5))).nodes);
}

#[test]
fn an_archive_of_format_1_takes_more_history() {
    let (world, dir) = (World::new(), tempfile::tempdir().unwrap());
    let old = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    for path in files_below(&old) {
        let copy = world.folder.path().join(path.strip_prefix(&old).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(path, copy).unwrap();
    }
    let source = world.archive.fetch(Point::End, Point::End).unwrap().whole().unwrap();
    let (tree, layout) = (
        source.restore(&Default::default()).unwrap().tree,
        zkstore_fs::Layout::new(dir.path(), None),
    );
    fs::create_dir(layout.snapshot_dir()).unwrap();
    zkstore_restore::save(&zkstore_fs::RealDisk, layout.snapshot_dir(), &tree, &Default::default())
        .unwrap();
    let store = Store::open(zkstore_db::Options::new(dir.path())).unwrap();
    store.begin_epoch(2).unwrap();
    store.create(NodeSpec::new("/later", "work")).unwrap();
    Shipper::new(&world.archive, layout, world.options).ship().unwrap();
    assert!(
        state(&world.archive, Point::End).map(without_config)
            == Ok(without_config(Model::of(&store.freeze())))
    );
    assert_eq!(world.archive.verify().unwrap().proven.len(), 2);
}

#[test]
fn a_keeper_downloads_no_log_again_while_the_server_is_idle() {
    let (world, history) = (World::new(), History::random(4, 50, Style::STANDALONE));
    let member = Member::with(&history, 50);
    world.ship(&member.dir).unwrap();
    world.requests.lock().clear();
    world.keeper(&member.dir).tidy(std::time::SystemTime::now()).unwrap();
    assert_eq!(*world.requests.lock(), ["list "]);
}

#[test]
fn it_falls_quiet_if_its_member_dies_just_after_an_upload() {
    let (world, history) = (World::new(), History::random(4, 50, Style::STANDALONE));
    let mut member = Member::with(&history, 10);
    let mut shipper = world.shipper(&member.dir);
    shipper.ship().unwrap();
    member.log(&history, 20);
    assert!(shipper.ship().unwrap().is_unconfirmed);
    world.ship(&Member::with(&history, 50).dir).unwrap();
    assert_eq!(shipper.ship().unwrap().confirmed.map(|state| state.zxid), Some(Zxid(20)));
    // It compares once more after a join.
    shipper.ship().unwrap();
    world.requests.lock().clear();
    (0..3).for_each(|_| drop(shipper.ship().unwrap()));
    assert_eq!(*world.requests.lock(), [""; 0]);
}
