//! All that a tree says of its state, which must not depend on the nodes that it holds.

use std::collections::BTreeMap;

use zkstore_tree::{DigestForm, Fingerprint, Tree};

use crate::Model;

/// What must be equal for a whole and a partial tree of one state.
#[derive(Debug, PartialEq, Eq)]
pub struct Facts {
    model: Model,
    fingerprint: Fingerprint,
    digests: [u64; 4],
    owners: BTreeMap<i64, u64>,
    missing_acls: usize,
    anomalies: u64,
}

impl Facts {
    /// It reads a partial tree's snapshot again.
    pub fn of(tree: &Tree) -> Facts {
        let forms =
            [DigestForm::Utf8, DigestForm::Ascii, DigestForm::Windows1252, DigestForm::Latin1];
        Facts {
            model: Model::of(tree),
            fingerprint: tree.fingerprint(),
            digests: forms.map(|form| tree.digest_in(form)),
            owners: tree.owner_counts(),
            missing_acls: tree.missing_acl_count(),
            anomalies: tree.anomaly_count(),
        }
    }
}
