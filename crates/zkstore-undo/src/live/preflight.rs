//! Finding out what the server would refuse, before anything is written. Each request that it sends is built
//! so that it must fail, and the way in which it fails gives the answer.

use std::collections::HashSet;

use zkstore_format::error_code as code;
use zkstore_format::{Acl, AclBuf, Lifetime};
use zkstore_net::client::{MultiFailure, Request, Session, Write};

use super::batches::{self, MultiBatch, MultiSize};
use super::hold::{self, OwnLogin};
use super::link::{AttemptError, Link};
use crate::present::{Present, PresentNode};
use crate::{Action, Difference, Error, Plan};

/// Any server takes a request of this size.
const SURELY_FITS: usize = 512;

/// Refuses what the plan alone shows to be unsafe.
pub(super) fn check_plan(plan: &Plan<'_>) -> Result<(), Error> {
    for (node, (line, present)) in plan.lines.iter().zip(&plan.present).enumerate() {
        if let Some(at) =
            present.found().filter(|found| !found.is_held).and_then(PresentNode::held_for)
        {
            return Err(Error::Unfinished { path: line.path.to_vec(), at });
        }
        let gets_old_names =
            || plan.new_children(node).any(|child| plan.old(child).has_sequential_name());
        if matches!(present, Present::Unreadable) && plan.options.counters && gets_old_names() {
            return Err(Error::Denied {
                path: line.path.to_vec(),
                action: "read it, to check its sequence counter",
            });
        }
    }
    Ok(())
}

/// Returns the largest size of a batch that the server takes, which is at most `limit`.
pub(super) fn check(
    link: &mut Link,
    plan: &Plan<'_>,
    limit: MultiSize,
) -> Result<MultiSize, AttemptError> {
    check_kinds(link.session()?, plan)?;
    check_permissions(link.session()?, plan)?;
    let (limit, batches) = fit_batches(link, plan, limit)?;
    if let Some(held) = batches.iter().flat_map(MultiBatch::held_nodes).next() {
        check_key(link, plan, held)?;
    }
    Ok(limit)
}

fn check_kinds(session: &mut Session, plan: &Plan<'_>) -> Result<(), AttemptError> {
    let new = || plan.lines.iter().filter(|line| line.action == Action::Create);
    let container = new().find(|line| line.lifetime == Lifetime::Container);
    let ttl = new().find(|line| matches!(line.lifetime, Lifetime::Ttl { .. }));
    for (line, why) in [
        (container, "it is a container, and a server before 3.5 has none"),
        (
            ttl,
            "it has a time to live, and the server runs without zookeeper.extendedTypesEnabled=true",
        ),
    ] {
        let Some(line) = line else { continue };
        // No node may have an empty ACL.
        let (path, lifetime, acl) = (line.path, line.lifetime, AclBuf::from_iter([]));
        let create = Write::Create { path, data: None, acl: acl.as_acl(), lifetime };
        if session.call(&Request::Write(create))?.code == code::UNIMPLEMENTED {
            return Err(Error::Unsupported { path: path.to_vec(), why }.into());
        }
    }
    Ok(())
}

/// Tries each permission once for each ACL that the present nodes have.
fn check_permissions(session: &mut Session, plan: &Plan<'_>) -> Result<(), AttemptError> {
    let mut tried = HashSet::new();
    for (node, line) in
        plan.lines.iter().enumerate().filter(|(_, line)| line.action != Action::Create)
    {
        let sets_acl = matches!(line.action, Action::Overwrite(Difference { acl: true, .. }));
        let needs = batches::needs(plan, node) | if sets_acl { hold::ADMIN } else { 0 };
        let acl = plan.present[node].found().map(|found| found.acl.as_acl());
        for permission in [hold::CREATE, hold::DELETE, hold::WRITE, hold::ADMIN] {
            let is_in_doubt = needs & permission != 0
                && acl.is_none_or(|acl| !hold::lets_anyone(acl, permission))
                && tried.insert((acl.ok_or(plan.old(node).acl.as_acl()), permission));
            if is_in_doubt && is_denied(session, plan, node, permission)? {
                return Err(denied(line.path, permission).into());
            }
        }
    }
    Ok(())
}

pub(super) fn denied(path: &[u8], permission: i32) -> Error {
    let action = match permission {
        hold::CREATE => "create children",
        hold::DELETE => "create and delete a child, which advances its counter",
        hold::WRITE => "set its value",
        _ => "set its ACL",
    };
    Error::Denied { path: path.to_vec(), action }
}

fn is_denied(
    session: &mut Session,
    plan: &Plan<'_>,
    node: usize,
    permission: i32,
) -> Result<bool, AttemptError> {
    let (old, child) = (plan.old(node), batches::step_path(&plan.old(node).path));
    let [create, delete] = batches::step(&child);
    let set = Write::SetData { path: &old.path, data: None, version: 0 };
    let code = match permission {
        hold::CREATE => try_multi(session, &[create, create])?.code,
        hold::DELETE => try_multi(session, &[create, delete, delete])?.code,
        hold::WRITE => try_multi(session, &[set, set])?.code,
        _ => {
            let (path, acl) = (&*old.path, old.acl.as_acl());
            session.call(&Request::SetAcl { path, acl, version: i32::MIN })?.code
        }
    };
    Ok(code == code::NO_AUTH)
}

/// Makes sure that the entry in a temporary ACL lets us in, so that we never lock ourselves out.
fn check_key(link: &mut Link, plan: &Plan<'_>, held: usize) -> Result<(), AttemptError> {
    let Some(mut key) = link.key.clone() else {
        let why = "it needs a temporary ACL, and the server has no digest authentication";
        return Err(Error::Unsupported { path: plan.old(held).path.to_vec(), why }.into());
    };
    let mut existing = held;
    while plan.lines[existing].action == Action::Create {
        existing = plan.old(existing).parent;
    }
    if !opens(link.session()?, &key, &plan.old(existing).path)? {
        key.id = None;
        link.key = Some(key);
    }
    Ok(())
}

fn opens(session: &mut Session, key: &OwnLogin, parent: &[u8]) -> Result<bool, AttemptError> {
    let (locked, acl) = (batches::step_path(parent), AclBuf::from_iter([key.entry()]));
    let inside = batches::step_path(&locked);
    let create =
        |path, acl| Write::Create { path, data: None, acl, lifetime: Lifetime::Persistent };
    let enter = create(&inside, Acl::OPEN);
    let failure = try_multi(session, &[create(&locked, acl.as_acl()), enter, enter])?;
    Ok(failure != MultiFailure { write: 1, code: code::NO_AUTH })
}

/// The last of `writes` repeats the one before it, and so cannot succeed.
fn try_multi(session: &mut Session, writes: &[Write<'_>]) -> Result<MultiFailure, AttemptError> {
    let mut multi = Vec::new();
    writes.iter().for_each(|write| write.add_to_multi(&mut multi));
    let failure = session.call(&Request::Multi(&multi))?.failure()?;
    Ok(failure.ok_or(zkstore_net::client::SessionError::Garbled)?)
}

/// A server does not tell its `jute.maxbuffer`. It only hangs up on a request that is larger.
fn fit_batches(
    link: &mut Link,
    plan: &Plan<'_>,
    mut limit: MultiSize,
) -> Result<(MultiSize, Vec<MultiBatch>), AttemptError> {
    // The other members must take the transaction too, which can be larger than the request.
    let needed = |batch: &&MultiBatch| batch.request_len() * if batch.is_least() { 1 } else { 2 };
    loop {
        let batches = batches::split(plan, limit);
        let Some(largest) = batches.iter().max_by_key(needed) else { return Ok((limit, batches)) };
        if takes(link, needed(&largest))? {
            return Ok((limit, batches));
        }
        if largest.is_least() {
            let path = plan.old(largest.jobs[0].node).path.to_vec();
            return Err(Error::TooLarge { path, bytes: largest.request_len() }.into());
        }
        limit.bytes = largest.size.bytes / 2;
    }
}

fn takes(link: &mut Link, len: usize) -> Result<bool, AttemptError> {
    if len <= SURELY_FITS {
        return Ok(true);
    }
    // A connection may also break by chance.
    for _ in 0..3 {
        if link.session()?.call(&Request::Padded(len)).is_ok() {
            return Ok(true);
        }
        link.hang_up();
    }
    Ok(false)
}
