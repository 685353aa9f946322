//! ZooKeeper's checks on each kind of change to a node, and the change's effect on the overlay.

use std::borrow::Cow;

use zkstore_format::{
    Acl, AclBuf, Create, CreateKind, Lifetime, Op, SetData, Stat, TxnHeader, Zxid, path,
};

use super::effects::{Effect, numbered};
use super::layer::DraftNode;
use super::overlay::Overlay;
use crate::change::Change;
use crate::{NodeSpec, Reason, Refusal, Request};

/// A request on one node that has passed its checks.
pub(super) struct CheckedRequest<'r> {
    /// It lacks only the path, which for a sequential node is not in the request.
    op: Op<'r>,
    path: Cow<'r, str>,
    pub(super) effect: Effect,
}

impl CheckedRequest<'_> {
    pub(super) fn op(&self) -> Op<'_> {
        match self.op {
            Op::Create(create) => Op::Create(Create { path: self.path.as_bytes(), ..create }),
            other => other,
        }
    }
}

impl Overlay<'_> {
    pub(super) fn step<'r>(
        &mut self,
        header: &TxnHeader,
        request: &'r Request,
    ) -> Result<CheckedRequest<'r>, Refusal> {
        let (op, path, node) = match request {
            Request::Create(spec) => return self.create(header, spec),
            Request::SetData { path, data, version } => {
                let (old, data) =
                    (self.existing(path, *version, |stat| stat.version)?, data.as_deref());
                let version = old.stat.version.wrapping_add(1);
                let stat = Stat { version, mzxid: header.zxid, mtime: header.time, ..old.stat };
                let node = self.node(stored(path), data, stat, old.lifetime, old.children);
                self.crcs
                    .push(node.crc.with_stat(&stat, &Change::stat_of_set(header, version)).utf8);
                self.set(stored(path), Some(old), Some(node));
                (Op::SetData(SetData { path: path.as_bytes(), data, version }), path, node)
            }
            Request::SetAcl { path, acl, version } => {
                let old = self.existing(path, *version, |stat| stat.aversion)?;
                let version = old.stat.aversion.wrapping_add(1);
                let node = old.with_stat(Stat { aversion: version, ..old.stat });
                self.set(stored(path), Some(old), Some(node));
                (
                    Op::SetAcl { path: path.as_bytes(), acl: valid_acl(acl, path)?, version },
                    path,
                    node,
                )
            }
            Request::Delete { path, version } => {
                if path::is_builtin(path.as_bytes()) {
                    return Err(
                        Reason::BadArguments("ZooKeeper's own nodes cannot be deleted").about(path)
                    );
                }
                let node = self.existing(path, *version, |stat| stat.version)?;
                if node.children > 0 {
                    return Err(Reason::NotEmpty.about(path));
                }
                self.delete(path.as_bytes(), header.zxid);
                (Op::Delete { path: path.as_bytes() }, path, node)
            }
            Request::Check { path, version } => {
                let node = self.existing(path, *version, |stat| stat.version)?;
                (
                    Op::Check { path: path.as_bytes(), version: node.stat.version.wrapping_add(1) },
                    path,
                    node,
                )
            }
            _ => {
                return Err(Reason::BadArguments("sessions and multis cannot be part of a multi")
                    .about("multi"));
            }
        };
        Ok(CheckedRequest {
            op,
            path: path.into(),
            effect: Effect { stat: node.client_stat(), number: None },
        })
    }

    pub(super) fn delete(&mut self, path: &[u8], zxid: Zxid) {
        self.set(path, self.get(path), None);
        if let Some((parent_path, _)) = path::split(path)
            && let Some(old) = self.get(parent_path)
        {
            let mut parent = old.with_stat(Stat { pzxid: zxid.max(old.stat.pzxid), ..old.stat });
            parent.children -= 1;
            self.set(parent_path, Some(old), Some(parent));
        }
    }

    fn create<'r>(
        &mut self,
        header: &TxnHeader,
        spec: &'r NodeSpec,
    ) -> Result<CheckedRequest<'r>, Refusal> {
        let refuse = |reason: Reason| reason.about(&spec.path);
        let unnumbered = numbered(&spec.path, spec.sequential.then_some(0));
        path::validate(unnumbered.as_bytes()).map_err(|rule| refuse(Reason::BadArguments(rule)))?;
        let (kind, acl) = (
            self.kind_of(spec.lifetime, header).map_err(refuse)?,
            valid_acl(&spec.acl, &spec.path)?,
        );

        let (parent_path, _) =
            path::split(unnumbered.as_bytes()).ok_or_else(|| refuse(Reason::NodeExists))?;
        let old_parent = self.get(parent_path).ok_or_else(|| refuse(Reason::NoNode))?;
        let mut parent = old_parent;
        if matches!(parent.lifetime, Lifetime::Ephemeral(_)) {
            return Err(refuse(Reason::NoChildrenForEphemerals));
        }
        let number = spec.sequential.then_some(parent.stat.cversion);
        let path = numbered(&spec.path, number);
        if self.get(path.as_bytes()).is_some() {
            return Err(Reason::NodeExists.about(path));
        }

        // Once the count has overflowed, replay leaves the parent's stat as it is.
        let cversion = parent.stat.cversion.wrapping_add(1);
        if cversion > parent.stat.cversion {
            parent = parent.with_stat(Stat { cversion, pzxid: header.zxid, ..parent.stat });
        }
        parent.children += 1;
        self.set(parent_path, Some(old_parent), Some(parent));
        let (data, stat) =
            (spec.data.as_deref(), Stat::created(header.zxid, header.time, spec.lifetime));
        let node = self.node(path.as_bytes(), data, stat, spec.lifetime, 0);
        self.crcs.push(node.crc.utf8);
        self.set(path.as_bytes(), None, Some(node));

        let op = Op::Create(Create { path: b"", data, acl, kind, parent_cversion: Some(cversion) });
        Ok(CheckedRequest { op, path, effect: Effect { stat: node.client_stat(), number } })
    }

    fn kind_of(&self, lifetime: Lifetime, header: &TxnHeader) -> Result<CreateKind, Reason> {
        match lifetime {
            Lifetime::Ephemeral(session) if !self.is_open(session) => Err(Reason::SessionExpired),
            Lifetime::Ephemeral(session) if session != header.session => {
                Err(Reason::BadArguments("the ephemerals in a multi must share one session"))
            }
            Lifetime::Ephemeral(_) => Ok(CreateKind::Create { ephemeral: true }),
            Lifetime::Container => Ok(CreateKind::Container),
            Lifetime::Ttl { millis: millis @ 1..=Lifetime::MAX_TTL } => {
                Ok(CreateKind::Ttl { millis })
            }
            Lifetime::Ttl { .. } => {
                Err(Reason::BadArguments("a time to live is from 1 to 2^40 - 1 milliseconds"))
            }
            _ => Ok(CreateKind::Create { ephemeral: false }),
        }
    }

    fn existing(
        &self,
        path: &str,
        required: Option<i32>,
        version_of: fn(&Stat) -> i32,
    ) -> Result<DraftNode, Refusal> {
        path::validate(path.as_bytes()).map_err(|rule| Reason::BadArguments(rule).about(path))?;
        let node = self.get(stored(path)).ok_or_else(|| Reason::NoNode.about(path))?;
        // To ZooKeeper's clients, -1 is any version.
        if required.is_some_and(|version| version != -1 && version != version_of(&node.stat)) {
            return Err(Reason::BadVersion.about(path));
        }
        Ok(node)
    }
}

fn stored(path: &str) -> &[u8] {
    path::stored(path.as_bytes())
}

fn valid_acl<'a>(acl: &'a AclBuf, path: &str) -> Result<Acl<'a>, Refusal> {
    let mut entries = acl.as_acl().iter();
    let is_valid = entries.len() > 0
        && entries.all(|entry| {
            entry.id.is_some() && entry.scheme.is_some_and(|scheme| scheme != b"auth")
        });
    if is_valid { Ok(acl.as_acl()) } else { Err(Reason::InvalidAcl.about(path)) }
}
