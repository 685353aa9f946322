//! Encryption, and what settles an archive's format.

use std::fs;

use age::secrecy::ExposeSecret;
use zkstore_archive::{Archive, Error, Format, Key, Options, Point, Shipper};
use zkstore_testkit::{ARCHIVE_KEY, History};

use crate::world::{
    ENSEMBLE, Member, World, fixture_path, layout, restores, state, url_of, with_key,
};

fn other_key() -> String {
    age::pq::Identity::generate().to_string().expose_secret().to_owned()
}

/// What a writer and a reader with this key get.
fn attempts(world: &World, member: &Member, key: Option<&str>) -> [Result<(), Error>; 2] {
    let archive = || Archive::open(&url_of(world.folder.path()), &with_key(key)).unwrap();
    let shipped = Shipper::new(&archive(), layout(&member.dir), Options::default()).ship();
    [shipped.map(drop), archive().verify().map(drop)]
}

#[test]
fn nobody_without_the_right_key_reads_or_writes_even_if_the_marker_is_lost() {
    let (world, history) = (World::of(Format::ZstdAge), History::random(1, 60, ENSEMBLE));
    let mut member = Member::at(&history, 0);
    world.follow(&mut member, &history, 50, 5);
    member.log(&history, 60);
    for is_marker_lost in [false, true] {
        if is_marker_lost {
            fs::remove_file(world.folder.path().join("zkstore-archive-2")).unwrap();
        }
        let before = world.objects();
        assert!(matches!(
            attempts(&world, &member, None),
            [Err(Error::KeyNeeded), Err(Error::KeyNeeded)]
        ));
        let wrong = attempts(&world, &member, Some(&other_key()));
        assert!(matches!(wrong, [Err(Error::WrongKey), Err(Error::WrongKey)]));
        assert_eq!(world.objects(), before);
    }
    world.ship(&member.dir).unwrap();
    restores(&world.timeline(None), &history, 1..=60);
}

#[test]
fn the_marker_alone_binds_the_next_writer() {
    let (world, history) = (World::of(Format::ZstdAge), History::random(1, 9, ENSEMBLE));
    let member = Member::with(&history, 9);
    world.ship(&member.dir).unwrap();
    fs::remove_dir_all(world.folder.path().join("00000001")).unwrap();
    assert!(matches!(attempts(&world, &member, None)[0], Err(Error::KeyNeeded)));
    assert!(matches!(attempts(&world, &member, Some(&other_key()))[0], Err(Error::WrongKey)));
}

#[test]
fn a_damaged_marker_is_named_and_stops_no_restore() {
    for format in [Format::Zstd, Format::ZstdAge] {
        let (world, history) = (World::of(format), History::random(1, 9, ENSEMBLE));
        world.ship(&Member::with(&history, 9).dir).unwrap();
        fs::write(world.folder.path().join("zkstore-archive-2"), "something else").unwrap();
        restores(&world.timeline(None), &history, 9..=9);
        let faults = world.timeline(None).verify().unwrap().faults;
        assert!(matches!(&faults[..], [Error::Damaged { key, .. }] if key == "zkstore-archive-2"));
    }
}

#[test]
fn whoever_has_a_key_neither_feeds_nor_trusts_a_plain_archive() {
    for format in [Format::Gzip, Format::Zstd] {
        let (world, history) = (World::of(format), History::random(2, 20, ENSEMBLE));
        let mut member = Member::with(&history, 10);
        world.ship(&member.dir).unwrap();
        member.log(&history, 20);
        let before = world.objects();
        assert!(matches!(
            attempts(&world, &member, Some(ARCHIVE_KEY)),
            [Err(Error::NotEncrypted), Err(Error::NotEncrypted)]
        ));
        assert_eq!((world.objects(), world.timeline(None).format().unwrap()), (before, format));
    }
}

#[test]
fn no_object_of_an_encrypted_archive_shows_a_value_or_its_checksum() {
    let (history, mut names) = (History::random(3, 40, ENSEMBLE), Vec::new());
    for (format, is_shown) in [(Format::Zstd, true), (Format::ZstdAge, false)] {
        let (world, mut member) = (World::of(format), Member::at(&history, 20));
        world.follow(&mut member, &history, 40, 1);
        // Both the objects and the claim of the timeline begin a frame of zstd.
        let has_frame = |bytes: Vec<u8>| bytes.windows(4).any(|it| it == b"\x28\xb5\x2f\xfd");
        let shown = world.objects().into_iter().any(|path| has_frame(fs::read(path).unwrap()));
        assert_eq!(shown, is_shown);
        names.push(world.data("/base/")[0].file_name().unwrap().to_str().unwrap()[..25].to_owned());
    }
    assert_ne!(names[0], names[1]);
}

#[test]
fn the_same_transactions_are_encrypted_to_the_same_size() {
    let history = History::random(4, 30, ENSEMBLE);
    let post_quantum = age::pq::Identity::generate().to_string();
    for key in [ARCHIVE_KEY, post_quantum.expose_secret()] {
        let sizes = || {
            let world = World::with(with_key(Some(key)), None, |storage| storage);
            world.follow(&mut Member::at(&history, 0), &history, 30, 1);
            restores(&world.timeline(None), &history, 30..=30);
            Vec::from_iter(world.data("/log/").iter().map(|log| log.metadata().unwrap().len()))
        };
        assert_eq!(sizes(), sizes());
    }
}

#[test]
fn a_key_file_is_read_as_people_save_it_and_is_never_quoted() {
    let clean = format!("# created: today\n# public key: age1...\n{ARCHIVE_KEY}\n");
    let wide = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved =
        [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), format!("\n  {ARCHIVE_KEY}\t")];
    for file in saved.map(String::into_bytes).into_iter().chain([wide]) {
        let mut settings = with_key(None);
        settings.key = Some(Key::parse(&file).unwrap());
        let archive = Archive::open(&url_of(&fixture_path("format-2-encrypted")), &settings);
        assert!(archive.unwrap().verify().unwrap().faults.is_empty());
    }
    for (file, cause) in [
        (String::new(), "no key"),
        (ARCHIVE_KEY[..70].to_owned(), "cut short"),
        (clean.clone() + &other_key(), "several keys"),
        ("age1qqqq".to_owned(), "public key"),
        ("-----BEGIN AGE ENCRYPTED FILE-----\nabc".to_owned(), "itself encrypted"),
        (format!("key: {ARCHIVE_KEY}"), "one line"),
    ] {
        let said = Key::parse(file.as_bytes()).unwrap_err().to_string();
        assert!(said.contains(cause) && !said.contains("GFPYY"), "{said}");
    }
}

/// Those folders must stay as they are, for as long as format 2 is read.
#[test]
fn archives_of_format_2_open_whole() {
    let states = |name: &str| {
        ["#1", "#2"].map(|timeline| {
            let url = url_of(&fixture_path(name)) + timeline;
            let archive =
                Archive::open(&url, &with_key(name.ends_with("encrypted").then_some(ARCHIVE_KEY)))
                    .unwrap();
            assert!(archive.verify().unwrap().faults.is_empty());
            state(&archive, Point::End).unwrap().nodes
        })
    };
    assert!(states("format-2") == states("format-1"));
    assert!(states("format-2-encrypted") == states("format-1"));
}

#[test]
fn a_stray_object_of_another_format_is_ignored() {
    let (world, history) = (World::new(), History::random(5, 9, ENSEMBLE));
    world.ship(&Member::with(&history, 9).dir).unwrap();
    fs::write(world.data("/log/")[0].with_extension("zst.age"), "stray").unwrap();
    world.is_sound();
}

#[test]
fn the_lost_and_found_of_a_volume_is_ignored() {
    let (world, history) = (World::new(), History::random(5, 9, ENSEMBLE));
    let folder = world.folder.path().join("lost+found");
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("12345"), "found")).unwrap();
    world.ship(&Member::with(&history, 9).dir).unwrap();
    restores(&world.archive, &history, 9..=9);
}
