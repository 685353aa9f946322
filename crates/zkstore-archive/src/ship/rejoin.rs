//! Joining until a join holds, though the archive and the directory both change meanwhile.

use std::time::Duration;

use zkstore_format::Zxid;
use zkstore_fs::Layout;

use super::cursor::ShipCursor;
use super::join::{JoinOutcome, Joiner};
use super::unshipped::Unshipped;
use super::{Looks, Place, Shipper, looks_of};
use crate::catalog::Catalog;
use crate::key::LogObject;
use crate::local::Local;
use crate::{Archive, Error, Notice};

/// How often in a row other shippers may get in first, before it gives up for now.
const MOST_ATTEMPTS: usize = 100;
/// A shipper that has been seen may only be slow, and a gap is better avoided than filled.
const PATIENCE_WITH_COMPANY: u32 = 10;

impl Shipper {
    pub(super) fn join(&mut self, started: Duration) -> Result<(), Error> {
        let (mut goal, mut failed_on) = (None, None::<(Catalog, Error)>);
        let mut was_refused = false;
        for _ in 0..MOST_ATTEMPTS {
            let looks = looks_of(&self.layout, &self.archive);
            // The archive is listed first. So all that it has from this directory is in the files too.
            let catalog = self.list()?;
            let local = Local::read(&self.layout, &self.archive)?;
            let (waiting_since, patience) = (self.waiting_since, self.patience());
            let now = self.archive.host().elapsed();
            let has_waited = |tip: Zxid| {
                let since =
                    waiting_since.filter(|&(seen, _)| seen == tip).map_or(now, |(_, at)| at);
                now.saturating_sub(since) >= patience
            };
            let mut joiner = Joiner {
                archive: &self.archive,
                catalog: &catalog,
                local: &local,
                shipped: &mut self.shipped,
                may_force: &mut self.options.new_timeline,
                has_waited: &has_waited,
                may_have_replaced_tree: self.may_have_replaced_tree,
                goal: *goal.get_or_insert(local.latest()),
            };
            // A keeper may have merged a missing object since the listing, or the listing overlooked it.
            let is_unchanged = |(before, _): &(Catalog, Error)| {
                !before.has_more_than(&catalog) && !catalog.has_more_than(before)
            };
            let outcome = match failed_on.take().filter(is_unchanged) {
                Some(_) if *joiner.may_force => joiner.start_afresh(),
                Some((_, error)) => Err(error),
                None => joiner.run(),
            };
            match outcome {
                Ok(JoinOutcome::Again) => {}
                Ok(JoinOutcome::Wait(tip)) => {
                    self.waiting_since =
                        waiting_since.filter(|&(seen, _)| seen == tip).or(Some((tip, now)));
                    (self.shipped.is_waiting, self.on_dropped_tail) = (true, None);
                    return Ok(());
                }
                Ok(JoinOutcome::Dropped(zxid)) => {
                    let known = self.on_dropped_tail.filter(|&(known, _)| known == zxid);
                    self.on_dropped_tail = known.or(Some((zxid, now)));
                    self.place = Some(Place::Resting { looks, at_end: None });
                    return Ok(());
                }
                Ok(JoinOutcome::Level(anchor)) => {
                    self.take_place(&local, looks, anchor, started);
                    (self.waiting_since, self.on_dropped_tail, self.looked_at) = (None, None, now);
                    return Ok(());
                }
                // The cause may be that the server has purged or truncated its files meanwhile.
                Err(error)
                    if !error.may_pass()
                        && (error.is_file_gone()
                            || has_changed_past(&looks, &self.layout, &self.archive)) => {}
                Err(
                    error @ (Error::Missing(_)
                    | Error::Damaged { .. }
                    | Error::DoesNotRestore { .. }),
                ) => failed_on = Some((catalog, error)),
                // The directory may have come to the archive's end just while the two were compared.
                Err(Error::Disagrees(_))
                    if !std::mem::replace(&mut was_refused, true)
                        && looks != looks_of(&self.layout, &self.archive) => {}
                // Another writer may have settled it meanwhile, by a new timeline.
                Err(Error::Disagrees(_))
                    if self.archive.catalog()?.present() != catalog.present() => {}
                Err(error) => return Err(error),
            }
        }
        Err(failed_on.map_or_else(Error::keeps_changing, |(_, error)| error))
    }

    fn take_place(
        &mut self,
        local: &Local,
        looks: Option<Looks>,
        anchor: Option<LogObject>,
        joined_at: Duration,
    ) {
        let confirmed = self.shipped.confirmed;
        self.has_seen_history |= confirmed.is_some();
        self.archive.memory().has_taken_directory |= confirmed.is_some();
        // A copy with no history of its own yet says nothing of the cluster, and will need the permission later.
        let is_bare_copy = local.copied.is_some_and(|copied| local.latest() <= Some(copied.at));
        self.options.new_timeline &= is_bare_copy;
        self.shipped.has_seen_end &= !is_bare_copy;
        self.place = Some(match anchor.zip(confirmed).filter(|_| !is_bare_copy) {
            Some((anchor, state)) => {
                let (after, epoch) = (anchor.after.zxid, state.zxid.epoch());
                let unshipped =
                    Unshipped::new(&self.archive, &self.layout, after, epoch, joined_at);
                let cursor = ShipCursor::new(anchor, self.shipped.objects > 0, unshipped);
                Place::Following(Box::new(cursor))
            }
            None => {
                Place::Resting { looks, at_end: confirmed.filter(|_| self.shipped.has_seen_end) }
            }
        });
    }

    fn list(&mut self) -> Result<Catalog, Error> {
        let mut catalog = self.archive.writers_catalog()?;
        if !self.is_storage_proven || !catalog.has_marker {
            self.archive.prove_storage()?;
            self.is_storage_proven = true;
        }
        if self.archive.store_sse(&catalog)? || !catalog.has_marker {
            // Another writer may have been first, with other settings.
            catalog = self.archive.writers_catalog()?;
        }
        if self.has_seen_history && catalog.present().is_none() {
            self.shipped.tell(Notice::Vanished);
        }
        self.has_seen_history = catalog.present().is_some();
        Ok(catalog)
    }

    fn patience(&self) -> Duration {
        self.options.gap_delay * if self.has_company { PATIENCE_WITH_COMPANY } else { 1 }
    }
}

/// Whether the directory has done more than to log further transactions, since it had these looks.
fn has_changed_past(looks: &Option<Looks>, layout: &Layout, archive: &Archive) -> bool {
    let (Some((snapshots, last)), Some((snapshots_now, last_now))) =
        (looks, looks_of(layout, archive))
    else {
        return false;
    };
    *snapshots != snapshots_now
        || last_now < *last
        || last_now.map(Zxid::epoch) != last.map(Zxid::epoch)
}
