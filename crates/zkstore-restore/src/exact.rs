//! Choosing the snapshot from which replay gives the exact state.

use std::path::PathBuf;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing};
use zkstore_log::last_logged_zxid;
use zkstore_snapshot::Summary;

use crate::fresh::fresh_base;
use crate::load::load;
use crate::replay::replay;
use crate::{Error, ErrorKind, Listener, Note, Options, Recovery, Restored, SkipReason, Skipped};

/// The exact state, or the reason why there is none.
pub(crate) fn restore(
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let mut search = Search { listing, options, listener, skipped: Vec::new(), unproven: None };
    let mut outcome = search.newest_base();
    if outcome.is_err()
        && let Some(snapshot) = search.unproven
        && let Ok(Attempt::Done(mut restored)) = search.attempt(snapshot, Proof::Waived)
    {
        search.skipped.retain(|skipped| skipped.path != snapshot.path);
        restored.report.notes.push(Note::UnprovenMoment(snapshot.path.clone()));
        outcome = Ok(*restored);
    }
    let skipped = search.skipped;
    match outcome {
        Ok(mut restored) => {
            restored.report.skipped = skipped;
            note_doubts(&mut restored, listing);
            Ok(restored)
        }
        Err(error) => Err(Error { skipped, ..error }),
    }
}

struct Search<'a> {
    listing: &'a Listing,
    options: &'a Options,
    listener: &'a mut dyn Listener,
    skipped: Vec<Skipped>,
    /// The newest snapshot that was passed over only because it might reach past the target.
    unproven: Option<&'a DataFile>,
}

enum Attempt {
    Done(Box<Restored>),
    TryOlder(SkipReason),
}

/// Whether a snapshot must be shown to hold nothing past the target.
#[derive(PartialEq)]
enum Proof {
    Required,
    Waived,
}

impl<'a> Search<'a> {
    fn newest_base(&mut self) -> Result<Restored, Error> {
        let (listing, options) = (self.listing, self.options);
        for snapshot in
            listing.snapshots.iter().rev().filter(|snapshot| !options.is_past_target(snapshot.zxid))
        {
            match self.attempt(snapshot, Proof::Required)? {
                Attempt::Done(restored) => return Ok(*restored),
                Attempt::TryOlder(reason) => {
                    let skipped = Skipped { path: snapshot.path.clone(), reason };
                    tracing::warn!("{skipped}");
                    self.skipped.push(skipped);
                }
            }
        }
        // Trusting an empty tree is for a directory that never had a snapshot.
        let options = options.trust_empty(options.trust_empty && listing.snapshots.is_empty());
        let (mut restored, options) =
            fresh_base(listing, &options).map_err(|error| self.explain(error))?;
        replay(&mut restored.tree, &mut restored.report, listing, &options, self.listener)?;
        check_arrival(restored.tree.zxid(), listing, &options)?;
        Ok(restored)
    }

    fn attempt(&mut self, snapshot: &'a DataFile, proof: Proof) -> Result<Attempt, Error> {
        let strict = self.options.recovery == Recovery::Strict;
        let Restored { mut tree, mut report } =
            match load(&snapshot.path, self.options, self.listener) {
                Err(error) if !strict => return Ok(Attempt::TryOlder(SkipReason::Unusable(error))),
                loaded => loaded?,
            };
        let reach = report.reach();
        if self.options.is_past_target(reach) {
            return Ok(Attempt::TryOlder(SkipReason::PastTarget));
        }
        if proof == Proof::Required
            && report.base.as_ref().is_some_and(|base| self.may_pass_target(&base.summary))
        {
            self.unproven.get_or_insert(snapshot);
            return Ok(Attempt::TryOlder(SkipReason::PastTarget));
        }

        replay(&mut tree, &mut report, self.listing, self.options, self.listener)?;
        if tree.zxid() < reach {
            if strict {
                return Err(Error::after(
                    tree.zxid(),
                    ErrorKind::EndsEarly(snapshot.path.clone(), reach),
                ));
            }
            return Ok(Attempt::TryOlder(SkipReason::LogsEndEarly {
                reach,
                logs_end: tree.zxid(),
            }));
        }
        check_arrival(tree.zxid(), self.listing, self.options)?;
        Ok(Attempt::Done(Box::new(Restored { tree, report })))
    }

    /// Whether a snapshot whose reach is not past the target may still hold something that is.
    fn may_pass_target(&self, summary: &Summary) -> bool {
        let Some(target) = self.options.target.filter(|_| !summary.is_bounded()) else {
            return false;
        };
        // A server writes one snapshot at a time, so each ends before the next is named.
        let next = self
            .listing
            .snapshots
            .iter()
            .map(|snapshot| snapshot.zxid)
            .find(|&zxid| zxid > summary.zxid);
        let end = next
            .or_else(|| last_logged_zxid(&self.listing.logs, &self.options.read).ok().flatten());
        end.is_some_and(|end| end > target)
    }

    /// That the logs do not go back to the start is normal. Say why they would have had to.
    fn explain(&self, error: Error) -> Error {
        match (self.skipped.iter().find(|skipped| skipped.is_warning()), self.options.target) {
            (Some(Skipped { path, reason: SkipReason::LogsEndEarly { reach, logs_end } }), _) => {
                Error::after(*logs_end, ErrorKind::EndsEarly(path.clone(), *reach))
            }
            (None, Some(target)) if !self.listing.snapshots.is_empty() => {
                ErrorKind::TooOld(target).into()
            }
            _ => error,
        }
    }
}

/// Checks that replay came as far as was asked, or else as far as any snapshot's name.
pub(crate) fn check_arrival(
    reached: Zxid,
    listing: &Listing,
    options: &Options,
) -> Result<(), Error> {
    // Counter 0 names the start of an epoch, which is no transaction.
    let mut named = listing.snapshots.iter().rev().filter(|snapshot| snapshot.zxid.counter() != 0);
    let missed =
        named.find(|snapshot| snapshot.zxid > reached && !options.is_past_target(snapshot.zxid));
    match (missed, options.target) {
        (Some(snapshot), _) => {
            Err(Error::after(reached, ErrorKind::EndsEarly(snapshot.path.clone(), snapshot.zxid)))
        }
        (None, Some(target)) if target != reached => {
            Err(Error::after(reached, ErrorKind::NoSuchZxid(target)))
        }
        (None, _) => Ok(()),
    }
}

/// Adds what could make a state that passed every check less than it seems.
pub(crate) fn note_doubts(Restored { tree, report }: &mut Restored, listing: &Listing) {
    let looks_like_data = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(b"log.") || name.starts_with(b"snapshot.")
    };
    report.notes.extend(listing.strays.iter().filter(looks_like_data).cloned().map(Note::Stray));
    if listing.logs.is_empty() {
        report.notes.push(Note::NoLogs);
    }
    for skipped in report.skipped.iter().filter(|skipped| skipped.is_warning()) {
        let named = listing.snapshots.iter().find(|snapshot| snapshot.path == skipped.path);
        let epoch_start = named
            .map(|snapshot| snapshot.zxid)
            .filter(|zxid| zxid.counter() == 0 && zxid.epoch() > 0);
        if epoch_start.is_some_and(|start| tree.zxid() < start || report.digests_verified == 0) {
            report.notes.push(Note::UnprovenEpoch(skipped.path.clone()));
        }
    }
    if tree.missing_acl_count() > 0 {
        report.notes.push(Note::MissingAcls(tree.missing_acl_count()));
    }
}
