use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use globset::{Glob, GlobBuilder, GlobSet};
use zkstore::SessionId;
use zkstore::format::Lifetime::{self, Container, Ephemeral, Persistent, Ttl};
use zkstore::inspect::{AclPattern, Query, find};

use super::node_list::NodeList;
use crate::args::{
    NodePath, SearchArgs, SourceArgs, StateArgs, Time, bad_glob, glob, one_of, session, size,
};
use crate::decoder::ValueDecoder;
use crate::failure::{Exit, Failure};
use crate::output::{Output, say, text};

const KINDS: [Lifetime; 4] = [Persistent, Ephemeral(SessionId(0)), Container, Ttl { millis: 0 }];

/// Find nodes by name, value, ACL, lifetime, owner, size or age
///
/// It prints the nodes that meet all the conditions. It exits 0 also if there are none.
#[derive(Debug, Args)]
#[command(after_help = "Examples:
  zkstore find /var/lib/zookeeper --contains db-1.example.com
  zkstore find /var/lib/zookeeper /kafka --acl world:anyone:w
  zkstore find /var/lib/zookeeper --name '*lock-*' --older-than 1h --long")]
pub(crate) struct Find {
    #[command(flatten)]
    source: SourceArgs,

    /// Search this node and all below it
    #[arg(value_name = "PATH", default_value = "/")]
    top: NodePath,

    /// Go at most N levels below PATH
    #[arg(long, value_name = "N")]
    depth: Option<usize>,

    /// Add each node's size, children, version, time of last change, owner and ACL
    #[arg(short, long)]
    long: bool,

    #[command(flatten)]
    state: StateArgs,

    #[command(flatten)]
    conditions: ConditionArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Conditions")]
struct ConditionArgs {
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
    #[arg(value_parser = one_of(KINDS.map(|kind| (text::lifetime_name(kind), kind, ""))))]
    lifetime: Vec<Lifetime>,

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

impl Find {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let decoder = Arc::new(ValueDecoder::new(self.state.limits()));
        let (query, search) = (self.query()?, self.conditions.search.search(&decoder)?);
        let may_match =
            search.clone().map(|search| move |value: Option<&[u8]>| search.may_match(value));
        let source = self.source.open(self.state.need()?)?;
        let restored =
            self.state.restore(&source, query.selection(self.top.as_bytes(), may_match))?;
        // It does not repeat the pattern, in which someone may have typed a password.
        if query.grants.iter().any(|pattern| pattern.may_be_mistyped(&restored.tree)) {
            say::warning("no ACL in this tree names the identity that you gave to --acl");
            say::hint(
                "a pattern is SCHEME[:ID[:PERMISSIONS]]. For a digest, give only the user's name",
            );
        }
        let mut list = NodeList::new(true, self.long, self.state.zone.clock());
        let searched = find(self.top.find(&restored.tree)?, &query, |path, node| {
            if search.as_ref().is_none_or(|search| search.matches(path, node.data())) {
                list.add(path, node, out).map_err(Some)?;
            }
            if out.is_closed() { Err(None) } else { Ok(()) }
        });
        searched.err().flatten().map_or_else(|| list.finish(out), Err)?;
        out.flush()?;
        Ok(decoder.exit())
    }

    fn query(&self) -> Result<Query> {
        let (args, zone, mut query) = (&self.conditions, &self.state.zone, Query::default());
        (query.names, query.paths) = (GlobSet::new(&args.name)?, GlobSet::new(&args.path)?);
        (query.grants, query.lifetimes) = (args.acl.clone(), args.lifetime.clone());
        (query.owners, query.depth) = (args.owner.clone(), self.depth);
        let sizes = args.min_size.unwrap_or(0)..=args.max_size.unwrap_or(u64::MAX);
        query.sizes = Some(not_empty(sizes, "--min-size and --max-size")?);
        let children = args.min_children.unwrap_or(0)..=args.max_children.unwrap_or(u64::MAX);
        query.children = Some(not_empty(children, "--min-children and --max-children")?);
        let first = zone.optional_millis(args.newer_than)?.unwrap_or(i64::MIN);
        let last = zone.optional_millis(args.older_than)?.map_or(i64::MAX, |end| end - 1);
        query.times = Some(not_empty(first..=last, "--newer-than and --older-than")?);
        Ok(query)
    }
}

fn not_empty<T: PartialOrd>(range: RangeInclusive<T>, flags: &str) -> Result<RangeInclusive<T>> {
    if range.is_empty() {
        bail!(Failure::usage(format!("no node can meet both {flags}")).advise("swap their values"));
    }
    Ok(range)
}

fn name_glob(text: &str) -> Result<Glob, String> {
    if text.contains('/') {
        return Err("a name has no /; to match whole paths, use --path".into());
    }
    GlobBuilder::new(text).backslash_escape(true).build().map_err(bad_glob)
}
