//! What a node must be like for `find` to print it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use globset::{Candidate, Glob, GlobBuilder, GlobSet};
use zkstore::SessionId;
use zkstore::format::Lifetime;
use zkstore::tree::{Node, View};

use super::acl_pattern::{AclPattern, FORM};
use crate::args::{SearchArgs, Time, ValueSearch, ZoneArgs, bad_glob, glob, session, size};
use crate::decoder::ValueDecoder;
use crate::failure::Failure;
use crate::output::{say, text};

#[derive(Debug, Args)]
#[command(next_help_heading = "Conditions")]
pub(super) struct ConditionArgs {
    /// Only nodes with such a name, such as '*lock-*' (repeat it to allow more names)
    #[arg(long, value_name = "GLOB", value_parser = name_glob)]
    name: Vec<Glob>,

    /// Only nodes with such a path. * matches within one level, and ** across levels (may be repeated)
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    path: Vec<Glob>,

    #[command(flatten)]
    search: SearchArgs,

    /// Only nodes whose ACL grants this, as SCHEME[:ID[:PERMISSIONS]]: world:anyone:w, digest:alice, 'ip:10.*'
    #[arg(long, value_name = "PATTERN")]
    acl: Vec<AclPattern>,

    /// Only nodes of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    #[arg(value_parser = ["persistent", "ephemeral", "container", "ttl"])]
    lifetime: Vec<String>,

    /// Only the ephemerals of these sessions, in hex or decimal
    #[arg(long, value_name = "SESSION", value_parser = session, value_delimiter = ',')]
    #[arg(allow_negative_numbers = true)]
    owner: Vec<SessionId>,

    /// Only nodes whose stored value has at least this size, such as 512K
    #[arg(long, value_name = "SIZE", value_parser = size)]
    min_size: Option<u64>,

    /// Only nodes whose stored value has at most this size
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,

    /// Only nodes with at least N children
    #[arg(long, value_name = "N")]
    min_children: Option<u64>,

    /// Only nodes with at most N children
    #[arg(long, value_name = "N")]
    max_children: Option<u64>,

    /// Only nodes that were last created or set before this, such as 7d or '2026-03-01 14:05'
    #[arg(long, value_name = "DURATION|TIME")]
    older_than: Option<Time>,

    /// Only nodes that were created or set at this time or later
    #[arg(long, value_name = "DURATION|TIME")]
    newer_than: Option<Time>,
}

pub(super) struct Conditions<'a> {
    args: &'a ConditionArgs,
    names: GlobSet,
    paths: GlobSet,
    sizes: RangeInclusive<u64>,
    children: RangeInclusive<u64>,
    times: RangeInclusive<i64>,
    search: Option<ValueSearch>,
}

impl ConditionArgs {
    pub(super) fn prepare(
        &self,
        zone: &ZoneArgs,
        decoder: &Arc<ValueDecoder>,
    ) -> Result<Conditions<'_>> {
        let (first, end) =
            (zone.optional_millis(self.newer_than)?, zone.optional_millis(self.older_than)?);
        let times = first.unwrap_or(i64::MIN)..=end.map_or(i64::MAX, |end| end - 1);
        let sizes = self.min_size.unwrap_or(0)..=self.max_size.unwrap_or(u64::MAX);
        let children = self.min_children.unwrap_or(0)..=self.max_children.unwrap_or(u64::MAX);
        Ok(Conditions {
            args: self,
            names: GlobSet::new(&self.name)?,
            paths: GlobSet::new(&self.path)?,
            sizes: not_empty(sizes, "--min-size and --max-size")?,
            children: not_empty(children, "--min-children and --max-children")?,
            times: not_empty(times, "--newer-than and --older-than")?,
            search: self.search.search(decoder)?,
        })
    }
}

impl Conditions<'_> {
    /// It does not repeat the pattern, in which someone may have typed a password.
    pub(super) fn warn_of_typing_errors(&self, tree: &View) {
        if self.args.acl.iter().any(|pattern| pattern.may_be_mistyped(tree)) {
            say::warning("no ACL in this tree names the identity that you gave to --acl");
            say::hint(format_args!("{FORM}. For a digest, give only the user's name"));
        }
    }

    /// The search comes last, since it may decompress the value.
    pub(super) fn are_met_by(&self, path: &[u8], node: Node<'_>) -> bool {
        let ConditionArgs { acl, lifetime, owner, .. } = self.args;
        let is_among = |globs: &GlobSet, text: &[u8]| {
            globs.is_empty() || globs.is_match_candidate(&Candidate::from_bytes(text))
        };
        let has_lifetime = |name: &String| name == text::lifetime_name(node.lifetime());
        let is_owned_by = |&session: &SessionId| node.lifetime() == Lifetime::Ephemeral(session);
        self.sizes.contains(&(node.data_len() as u64))
            && self.children.contains(&(node.children().len() as u64))
            && self.times.contains(&node.stat().mtime)
            && (lifetime.is_empty() || lifetime.iter().any(has_lifetime))
            && (owner.is_empty() || owner.iter().any(is_owned_by))
            && is_among(&self.names, node.name())
            && is_among(&self.paths, path)
            && acl.iter().all(|pattern| node.acl().is_some_and(|acl| pattern.is_granted_by(acl)))
            && self.search.as_ref().is_none_or(|search| search.matches(path, node.data()))
    }
}

fn not_empty<T: PartialOrd>(
    range: RangeInclusive<T>,
    flags: &str,
) -> Result<RangeInclusive<T>, Failure> {
    match range.is_empty() {
        true => {
            Err(Failure::usage(format!("no node can meet both {flags}"))
                .advise("swap their values"))
        }
        false => Ok(range),
    }
}

fn name_glob(text: &str) -> Result<Glob, String> {
    if text.contains('/') {
        return Err("a name has no /; to match whole paths, use --path".into());
    }
    GlobBuilder::new(text).backslash_escape(true).build().map_err(bad_glob)
}
