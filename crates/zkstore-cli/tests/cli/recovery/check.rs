use std::fs;

use zkstore_testkit::{Scratch, fixture};

use super::garbled;
use crate::run::{expected_state, zkstore};

#[test]
fn a_healthy_directory_ends_in_its_verdict() {
    let case = fixture("split-dirs");
    let verdict = zkstore!("check", case, "--json").exits(0).json().pop().unwrap();
    assert_eq!((&verdict["kind"], &verdict["restorable"]), (&"verdict".into(), &true.into()));
    assert_eq!(verdict["zxid"], expected_state(&case)[0]["zxid"]);
    zkstore!("check", case).exits(0).prints("and later will start.");
}

#[test]
fn a_finding_has_its_place_and_the_servers_words() {
    let dir = garbled();
    let finding = zkstore!("check", dir.path(), "--json").exits(1).json().remove(0);
    assert_eq!((&finding["severity"], &finding["code"]), (&"error".into(), &"log-damaged".into()));
    assert_eq!(finding["file"].as_str(), dir.logs().last().unwrap().to_str());
    assert_eq!(
        (&finding["offset"], &finding["server_error"]),
        (&16.into(), &"CRC check failed".into())
    );
    zkstore!("check", dir.path()).exits(1).prints("will not start: CRC check failed");
}

#[test]
fn the_release_decides_about_an_empty_last_log() {
    let dir = Scratch::of_fixture("plain");
    let zxid =
        expected_state(&fixture("plain"))[0]["zxid"].as_str().unwrap().parse::<zkstore::Zxid>();
    fs::write(dir.file(&format!("log.{:x}", zxid.unwrap().next().0)), "").unwrap();
    zkstore!("check", dir.path()).exits(1).prints("3.9.3 and later will start");
    zkstore!("check", dir.path(), "--server-version", "3.9.2").exits(1);
    zkstore!("check", dir.path(), "--server-version", "3.9.3").exits(0);
    zkstore!("check", dir.path(), "--server-version", "nine").exits(2);
}

#[test]
fn swapped_directories_are_a_finding_and_a_file_is_no_directory() {
    let case = fixture("split-dirs");
    zkstore!("check", case.join("datalog"), "--log-dir", case.join("data"))
        .exits(1)
        .prints("directories-mixed");
    zkstore!("check", case.join("data/version-2/snapshot.0")).exits(2).says("single file");
}

#[cfg(unix)]
#[test]
fn a_strays_name_cannot_steer_the_terminal() {
    let dir = Scratch::of_fixture("plain");
    fs::write(dir.file("log.fff.\x1b[2J"), "this is no log at all").unwrap();
    for run in
        [zkstore!("check", dir.path()).exits(1), zkstore!("repair", dir.path(), "--apply").exits(0)]
    {
        assert!(!run.prints(r"\x1b[2J").stdout.contains('\x1b'));
    }
}
