use zkstore_format::{OpCode, Printable};

/// Why nodes make no tree, or a transaction cannot be applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The first node is not the root.
    #[error("the root must be the first node")]
    NoRoot,
    /// The node at this path comes before its parent, or has none.
    #[error("the node {} has no parent before it", Printable(.0))]
    NoParent(Vec<u8>),
    /// Two nodes have this path.
    #[error("the node {} is there twice", Printable(.0))]
    Duplicate(Vec<u8>),
    /// A partial tree needs its nodes depth first, and each of them once.
    #[error("the nodes do not come depth first, and once each")]
    NotDepthFirst,
    /// The subtrees at these paths have quotas, and cannot be measured unless their tops are selected.
    #[error("the selection lacks the top of a subtree that has a quota")]
    QuotasNotSelected(Vec<Vec<u8>>),
    /// The tree is partial, and may lack a node that the transaction needs.
    #[error("the transaction needs a node that was not selected")]
    NotSelected,
    /// The effect of this type of transaction is not known.
    #[error("a transaction of type {0} cannot be applied")]
    UnknownOp(OpCode),
    /// The transaction has more bytes than a log can hold in one record.
    #[error("a transaction of 4 GiB or more cannot be applied")]
    TooLarge,
}
