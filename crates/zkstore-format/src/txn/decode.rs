use crate::{
    Create, CreateKind, Error, List, Op, OpCode, Reader, SessionId, SetData, Txn, TxnDigest,
    TxnHeader, digest,
};

impl<'a> Txn<'a> {
    /// Reads a record's whole payload.
    #[inline(always)]
    pub fn decode(payload: &'a [u8]) -> Result<Txn<'a>, Error> {
        let mut input = Reader::new(payload);
        let (header, code) = TxnHeader::decode(&mut input)?;
        let op = match code {
            OpCode::MULTI => Op::Multi(List::decode(&mut input)?),
            OpCode::CREATE_SESSION => Op::CreateSession { timeout: input.i32()? },
            OpCode::CLOSE_SESSION => Op::CloseSession { paths: closed_paths(&mut input)? },
            _ => node_op(code, &mut input)?,
        };
        let mut digest = None;
        if input.rest().len() >= TxnDigest::LEN {
            digest = Some(TxnDigest { version: input.i32()?, value: input.u64()? });
        }
        Ok(Txn { header, op, digest, spare: input.rest() })
    }
}

impl TxnHeader {
    /// Reads the start of a payload: the header, and the type of the operation that follows.
    #[inline]
    pub fn decode(input: &mut Reader<'_>) -> Result<(TxnHeader, OpCode), Error> {
        let mut fields = Reader::new(input.array::<{ TxnHeader::LEN }>()?);
        let header = TxnHeader {
            session: SessionId(fields.i64()?),
            cxid: fields.i32()?,
            zxid: fields.zxid()?,
            time: fields.i64()?,
        };
        Ok((header, OpCode(fields.i32()?)))
    }
}

/// The operations that can be part of a multi. A multi cannot, so decoding never recurses.
#[inline(always)]
pub(super) fn node_op<'a>(code: OpCode, input: &mut Reader<'a>) -> Result<Op<'a>, Error> {
    Ok(match code {
        OpCode::CREATE | OpCode::CREATE2 | OpCode::CREATE_CONTAINER | OpCode::CREATE_TTL => {
            Op::Create(create(code, input)?)
        }
        OpCode::DELETE => Op::Delete { path: input.string()? },
        OpCode::DELETE_CONTAINER => Op::DeleteContainer { path: input.string()? },
        OpCode::SET_DATA => Op::SetData(set_data(input)?),
        OpCode::RECONFIG => Op::Reconfig(set_data(input)?),
        OpCode::SET_ACL => {
            Op::SetAcl { path: input.string()?, acl: List::decode(input)?, version: input.i32()? }
        }
        OpCode::CHECK => Op::Check { path: input.string()?, version: input.i32()? },
        OpCode::ERROR => Op::Error { code: input.i32()? },
        _ => Op::Unknown { code, body: input.take(input.rest().len())? },
    })
}

#[inline(always)]
fn create<'a>(code: OpCode, input: &mut Reader<'a>) -> Result<Create<'a>, Error> {
    let (path, data, acl) = (input.string()?, input.buffer()?, List::decode(input)?);
    let (kind, parent_cversion) = match code {
        // ZooKeeper 3.3 ends the record before the parent's version.
        OpCode::CREATE => (CreateKind::Create { ephemeral: input.bool()? }, input.i32().ok()),
        OpCode::CREATE2 => (CreateKind::Create2 { ephemeral: input.bool()? }, Some(input.i32()?)),
        OpCode::CREATE_CONTAINER => (CreateKind::Container, Some(input.i32()?)),
        _ => {
            let parent_cversion = input.i32()?;
            (CreateKind::Ttl { millis: input.i64()? }, Some(parent_cversion))
        }
    };
    Ok(Create { path, data, acl, kind, parent_cversion })
}

#[inline(always)]
fn set_data<'a>(input: &mut Reader<'a>) -> Result<SetData<'a>, Error> {
    Ok(SetData { path: input.string()?, data: input.buffer()?, version: input.i32()? })
}

fn closed_paths<'a>(input: &mut Reader<'a>) -> Result<Option<List<'a, &'a [u8]>>, Error> {
    // A lone digest reads like a list of two empty paths, which no session has.
    let rest = input.rest();
    let lone_digest =
        rest.len() == TxnDigest::LEN && rest.starts_with(&digest::VERSION.to_be_bytes());
    if rest.is_empty() || lone_digest {
        return Ok(None);
    }
    List::decode(input).map(Some)
}
