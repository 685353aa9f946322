//! What a zone's abbreviation, such as `CET`, stands for.

use std::collections::BTreeSet;

use jiff::ToSpan;
use jiff::civil::DateTime;
use jiff::tz::{self, Offset, TimeZone};

use crate::failure::Failure;

/// Its offset at `local`: in the user's own zone if that has it, as when `date` printed it here.
/// Otherwise all the zones that have it must agree.
pub(super) fn offset(
    name: &str,
    local: DateTime,
    own: Option<TimeZone>,
) -> Result<Offset, Failure> {
    let mut offsets = meanings(name, local, own);
    if offsets.is_empty() {
        // People write PST in summer too, when only Manila has that name.
        for season in [local, local.saturating_sub(6.months())] {
            let all = tz::db().available().filter_map(|name| tz::db().get(name.as_str()).ok());
            offsets.extend(meanings(name, season, all));
        }
    }
    let problem = match Vec::from_iter(offsets)[..] {
        [only] => return Ok(only),
        [] => format!("no time zone is called {} on {}", name.escape_debug(), local.date()),
        ref several => {
            let several = Vec::from_iter(several.iter().map(Offset::to_string));
            format!("{name} is ambiguous: it may mean {}", several.join(" or "))
        }
    };
    Err(Failure::usage(problem)
        .advise("in its place, type an offset such as +02:00, or a name such as Asia/Tokyo"))
}

fn meanings(
    name: &str,
    local: DateTime,
    zones: impl IntoIterator<Item = TimeZone>,
) -> BTreeSet<Offset> {
    let mut offsets = BTreeSet::new();
    for zone in zones {
        // In an hour that comes twice, the abbreviation tells which is meant.
        let candidates = zone.to_ambiguous_timestamp(local);
        for moment in [candidates.earlier(), candidates.later()].into_iter().flatten() {
            let info = zone.to_offset_info(moment);
            offsets.extend((info.abbreviation() == name).then(|| info.offset()));
        }
    }
    offsets
}
