//! A transaction, for scripts and for people.

use std::fmt;

use zkstore::SessionId;
use zkstore::format::{Op, Txn};
use zkstore::inspect::error_name;

use super::human::Span;
use super::{Object, shapes, text};

pub(crate) fn keys(line: &mut Object<'_>, txn: &Txn<'_>) {
    let header = &txn.header;
    line.hex("zxid", header.zxid.0).number("time", header.time);
    line.hex("session", header.session.0 as u64).number("cxid", header.cxid);
    op_keys(line, &txn.op, header.session);
    if let Some(digest) = txn.tree_digest() {
        line.hex("digest", digest);
    }
}

fn op_keys(line: &mut Object<'_>, op: &Op<'_>, session: SessionId) {
    match op.code().name() {
        Some(name) => line.text("type", name),
        None => line.display("type", op.code()),
    };
    if let Some(path) = op.path() {
        line.bytes("path", Some(path));
    }
    match *op {
        Op::Create(create) => {
            shapes::acl(line.bytes("data", create.data), Some(create.acl));
            shapes::lifetime(line, create.kind.lifetime(session));
            if let Some(cversion) = create.parent_cversion {
                line.number("parent_cversion", cversion);
            }
        }
        Op::SetData(set) | Op::Reconfig(set) => {
            line.bytes("data", set.data).number("version", set.version);
        }
        Op::SetAcl { acl, version, .. } => shapes::acl(line.number("version", version), Some(acl)),
        Op::Check { version, .. } => _ = line.number("version", version),
        Op::Multi(parts) => {
            line.boolean("failed", op.failed());
            line.objects("ops", parts, |object, part| op_keys(object, &part.op, session));
        }
        Op::CreateSession { timeout } => _ = line.number("timeout", timeout),
        Op::CloseSession { paths: Some(paths) } => _ = line.byte_strings("paths", paths.iter()),
        Op::Error { code } => {
            line.number("code", code).bytes("error", error_name(code).map(str::as_bytes));
        }
        Op::Unknown { body, .. } => _ = line.bytes("body", Some(body)),
        _ => {}
    }
}

/// What follows an operation's type in a line for people. Each piece starts with a space.
pub(crate) fn details(op: &Op<'_>, session: SessionId, full: bool) -> impl fmt::Display {
    fmt::from_fn(move |f| write_details(op, session, full, f))
}

fn write_details(
    op: &Op<'_>,
    session: SessionId,
    full: bool,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    if let Some(path) = op.path() {
        write!(f, " {}", text::safe(path))?;
    }
    match *op {
        Op::Create(create) => {
            let traits = text::traits(Some(create.kind.lifetime(session)), Some(create.acl));
            write!(f, " {}{traits}", text::value(create.data, full))
        }
        Op::SetData(set) | Op::Reconfig(set) => {
            write!(f, " {} v{}", text::value(set.data, full), set.version)
        }
        Op::SetAcl { acl, version, .. } => write!(f, " {} v{version}", text::acl(Some(acl))),
        Op::Check { version, .. } => write!(f, " v{version}"),
        // This goes one level down at most: a multi within a multi is an unknown operation.
        Op::Multi(parts) => {
            f.write_str(if op.failed() { " failed:" } else { "" })?;
            for (index, part) in parts.iter().enumerate() {
                write!(f, "{} {}", if index == 0 { "" } else { ";" }, part.op.code())?;
                write_details(&part.op, session, full, f)?;
            }
            Ok(())
        }
        Op::CreateSession { timeout } => write!(f, " timeout {}", Span(timeout.into())),
        Op::CloseSession { paths: Some(paths) } => {
            paths.iter().enumerate().try_for_each(|(index, path)| {
                write!(f, "{} {}", if index == 0 { " deletes" } else { "," }, text::safe(path))
            })
        }
        Op::Error { code } => write!(f, " {} ({code})", error_name(code).unwrap_or("unknown")),
        Op::Unknown { body, .. } => write!(f, " {}", text::value(Some(body), full)),
        _ => Ok(()),
    }
}
