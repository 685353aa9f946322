use crate::jute::Put;
use crate::{Create, CreateKind, Element, Error, Op, OpCode, Part, Reader, Txn};

impl Txn<'_> {
    /// Appends the transaction as a record's payload.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_i64(self.header.session.0);
        out.put_i32(self.header.cxid);
        out.put_u64(self.header.zxid.0);
        out.put_i64(self.header.time);
        out.put_i32(self.op.code().0);
        put_body(&self.op, out);
        if let Some(digest) = self.digest {
            out.put_i32(digest.version);
            out.put_u64(digest.value);
        }
        out.extend_from_slice(self.spare);
    }
}

impl<'a> Element<'a> for Part<'a> {
    fn decode(input: &mut Reader<'a>) -> Result<Self, Error> {
        let (code, mut body) = (OpCode(input.i32()?), Reader::new(input.string()?));
        Ok(Part { op: super::decode::node_op(code, &mut body)?, spare: body.rest() })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.put_i32(self.op.code().0);
        out.put_sized(|out| {
            put_body(&self.op, out);
            out.extend_from_slice(self.spare);
        });
    }
}

fn put_body(op: &Op<'_>, out: &mut Vec<u8>) {
    match *op {
        Op::Create(create) => put_create(&create, out),
        Op::Delete { path } | Op::DeleteContainer { path } => out.put_string(path),
        Op::SetData(set) | Op::Reconfig(set) => {
            out.put_string(set.path);
            out.put_buffer(set.data);
            out.put_i32(set.version);
        }
        Op::SetAcl { path, acl, version } => {
            out.put_string(path);
            out.extend_from_slice(acl.as_bytes());
            out.put_i32(version);
        }
        Op::Check { path, version } => {
            out.put_string(path);
            out.put_i32(version);
        }
        Op::Multi(parts) => out.extend_from_slice(parts.as_bytes()),
        Op::CreateSession { timeout } => out.put_i32(timeout),
        Op::CloseSession { paths: Some(paths) } => out.extend_from_slice(paths.as_bytes()),
        Op::CloseSession { paths: None } => {}
        Op::Error { code } => out.put_i32(code),
        Op::Unknown { body, .. } => out.extend_from_slice(body),
    }
}

fn put_create(create: &Create<'_>, out: &mut Vec<u8>) {
    out.put_string(create.path);
    out.put_buffer(create.data);
    out.extend_from_slice(create.acl.as_bytes());
    if let CreateKind::Create { ephemeral } | CreateKind::Create2 { ephemeral } = create.kind {
        out.push(ephemeral.into());
    }
    match (create.parent_cversion, create.kind) {
        (None, CreateKind::Create { .. }) => {}
        (cversion, _) => out.put_i32(cversion.unwrap_or(-1)),
    }
    if let CreateKind::Ttl { millis } = create.kind {
        out.put_i64(millis);
    }
}
