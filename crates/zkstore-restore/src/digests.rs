//! Comparing the tree with the digests in a snapshot's trailer and in the logs.

use std::fmt;

use zkstore_format::Zxid;
use zkstore_log::{Location, Record};
use zkstore_tree::{DigestForm, Tree};

use crate::{Error, ErrorKind, Note, Report};

/// A transaction after which the tree does not have the digest that the server logged.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Where the transaction is.
    pub location: Location,
    /// Its zxid.
    pub zxid: Zxid,
    /// The digest that it carries.
    pub logged: u64,
    /// The tree's.
    pub computed: u64,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mismatch { location, zxid, logged, computed } = self;
        write!(
            f,
            "{location}: digest mismatch at {zxid}: the log has {logged:#x}, the tree {computed:#x}"
        )
    }
}

pub(crate) struct Digests {
    /// Before this the tree is fuzzy, and no digest can match.
    reach: Zxid,
    /// Up to this the tree may still be ahead of replay, with no zxid to show it. A mismatch
    /// there counts only if no match follows.
    unsure_until: Zxid,
    trailer: Option<(Zxid, u64)>,
    /// The first mismatch since the last match, and the zxid before it.
    mismatch: Option<(Mismatch, Zxid)>,
    ignore: bool,
}

impl Digests {
    pub(crate) fn new(report: &Report, ignore: bool) -> Digests {
        let summary = report.base.as_ref().map(|base| &base.summary);
        let reach = report.reach();
        let unsure_until =
            if summary.is_none_or(|summary| summary.is_bounded()) { reach } else { Zxid(u64::MAX) };
        let trailer =
            summary.and_then(|summary| summary.digest()).filter(|&(zxid, _)| zxid == reach);
        Digests { reach, unsure_until, trailer, mismatch: None, ignore }
    }

    /// Compares the snapshot's own digest, if the tree has just come to its zxid.
    #[inline(always)]
    pub(crate) fn check_trailer(&mut self, tree: &Tree, report: &mut Report) {
        if let Some((_, digest)) = self.trailer.take_if(|(zxid, _)| *zxid == tree.zxid()) {
            compare_trailer(tree, digest, report);
        }
    }

    /// Compares the digest of the transaction that has just taken the tree on from `before`.
    #[inline]
    pub(crate) fn check(
        &mut self,
        tree: &Tree,
        record: &Record<'_>,
        logged: u64,
        before: Zxid,
        report: &mut Report,
    ) -> Result<(), Error> {
        let zxid = record.zxid();
        if zxid < self.reach {
            return Ok(());
        }
        if matches(tree, logged, report) {
            (self.unsure_until, self.mismatch) = (Zxid::ZERO, None);
            return Ok(());
        }
        let mismatch = || {
            (
                Mismatch { location: record.location(), zxid, logged, computed: tree.digest() },
                before,
            )
        };
        self.mismatch.get_or_insert_with(mismatch);
        if zxid <= self.unsure_until { Ok(()) } else { self.settle(report) }
    }

    /// Reports the mismatch that no match has followed, if there is one.
    pub(crate) fn settle(&mut self, report: &mut Report) -> Result<(), Error> {
        let Some((mismatch, last_good)) = self.mismatch.take() else { return Ok(()) };
        if !self.ignore {
            return Err(Error::after(last_good, ErrorKind::DigestMismatch(mismatch)));
        }
        report.notes.push(Note::DigestMismatch(mismatch));
        self.reach = Zxid(u64::MAX);
        Ok(())
    }
}

#[cold]
fn compare_trailer(tree: &Tree, digest: u64, report: &mut Report) {
    if !matches(tree, digest, report) {
        let base = report.base.as_ref();
        report.notes.extend(base.map(|base| Note::SnapshotDigest(base.path.clone())));
    }
}

/// Either form is accepted each time, since a server may be restarted in another locale.
#[inline]
fn matches(tree: &Tree, digest: u64, report: &mut Report) -> bool {
    match [DigestForm::Utf8, DigestForm::Ascii].map(|form| tree.digest_in(form) == digest) {
        [false, false] => return false,
        [true, false] => report.digest_form = DigestForm::Utf8,
        [false, true] => report.digest_form = DigestForm::Ascii,
        [true, true] => {}
    }
    report.digests_verified += 1;
    true
}
