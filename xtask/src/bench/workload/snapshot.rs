//! Writing the model as a snapshot.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use zkstore_format::snapshot::{self, AclRecord, NodeRecord, Session, SnapshotDigest, Trailer};
use zkstore_format::{Acl, Adler32, Compression, FileHeader, FileName, Stat, digest};

use super::content;
use super::model::{Model, NodeId, ROOT};

/// The nodes that every server has besides the root, and that the model leaves out.
pub(super) const BUILT_IN: [&str; 3] = ["/zookeeper", "/zookeeper/config", "/zookeeper/quota"];

/// A server puts even the open ACL in the table, once a client has used it.
const ACL: AclRecord<'static> = AclRecord { id: 1, acl: Acl::OPEN };
const CHUNK: usize = 1 << 20;

/// Returns the tree's digest.
pub(super) fn write(model: &Model, folder: &Path) -> Result<u64> {
    let name = FileName::Snapshot(model.last_zxid(), Compression::None);
    let file = File::create(folder.join(name.to_string()))?;
    let mut out = Output { file, pending: tables(), checksum: Adler32::default(), digest: 0 };

    let mut path = Vec::new();
    for id in depth_first(model) {
        model.path_into(id, &mut path);
        out.node(&path, model.data(id), model.stat(id))?;
    }
    for path in BUILT_IN {
        out.node(path.as_bytes(), b"", Stat::default())?;
    }
    NodeRecord::encode_end(&mut out.pending);
    out.flush()?;

    let digest = Some(SnapshotDigest::new(model.last_zxid(), out.digest));
    Trailer { digest, last_zxid: None }.encode(&out.checksum, &mut out.pending);
    out.flush()?;
    // Left to the kernel, the writing would go on beneath the measurements.
    out.file.sync_all()?;
    Ok(out.digest)
}

/// All that comes before the nodes.
fn tables() -> Vec<u8> {
    let mut bytes = Vec::new();
    FileHeader::SNAPSHOT.encode(&mut bytes);
    snapshot::encode_count(content::SESSIONS as usize, &mut bytes);
    for turn in 0..content::SESSIONS {
        Session { id: content::session(turn), timeout: 30_000 }.encode(&mut bytes);
    }
    snapshot::encode_count(1, &mut bytes);
    ACL.encode(&mut bytes);
    bytes
}

/// The order in which a server writes: each node, then everything below it.
fn depth_first(model: &Model) -> impl Iterator<Item = NodeId> {
    let mut by_parent: Vec<_> =
        (1..model.len() as NodeId).map(|id| (model.parent(id), id)).collect();
    by_parent.sort_unstable();
    let last_parent = by_parent.last().map_or(ROOT, |&(parent, _)| parent);
    let mut pending = vec![ROOT];
    std::iter::from_fn(move || {
        let id = pending.pop()?;
        if id <= last_parent {
            let later = &by_parent[by_parent.partition_point(|&(parent, _)| parent < id)..];
            let children = later.iter().take_while(|&&(parent, _)| parent == id);
            pending.extend(children.map(|&(_, child)| child));
        }
        Some(id)
    })
}

struct Output {
    file: File,
    pending: Vec<u8>,
    checksum: Adler32,
    digest: u64,
}

impl Output {
    fn node(&mut self, path: &[u8], data: &[u8], stat: Stat) -> Result<()> {
        self.digest += u64::from(digest::of_node(path, Some(data), &stat));
        NodeRecord { path, data: Some(data), acl_id: ACL.id, stat }.encode(&mut self.pending);
        if self.pending.len() >= CHUNK {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.checksum.update(&self.pending);
        self.file.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }
}
