//! Reading and writing snapshots.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use zkstore_format::snapshot::{NodeRecord, SnapshotDigest, Trailer};
use zkstore_format::{Compression, Limits, Stat, Zxid};
use zkstore_fs::{Disk, Ownership, RealDisk};
use zkstore_snapshot::{Error, ErrorKind, SnapshotReader, SnapshotWriter, Tables, verify};
use zkstore_testkit::{Scratch, SimDisk, flip_bit, truncate};

const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Gzip, Compression::Snappy];

fn write(
    disk: &dyn Disk,
    scratch: &Scratch,
    compression: Compression,
    nodes: &[NodeRecord],
    trailer: &Trailer,
) -> Result<PathBuf, Error> {
    let mut writer = SnapshotWriter::create(
        disk,
        &scratch.file(""),
        Zxid(5),
        compression,
        Ownership::default(),
        &Tables::default(),
    )?;
    nodes.iter().try_for_each(|node| writer.add(node))?;
    writer.finish(trailer)
}

fn node<'a>(path: &'a str, data: &'a [u8], mzxid: u64) -> NodeRecord<'a> {
    NodeRecord {
        path: path.as_bytes(),
        data: Some(data),
        acl_id: -1,
        stat: Stat { mzxid: Zxid(mzxid), ..Stat::default() },
    }
}

fn encoded_nodes(path: &Path) -> Result<Vec<u8>, Error> {
    let (mut reader, _) = SnapshotReader::open(path, Limits::default())?;
    let mut out = Vec::new();
    while let Some(block) = reader.next_block()? {
        block.nodes().for_each(|node| node.encode(&mut out));
    }
    reader.finish().map(|_| out)
}

#[test]
fn rewriting_a_real_snapshot_gives_the_same_bytes() {
    for original in Scratch::of_fixture("plain").snapshots() {
        let (summary, copy) = (verify(&original, Limits::default()).unwrap(), Scratch::empty());
        let (mut reader, tables) = SnapshotReader::open(&original, Limits::default()).unwrap();
        let mut writer = SnapshotWriter::create(
            &RealDisk,
            &copy.file(""),
            summary.zxid,
            Compression::None,
            Ownership::default(),
            &tables,
        )
        .unwrap();
        while let Some(block) = reader.next_block().unwrap() {
            block.nodes().for_each(|node| writer.add(&node).unwrap());
        }
        assert_eq!(
            fs::read(writer.finish(&summary.trailer).unwrap()).unwrap(),
            fs::read(original).unwrap()
        );
    }
}

#[test]
fn nodes_larger_than_any_buffer_survive_each_compression() {
    let value: Vec<u8> = (0..900_000u32).map(|n| (n % 251) as u8).collect();
    let nodes = [
        node("", b"", 0),
        node("/a", &value, 1),
        node("/b", &value[..200_000], 2),
        node("/c", &value, 3),
    ];
    let mut expected = Vec::new();
    nodes.iter().for_each(|node| node.encode(&mut expected));
    for compression in COMPRESSIONS {
        let scratch = Scratch::empty();
        let path = write(&RealDisk, &scratch, compression, &nodes, &Trailer::default()).unwrap();
        assert!(encoded_nodes(&path).unwrap() == expected);
        assert_eq!(verify(&path, Limits::default()).unwrap().compression, compression);
    }
}

#[test]
fn the_reach_is_the_latest_trace_but_for_the_config_node() {
    let nodes = [node("", b"", 7), node("/zookeeper/config", b"", 99)];
    let reach = |digest: Option<u64>, last_zxid: Option<u64>| {
        let scratch = Scratch::empty();
        let trailer = Trailer {
            digest: digest.map(|zxid| SnapshotDigest::new(Zxid(zxid), 0)),
            last_zxid: last_zxid.map(Zxid),
        };
        let summary = verify(
            &write(&RealDisk, &scratch, Compression::None, &nodes, &trailer)?,
            Limits::default(),
        )?;
        Ok::<_, Error>((summary.reach.0, summary.is_bounded()))
    };
    assert_eq!(reach(None, None).unwrap(), (7, false));
    assert_eq!(reach(Some(0), None).unwrap(), (7, false));
    assert_eq!(reach(Some(8), None).unwrap(), (8, true));
    assert_eq!(reach(Some(8), Some(9)).unwrap(), (9, true));
    assert!(matches!(reach(None, Some(4)).unwrap_err().kind, ErrorKind::Misnamed(Zxid(4))));
}

#[test]
fn no_flip_or_cut_of_a_real_snapshot_gives_other_nodes() {
    for fixture in ["plain", "gzip", "snappy"] {
        let scratch = Scratch::of_fixture(fixture);
        let path = &scratch.snapshots()[0];
        let (expected, len) = (encoded_nodes(path).unwrap(), path.metadata().unwrap().len());
        let assert_right_or_damage = || match encoded_nodes(path) {
            Ok(nodes) => assert_eq!(nodes, expected),
            Err(error) => assert!(error.is_damage() && error.file == *path, "{error}"),
        };
        for offset in 0..len {
            flip_bit(path, offset, offset as u32 % 8);
            assert_right_or_damage();
            flip_bit(path, offset, offset as u32 % 8);
        }
        for len in (0..len).rev() {
            truncate(path, len);
            assert_right_or_damage();
        }
    }
}

#[test]
fn each_limit_refuses() {
    let (scratch, value) = (Scratch::empty(), vec![0; 1 << 20]);
    let path = write(
        &RealDisk,
        &scratch,
        Compression::Gzip,
        &[node("", &value, 0), node("/a/b/c", b"", 0)],
        &Trailer::default(),
    )
    .unwrap();
    let lowerings: [fn(&mut Limits); 5] = [
        |limits| limits.record_bytes = 300_000,
        |limits| limits.value_bytes = 1000,
        |limits| limits.path_bytes = 5,
        |limits| limits.depth = 2,
        |limits| limits.decompressed_bytes = 500_000,
    ];
    for lower in lowerings {
        let mut limits = Limits::default();
        lower(&mut limits);
        let error = verify(&path, limits).unwrap_err();
        assert!(error.to_string().contains("over the limit") && !error.is_damage(), "{error}");
    }
}

#[test]
fn a_failed_write_leaves_a_whole_snapshot_or_nothing() {
    for (compression, call) in
        COMPRESSIONS.into_iter().flat_map(|compression| (0..5).map(move |call| (compression, call)))
    {
        let scratch = Scratch::empty();
        let disk = SimDisk::new(scratch.path());
        disk.fail_calls(call..call + 1);
        assert!(
            write(&disk, &scratch, compression, &[node("", b"", 0)], &Trailer::default()).is_err()
        );
        assert!(scratch.contents().keys().eq(&scratch.snapshots()));
        assert!(scratch.snapshots().iter().all(|path| verify(path, Limits::default()).is_ok()));
    }
}
