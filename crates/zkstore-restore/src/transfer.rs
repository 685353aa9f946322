//! Sending a state on a stream, and receiving one.
//!
//! | Form | Send | Receive |
//! |---|---|---|
//! | The bytes of an uncompressed snapshot file, with its zxid, seals and digest | [`write_snapshot`] | [`read_snapshot`] |
//! | What a ZooKeeper leader sends after `SNAP`, with none of those | [`write_leader_stream`] | [`FuzzyState`] |
//!
//! Receiving reads no byte past the snapshot, so the stream can go on with other data. Give it a
//! `&mut BufReader`, and keep using that.
//!
//! ```
//! use zkstore_format::Limits;
//! use zkstore_restore::transfer::{read_snapshot, write_snapshot};
//!
//! # let tree = zkstore_tree::Tree::new();
//! let mut bytes = Vec::new();
//! write_snapshot(&tree, &mut bytes)?;
//! assert_eq!(read_snapshot(&bytes[..], Limits::default())?.digest(), tree.digest());
//! # Ok::<(), zkstore_restore::Error>(())
//! ```

use std::io::{BufRead, Write};

use zkstore_format::{Limits, Txn, Zxid};
use zkstore_snapshot::{STREAM_NAME, StreamReader};
use zkstore_tree::{Tree, TreeBuilder, View};

use crate::digests::has_digest_in_any_form;
use crate::load::add_tables;
use crate::save::write_stream;
use crate::{Error, ErrorKind, SaveOptions, save_to};

/// Writes `view` as ZooKeeper 3.9 writes an uncompressed snapshot file.
pub fn write_snapshot(view: &View, output: impl Write) -> Result<(), Error> {
    save_to(view, &SaveOptions::default(), output)
}

/// Writes `view` as a leader does after `SNAP`, up to and including the signature `BenWasHere`.
pub fn write_leader_stream(view: &View, output: impl Write) -> Result<(), Error> {
    Ok(write_stream(view, None, output)?)
}

/// Reads an uncompressed snapshot, whose digest must show that it is exact.
///
/// One from a release before 3.9 has a shorter trailer, so the stream must end with it.
pub fn read_snapshot(input: impl BufRead, limits: Limits) -> Result<Tree, Error> {
    let mut reader = StreamReader::new(input, limits);
    reader.header()?;
    let builder = read_nodes(&mut reader)?;
    let trailer = reader.trailer()?;
    let zxid = reader.reach().max(trailer.latest_zxid().unwrap_or_default());
    let mut tree = builder.finish(zxid).map_err(not_a_tree)?;
    let is_exact = match trailer.usable_digest(zxid) {
        Some((_, digest)) => has_digest_in_any_form(&mut tree, digest),
        None => zxid == Zxid::ZERO,
    };
    if !is_exact {
        return Err(inexact("it has no digest that fits, so it may be fuzzy and need its logs"));
    }
    check_acls(tree)
}

/// The tree that a leader sent, on its way to being a true state.
///
/// A leader walks its tree while it changes, so the stream holds parts of later transactions.
/// [Apply](Self::apply) every committed transaction that the leader sends next, and
/// [finish](Self::finish) once it has sent `UPTODATE`. Nothing else shows that the walk is covered.
///
/// Before 3.6, nothing names an ephemeral whose session ended just before the walk came to it. Its
/// parent then keeps an earlier `pzxid`, as it does in a real follower.
#[derive(Debug)]
pub struct FuzzyState {
    tree: Tree,
    announced: Zxid,
    reach: Zxid,
    /// The last transaction applied.
    last: Option<Zxid>,
    /// The last digest that a transaction carried.
    digest: Option<u64>,
}

impl FuzzyState {
    /// Reads the stream that follows a `SNAP` packet with this `zxid`, and its signature.
    pub fn read(input: impl BufRead, zxid: Zxid, limits: Limits) -> Result<FuzzyState, Error> {
        let mut reader = StreamReader::new(input, limits);
        let builder = read_nodes(&mut reader)?;
        reader.signature()?;
        let tree = builder.finish(zxid).map_err(not_a_tree)?;
        let reach = reader.reach().max(zxid);
        Ok(FuzzyState { tree, announced: zxid, reach, last: None, digest: None })
    }

    /// The latest transaction of which the stream showed a trace. A delete may leave none.
    pub fn reach(&self) -> Zxid {
        self.reach
    }

    /// Applies the next committed transaction. The first ones may be in the stream already, since a
    /// leader may start a little before the zxid that it announced.
    pub fn apply(&mut self, txn: &Txn<'_>) -> Result<(), Error> {
        let zxid = txn.header.zxid;
        let is_next = match self.last {
            None => zxid <= self.announced || zxid.follows(self.announced),
            Some(last) => zxid.follows(last) && (zxid <= self.announced || !self.is_behind()),
        };
        if !is_next {
            let error = zkstore_log::ErrorKind::NotNext(zxid).into();
            return Err(Error::after(self.last.unwrap_or(self.announced), ErrorKind::Log(error)));
        }
        self.tree.apply(txn).map_err(not_a_tree)?;
        self.last = Some(zxid);
        self.digest = txn.digest_after(self.digest);
        Ok(())
    }

    /// The state after the last transaction. It fails if that is before the [reach](Self::reach), or
    /// if the tree does not have the last digest.
    pub fn finish(mut self) -> Result<Tree, Error> {
        if self.tree.zxid() < self.reach || self.is_behind() {
            return Err(inexact("it shows transactions that have not been applied yet"));
        }
        if self.digest.is_some_and(|digest| !has_digest_in_any_form(&mut self.tree, digest)) {
            return Err(inexact("it does not have the digest of the last transaction"));
        }
        check_acls(self.tree)
    }

    /// Whether it has begun to repeat what the stream held, and has not come to the end of that.
    fn is_behind(&self) -> bool {
        self.announced.is_transaction() && self.last.is_some_and(|last| last < self.announced)
    }
}

fn read_nodes(reader: &mut StreamReader<impl BufRead>) -> Result<TreeBuilder, Error> {
    let mut builder = add_tables(TreeBuilder::new(), reader.tables()?);
    let hinter = builder.hinter();
    while let Some(added) = reader.node(|node| builder.add_hinted(node, hinter.hint(node)))? {
        added.map_err(not_a_tree)?;
    }
    Ok(builder)
}

fn check_acls(tree: Tree) -> Result<Tree, Error> {
    match tree.missing_acl_count() {
        0 => Ok(tree),
        _ => Err(inexact("a node names an ACL that was not sent")),
    }
}

fn not_a_tree(cause: zkstore_tree::Error) -> Error {
    ErrorKind::NotATree { snapshot: STREAM_NAME.into(), cause }.into()
}

fn inexact(why: &'static str) -> Error {
    ErrorKind::InexactTransfer(why).into()
}
