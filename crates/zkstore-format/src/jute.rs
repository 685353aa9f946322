//! Jute, ZooKeeper's serialisation: big-endian numbers, and buffers that start with their length.

use crate::{Error, Zxid};

/// The length or count that stands for null.
pub(crate) const NULL: i32 = -1;

/// A cursor over encoded bytes, which the `decode` functions advance.
///
/// After an error its position is unspecified: copy it first to try again with more input.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Starts at the first byte.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader { rest: bytes }
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The bytes read since `earlier` was copied from this reader.
    #[inline]
    pub(crate) fn since(&self, earlier: Reader<'a>) -> &'a [u8] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..len).ok_or(Error::Truncated)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], Error> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Error::Truncated)?;
        self.rest = rest;
        Ok(head)
    }

    /// Reads one byte, which must be 0 or 1.
    #[inline]
    pub fn bool(&mut self) -> Result<bool, Error> {
        match *self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [other] => Err(Error::BadBool(other)),
        }
    }

    /// Reads Java's `int`.
    #[inline]
    pub fn i32(&mut self) -> Result<i32, Error> {
        self.array().map(|bytes| i32::from_be_bytes(*bytes))
    }

    /// Reads Java's `long`.
    #[inline]
    pub fn i64(&mut self) -> Result<i64, Error> {
        self.array().map(|bytes| i64::from_be_bytes(*bytes))
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Result<u64, Error> {
        self.array().map(|bytes| u64::from_be_bytes(*bytes))
    }

    /// Reads a `long` that is a zxid.
    #[inline]
    pub fn zxid(&mut self) -> Result<Zxid, Error> {
        self.u64().map(Zxid)
    }

    /// A length or a count, which may be null.
    #[inline]
    pub(crate) fn length(&mut self) -> Result<Option<usize>, Error> {
        match self.i32()? {
            NULL => Ok(None),
            length @ 0.. => Ok(Some(length as usize)),
            negative => Err(Error::BadLength(negative)),
        }
    }

    /// Reads a buffer or a string, which may be null.
    #[inline]
    pub fn buffer(&mut self) -> Result<Option<&'a [u8]>, Error> {
        self.length()?.map(|len| self.take(len)).transpose()
    }

    /// Reads a buffer or a string that must not be null.
    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8], Error> {
        self.buffer()?.ok_or(Error::UnexpectedNull)
    }
}

/// Appends jute's values to a `Vec<u8>`. A [`Reader`] reads them back.
pub trait Put: AsMut<Vec<u8>> {
    /// Appends Java's `int`.
    #[inline]
    fn put_i32(&mut self, value: i32) {
        self.as_mut().extend_from_slice(&value.to_be_bytes());
    }

    /// Appends Java's `long`.
    #[inline]
    fn put_i64(&mut self, value: i64) {
        self.as_mut().extend_from_slice(&value.to_be_bytes());
    }

    /// Appends a `long` with these bits.
    #[inline]
    fn put_u64(&mut self, value: u64) {
        self.as_mut().extend_from_slice(&value.to_be_bytes());
    }

    /// Appends a buffer or a string, which may be null.
    #[inline]
    fn put_buffer(&mut self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.put_string(bytes),
            None => self.put_i32(NULL),
        }
    }

    /// Appends a buffer or a string that is not null.
    #[inline]
    fn put_string(&mut self, bytes: &[u8]) {
        self.put_i32(encoded_length(bytes.len()));
        self.as_mut().extend_from_slice(bytes);
    }

    /// Writes a buffer whose length is known only once `fill` has run.
    #[inline]
    fn put_sized(&mut self, fill: impl FnOnce(&mut Self)) {
        self.put_i32(0);
        let start = self.as_mut().len();
        fill(self);
        let length = encoded_length(self.as_mut().len() - start);
        self.as_mut()[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
}

impl Put for Vec<u8> {}

/// A length that jute cannot hold becomes one that every reader refuses, never a wrong one.
#[inline]
pub(crate) fn encoded_length(len: usize) -> i32 {
    i32::try_from(len).unwrap_or(i32::MIN)
}
