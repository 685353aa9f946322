//! A copy of a state that holds no value and no credential.

mod sessions;

use std::collections::{BTreeMap, HashMap};

use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Acl, AclBuf, AclEntry, Lifetime, path};
use zkstore_tree::{Origin, OriginError, Tree, View, Visitor};

use crate::rebuild::rebuild;
use crate::save::tables_of;
use crate::{Error, for_each_node};
use sessions::{SessionNumbers, Spellings};

const FILLER: u8 = b'*';
const QUOTA_KEYS: [&str; 4] = ["count", "bytes", "countHardLimit", "byteHardLimit"];

/// The same paths, sizes, stats and sessions, with each value replaced by as many `*`.
///
/// A session's id is enough to take it over, so the sessions are numbered from 1: in their table,
/// as the owners of ephemerals, and in the names of nodes.
///
/// In an ACL, each identity but `world:anyone` becomes `redacted-N`, with the same number wherever it
/// occurs. Schemes and permissions stay. So do the numbers of quotas, which a server must parse.
pub(crate) fn redacted(tree: &Tree) -> Result<Tree, Error> {
    let (mut tables, mut aliases) = (tables_of(tree), Aliases::default());
    let mut numbers = SessionNumbers::default();
    tables.sessions.iter_mut().for_each(|session| session.id = numbers.of(session.id));
    sort_by_first_use(&mut tables.acls, tree)?;
    tables.acls.iter_mut().for_each(|(_, acl)| *acl = aliases.redact(acl.as_acl()));
    let spellings = numbers.spellings();
    let renumber = |owner: i64| match tree.lifetime_of(owner) {
        Lifetime::Ephemeral(session) => Some((owner, numbers.of(session).0)),
        _ => None,
    };
    let owners = tree.owner_counts().into_keys().filter_map(renumber).collect();
    rebuild(
        tree,
        &tables,
        tree.selection().cloned(),
        Redacted { view: tree.freeze(), owners, spellings },
    )
}

/// The order of the table depends on how the tree was loaded, and the aliases must not.
fn sort_by_first_use(acls: &mut [(i64, AclBuf)], view: &View) -> Result<(), Error> {
    let mut ranks: foldhash::HashMap<i64, usize> = foldhash::HashMap::default();
    if acls.len() > 1 {
        for_each_node(view, |node| {
            let next = ranks.len();
            ranks.entry(node.acl_id).or_insert(next);
            Ok::<_, Error>(())
        })?;
    }
    acls.sort_by_key(|(id, _)| ranks.get(id).copied());
    Ok(())
}

struct Redacted {
    view: View,
    /// The number for each owner of an ephemeral.
    owners: BTreeMap<i64, i64>,
    spellings: Spellings,
}

impl Origin for Redacted {
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError> {
        let (mut filler, mut renamed) = (Vec::new(), Vec::new());
        self.view.for_each_record(|&NodeRecord { path, data, acl_id, mut stat }| {
            self.owners
                .get(&stat.ephemeral_owner)
                .inspect(|&&number| stat.ephemeral_owner = number);
            filler.resize(filler.len().max(data.map_or(0, <[u8]>::len)), FILLER);
            let data = data
                .map(|value| if is_quota(path, value) { value } else { &filler[..value.len()] });
            // The node before has the same start, and a name keeps its length.
            let parent_len = path::split(path).map_or(0, |(parent, _)| parent.len());
            renamed.truncate(parent_len);
            renamed.extend_from_slice(&path[parent_len..]);
            self.spellings.replace_in(&mut renamed[parent_len..]);
            visit(&NodeRecord { path: &renamed, data, acl_id, stat })
        })
    }
}

/// Any client can write to these nodes, so only a value that holds nothing but counts is kept.
fn is_quota(path: &[u8], value: &[u8]) -> bool {
    // From 3.7 on, a server may put a further `=` after the second number.
    let is_count = |field: &str| {
        let count = field.trim_end_matches('=').split_once('=');
        count
            .is_some_and(|(key, number)| QUOTA_KEYS.contains(&key) && number.parse::<i64>().is_ok())
    };
    matches!(path::split_quota(path), Some((_, path::QUOTA_LIMITS | path::QUOTA_STATS)))
        && str::from_utf8(value).is_ok_and(|text| text.split_terminator([',', ';']).all(is_count))
}

/// The name that stands for each identity. It is a counter, since a hash could be guessed at.
#[derive(Default)]
struct Aliases(HashMap<Vec<u8>, String>);

impl Aliases {
    fn redact(&mut self, acl: Acl<'_>) -> AclBuf {
        if acl.is_null() {
            return acl.into();
        }
        let ids = Vec::from_iter(acl.iter().map(|entry| self.id_for(entry)));
        acl.iter().zip(&ids).map(|(entry, id)| AclEntry { id: id.as_deref(), ..entry }).collect()
    }

    fn id_for(&mut self, entry: AclEntry<'_>) -> Option<Vec<u8>> {
        let (scheme, id) = (entry.scheme.unwrap_or_default(), entry.id?);
        if (scheme, id) == (b"world", b"anyone") {
            return Some(id.to_vec());
        }
        let number = self.0.len() + 1;
        let alias = self.0.entry(id.to_vec()).or_insert_with(|| format!("redacted-{number}"));
        // A server expects `user:hash` there, and hides the second half from clients.
        let hash = if scheme == b"digest" { ":redacted" } else { "" };
        Some(format!("{alias}{hash}").into_bytes())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_counts_pass_for_a_quota() {
        let is_quota =
            |value: &str| super::is_quota(b"/zookeeper/quota/a/zookeeper_limits", value.as_bytes());
        assert!(is_quota("count=5,bytes=-1"));
        assert!(is_quota("count=-1,bytes=-1=;byteHardLimit=9;countHardLimit=-1"));
        for other in ["4111111111111111", "count=1,4111", "pin=1234", "count=1=2"] {
            assert!(!is_quota(other), "{other}");
        }
    }
}
