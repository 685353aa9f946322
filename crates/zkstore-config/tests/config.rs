//! What each view of a `zoo.cfg` gives, and what it refuses.
#![allow(clippy::unwrap_used, reason = "a test fails by a panic")]

use std::fs;
use std::time::Duration;

use tempfile::{TempDir, tempdir};
use zkstore_config::{Error, Release, Scope, Server, ZooCfg, read_myid};
use zkstore_format::Compression;

const SECRET: &str = "hunter2";
const OLD: Release = Release::new(3, 4, 14);
const RECENT: Release = Release::new(3, 9, 4);

/// Writes `conf/zoo.cfg`, with the folder's path for each `@`.
fn read_in(home: &TempDir, text: &str) -> ZooCfg {
    let path = home.path().join("conf/zoo.cfg");
    let text = text.replace('@', home.path().to_str().unwrap());
    fs::create_dir_all(home.path().join("conf")).unwrap();
    fs::write(&path, format!("{text}\nssl.keyStore.password={SECRET}\n")).unwrap();
    ZooCfg::read(&path).unwrap()
}

fn read(text: &str) -> ZooCfg {
    read_in(&tempdir().unwrap(), text)
}

fn warnings(text: &str, scope: Scope) -> Vec<String> {
    read(text).warnings(scope).map(ToString::to_string).collect()
}

fn refusals(text: &str, release: Release) -> Vec<String> {
    read(&format!("dataDir=/zk\nclientPort=2181\n{text}"))
        .refusals(release, Some(1))
        .into_iter()
        .map(|it| it.server_error.unwrap())
        .collect()
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let text = "# größe\ndataDir=/zk\nsnapCount=7\n";
    let marked = format!("\u{feff}{text}");
    let saved = [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.chars().map(|c| c as u8).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ];
    for bytes in saved {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &bytes).unwrap();
        let config = ZooCfg::read(file.path()).unwrap();
        assert_eq!(config.folders().unwrap(), ("/zk".as_ref(), None));
        assert_eq!(config.storage().snap_count, Some(7));
        assert_eq!(config.warnings(Scope::Server).count(), usize::from(bytes[0] >= 0xfe));
    }
}

#[test]
fn storage_settings_are_typed_and_no_secret_is_kept() {
    let config = read("preAllocSize=8\nforceSync=no\nsnapshot.compression.method=GZ\nsnapCount=x");
    let storage = config.storage();
    assert_eq!((storage.preallocation, storage.force_sync), (Some(8192), Some(false)));
    assert_eq!((storage.compression, storage.snap_count), (Some(Compression::Gzip), None));
    assert!(!format!("{config:?}").contains(SECRET));
    assert!(matches!(ZooCfg::from_settings([("snapCount", "x")]), Err(Error::BadValue { .. })));
}

#[test]
fn slips_are_told_from_other_keys() {
    for (meant, slips) in [
        ("dataLogDir", "dataDirLog datalogdir data_log_dir dataLogsDir zookeeper.dataLogDir"),
        ("server.12", "sever.12 Server.12 server12 server_12"),
        ("autopurge.snapRetainCount", "snapRetainCount"),
        ("digest.enabled", "zookeeper.digest.enabled"),
    ] {
        for slip in slips.split(' ') {
            let said = warnings(&format!("{slip}=1"), Scope::Server);
            assert!(said[0].ends_with(&format!("is it {meant}?")), "{said:?}");
        }
    }
    assert!(warnings("servers=1\nmy.enabled=1\nclientPort=1\nssl.x=1", Scope::Server).is_empty());
}

#[test]
fn a_scope_leaves_out_the_warnings_about_other_settings() {
    let text = "datadir=/zk\nautopurge.snapRetainCount=1\nforceSync=false\nticktime=1";
    let scopes = [Scope::Folders, Scope::Purge, Scope::Storage, Scope::Server];
    assert_eq!(scopes.map(|scope| warnings(text, scope).len()), [1, 2, 3, 4]);
}

#[test]
fn a_low_count_is_raised_and_an_interval_is_in_hours() {
    let count = |text| read(&format!("autopurge.snapRetainCount={text}")).retain_count().ok();
    assert_eq!(["-1", "2", "9", "4 # four"].map(count), [Some(3), Some(3), Some(9), None]);
    let interval = |text| read(&format!("autopurge.purgeInterval={text}")).purge_interval().ok();
    let cases = [(" 1 ", 3_600_000), ("5MS", 5), ("2s", 2000), ("3m", 180_000), ("1d", 86_400_000)];
    for (text, millis) in cases.into_iter().chain([("0", 0), ("-4h", 0)]) {
        assert_eq!(interval(text), Some(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "h", "1.5", "1w", "1 # daily", "é", "9223372036854775807d"] {
        assert_eq!(interval(text), None, "{text}");
    }
}

#[test]
fn releases_differ_in_what_they_refuse() {
    let with_unit = "autopurge.purgeInterval=30m";
    assert_eq!(refusals(with_unit, RECENT), ["java.lang.NumberFormatException"]);
    assert!(refusals(with_unit, Release::NEWEST).is_empty());
    let alone = "server.1=a:1:2\nstandaloneEnabled=false\nsyncLimit=2";
    assert_eq!(refusals(alone, RECENT), ["initLimit is not set"]);
    assert!(refusals(alone, OLD).is_empty());
    assert_eq!([OLD, RECENT].map(|it| refusals("dynamicConfigFile=gone", it).len()), [0, 1]);
}

#[test]
fn each_slip_in_a_members_file_stops_the_releases_that_it_should() {
    let members = "initLimit=5\nsyncLimit=2\nserver.2=b:1:2\nserver.3=c:1:2\nserver.1=a:1:2";
    for (lines, stops_old, stops_recent) in [
        ("", false, false),
        (" ", false, true),
        (" # first", true, true),
        (";2181", true, false),
        (";2182", true, true),
        (" server.4=d:1:2", true, true),
        ("\nserver.1=a:1", true, true),
        ("\nserver.1=", true, true),
        ("\nstandaloneEnabled=no", false, true),
        ("\nelectionAlg=0", false, true),
        ("\nsecureClientPort=2281 # tls", false, true),
        ("\npeerType=voter", true, true),
        ("\ntickTime=0", true, true),
        ("\nminSessionTimeout=50000", true, true),
        ("\ngroup.1=1:2", true, true),
    ] {
        let stops = [OLD, RECENT].map(|it| !refusals(&format!("{members}{lines}"), it).is_empty());
        assert_eq!(stops, [stops_old, stops_recent], "{lines:?}");
    }
    let with_tls = format!("{members};2181;2281");
    assert_eq!([RECENT, Release::NEWEST].map(|it| refusals(&with_tls, it).len()), [1, 0]);
    assert_eq!(
        refusals("standaloneEnabled=false", RECENT),
        ["number of participants should be >0"]
    );
}

#[test]
fn the_file_overrides_a_flag_which_overrides_a_script() {
    let home = tempdir().unwrap();
    let config = read_in(&home, "digest.enabled=true");
    let script = "# -Dzookeeper.snapCount=1\nCLIENT_JVMFLAGS=-Dzookeeper.snapCount=2\n\
                  export JVMFLAGS=\"$JVMFLAGS -Djute.maxbuffer=0x100 -Dzookeeper.preAllocSize=$SIZE \\\n\
                  -Dzookeeper.digest.enabled=false -Dzookeeper.forceSync=no -Dzookeeper.ssl.keyStore.password=hunter2\"";
    fs::write(home.path().join("conf/java.env"), script).unwrap();
    let config = config.with_jvm_flags().define("zookeeper.forceSync", "yes");
    let storage = config.storage();
    assert_eq!(
        (storage.max_buffer, storage.snap_count, storage.preallocation),
        (Some(256), None, None)
    );
    assert_eq!((storage.digest, storage.force_sync), (Some(true), Some(true)));
    assert!(!format!("{config:?}").contains(SECRET));
}

#[test]
fn members_come_from_the_dynamic_file() {
    let home = tempdir().unwrap();
    let config = read_in(&home, "dynamicConfigFile=/elsewhere/list\nclientPort=9\nsslQuorum=true");
    let lines = "server.1=a:1:2|[::1]:3:4:participant;0.0.0.0:7\nserver.2=b:5:6:observer";
    fs::write(home.path().join("conf/list"), lines).unwrap();
    let ensemble = config.ensemble(RECENT).unwrap().unwrap();
    let seen = |it: &Server| {
        (it.id, it.quorum_addresses.join(" "), it.is_observer, it.client_port.unwrap().get())
    };
    assert_eq!(seen(&ensemble.servers[0]), (1, "a:1 [::1]:3".into(), false, 7));
    assert_eq!(seen(&ensemble.servers[1]), (2, "b:5".into(), true, 9));
    assert!(ensemble.ssl_quorum);
    for (key, value) in [("server.x", "a:1:2"), ("server.1", "a:1"), ("server.1", "a:1:2 # a")] {
        assert_eq!(Server::parse(key, value), None, "{key}={value}");
    }

    let myid = home.path().join("myid");
    for (text, id) in [("2\r\n", Some(2)), ("2 \n", None), ("", None)] {
        fs::write(&myid, text).unwrap();
        assert_eq!(read_myid(&myid).ok(), id);
    }
}

#[test]
fn a_folder_is_found_or_asked_for() {
    let home = tempdir().unwrap();
    let data = home.path().join("zk-data/version-2");
    fs::create_dir_all(&data).unwrap();
    fs::write(data.join("log.1"), "").unwrap();
    for text in ["dataDir=@/zk-data", "dataDir=zk-data", "dataDir=@/zk-data # fast"] {
        assert_eq!(read_in(&home, text).layout(None).unwrap().snapshot_dir(), data);
    }
    for text in ["dataDir=@/gone", "dataDir=@/zk-data\\", "tickTime=1"] {
        let error = read_in(&home, text).layout(None).unwrap_err();
        assert!(matches!(error, Error::NoFolder { .. }) && !error.to_string().contains(SECRET));
    }
    let new = read_in(&home, "dataDir=@/zk-data\ndataLogDir=@/wal");
    assert!(new.layout(None).is_err() && new.layout_before_start(None).unwrap().is_split());
}
