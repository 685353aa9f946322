//! Best effort: the latest state that can still be had once an exact restore has failed.

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_log::last_logged_zxid;

use crate::fresh::fresh_base;
use crate::load::load;
use crate::replay::replay;
use crate::{
    Error, ErrorKind, Listener, Loss, Note, Options, Restored, SkipReason, Skipped, exact,
};

pub(crate) fn restore(
    cause: Error,
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let Ok(mut restored) = up_to_the_damage(listing, options, listener) else { return Err(cause) };
    let (reached, reach) = (restored.tree.zxid(), restored.report.reach());
    if reached < reach {
        // An older snapshot may lead to the same zxid without being fuzzy there.
        match exact::restore(listing, &options.at(reached), listener) {
            Ok(exact) => restored = exact,
            Err(_) => {
                drop(restored);
                // Once more, so that the listener's last story is the one that is returned.
                restored = up_to_the_damage(listing, options, listener)?;
                restored.report.notes.push(Note::Fuzzy(reach));
            }
        }
    }
    let logged = last_logged_zxid(&listing.logs, &options.read).ok().flatten();
    let named = listing.snapshots.last().map(|snapshot| snapshot.zxid);
    let last_known = logged.max(named).unwrap_or(Zxid::ZERO).max(reach);
    let last_known = options.target.map_or(last_known, |target| target.min(last_known));
    restored.report.loss = Some(Loss { cause, kept: reached, last_known });
    Ok(restored)
}

/// The newest snapshot that loads, fuzzy or not, and as much of the logs as follows unbroken.
fn up_to_the_damage(
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let (mut restored, replay_options) = any_base(listing, options, listener)?;
    match replay(&mut restored.tree, &mut restored.report, listing, &replay_options, listener) {
        // A mismatch shows only once its transaction has been applied.
        Err(Error { kind: ErrorKind::DigestMismatch(_), last_good, .. }) => {
            drop(restored);
            return up_to_the_damage(listing, &options.at(last_good), listener);
        }
        Err(error @ Error { kind: ErrorKind::Fs(_), .. }) => return Err(error),
        Err(_) | Ok(()) => {}
    }
    exact::note_doubts(&mut restored, listing);
    Ok(restored)
}

fn any_base(
    listing: &Listing,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<(Restored, Options), Error> {
    let mut skipped = Vec::new();
    for snapshot in
        listing.snapshots.iter().rev().filter(|snapshot| !options.is_past_target(snapshot.zxid))
    {
        let reason = match load(&snapshot.path, options, listener) {
            // Even a best effort never shows what came after the moment asked for.
            Ok(restored) if options.is_past_target(restored.report.reach()) => {
                SkipReason::PastTarget
            }
            Ok(mut restored) => {
                restored.report.skipped = skipped;
                return Ok((restored, *options));
            }
            Err(error) => SkipReason::Unusable(error),
        };
        skipped.push(Skipped { path: snapshot.path.clone(), reason });
    }
    let (mut restored, options) = fresh_base(listing, &options.trust_empty(true))?;
    restored.report.skipped = skipped;
    Ok((restored, options))
}
