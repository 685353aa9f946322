//! Arguments that several commands share.

mod access;
pub(crate) mod duration;
mod filter;
mod limits;
mod locate;
mod node_path;
mod out;
mod point;
mod secrets;
mod server;
mod source;
mod state;
mod time;
mod values;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use zkstore::SessionId;
use zkstore::retention::Policy;

pub(crate) use access::{AccessArgs, archive_settings, writers_settings};
pub(crate) use filter::{FilterArgs, bad_glob, glob};
pub(crate) use limits::{LimitArgs, size};
pub(crate) use node_path::NodePath;
pub(crate) use out::{CompressArg, ForServerArgs, TrailerArg, new_dir};
pub(crate) use point::Point;
pub(crate) use secrets::{TlsArgs, read_secret_file};
pub(crate) use server::{JvmArgs, ServerArgs};
pub(crate) use source::{Need, SourceArgs, open_archive, open_peer, warn_of_gaps};
pub(crate) use state::StateArgs;
pub(crate) use time::{Time, ZoneArgs};
pub(crate) use values::{SearchArgs, ValueArgs};

/// Hex, or else decimal, as Kafka and ClickHouse print it. A real id has too many digits to be both.
pub(crate) fn session(text: &str) -> Result<SessionId, &'static str> {
    let unsigned = || text.parse::<u64>().map(|id| id as i64);
    let decimal = || text.parse::<i64>().or_else(|_| unsigned()).map(SessionId);
    text.parse().or_else(|_| decimal()).map_err(
        |_| "a session id is hex, such as 0x10000094df60003, or decimal, such as 72057634000535555",
    )
}

pub(crate) fn policy(text: &str) -> Result<Policy, String> {
    let count = text
        .parse()
        .map_err(|_| format!("the count must be a whole number, at least {}", Policy::MIN_COUNT))?;
    Policy::keep(count).map_err(|error| error.to_string())
}

/// Parses one of some names. With each comes its value, and its help unless that is empty.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T, &'static str); N],
) -> impl TypedValueParser<Value = T> {
    let value = move |typed| choices.iter().find(|(name, ..)| *name == typed).map(|it| it.1);
    let names = choices
        .map(|(name, _, help)| PossibleValue::new(name).help((!help.is_empty()).then_some(help)));
    PossibleValuesParser::new(names)
        .try_map(move |typed: String| value(typed).ok_or("no such choice"))
}
