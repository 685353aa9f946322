//! Decoding replies.

use zkstore_format::error_code as code;
use zkstore_format::{Acl, Error, List, Reader, Stat, Zxid};

/// The type of a result in a multi that is an error.
const ERROR: i32 = -1;

/// A server's answer. Read it with the method that fits the request.
#[derive(Debug, Clone, Copy)]
pub struct Reply<'a> {
    pub(super) xid: i32,
    pub(super) zxid: Zxid,
    /// An [error code](code), which is 0 if all is well.
    pub code: i32,
    pub(super) body: Reader<'a>,
}

/// Why a multi changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MultiFailure {
    /// Which of its writes failed.
    pub write: usize,
    /// Its [error code](code).
    pub code: i32,
}

/// A node as a client sees it, with the stat as it is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientNode<'a> {
    /// Its data, or null.
    pub data: Option<&'a [u8]>,
    /// Its metadata, in which `cversion` counts only the creates.
    pub stat: Stat,
    /// How many children it has.
    pub children: usize,
}

impl<'a> Reply<'a> {
    pub(super) fn decode(frame: &'a [u8]) -> Result<Reply<'a>, Error> {
        let mut body = Reader::new(frame);
        Ok(Reply { xid: body.i32()?, zxid: body.zxid()?, code: body.i32()?, body })
    }

    /// The node that was read, or an error code.
    pub fn node(mut self) -> Result<Result<ClientNode<'a>, i32>, Error> {
        if self.code == code::OK { self.decode_node().map(Ok) } else { Ok(Err(self.code)) }
    }

    /// The same for the next read of a multi.
    pub fn next_node(&mut self) -> Result<Result<ClientNode<'a>, i32>, Error> {
        match self.multi_header()? {
            Some(ERROR) => self.body.i32().map(Err),
            Some(_) => self.decode_node().map(Ok),
            None => Err(Error::Truncated),
        }
    }

    /// The ACL that was read, and its version.
    pub fn acl(mut self) -> Result<(Acl<'a>, i32), Error> {
        Ok((List::decode(&mut self.body)?, decode_stat(&mut self.body)?.0.aversion))
    }

    /// Why a multi of writes failed, if it did.
    pub fn failure(mut self) -> Result<Option<MultiFailure>, Error> {
        // It then has an error in the place of every result. Those after the cause say "inconsistent".
        let mut write = 0;
        while !self.body.rest().is_empty() {
            match self.multi_header()? {
                Some(ERROR) => match self.body.i32()? {
                    code::OK | code::RUNTIME_INCONSISTENCY => write += 1,
                    code => return Ok(Some(MultiFailure { write, code })),
                },
                Some(_) if self.code == code::OK => return Ok(None),
                _ => break,
            }
        }
        // With no results, only an error in the header makes sense.
        let failure = MultiFailure { write: 0, code: self.code };
        (self.code != code::OK).then_some(Some(failure)).ok_or(Error::Truncated)
    }

    /// The type of the next result, unless there is no more.
    fn multi_header(&mut self) -> Result<Option<i32>, Error> {
        let (kind, is_end, _code) = (self.body.i32()?, self.body.bool()?, self.body.i32()?);
        Ok((!is_end).then_some(kind))
    }

    fn decode_node(&mut self) -> Result<ClientNode<'a>, Error> {
        let data = self.body.buffer()?;
        let (stat, children) = decode_stat(&mut self.body)?;
        Ok(ClientNode { data, stat, children })
    }
}

fn decode_stat(input: &mut Reader<'_>) -> Result<(Stat, usize), Error> {
    let (czxid, mzxid, ctime, mtime) = (input.zxid()?, input.zxid()?, input.i64()?, input.i64()?);
    let (version, changes, aversion) = (input.i32()?, input.i32()?, input.i32()?);
    let (ephemeral_owner, _data_length) = (input.i64()?, input.i32()?);
    let (children, pzxid) = (input.i32()?, input.zxid()?);
    // Clients are shown creates plus deletes, which overflows long before the counter does.
    let cversion = (changes.wrapping_add(children) as u32 / 2) as i32;
    let stat =
        Stat { czxid, mzxid, ctime, mtime, version, cversion, aversion, ephemeral_owner, pzxid };
    Ok((stat, usize::try_from(children).unwrap_or(0)))
}
