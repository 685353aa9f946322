//! The whole timeline at once: where its spans meet, and what is missing between them.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use zkstore_format::Zxid;

use super::{Span, Timeline};

/// Transactions that the logs lack, between two that they have.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The missing zxids. If they span epochs, not each of them existed.
    pub zxids: RangeInclusive<Zxid>,
    /// The log in which history goes on.
    pub file: PathBuf,
    /// The place in it.
    pub offset: u64,
    /// Whether a sound snapshot makes them needless.
    pub is_covered: bool,
    /// Whether damaged bytes stand in their place.
    pub is_damage: bool,
}

/// What lies before a span, or after the last.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Join<'a> {
    /// The span that has come furthest so far.
    pub before: Option<&'a Span>,
    pub after: Option<&'a Span>,
    /// Whether damaged bytes may have held something that belongs here.
    pub is_damaged: bool,
}

/// The part of a span that no earlier piece has.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Piece<'a> {
    pub span: &'a Span,
    pub first: Zxid,
}

impl Timeline {
    /// Every join, oldest first.
    pub fn joins(&self) -> Vec<Join<'_>> {
        let mut before: Option<&Span> = None;
        let join = |after: Option<_>| {
            let (last, next) =
                (before.map_or(Zxid::ZERO, |span| span.last), after.map(|span: &Span| span.first));
            let is_open = next.is_none_or(|next| next > last.next());
            let join = Join {
                before,
                after,
                is_damaged: is_open && self.hole_after(last, next).is_some(),
            };
            before = after.filter(|span| before.is_none() || span.last > last).or(before);
            join
        };
        self.spans.iter().map(Some).chain([None]).map(join).collect()
    }

    /// The zxids that are known to be missing at `join`.
    pub(crate) fn missing_at(&self, join: &Join<'_>) -> Option<RangeInclusive<Zxid>> {
        let (last, first) = (join.before?.last, join.after?.first);
        let is_gap = first > last && self.missing_between(last, first).is_some();
        is_gap.then(|| last.next()..=first.previous())
    }

    /// Every logged transaction once, in order, in as few pieces as can be.
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let starting_after = |last: Zxid| {
            let first = self.spans_after(last).first()?.first;
            Some(Piece { span: self.span_up_to(first)?, first })
        };
        let next = |piece: &Piece<'_>| {
            let last = piece.span.last;
            let going_on = self.span_up_to(last.next()).filter(|span| span.last > last);
            going_on.map(|span| Piece { span, first: last.next() }).or_else(|| starting_after(last))
        };
        std::iter::successors(starting_after(Zxid::ZERO), next).collect()
    }
}
