//! One change in a node's history, for people and for scripts.

use zkstore::format::{Acl, Lifetime, OpCode};
use zkstore::inspect::{Action, Change, Value};

use crate::output::{Clock, Object, Push, ValueStyle, shapes, text};

/// Nearly every line has this ACL twice.
const OPEN_ACL_AS_JSON: &str = r#"[{"perms":31,"scheme":"world","id":"anyone"}]"#;

/// How a change is shown in a table.
pub(super) struct Row<'a> {
    pub(super) clock: &'a Clock,
    pub(super) style: ValueStyle<'a>,
    pub(super) has_path: bool,
}

impl Row<'_> {
    pub(super) fn headings(&self) -> [&'static str; 5] {
        let last = if self.has_path { "PATH AND VALUE" } else { "VALUE" };
        ["ZXID", "TIME", "SESSION", "CHANGE", last]
    }

    #[inline]
    pub(super) fn push_cell(&self, change: &Change<'_>, column: usize, cell: &mut Vec<u8>) {
        match column {
            0 => _ = cell.hex(change.header.zxid.0),
            1 => self.clock.push(change.header.time, cell),
            2 => _ = cell.hex(change.header.session.0 as u64),
            3 => _ = cell.text(name(change.action)).text(cause(change)),
            _ => self.push_values(change, cell),
        }
    }

    fn push_values(&self, change: &Change<'_>, cell: &mut Vec<u8>) {
        let data = |cell: &mut Vec<u8>, value: Option<Value<'_>>| match value.and_then(|v| v.data) {
            Some(data) => self.style.push(cell, change.path, data),
            None => _ = cell.text("unknown"),
        };
        if self.has_path {
            cell.safe(change.path).text(" ");
        }
        let Change { before, after, .. } = *change;
        match (change.action, after) {
            (Action::Create, Some(new)) => {
                data(cell, after);
                if (new.lifetime, new.acl) != (Some(Lifetime::Persistent), Some(Acl::OPEN)) {
                    cell.display(text::traits(new.lifetime, new.acl));
                }
            }
            (Action::SetAcl, _) => {
                let [old, new] = [before, after].map(|value| text::acl(value.and_then(|v| v.acl)));
                cell.display(old).text(" -> ").display(new);
            }
            (_, Some(_)) => {
                data(cell, before);
                data(cell.text(" -> "), after);
            }
            (_, None) => data(cell.text("was "), before),
        }
    }
}

pub(super) fn change_keys(line: &mut Object<'_>, change: &Change<'_>, style: ValueStyle<'_>) {
    let header = &change.header;
    line.hex("zxid", header.zxid.0).number("time", header.time);
    line.hex("session", header.session.0 as u64).bytes("path", Some(change.path));
    line.text("action", name(change.action));
    match change.code.name() {
        Some(name) => line.text("type", name),
        None => line.display("type", change.code),
    };
    line.boolean("in_multi", change.in_multi);
    for (key, value) in [("before", &change.before), ("after", &change.after)] {
        match value {
            Some(value) => line.object(key, |object| value_keys(object, change.path, value, style)),
            None => line.null(key),
        };
    }
}

/// What is unknown has no key, since null is a value.
fn value_keys(object: &mut Object<'_>, path: &[u8], value: &Value<'_>, style: ValueStyle<'_>) {
    if let Some((data, version)) = value.data.zip(value.version) {
        style.keys(object, path, data);
        object.number("version", version);
    }
    if value.acl == Some(Acl::OPEN) {
        object.literal("acl", OPEN_ACL_AS_JSON);
    } else if value.acl.is_some() {
        shapes::acl(object, value.acl);
    }
    if let Some(lifetime) = value.lifetime {
        shapes::lifetime(object, lifetime);
    }
}

fn name(action: Action) -> &'static str {
    match action {
        Action::Create => "create",
        Action::SetAcl => "setACL",
        Action::Delete => "delete",
        _ => "setData",
    }
}

fn cause(change: &Change<'_>) -> &'static str {
    match change.code {
        OpCode::CLOSE_SESSION => " by closeSession",
        OpCode::DELETE_CONTAINER => " on expiry",
        OpCode::RECONFIG => " by reconfig",
        _ if change.in_multi => " in multi",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use zkstore::format::text::to_string;

    use super::*;

    #[test]
    fn the_open_acl_is_shown_as_any_other_would_be() {
        let general = to_string(|out| Object::write(out, |it| shapes::acl(it, Some(Acl::OPEN))));
        assert_eq!(general, format!(r#"{{"acl":{OPEN_ACL_AS_JSON}}}"#));
    }
}
