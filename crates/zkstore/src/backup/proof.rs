//! Restoring the copy before anyone can see it.

use zkstore_fs::NewDataDir;
use zkstore_restore::{self as restore, Listener, Recovery, Restored};
use zkstore_tree::Tree;

use super::{Error, Options};

pub(super) struct Proof {
    pub(super) restored: Restored,
    /// Whether ZooKeeper can be trusted to reach the same state from these files.
    ///
    /// It refuses logs with no snapshot. And where a fuzzy snapshot names an ACL that its table
    /// lacks, ZooKeeper's replay may give the node another ACL, or throw.
    pub(super) suits_zookeeper: bool,
}

struct MissingAcls(usize);

impl Listener for MissingAcls {
    fn started(&mut self, tree: &Tree) {
        self.0 = tree.missing_acl_count();
    }
}

pub(super) fn prove(new: &NewDataDir<'_>, options: &Options) -> Result<Proof, Error> {
    let strict = restore::Options::default()
        .recovery(Recovery::Strict)
        .ignore_digests(options.ignore_digests)
        .limits(options.limits);
    let mut missing = MissingAcls(0);
    let restored =
        restore::restore(&new.layout().list()?, &strict, &mut missing).map_err(Error::Unproven)?;
    Ok(Proof { suits_zookeeper: restored.report.base.is_some() && missing.0 == 0, restored })
}
