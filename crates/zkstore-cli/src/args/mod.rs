//! Arguments that several commands share.

pub(crate) mod duration;
mod filter;
mod limits;
mod node_path;
mod out;
mod point;
mod secrets;
mod source;
mod state;
mod time;

use zkstore::Zxid;

pub(crate) use filter::{FilterArgs, glob};
pub(crate) use limits::{LimitArgs, size};
pub(crate) use node_path::NodePath;
pub(crate) use out::{CompressArg, ForServerArgs, TrailerArg, new_dir};
pub(crate) use point::Point;
pub(crate) use secrets::{TlsArgs, read_secret_file};
pub(crate) use source::{Need, SourceArgs, open_archive};
pub(crate) use state::StateArgs;
pub(crate) use time::{Time, ZoneArgs};

pub(crate) fn zxid(text: &str) -> Result<Zxid, &'static str> {
    text.parse().map_err(|_| "a zxid is hex, such as 0x1a or 1a")
}
