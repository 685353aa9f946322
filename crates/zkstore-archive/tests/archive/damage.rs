use std::fs;
use std::time::Duration;

use zkstore_archive::Point;
use zkstore_format::Zxid;
use zkstore_testkit::{History, Style};

use crate::world::{Member, World, state};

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
        }
        fs::write(path, sound).unwrap();
    }
}
