//! Arguments that several commands share.

mod filter;
mod limits;
mod node_path;
mod point;
mod source;
mod state;
mod time;

use zkstore::Zxid;

pub(crate) use filter::FilterArgs;
pub(crate) use limits::{LimitArgs, size};
pub(crate) use node_path::NodePath;
pub(crate) use point::Point;
pub(crate) use source::SourceArgs;
pub(crate) use state::StateArgs;
pub(crate) use time::{Time, ZoneArgs};

pub(crate) fn zxid(text: &str) -> Result<Zxid, &'static str> {
    text.parse().map_err(|_| "a zxid is hex, such as 0x1a or 1a")
}
