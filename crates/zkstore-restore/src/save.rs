//! From a tree to one snapshot file: the reverse of loading.

use std::io::Write;
use std::path::{Path, PathBuf};

use zkstore_format::snapshot::{SnapshotDigest, Trailer};
use zkstore_format::{Compression, FileHeader};
use zkstore_fs::{Disk, Ownership};
use zkstore_snapshot::{SnapshotWriter, StreamWriter, Tables, compressed_size};
use zkstore_tree::{DigestForm, View};

use crate::encode::{NodesOf, with_blocks};
use crate::visit::try_each_node;
use crate::{Error, Report};

/// How a snapshot is written. The defaults are those of ZooKeeper 3.9, and older releases read them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveOptions {
    /// `snapshot.compression.method`: none. Releases before 3.6 read no other.
    pub compression: Compression,
    /// The form of the digest in the trailer, or `None` for a server with `digest.enabled=false`.
    pub digest: Option<DigestForm>,
    /// Whether the trailer has the last zxid: `serializeLastProcessedZxid.enabled`.
    pub last_zxid: bool,
    /// The file's owner and mode. By default, only the user who writes it can read it.
    pub ownership: Ownership,
}

impl Default for SaveOptions {
    fn default() -> Self {
        SaveOptions {
            compression: Compression::None,
            digest: Some(DigestForm::Utf8),
            last_zxid: true,
            ownership: Ownership::default(),
        }
    }
}

impl SaveOptions {
    /// Options for an uncompressed snapshot that the server behind a restored directory can read,
    /// which depends on whether it has digests on.
    pub fn like(report: &Report) -> SaveOptions {
        let sources = report.base.iter().map(|base| &base.path).chain(report.logs.iter().rev());
        let has_digests = report.digests_verified > 0
            || report.base.as_ref().is_some_and(|base| base.summary.trailer.digest.is_some());
        // A server misreads a trailer unless it agrees about digests. Every server can do without.
        SaveOptions {
            compression: Compression::None,
            digest: has_digests.then_some(report.digest_form),
            last_zxid: has_digests,
            ownership: Ownership::of_files(sources.map(PathBuf::as_path)),
        }
    }
}

/// Writes `view` as an exact snapshot in the folder `dir`, atomically and durably. Returns its path.
pub fn save(
    disk: &dyn Disk,
    dir: &Path,
    view: &View,
    options: &SaveOptions,
) -> Result<PathBuf, Error> {
    let (zxid, tables) = (view.zxid(), tables_of(view));
    let mut writer =
        SnapshotWriter::create(disk, dir, zxid, options.compression, options.ownership, &tables)?;
    add_nodes(view, writer.as_stream())?;
    let path = writer.finish(&trailer_of(view, options))?;
    tracing::info!(file = %path.display(), nodes = view.node_count(), "wrote a snapshot");
    Ok(path)
}

/// Writes the bytes of the file that [`save`] would write, but with no compression.
pub fn save_to(view: &View, options: &SaveOptions, output: impl Write) -> Result<(), Error> {
    Ok(write_stream(view, Some(options), output)?)
}

/// The size of the file that [`save`] would write. With compression only encoding it tells, so it takes as long.
pub fn saved_size(view: &View, options: &SaveOptions) -> Result<u64, Error> {
    Ok(compressed_size(options.compression, |output| write_stream(view, Some(options), output))?)
}

/// Writes `view` as an uncompressed file with this `format`, or with `None` as a leader does.
pub(crate) fn write_stream(
    view: &View,
    format: Option<&SaveOptions>,
    output: impl Write,
) -> Result<(), zkstore_snapshot::Error> {
    let header = format.map(|_| FileHeader::SNAPSHOT);
    let mut writer = StreamWriter::new(output, header, &tables_of(view));
    add_nodes(view, &mut writer)?;
    writer.finish(format.map(|format| trailer_of(view, format)).as_ref())
}

fn add_nodes(
    view: &View,
    writer: &mut StreamWriter<impl Write>,
) -> Result<(), zkstore_snapshot::Error> {
    if view.is_whole() {
        return try_each_node(view, |node| writer.add(node))?;
    }
    // Its own snapshot is read while this thread waits for the output.
    with_blocks(&NodesOf(view.clone()), |mut blocks| {
        blocks.try_for_each(|block| writer.add_encoded(&block?))
    })
}

pub(crate) fn tables_of(view: &View) -> Tables {
    Tables { sessions: view.sessions(), acls: view.acl_table() }
}

fn trailer_of(view: &View, options: &SaveOptions) -> Trailer {
    let digest = options.digest.map(|form| SnapshotDigest::new(view.zxid(), view.digest_in(form)));
    Trailer { digest, last_zxid: options.last_zxid.then_some(view.zxid()) }
}
