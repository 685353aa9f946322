use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use zkstore_format::Zxid;

/// Where a [`Tailer`](crate::Tailer) has come to. Keep it as text, and give it to a later one.
///
/// It has the last transaction's checksum too, so that a history which was rolled back and has grown
/// again is not taken for the old one. One that is made from a bare [`Zxid`] cannot show that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bookmark {
    pub(super) zxid: Zxid,
    pub(super) checksum: Option<u32>,
}

impl Bookmark {
    /// The last transaction that was given.
    pub fn zxid(&self) -> Zxid {
        self.zxid
    }
}

impl From<Zxid> for Bookmark {
    fn from(zxid: Zxid) -> Bookmark {
        Bookmark { zxid, checksum: None }
    }
}

impl fmt::Display for Bookmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.zxid)?;
        self.checksum.map_or(Ok(()), |checksum| write!(f, "/{checksum:08x}"))
    }
}

impl FromStr for Bookmark {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Bookmark, ParseIntError> {
        let text = text.trim();
        let Some((zxid, checksum)) = text.split_once('/') else {
            return text.parse::<Zxid>().map(Bookmark::from);
        };
        Ok(Bookmark { zxid: zxid.parse()?, checksum: Some(u32::from_str_radix(checksum, 16)?) })
    }
}
