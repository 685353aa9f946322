//! Quota accounting. Where `/zookeeper/quota/P/zookeeper_limits` exists, the data of its sibling
//! `zookeeper_stats` says how large the subtree `P` is. No transaction records that.

mod usage;

use zkstore_format::path;

use crate::{Order, Tree};
use usage::QuotaUsage;
pub(crate) use usage::Quotas;

impl Tree {
    /// Counts every subtree that has a quota.
    pub(crate) fn load_quotas(&mut self) {
        let Some(top) = self.get(path::QUOTA) else { return };
        let (mut walk, mut subtrees) = (top.walk(Order::Any), Vec::new());
        while let Some((path, _)) = walk.next_node() {
            if let Some((subtree, path::QUOTA_LIMITS)) = quota_node(path) {
                subtrees.push(subtree.to_vec());
            }
        }
        subtrees.iter().for_each(|subtree| self.start_quota(subtree));
    }

    /// The top of each subtree that has a quota.
    pub(crate) fn quota_tops(&self) -> impl Iterator<Item = &[u8]> {
        self.quotas.by_subtree.keys().map(Vec::as_slice)
    }

    #[inline(always)]
    pub(crate) fn count_created(&mut self, path: &[u8], bytes: usize) {
        match quota_node(path) {
            Some((subtree, path::QUOTA_LIMITS)) => self.start_quota(subtree),
            Some((subtree, path::QUOTA_STATS)) => self.publish(subtree, self.measure(subtree)),
            _ => self.charge(path, QuotaUsage { nodes: 1, bytes: bytes as i64 }),
        }
    }

    #[inline(always)]
    pub(crate) fn count_deleted(&mut self, path: &[u8], bytes: usize) {
        match quota_node(path) {
            Some((subtree, path::QUOTA_LIMITS)) => drop(self.quotas.by_subtree.remove(subtree)),
            _ => self.charge(path, QuotaUsage { nodes: -1, bytes: -(bytes as i64) }),
        }
    }

    #[inline(always)]
    pub(crate) fn count_resized(&mut self, path: &[u8], old_bytes: usize, new_bytes: usize) {
        match quota_node(path) {
            // The next load would undo what a client wrote here, so it is undone at once.
            Some((subtree, path::QUOTA_STATS)) => self.add_usage(subtree, QuotaUsage::default()),
            _ => self
                .charge(path, QuotaUsage { nodes: 0, bytes: new_bytes as i64 - old_bytes as i64 }),
        }
    }

    /// Adds `change` to every quota that `path` is under.
    #[inline(always)]
    fn charge(&mut self, path: &[u8], change: QuotaUsage) {
        if !self.quotas.by_subtree.is_empty() {
            self.charge_each(path, change);
        }
    }

    #[inline(never)]
    fn charge_each(&mut self, path: &[u8], change: QuotaUsage) {
        for end in memchr::memchr_iter(b'/', path).chain([path.len()]) {
            if self.quotas.lengths & length_bit(end) != 0 {
                self.add_usage(&path[..end], change);
            }
        }
    }

    fn add_usage(&mut self, subtree: &[u8], change: QuotaUsage) {
        if let Some(usage) = self.quotas.by_subtree.get_mut(subtree) {
            *usage += change;
            let usage = *usage;
            self.publish(subtree, usage);
        }
    }

    fn start_quota(&mut self, subtree: &[u8]) {
        let usage = self.measure(subtree);
        self.quotas.by_subtree.insert(subtree.to_vec(), usage);
        self.quotas.lengths |= length_bit(subtree.len());
        self.publish(subtree, usage);
    }

    fn measure(&self, subtree: &[u8]) -> QuotaUsage {
        let mut usage = QuotaUsage::default();
        if let Some(mut walk) = self.get(subtree).map(|top| top.walk(Order::Any)) {
            while let Some((_, node)) = walk.next_node() {
                let omitted = node.omitted();
                usage.nodes += 1 + omitted.nodes as i64;
                usage.bytes += node.data_len() as i64 + omitted.bytes as i64;
            }
        }
        usage
    }

    fn publish(&mut self, subtree: &[u8], usage: QuotaUsage) {
        if let Some(id) = self.find(&[path::QUOTA, subtree, b"/", path::QUOTA_STATS].concat()) {
            let text = format!("count={},bytes={}", usage.nodes, usage.bytes);
            self.view.nodes.set_data(id, path::QUOTA_STATS, Some(text.as_bytes()));
        }
    }
}

/// Like [`path::split_quota`], but the root and ZooKeeper's own nodes can have no quota.
#[inline(always)]
fn quota_node(path: &[u8]) -> Option<(&[u8], &[u8])> {
    path::split_quota(path)
        .filter(|(subtree, _)| subtree.len() > 1 && !path::is_within(subtree, path::SYSTEM))
}

fn length_bit(len: usize) -> u128 {
    1 << (len % 128)
}
