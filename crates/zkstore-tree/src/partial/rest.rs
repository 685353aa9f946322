//! What a partial tree knows of the nodes that it does not hold.

use std::ops::{ControlFlow, Range};

use derive_more::AddAssign;
use foldhash::HashMap;
use zkstore_format::digest;
use zkstore_format::snapshot::NodeRecord;

use super::Selection;

use crate::{DigestForm, crc, node_hash};

/// Is shown each node in turn, and can end the visit.
pub type Visitor<'a> = dyn FnMut(&NodeRecord<'_>) -> ControlFlow<()> + 'a;

/// Why an [`Origin`] could not be read again.
pub type OriginError = Box<dyn std::error::Error + Send + Sync>;

/// The nodes that a partial tree was built from, such as a snapshot file.
pub trait Origin: Send + Sync {
    /// Shows the same nodes again, in the same order. It must fail if they turn out to be others.
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError>;
}

impl<T: Origin> Origin for std::sync::Arc<T> {
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError> {
        T::read(self, visit)
    }
}

/// No transaction that the tree applies can change any of this.
pub(crate) struct Rest {
    pub(crate) selection: Selection,
    pub(crate) sums: Sums,
    /// How many have each `ephemeral_owner` but 0.
    pub(crate) owners: HashMap<i64, u64>,
    /// By the id of the held node that is their parent. One that has any is never deleted.
    pub(crate) below: Vec<Below>,
    pub(super) origin: Box<dyn Origin>,
    /// The places in the origin of the nodes that were built.
    pub(super) built: Vec<Range<u64>>,
    /// Our id for each ACL id in the origin.
    pub(super) acl_ids: HashMap<i64, u32>,
}

/// The children of one node that are not held, with all below them.
#[derive(Debug, Clone, Copy, Default, AddAssign)]
pub(crate) struct Below {
    pub(crate) children: u64,
    pub(crate) nodes: u64,
    /// The size of their values.
    pub(crate) bytes: u64,
}

/// What some nodes add to a state.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sums {
    pub(crate) nodes: u64,
    pub(crate) fingerprint: u64,
    /// In the order of [`DigestForm::ALL`].
    digests: [u64; 4],
}

impl Sums {
    #[inline(always)]
    pub(super) fn of(node: &NodeRecord<'_>, crc: u32, of_acl: u64) -> Sums {
        let fingerprint =
            node_hash::of_node(crc, || node.path.to_vec(), node.data, &node.stat, of_acl);
        let is_same = crc::is_ascii(node.path) || !digest::covers(node.path);
        let digests = if is_same { [crc; 4] } else { crcs_of(node, crc) };
        Sums { nodes: 1, fingerprint, digests: digests.map(u64::from) }
    }

    /// The same for a node whose path is ASCII and whose CRC is not 0.
    #[inline(always)]
    pub(super) fn of_plain(crc: u32, data_len: Option<usize>, of_acl: u64) -> Sums {
        let fingerprint = node_hash::of_crc(crc, data_len, of_acl);
        Sums { nodes: 1, fingerprint, digests: [crc.into(); 4] }
    }

    pub(crate) fn digest(&self, form: DigestForm) -> u64 {
        self.digests[form as usize]
    }

    #[inline(always)]
    fn combine(&mut self, other: Sums, operation: fn(u64, u64) -> u64) {
        self.nodes = operation(self.nodes, other.nodes);
        self.fingerprint = operation(self.fingerprint, other.fingerprint);
        self.digests = std::array::from_fn(|at| operation(self.digests[at], other.digests[at]));
    }
}

impl std::ops::AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Sums) {
        self.combine(other, u64::wrapping_add);
    }
}

impl std::ops::SubAssign for Sums {
    #[inline(always)]
    fn sub_assign(&mut self, other: Sums) {
        self.combine(other, u64::wrapping_sub);
    }
}

#[cold]
fn crcs_of(node: &NodeRecord<'_>, utf8: u32) -> [u32; 4] {
    let in_form = |form: DigestForm| crc::of_node(&form.encode(node.path), node.data, &node.stat);
    let ascii = in_form(DigestForm::Ascii);
    DigestForm::ALL.map(|form| match form {
        DigestForm::Utf8 => utf8,
        _ if form == DigestForm::Ascii || !DigestForm::may_be_western(node.path) => ascii,
        _ => in_form(form),
    })
}
