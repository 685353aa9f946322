//! Arguments that several commands share.

mod node_path;
mod source;
mod state;

use zkstore::Zxid;

pub(crate) use node_path::NodePath;
pub(crate) use source::SourceArgs;
pub(crate) use state::StateArgs;

pub(crate) fn zxid(text: &str) -> Result<Zxid, &'static str> {
    text.parse().map_err(|_| "a zxid is hex, such as 0x1a or 1a")
}
