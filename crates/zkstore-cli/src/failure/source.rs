//! The exit code and the next step for the errors of reading a source, which any command can meet.

use zkstore::format::Limit;
use zkstore::restore::{Certainty, Note};
use zkstore::{Zxid, config, fs, log, restore};

use super::Exit;

const DENIED_ADVICE: &str = "run it as the server's user, or as root";

pub(crate) type Advice = (Exit, Option<String>);

pub(super) fn bad_data(advice: impl Into<String>) -> Advice {
    (Exit::BadData, Some(advice.into()))
}

pub(super) fn trouble(advice: impl Into<String>) -> Advice {
    (Exit::Trouble, Some(advice.into()))
}

pub(super) fn of_restore(error: &restore::Error) -> Advice {
    use restore::ErrorKind::*;
    if let Some(cause) = error.fs_cause() {
        return of_fs(cause);
    }
    if let Some(limit) = error.limit() {
        return of_limit(limit);
    }
    let advice = match &error.kind {
        Refused { reached, doubt, .. } => {
            return bad_data(way_past(doubt, *reached));
        }
        Config(cause) => return of_config(cause),
        NoHigherEpoch => "nothing was written; --keep-zxid keeps the epoch",
        DigestMismatch(mismatch) if mismatch.wrapped_counter.is_some() => {
            "to get the state, add --ignore-digests. Only a new node gets a new counter, so \
             delete that node and create it again"
        }
        DigestMismatch(mismatch) if mismatch.may_be_charset => {
            "--ignore-digests gives the state without comparing digests"
        }
        Misnamed(_) => "`zkstore repair` sets it aside; --best-effort goes on without it",
        Contradicted { .. } => "`zkstore check` shows which file does not belong",
        DigestMismatch(_) => {
            "to stop before the mismatch, add --best-effort. To go on past it, as ZooKeeper does, \
             add --ignore-digests"
        }
        EndsEarly { .. } | NothingUsable => {
            "if the logs are in another directory, name it with --log-dir. To get what is left, \
             add --best-effort"
        }
        MissingStart(_) => {
            "if the snapshots are in another directory, give that one, and give this one as \
             --log-dir. To replay these logs alone, add --best-effort"
        }
        Log(log::Error { kind: log::ErrorKind::Gap { .. }, .. }) => {
            "look for the missing log in a backup, or take it from another member with `zkstore \
             repair --peer`. To stop at the gap, add --best-effort"
        }
        Log(log::Error { kind: log::ErrorKind::Compressed(_), .. }) => {
            "in a copy of the directory, rename the log to log.ZXID.gz and run gunzip on it"
        }
        BadLine { .. } => "import reads what `zkstore export` prints; nothing was written",
        NeedsLogs(_) => "give the directory that has this snapshot and its logs, or leave out --at",
        NoSuchZxid(_) => "zxids are hex; leave out --at for the latest state",
        TooOld(_) => "ask for a later zxid, or bring back older snapshots and logs from a backup",
        _ if error.last_good.is_some() => {
            "`zkstore repair` shows what can be corrected. To get the state before the damage, \
             add --best-effort"
        }
        _ => {
            "give the whole data directory, so that an older snapshot and the logs can replace this file"
        }
    };
    bad_data(advice)
}

/// What to do about a doubt for which the state at `reached` was refused.
fn way_past(doubt: &Note, reached: Zxid) -> String {
    let better = match doubt {
        Note::Replaced { logs_end, .. } | Note::TwoHistories { logs_end, .. } => {
            &format!("for the tree from before, use `zkstore restore --at {logs_end}`")
        }
        Note::NoLogs => {
            "if the server has a dataLogDir, make sure that it is mounted, and that --log-dir or the zoo.cfg names \
             it. A server that has had no client since this snapshot has no log"
        }
        Note::Fuzzy(_) => "give the directory that has this snapshot and its logs",
        Note::LaterInStray { .. } => {
            "give that file its exact name, or move it away if it is another server's"
        }
        Note::AclsTooEarly(_) => "bring back an older snapshot and its logs, or use another member",
        _ if doubt.certainty() == Certainty::Incomplete => {
            "look for the missing log in a backup, or take it from another member with `zkstore repair --peer`"
        }
        _ => {
            "`zkstore check` names the files that disagree, and `zkstore files` the states that each leads \
             to. Move away those that are not this server's"
        }
    };
    format!("{better}. To take the state at {reached} as it is, add --best-effort")
}

pub(super) fn of_fs(error: &fs::Error) -> Advice {
    match error {
        fs::Error::Missing(_) | fs::Error::NoData(_) => {
            trouble("give the server's zoo.cfg, or its dataDir, which has version-2 in it")
        }
        fs::Error::Swapped { .. } | fs::Error::Misplaced { .. } => {
            trouble("give the dataDir, with the snapshots, first, and the dataLogDir as --log-dir")
        }
        fs::Error::LogsElsewhere(_) => bad_data(
            "name the logs' directory with --log-dir. If those logs belong to another server, \
             give the dataDir itself as --log-dir",
        ),
        fs::Error::NotZooKeeper(_) => trouble("give a data directory, a snapshot or a log"),
        fs::Error::NotEmpty(_) => trouble("give --out a directory that is missing or empty"),
        fs::Error::ServerRunning { .. } => bad_data("stop the server first"),
        fs::Error::ServerUnknown { .. } => {
            bad_data("make sure that the server is stopped, and then add --server-stopped")
        }
        _ if error.is_denied() => trouble(DENIED_ADVICE),
        _ if error.is_disk_full() => trouble(
            "write to another disk. To free space on a server's own disk, stop the server and run \
             `zkstore compact`",
        ),
        _ => (Exit::Trouble, None),
    }
}

/// Past a limit nothing need be damaged, so the advice for damage would mislead.
pub(super) fn of_limit(limit: Limit) -> Advice {
    let flag = match limit {
        Limit::Record => "record",
        Limit::Value => "value",
        Limit::Path => "path",
        Limit::Depth => "levels",
        Limit::Decompressed => "decompressed",
    };
    bad_data(format!("if the data really is that large, raise the limit with --max-{flag}"))
}

pub(super) fn of_config(error: &config::Error) -> Advice {
    match error {
        config::Error::Fs(cause) => of_fs(cause),
        config::Error::NoFolder { .. } => {
            trouble("give the dataDir in place of this file, and any dataLogDir with --log-dir")
        }
        _ => trouble("correct the configuration"),
    }
}

/// For any other error, the advice for a restore would name flags that other commands lack.
pub(super) fn has_own_advice(error: &restore::Error) -> bool {
    let is_refused = matches!(error.kind, restore::ErrorKind::Refused { .. });
    is_refused || error.fs_cause().is_some() || error.limit().is_some()
}
