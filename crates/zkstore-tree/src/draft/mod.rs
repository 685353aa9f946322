//! From requests to transactions.

mod checks;
mod effects;
mod layer;
mod overlay;

use zkstore_format::{
    Lifetime, Limits, List, Op, Part, SessionId, Txn, TxnDigest, TxnHeader, Zxid,
};

use crate::{DigestForm, NodeSpec, Reason, Refusal, Request, Tree};
use checks::CheckedRequest;
pub use effects::Effects;
use overlay::Overlay;
pub use overlay::PausedDraft;

/// Turns requests into transactions, with ZooKeeper's checks and the digest after each.
///
/// It leaves the tree alone, yet each request sees the effect of those before it. So a batch can
/// be logged and synced before anything is applied, and no reader sees what a crash could undo.
#[derive(Debug)]
pub struct Draft<'t> {
    overlay: Overlay<'t>,
    digest: Option<DigestForm>,
    limits: Limits,
    /// The last transaction, encoded.
    payload: Vec<u8>,
}

impl<'t> Draft<'t> {
    /// Starts from `tree`. Transactions will carry a digest in this form, if one is given, and be
    /// refused if they are past the `limits`.
    ///
    /// The tree must [keep](Tree::keep_digest_in) its digest in that form.
    pub fn new(tree: &'t Tree, digest: Option<DigestForm>, limits: Limits) -> Self {
        Draft::resume(PausedDraft::default(), tree, digest, limits)
    }

    /// Lets go of the tree, so that planned transactions can be applied to it.
    pub fn pause(self) -> PausedDraft {
        self.overlay.changes
    }

    /// Goes on planning. The tree may have had any number of the planned transactions applied, and
    /// others only after the last of them. Their zxids must rise.
    pub fn resume(
        paused: PausedDraft,
        tree: &'t Tree,
        digest: Option<DigestForm>,
        limits: Limits,
    ) -> Self {
        Draft { overlay: Overlay::new(tree, paused), digest, limits, payload: Vec::new() }
    }

    /// Makes the transaction for `request`, with this zxid and time. A refusal leaves no trace.
    /// It lends the encoded [`Txn`], until the next call.
    pub fn plan(
        &mut self,
        request: &Request,
        zxid: Zxid,
        time: i64,
    ) -> Result<(&[u8], Effects), Refusal> {
        let header =
            TxnHeader { session: session_of(request).unwrap_or_default(), cxid: 0, zxid, time };
        self.overlay.crcs.clear();
        let planned = match request {
            Request::OpenSession(session) => self.open_session(header, session.timeout),
            Request::CloseSession(_) => self.close_session(header),
            Request::Multi(parts) => self.multi(header, parts),
            // ZooKeeper refuses a log with a check of its own.
            Request::Check { .. } => self.multi(header, std::slice::from_ref(request)),
            _ => self.overlay.step(&header, request).and_then(|step| {
                self.encode(header, step.op()).map(|()| Effects::one(step.effect))
            }),
        };
        if planned.is_ok() {
            self.overlay.keep(zxid)
        } else {
            self.overlay.roll_back()
        }
        planned.map(|effects| (&self.payload[..], effects))
    }

    /// What the last plan has worked out, so that [`Batch::push_planned`](crate::Batch::push_planned) need not.
    pub fn crcs(&self) -> &[u32] {
        &self.overlay.crcs
    }

    fn multi(&mut self, header: TxnHeader, parts: &[Request]) -> Result<Effects, Refusal> {
        let mut steps: Vec<CheckedRequest<'_>> = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let step = match part {
                Request::SetAcl { path, .. } => {
                    Err(Reason::BadArguments("a multi cannot set an ACL").about(path))
                }
                _ => self.overlay.step(&header, part),
            };
            steps.push(step.map_err(|refusal| Refusal { part: Some(index), ..refusal })?);
        }
        let ops = steps.iter().map(|step| Part::from(step.op()));
        self.encode(header, Op::Multi(List::build(ops, &mut Vec::new())))?;
        Ok(Effects::many(steps.iter().map(|step| step.effect).collect()))
    }

    fn open_session(&mut self, header: TxnHeader, timeout: i32) -> Result<Effects, Refusal> {
        if Lifetime::from_owner(header.session.0) != Lifetime::Ephemeral(header.session)
            || self.overlay.is_open(header.session)
        {
            return Err(
                Reason::BadArguments("the session id is reserved or in use").about(header.session)
            );
        }
        self.encode(header, Op::CreateSession { timeout })?;
        self.overlay.set_session(header.session, true);
        Ok(Effects::NONE)
    }

    fn close_session(&mut self, header: TxnHeader) -> Result<Effects, Refusal> {
        let is_session =
            Lifetime::from_owner(header.session.0) == Lifetime::Ephemeral(header.session);
        let paths = self.overlay.ephemerals(header.session);
        // Ephemerals that have outlived their session can be cleared this way too.
        if !self.overlay.is_open(header.session) && (paths.is_empty() || !is_session) {
            return Err(Reason::SessionExpired.about(header.session));
        }
        paths.iter().for_each(|path| self.overlay.delete(path, header.zxid));
        let mut buffer = Vec::new();
        let listed = List::build(paths.iter().map(Vec::as_slice), &mut buffer);
        // Only replay over a fuzzy snapshot needs the list, so one that is too long is left out.
        self.encode(header, Op::CloseSession { paths: Some(listed) })
            .or_else(|_| self.encode(header, Op::CloseSession { paths: Some(List::NULL) }))?;
        self.overlay.set_session(header.session, false);
        Ok(Effects::NONE)
    }

    fn encode(&mut self, header: TxnHeader, op: Op<'_>) -> Result<(), Refusal> {
        let digest = self.digest.map(|form| TxnDigest::new(self.overlay.digest().get(form)));
        let txn = Txn { digest, ..Txn::new(header, op) };
        self.payload.clear();
        txn.encode(&mut self.payload);
        let within =
            self.limits.check_record(self.payload.len() as u64).and(self.limits.check_txn(&txn));
        if let Err(cause) = within {
            let subject = op
                .path()
                .map_or(op.code().to_string(), |path| String::from_utf8_lossy(path).into());
            return Err(Reason::TooLarge(cause).about(subject));
        }
        Ok(())
    }
}

/// The session that a request needs in its transaction's header.
fn session_of(request: &Request) -> Option<SessionId> {
    let owner = |request: &Request| match request {
        Request::Create(NodeSpec { lifetime: Lifetime::Ephemeral(session), .. }) => Some(*session),
        _ => None,
    };
    match request {
        Request::OpenSession(session) => Some(session.id),
        Request::CloseSession(session) => Some(*session),
        Request::Multi(parts) => parts.iter().find_map(owner),
        single => owner(single),
    }
}
