use std::path::Path;

use zkstore_check::{Finding, Report, examine};
use zkstore_format::Zxid;
use zkstore_fs::{ChangeDetector, Layout};
use zkstore_history::LogFile;
use zkstore_restore::{ErrorKind, Note, Restored, Source};

use crate::folders::refusal_of_half;
use crate::rehearsal::{Rehearsal, read_all};
use crate::{Action, Error, Loss, RepairOptions, Step, cleanup, correct, cut, misleading, peer};

/// A repair that has been rehearsed, and can be carried out.
///
/// It prefers, in this order: corrections that digests prove, records from a peer, steps that touch
/// nothing needed, and last a cut. The files that it would change are copied to the system's
/// temporary directory, and stay there until it is dropped.
#[derive(Debug)]
pub struct Plan {
    pub(crate) rehearsal: Rehearsal,
    pub(crate) changes: ChangeDetector,
    pub(crate) options: RepairOptions,
    /// Why it must not be carried out in place, if the folder is one of two.
    half: Option<Error>,
    /// Where the older tree ends, if the files hold two.
    two_trees: Option<Zxid>,
    loss: Option<Loss>,
    unproven: Vec<Step>,
    refused_peers: Vec<String>,
    epoch_ahead: Option<Finding>,
    outcome: Report,
}

impl Plan {
    /// Plans the repair of a directory, which it does not change.
    pub fn new(layout: &Layout, options: &RepairOptions) -> Result<Plan, Error> {
        let changes = ChangeDetector::new(layout)?;
        let found = Rehearsal::new(read_all(layout, options.server.read_limits())?, options.server);
        let mut rehearsal = found.clone();
        let is_all_read = rehearsal.unpack_logs()?;
        let (mut unproven, mut at_hand) = correct::correct(&mut rehearsal, false)?;
        misleading::overlooked_logs(&mut rehearsal, &mut at_hand)?;
        let mut restored = at_hand.map_or_else(|| rehearsal.restore(), Ok);
        let (mut loss, mut refused_peers) = (None, Vec::new());
        if let Err(error) = &restored {
            misleading::misnamed_snapshots(&mut rehearsal, error);
        }
        let has_peers = !options.peers.is_empty();
        let corrects_again = !unproven.is_empty() && (options.trust_checksum || has_peers);
        let has_empty_log = rehearsal.survey().logs().iter().any(LogFile::is_headerless);
        if restored.is_err() || has_peers || corrects_again || has_empty_log {
            // These steps build trees of their own.
            drop(restored);
            refused_peers = peer::fill(&mut rehearsal, options)?;
            if corrects_again {
                (unproven, _) = correct::correct(&mut rehearsal, options.trust_checksum)?;
            }
            misleading::empty_logs_between_epochs(&mut rehearsal);
            restored = rehearsal.restore();
        }
        // A transaction past a limit is not damaged, and must not be offered for cutting.
        if let Err(error @ zkstore_restore::Error { kind: ErrorKind::OverLimit { .. }, .. }) =
            restored
        {
            return Err(error.into());
        }
        if rehearsal.is_whole(&restored) {
            refused_peers.clear();
        } else if !restored.as_ref().is_err_and(has_harmless_cause) {
            // The cut builds a tree of its own.
            drop(restored);
            loss = cut::cut(&mut rehearsal)?;

            loss.iter_mut().for_each(|loss| loss.is_extent_known &= is_all_read);
            restored = rehearsal.restore();
        }
        // Nothing in the files says which of two trees is wanted, and the newer may be empty.
        let two_trees = restored
            .as_ref()
            .ok()
            .and_then(|it| it.report.doubts().find_map(Note::end_of_older_tree));
        if two_trees.is_none()
            && let Some(doubted) = restored
                .as_ref()
                .map_or(Ok(None), |it| cut::keep_despite_doubt(&mut rehearsal, it))?
        {
            let cut = loss.map(|cut| Loss { is_true_state: false, ..cut });
            loss = cut.or(Some(doubted));
            drop(restored);
            restored = rehearsal.restore();
        }
        let half = refusal_of_half(&found, loss.is_some(), options.is_data_dir);
        let mut latest = None;
        match restored {
            Ok(_) if two_trees.is_some() => (rehearsal, loss) = (found, None),
            Ok(restored) => {
                let (present, doubt) =
                    (restored.tree.zxid(), restored.report.doubts().next().cloned());
                latest = cleanup::around(&mut rehearsal, restored, options)?;
                let is_clean = |after: &Restored| after.report.doubts().next().is_none();
                // A repair must not make a doubtful state look clean, unless that is accepted.
                if let Some(doubt) =
                    doubt.filter(|_| loss.is_none() && !rehearsal.changes.is_empty())
                    && latest
                        .as_ref()
                        .map_or_else(|| rehearsal.restore().as_ref().is_ok_and(is_clean), is_clean)
                {
                    loss = Some(Loss::of_doubt(&doubt, present, rehearsal.is_member()));
                }
            }
            Err(error) if error.fs_cause().is_some() => return Err(error.into()),
            Err(_) => (rehearsal, loss) = (found, None),
        }

        let peers = options.peers.iter().map(Source::list).collect::<Result<Vec<_>, _>>()?;
        let epoch_ahead = rehearsal.directory().epochs.ahead_of(&peers);
        let outcome = examine(rehearsal.directory(), &options.server, latest);
        Ok(Plan {
            rehearsal,
            changes,
            options: options.clone(),
            half,
            two_trees,
            loss,
            unproven,
            refused_peers,
            epoch_ahead,
            outcome,
        })
    }

    /// What it does, in order. There are none if nothing is wrong, or nothing can be done.
    pub fn steps(&self) -> &[Step] {
        &self.rehearsal.steps
    }

    /// What it gives up, if anything.
    pub fn loss(&self) -> Option<&Loss> {
        self.loss.as_ref()
    }

    /// The strays that hold transactions which the repaired state lacks. It neither uses nor moves them.
    pub fn newer_strays(&self) -> impl Iterator<Item = &Path> {
        self.rehearsal.survey().newer_strays().map(|(path, _)| path)
    }

    /// Whether a peer fills the logs only as far as a snapshot shows them to have gone. The server may have
    /// logged more.
    pub fn has_open_end(&self) -> bool {
        self.steps().iter().any(|step| step.action == Action::Fill && step.caveat.is_some())
    }

    /// The corrections that it leaves out because no digest can confirm them. See
    /// [`RepairOptions::trust_checksum`].
    pub fn unproven(&self) -> &[Step] {
        &self.unproven
    }

    /// Why peers did not avert the loss.
    pub fn refused_peers(&self) -> &[String] {
        &self.refused_peers
    }

    /// Why the member cannot join the peers, if its epochs show that. No step helps, since a member must
    /// not take back a promise.
    pub fn epoch_ahead(&self) -> Option<&Finding> {
        self.epoch_ahead.as_ref()
    }

    /// What a check will find afterwards.
    pub fn outcome(&self) -> &Report {
        &self.outcome
    }

    /// Fails if the directory seems to be only the `dataDir` or only the `dataLogDir` of a server
    /// that has both, which a repair in place would spoil. A copy may still be written.
    pub fn fits_in_place(&self) -> Result<(), Error> {
        self.half.clone().map_or(Ok(()), Err)
    }

    /// Fails if it must not be carried out, wherever the result would go.
    pub fn permitted(&self) -> Result<(), Error> {
        if let Some(older) = self.two_trees {
            return Err(Error::TwoTrees { older });
        }
        if !self.outcome.verdict.reaches_end {
            return Err(Error::Beyond);
        }
        if self.loss.is_some() && !self.options.accept_loss {
            return Err(Error::LossNotAccepted);
        }
        Ok(())
    }
}

/// Nothing is damaged then, and a cut would throw away sound transactions.
fn has_harmless_cause(error: &zkstore_restore::Error) -> bool {
    matches!(&error.kind, ErrorKind::DigestMismatch(mismatch) if mismatch.harmless_cause().is_some())
}
