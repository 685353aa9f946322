//! The nodes to bring back.

use std::collections::HashSet;
use std::iter::successors;
use std::ops::Range;

use zkstore_format::{Acl, AclBuf, Lifetime, Stat, Zxid, path};
use zkstore_restore::{Options, Source};
use zkstore_tree::{Node, Order, Selection, Tree};

use crate::Error;
use crate::later::{LaterChanges, PathHistory};
use crate::witness::Witnesses;

/// Room on each level near the root for the nodes by which a cluster is recognised.
const BYTES_FOR_WITNESSES: usize = 1 << 20;

/// A subtree as it was at one point, at the path where it is to be put.
#[derive(Debug)]
pub struct Subtree {
    /// Depth first: the root, the other ancestors of the top, the top, and all below it.
    pub(crate) nodes: Vec<OldNode>,
    pub(crate) top: usize,
    pub(crate) is_moved: bool,
    pub(crate) witnesses: Witnesses,
    at: Zxid,
    logs_end: Zxid,
    has_gaps: bool,
}

#[derive(Debug)]
pub(crate) struct OldNode {
    /// Where it is to be put.
    pub(crate) path: Box<[u8]>,
    /// The root is its own parent.
    pub(crate) parent: usize,
    /// The index after that of its last descendant.
    pub(crate) end: usize,
    pub(crate) data: Option<Box<[u8]>>,
    pub(crate) acl: AclBuf,
    pub(crate) lifetime: Lifetime,
    /// `None` for an ancestor that only the new path needs.
    pub(crate) stat: Option<Stat>,
    /// What became of it at its old path, up to the end of the logs.
    pub(crate) fate: PathHistory,
}

impl Subtree {
    /// Copies the subtree at `from` out of `then`, which is a state that was restored from `source`.
    /// It is to be put at `to`, or else where it was.
    ///
    /// It reads the logs after that state, since sequential names may have been issued there. Of the
    /// options, only the limits count.
    pub fn read(
        source: &Source,
        then: &Tree,
        from: &[u8],
        to: Option<&[u8]>,
        options: &Options,
    ) -> Result<Subtree, Error> {
        Subtree::check_paths(from, to)?;
        let top = then
            .get(from)
            .ok_or_else(|| Error::NoSuchNode { path: from.to_vec(), at: then.zxid() })?;
        let (from, to) = (path::stored(from), path::stored(to.unwrap_or(from)));

        let mut witnesses = Witnesses::of(then, top);
        let is_wanted = |path: &[u8]| path::is_within(path, from) || path::is_within(to, path);
        let later =
            LaterChanges::read(source, then, options, is_wanted, |txn| witnesses.hear(txn))?;

        let mut copier = Copier { nodes: Vec::new(), later: &later, acls: HashSet::new() };
        copier.add_ancestors(then, top, to)?;
        let top_index = copier.nodes.len();
        copier.add_subtree(top, from, to)?;
        let mut nodes = copier.nodes;
        for index in (1..nodes.len()).rev() {
            let OldNode { parent, end, .. } = nodes[index];
            nodes[parent].end = nodes[parent].end.max(end);
        }
        Ok(Subtree {
            nodes,
            top: top_index,
            is_moved: from != to,
            witnesses,
            at: then.zxid(),
            logs_end: later.end,
            has_gaps: later.has_gaps,
        })
    }

    /// What a partial tree must hold to be given to [`Subtree::read`], or to a [`Plan`](crate::Plan) for it.
    pub fn selection(from: &[u8], to: Option<&[u8]>) -> Selection {
        Selection::default()
            .subtree(from)
            .subtree(to.unwrap_or(from))
            .top_levels(BYTES_FOR_WITNESSES)
    }

    /// Refuses the paths that [`Subtree::read`] would refuse, with no need for a restore.
    pub fn check_paths(from: &[u8], to: Option<&[u8]>) -> Result<(), Error> {
        let refuse = |path: &[u8], why| Error::BadPath { path: path.to_vec(), why };
        if let Some(to) = to {
            path::validate(to).map_err(|why| refuse(to, why))?;
        }
        match [from].into_iter().chain(to).find(|path| path::is_within(path, path::SYSTEM)) {
            Some(path) => Err(refuse(path, "the nodes under /zookeeper belong to the server")),
            None => Ok(()),
        }
    }

    /// The zxid of the state that it was taken from.
    pub fn at(&self) -> Zxid {
        self.at
    }

    /// The last transaction up to which the counters were followed.
    pub fn logs_end(&self) -> Zxid {
        self.logs_end
    }

    /// Whether transactions are missing between those two, so that a counter may have gone higher.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// The indexes of the top and all below it.
    pub(crate) fn members(&self) -> Range<usize> {
        self.top..self.nodes.len()
    }

    pub(crate) fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let within = move |index: usize| (index < self.nodes[parent].end).then_some(index);
        successors(within(parent + 1), move |&child| within(self.nodes[child].end))
    }
}

impl OldNode {
    pub(crate) fn has_sequential_name(&self) -> bool {
        path::before_sequence_number(&self.path).is_some()
    }

    /// What kind of node is at its path now, if the files tell. A client cannot see that.
    pub(crate) fn kind_created_at(&self, czxid: Zxid) -> Option<Lifetime> {
        let original = self.stat.map(|stat| (stat.czxid, self.lifetime));
        [original, self.fate.successor]
            .into_iter()
            .flatten()
            .find(|&(zxid, _)| zxid == czxid)
            .map(|(_, kind)| kind)
    }

    pub(crate) fn is_ephemeral(&self) -> bool {
        matches!(self.lifetime, Lifetime::Ephemeral(_))
    }
}

struct Copier<'a> {
    nodes: Vec<OldNode>,
    later: &'a LaterChanges,
    /// A million nodes share a handful.
    acls: HashSet<AclBuf>,
}

impl Copier<'_> {
    fn add_ancestors(&mut self, then: &Tree, top: Node<'_>, to: &[u8]) -> Result<(), Error> {
        for (end, _) in to.iter().enumerate().filter(|&(_, &byte)| byte == b'/') {
            let (path, parent) = (&to[..end], self.nodes.len().saturating_sub(1));
            match then.get(path).filter(|old| !matches!(old.lifetime(), Lifetime::Ephemeral(_))) {
                Some(old) => self.add(old, path, path, parent)?,
                None => {
                    // The subtree is to be as well guarded as it was.
                    let guard = top.parent().unwrap_or(top);
                    let acl = self.share(guard.acl(), &guard.path())?;
                    self.nodes.push(OldNode {
                        path: path.into(),
                        parent,
                        end: self.nodes.len() + 1,
                        data: Some(Box::default()),
                        acl,
                        lifetime: Lifetime::Persistent,
                        stat: None,
                        fate: PathHistory::default(),
                    });
                }
            }
        }
        Ok(())
    }

    fn add_subtree(&mut self, top: Node<'_>, from: &[u8], to: &[u8]) -> Result<(), Error> {
        let mut ancestors = vec![self.nodes.len().saturating_sub(1)];
        let (mut walk, mut old_path) = (top.walk(Order::ByName), Vec::new());
        while let Some((path, old)) = walk.next_node() {
            path::stored(path).clone_into(&mut old_path);
            let new_path = [to, &old_path[from.len()..]].concat();
            if old_path == path::SYSTEM {
                walk.skip_children();
                continue;
            }
            Subtree::check_paths(&new_path, None)?;
            ancestors.truncate(walk.depth() + 1);
            ancestors.push(self.nodes.len());
            self.add(old, &old_path, &new_path, ancestors[walk.depth()])?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        old: Node<'_>,
        old_path: &[u8],
        new_path: &[u8],
        parent: usize,
    ) -> Result<(), Error> {
        let (fate, acl) = (self.later.fate(old_path), self.share(old.acl(), old_path)?);
        self.nodes.push(OldNode {
            path: path::shown(new_path).into(),
            parent,
            end: self.nodes.len() + 1,
            data: old.data().map(Box::from),
            acl,
            lifetime: old.lifetime(),
            stat: Some(old.stat()),
            fate: PathHistory { counter: old.stat().cversion.max(fate.counter), ..fate },
        });
        Ok(())
    }

    fn share(&mut self, acl: Option<Acl<'_>>, path: &[u8]) -> Result<AclBuf, Error> {
        let acl = acl.ok_or_else(|| Error::MissingAcl(path::shown(path).to_vec()))?;
        let shared = self.acls.get(acl.as_bytes()).cloned().unwrap_or_else(|| acl.into());
        self.acls.insert(shared.clone());
        Ok(shared)
    }
}
