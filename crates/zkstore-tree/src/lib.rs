//! Apache ZooKeeper's data tree: nodes, ACLs, sessions, quotas and the digest.
//!
//! A [`Tree`] starts [fresh](Tree::new) or from a snapshot's nodes ([`TreeBuilder`]), and changes
//! only by [applying](Tree::apply) transactions. Applying checks nothing, because replay over a
//! fuzzy snapshot meets changes that are already there. The checks are in a [`Draft`], which turns
//! [`Request`]s into transactions.
//!
//! [`Tree::freeze`] gives a [`View`] that later changes do not reach. It copies no node, and can be
//! walked on another thread. This crate itself does no I/O and starts no thread. But its caller's
//! threads can hash ahead of it: they fill a [`Batch`] with transactions, or make a [`Hint`] for
//! each node of a snapshot.
//!
//! A tree need not hold every node. A [`PartialBuilder`] builds only a [`Selection`], and adds up the others.
//!
//! ```
//! use zkstore_format::{Acl, Create, CreateKind, Op, Txn, TxnHeader, Zxid};
//! use zkstore_tree::Tree;
//!
//! let mut tree = Tree::new();
//! let before = tree.freeze();
//!
//! let kind = CreateKind::Create { ephemeral: false };
//! let create = Create { path: b"/app", data: Some(b"v1"), acl: Acl::OPEN, kind, parent_cversion: Some(1) };
//! tree.apply(&Txn::new(TxnHeader { zxid: Zxid(1), ..TxnHeader::default() }, Op::Create(create)))?;
//!
//! assert_eq!(tree.get("/app").and_then(|node| node.data()), Some(&b"v1"[..]));
//! assert_eq!(tree.node_count(), before.node_count() + 1);
//! # Ok::<(), zkstore_tree::Error>(())
//! ```

mod acls;
mod anomaly;
mod apply;
mod batch;
mod builder;
mod change;
mod charset;
mod child_pages;
mod crc;
mod digest;
mod draft;
mod error;
mod fingerprint;
mod guesses;
mod hint;
mod home;
mod index;
mod node;
mod node_hash;
mod other_digests;
mod partial;
mod path_hasher;
mod prefetch;
mod quota;
mod request;
mod sessions;
mod storage;
mod tree;
mod view;
mod walk;

pub use anomaly::Anomaly;
pub use batch::{Batch, Step};
pub use builder::TreeBuilder;
pub use charset::DigestForm;
pub use child_pages::ChildPages;
pub use draft::{Draft, Effects, PausedDraft};
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use hint::{Hint, Hinter};
pub use home::Home;
pub use node::{Children, ClientStat, Node};
pub use partial::{Needs, Origin, OriginError, PartialBuilder, Scan, Scanner, Selection, Visitor};
pub use request::{NodeSpec, Outcome, Reason, Refusal, Request};
pub use tree::Tree;
pub use view::View;
pub use walk::{Order, Walk};
pub use zkstore_format::{
    self as format, Acl, AclBuf, Lifetime, Limits, OpCode, SessionId, Stat, Txn, TxnHeader, Zxid,
};
