use strum::VariantArray;
use zkstore_tree::Node;

/// A way in which nodes or sessions can differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Field {
    /// Some states lack it.
    Exists,
    /// A node's data. Null is not empty.
    Data,
    /// Its ACL.
    Acl,
    /// The zxid that created it.
    Czxid,
    /// The zxid that last set its data.
    Mzxid,
    /// The zxid that last added or removed a child.
    Pzxid,
    /// When it was created.
    Ctime,
    /// When its data was last set.
    Mtime,
    /// The version of its data.
    Version,
    /// Its stored count of children created.
    Cversion,
    /// The version of its ACL.
    Aversion,
    /// Its stored owner.
    EphemeralOwner,
    /// A session's timeout.
    Timeout,
}

impl Field {
    pub(super) const CONTENT: &[Field] = &[Field::Data, Field::Acl];
    /// All but the first and the last.
    pub(super) const OF_NODES: &[Field] =
        Field::VARIANTS.split_at(Field::Timeout as usize).0.split_at(1).1;

    /// Its name in snake case.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn is_same(self, a: Node<'_>, b: Node<'_>) -> bool {
        let (x, y) = (a.stat(), b.stat());
        match self {
            Field::Exists | Field::Timeout => true,
            Field::Data => a.data() == b.data(),
            Field::Acl => a.acl() == b.acl(),
            Field::Czxid => x.czxid == y.czxid,
            Field::Mzxid => x.mzxid == y.mzxid,
            Field::Pzxid => x.pzxid == y.pzxid,
            Field::Ctime => x.ctime == y.ctime,
            Field::Mtime => x.mtime == y.mtime,
            Field::Version => x.version == y.version,
            Field::Cversion => x.cversion == y.cversion,
            Field::Aversion => x.aversion == y.aversion,
            Field::EphemeralOwner => x.ephemeral_owner == y.ephemeral_owner,
        }
    }
}
