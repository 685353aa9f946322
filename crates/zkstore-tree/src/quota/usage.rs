use foldhash::HashMap;

#[derive(Clone, Copy, Default, derive_more::AddAssign)]
pub(super) struct QuotaUsage {
    pub(super) nodes: i64,
    pub(super) bytes: i64,
}

#[derive(Default)]
pub(crate) struct Quotas {
    pub(super) by_subtree: HashMap<Vec<u8>, QuotaUsage>,
    /// A bit for each length that a subtree's path has had, modulo 128, to spare most lookups.
    pub(super) lengths: u128,
}
