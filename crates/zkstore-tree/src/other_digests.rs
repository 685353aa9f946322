//! The digest in a charset other than the two in which a tree keeps it.

use zkstore_format::digest;

use crate::storage::{Crc, NodeId};
use crate::{DigestForm, Order, Tree, View};

impl View {
    /// The digest as a server that hashes paths in this form computes it.
    ///
    /// It walks the whole tree, unless the digest is [kept](crate::Tree::keep_digest_in) in that form.
    #[inline]
    pub fn digest_in(&self, form: DigestForm) -> u64 {
        let is_kept = form == DigestForm::Utf8 || form == self.other_form;
        if is_kept { self.digest.get(form) } else { self.compute_digest(form) }
    }

    /// The form in which the tree has this digest, if there is one. It walks the whole tree.
    pub fn form_of_digest(&self, digest: u64) -> Option<DigestForm> {
        DigestForm::ALL.into_iter().find(|&form| self.digest_in(form) == digest)
    }

    #[cold]
    fn compute_digest(&self, form: DigestForm) -> u64 {
        let swap = |sum: u64, (_, crc): (NodeId, Crc)| {
            sum.wrapping_sub(crc.utf8.into()).wrapping_add(crc.legacy.into())
        };
        let start = self.digest().wrapping_add(self.shift_of_rest(DigestForm::Utf8, form));
        self.crcs_in(form).into_iter().fold(start, swap)
    }

    /// By how much the nodes that are not held move the digest, from one form to another.
    fn shift_of_rest(&self, from: DigestForm, to: DigestForm) -> u64 {
        let sums = self.rest.as_ref().map(|rest| rest.sums).unwrap_or_default();
        sums.digest(to).wrapping_sub(sums.digest(from))
    }

    /// The nodes whose CRC depends on the charset, each with that CRC.
    fn crcs_in(&self, form: DigestForm) -> Vec<(NodeId, Crc)> {
        let (mut crcs, mut walk) = (Vec::new(), self.root().walk(Order::Any));
        while let Some((path, node)) = walk.next_node() {
            if !path.is_ascii() && digest::covers(path) {
                crcs.push((node.id, Crc::of_node(path, node.data(), &node.stat(), form)));
            }
        }
        crcs
    }
}

impl Tree {
    /// Keeps the digest current in `form` from now on. A tree always keeps it in UTF-8, and in one
    /// other form, which is [`DigestForm::Ascii`] at first.
    pub fn keep_digest_in(&mut self, form: DigestForm) {
        if form == DigestForm::Utf8 || form == self.view.other_form {
            return;
        }
        let shift = self.shift_of_rest(self.other_form, form);
        self.view.digest.add(0, shift);
        self.view.other_form = form;
        for (id, crc) in self.crcs_in(form) {
            self.update_stat(id, |stat, _| (*stat, crc));
        }
    }
}
