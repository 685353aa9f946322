use zkstore_format::Lifetime;
use zkstore_tree::Node;

/// The kinds of node that not every release knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NodeKind {
    Container,
    Ttl,
    /// A node with a time to live, as only 3.5.3 marked it.
    TtlOf353,
}

impl NodeKind {
    pub(crate) fn of(node: Node<'_>) -> Option<NodeKind> {
        match node.lifetime() {
            Lifetime::Container => Some(NodeKind::Container),
            ttl @ Lifetime::Ttl(_) if ttl.to_owner() == node.stat().ephemeral_owner => {
                Some(NodeKind::Ttl)
            }
            Lifetime::Ttl(_) => Some(NodeKind::TtlOf353),
            _ => None,
        }
    }

    pub(super) fn plural(self) -> &'static str {
        match self {
            NodeKind::Container => "containers",
            NodeKind::Ttl => "nodes with a time to live",
            NodeKind::TtlOf353 => {
                "the nodes that 3.5.3 gave a time to live (unless zookeeper.emulate353TTLNodes is on)"
            }
        }
    }
}
