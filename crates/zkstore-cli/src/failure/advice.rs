//! The exit code and the next step for each error of the libraries.

use std::io;
use std::path::Path;

use zkstore::format::Limit;
use zkstore::restore::{Certainty, Note, tar};
use zkstore::{
    Zxid, archive, backup, check, config, fs, log, mirror, repair, restore, retention, undo,
};

use super::{Exit, Failure};
use crate::output::{say, shell};

const DENIED_ADVICE: &str = "run it as the server's user, or as root";
pub(crate) const ON_PERMISSIONS: &str = "put a login that the ACL allows in --auth-file. Check its password, because a server does not report a wrong one. Or use --out, which needs no permission";

type Advice = (Exit, Option<String>);

fn bad_data(advice: impl Into<String>) -> Advice {
    (Exit::BadData, Some(advice.into()))
}

fn trouble(advice: impl Into<String>) -> Advice {
    (Exit::Trouble, Some(advice.into()))
}

/// Prints `error` and what to try next.
pub(crate) fn report(error: &anyhow::Error) -> Exit {
    let (exit, advice) = diagnose(error);
    let cause = restore_cause(error);
    if let Some(denied) = cause.and_then(restore::Error::fs_cause).filter(|it| it.is_denied()) {
        // Whatever else went wrong may only follow from this.
        say::error(denied);
    } else if exit != Exit::Done {
        let skipped = cause.into_iter().flat_map(|cause| &cause.skipped);
        skipped.filter(|skipped| skipped.is_faulty()).for_each(say::warning);
        say::error(format_args!("{error:#}"));
    }
    advice.into_iter().for_each(say::hint);
    exit
}

pub(crate) fn exit_code(error: &anyhow::Error) -> Exit {
    diagnose(error).0
}

fn diagnose(error: &anyhow::Error) -> Advice {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if error.downcast_ref().is_some_and(is_closed_pipe) {
        return (Exit::Done, None);
    }
    (error.downcast_ref().map(|failure: &Failure| (failure.exit, failure.advice.clone())))
        .or_else(|| error.downcast_ref().map(of_restore))
        .or_else(|| error.downcast_ref().map(of_fs))
        .or_else(|| error.downcast_ref().map(of_config))
        .or_else(|| error.downcast_ref().map(of_tar))
        .or_else(|| error.downcast_ref().map(of_archive))
        .or_else(|| error.downcast_ref().map(of_retention))
        .or_else(|| error.downcast_ref().map(of_backup))
        .or_else(|| error.downcast_ref().map(of_check))
        .or_else(|| error.downcast_ref().map(of_mirror))
        .or_else(|| error.downcast_ref().map(of_repair))
        .or_else(|| error.downcast_ref().map(of_undo))
        .unwrap_or((Exit::Trouble, None))
}

fn restore_cause(error: &anyhow::Error) -> Option<&restore::Error> {
    match () {
        _ if let Some(archive::Error::Local(cause)) = error.downcast_ref() => Some(cause),
        _ if let Some(repair::Error::Restore(cause)) = error.downcast_ref() => Some(cause),
        _ if let Some(undo::Error::Restore(cause)) = error.downcast_ref() => Some(cause),
        _ if let Some(backup::Error::Restore(cause)) = error.downcast_ref() => Some(cause),
        _ if let Some(check::Error::Source(cause)) = error.downcast_ref() => Some(cause),
        _ => error.downcast_ref(),
    }
}

/// The trouble with a file or a folder, if that is why a source could not be opened or checked.
pub(crate) fn fs_cause(error: &anyhow::Error) -> Option<&fs::Error> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(config::Error::Fs(cause)), _) | (_, Some(check::Error::Fs(cause))) => Some(cause),
        _ => error.downcast_ref().or_else(|| restore_cause(error)?.fs_cause()),
    }
}

fn of_restore(error: &restore::Error) -> Advice {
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

fn of_fs(error: &fs::Error) -> Advice {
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

pub(crate) fn of_archive(error: &archive::Error) -> Advice {
    use archive::Error::*;
    match error {
        Local(cause) if has_own_advice(cause) => of_restore(cause),
        Local(_) => {
            bad_data("`zkstore check DIR` shows the damage; ship from another member meanwhile")
        }
        Refused(_) => trouble(
            "check the URL and its permissions. S3 needs an existing bucket, AWS_ACCESS_KEY_ID \
             and AWS_SECRET_ACCESS_KEY. It may also need AWS_REGION or AWS_ENDPOINT_URL",
        ),
        Unavailable(_) => {
            trouble("the archive is unharmed; run the same command again when the storage works")
        }
        NotAnArchive(_) => trouble(
            "check the URL. `zkstore archive` starts a new archive only in a place that is empty",
        ),
        Overwrites => trouble(
            "nothing was shipped. Use a storage that honours If-None-Match, such as Amazon S3, a \
             MinIO from May 2024 or later, or a folder",
        ),
        NotThere(_) => bad_data("`zkstore files URL` shows what can be restored"),
        Ended { .. } => bad_data(
            "`zkstore files URL` shows until when it is complete. For its last state, give no time. \
             If the cluster still runs, make sure that `zkstore archive` does too",
        ),
        LeftBehind(_) => bad_data(
            "if this member serves clients, another cluster has taken this URL: stop its writers, and \
             add --new-timeline once. If it is only cut off, this ends when it rejoins",
        ),
        Copy(_) => bad_data(
            "nothing was shipped. Give a test cluster its own URL. If this data replaces the old \
             cluster's, add --new-timeline once",
        ),
        OverLimit { cause: zkstore::format::Error::OverLimit { what, .. }, .. } => of_limit(*what),
        Missing(_) | Damaged { .. } | DoesNotRestore { .. } => bad_data(
            "`zkstore check URL` names every bad object. A writer replaces a missing one if its member \
             can. If the latest state stays lost, run `zkstore archive --new-timeline` once",
        ),
        Disagrees(_) => bad_data(
            "nothing was shipped. `zkstore diff DIR URL` shows the difference. If two clusters use \
             this URL, stop the wrong one. If this directory is right, add --new-timeline once",
        ),
        Unrelated => bad_data(
            "nothing was shipped. If this member is being resynced, wait. Otherwise, give each cluster its own URL. If this data replaces the old, \
             add --new-timeline",
        ),
        _ => (Exit::Trouble, None),
    }
}

/// Past a limit nothing need be damaged, so the advice for damage would mislead.
fn of_limit(limit: Limit) -> Advice {
    let flag = match limit {
        Limit::Record => "record",
        Limit::Value => "value",
        Limit::Path => "path",
        Limit::Depth => "levels",
        Limit::Decompressed => "decompressed",
    };
    bad_data(format!("if the data really is that large, raise the limit with --max-{flag}"))
}

fn of_tar(error: &tar::Error) -> Advice {
    use tar::{Error::*, Problem};
    let choose = |file: &Path, folder: &Path| {
        let argument = [file, folder].map(|path| path.as_os_str().as_encoded_bytes()).join(&b'#');
        format!("choose a folder, as in {}", shell::quoted(argument))
    };
    match error {
        Fs(cause) if cause.is_disk_full() => {
            trouble("set TMPDIR to a folder with enough free space")
        }
        Fs(cause) => of_fs(cause),
        OverLimit { .. } => of_limit(Limit::Decompressed),
        NoData { .. } => trouble("`tar -tf` lists what it holds"),
        OnlySetAside { file, example } => bad_data(choose(file, example)),
        SeveralServers { file, example, .. } => trouble(choose(file, example)),
        BadEntry { problem: Problem::SymbolicLink, .. } => {
            bad_data("make the file with `tar -h`, which follows links")
        }
        BadEntry { problem: Problem::LeadsOut, .. } => bad_data(
            "nothing was written there; make the file from inside the folder, with `tar -C`",
        ),
        BadEntry { .. } => bad_data("unpack it with tar, and give the folder"),
        _ => bad_data(
            "find another copy; or unpack what is left with tar, and run `zkstore check` on that",
        ),
    }
}

fn of_config(error: &config::Error) -> Advice {
    match error {
        config::Error::Fs(cause) => of_fs(cause),
        config::Error::NoFolder { .. } => {
            trouble("give the dataDir in place of this file, and any dataLogDir with --log-dir")
        }
        _ => trouble("correct the configuration"),
    }
}

fn of_retention(error: &retention::Error) -> Advice {
    use retention::Error::*;
    match error {
        Fs(cause) => of_fs(cause),
        Changed(_) => trouble("run it again"),
        _ => (Exit::Trouble, None),
    }
}

fn of_backup(error: &backup::Error) -> Advice {
    use backup::Error::*;
    match error {
        Fs(cause) => of_fs(cause),
        Restore(cause) if has_own_advice(cause) => of_restore(cause),
        Restore(cause) if matches!(cause.kind, restore::ErrorKind::DigestMismatch(_)) => {
            bad_data("nothing was written; --ignore-digests copies it as it is")
        }
        Unsettled => bad_data("run it again"),
        _ => bad_data(
            "nothing was written; `zkstore check` shows all the damage. If the logs are in another \
             directory, name it with --log-dir",
        ),
    }
}

/// For any other error, the advice for a restore would name flags that other commands lack.
fn has_own_advice(error: &restore::Error) -> bool {
    let is_refused = matches!(error.kind, restore::ErrorKind::Refused { .. });
    is_refused || error.fs_cause().is_some() || error.limit().is_some()
}

fn of_check(error: &check::Error) -> Advice {
    match error {
        check::Error::Fs(cause) => of_fs(cause),
        check::Error::Source(cause) => of_restore(cause),
        check::Error::NoSuchUser { .. } => trouble("give --user the user's number"),
        _ => trouble("leave out --user"),
    }
}

fn of_mirror(error: &mirror::Error) -> Advice {
    use mirror::Error::*;
    match error {
        Diverged(_) => bad_data(
            "the directory is unchanged, and may be the last copy of the old data. If the \
             ensemble lost that data by accident, write it for the members with `zkstore restore \
             DIR --bump-epoch --out NEW`. If the change was planned, add --accept-new-history, \
             which moves the old data to a folder of its own",
        ),
        Unusable { .. } => bad_data(
            "raise the limit, or use a newer zkstore. The copy is complete up to that transaction",
        ),
        Standalone(_) => trouble("run `zkstore backup` beside that server instead"),
        ClientPort(_) => trouble(
            "give the first port of each server.N line, such as zk1:2888, or give a zoo.cfg",
        ),
        NeedsSasl(_) => trouble("run `zkstore backup` beside a member instead"),
        NeedsTls => trouble(
            "add --tls-ca, --tls-cert and --tls-key, with a certificate that the members trust",
        ),
        NotAMirror(_) => trouble("give --out a directory that is missing or empty"),
        DirectoryLost(_) => {
            trouble("bring the directory back, or run the same command to start a new copy")
        }
        _ if error.is_about_a_server() => bad_data(
            "give --out a directory of the mirror's own. If zkstore cannot tell, and no server \
             uses it, add --server-stopped",
        ),
        _ if error.is_damage() => bad_data(
            "`zkstore check` shows the damage, and `zkstore repair` may correct it. Or start a \
             new mirror in another directory",
        ),
        _ => (Exit::Trouble, None),
    }
}

fn of_undo(error: &undo::Error) -> Advice {
    use undo::Error::*;
    match error {
        Restore(error) => of_restore(error),
        NoSuchNode { .. } => (Exit::BadData, None),
        MissingAcl(_) => bad_data("use the files of another member"),
        Unreachable(_) => trouble(
            "give the client ports of a running ensemble that has a leader. A secureClientPort needs \
             --tls-ca, and usually --tls-cert and --tls-key",
        ),
        Lost(_) => {
            trouble("run it again when the ensemble has a leader; --timeout makes it wait longer")
        }
        Unfinished { at, .. } => bad_data(format!(
            "first run that undo again, with the same paths and --at {at}; if you cannot, set that node's ACL by hand"
        )),
        Authentication(_) => trouble(
            "check --auth-file; its lines are like digest:user:password or sasl:user:password",
        ),
        Denied { .. } => trouble(ON_PERMISSIONS),
        OtherCluster(_) => bad_data(
            "check --server; if you really want to copy the subtree to another cluster, add --other-cluster",
        ),
        OverBudget { steps, .. } => bad_data(format!(
            "--out keeps all counters and versions at no cost, but needs a restart of the \
             ensemble. To do it live, add --max-steps {steps}"
        )),
        Unsupported { .. } => {
            bad_data("restart the servers with that feature, or undo only other paths")
        }
        TooLarge { .. } => {
            bad_data("raise jute.maxbuffer on every member, or undo only other paths")
        }
        Refused { .. } => bad_data("correct that on the server and run it again, or use --out"),
        Stuck(_) => trouble("the server's log may say why; --out needs no running server"),
        _ => (Exit::Trouble, None),
    }
}

fn of_repair(error: &repair::Error) -> Advice {
    use repair::Error::*;
    let is_disk_full = error.fs_cause().is_some_and(fs::Error::is_disk_full);
    match error {
        NoOriginals { .. } if is_disk_full => trouble(
            "free some space with `zkstore purge` or `zkstore compact`, and never by deleting a snapshot or log. Or repair a copy on another disk with --out",
        ),
        NoOriginals { .. } => trouble(
            "the originals go beside version-2, so you need permission to write there. Or repair a copy with --out",
        ),
        Fs(_) | Restore(_) if is_disk_full => trouble(
            "nothing was changed; a repair needs room in TMPDIR, and in --out if that is given",
        ),
        Fs(fs::Error::ServerRunning { .. }) | Changed => {
            bad_data("stop the server first, or repair a copy with --out")
        }
        Fs(cause) => of_fs(cause),
        Restore(cause) => of_restore(cause),
        LossNotAccepted => bad_data(
            "give another member or a backup as --peer. If none has those transactions, add --accept-loss",
        ),
        TwoTrees { older } => bad_data(format!(
            "write the one that you want with `zkstore restore --out NEW`: add `--at {older}` for the \
             older tree, or `--best-effort` for the newer"
        )),
        OnlyLogs { .. } => bad_data(
            "give the dataDir, and give this folder as --log-dir. If this is the dataDir, give the \
             server's zoo.cfg, or give this folder as --log-dir too",
        ),
        OnlySnapshots { .. } => bad_data(
            "name the dataLogDir with --log-dir; if the logs are really gone, give the server's \
             zoo.cfg, or repair a copy with --out",
        ),
        Beyond => bad_data("bring back a snapshot and its logs from a backup or another member"),
        InDoubt { .. } | Inexact { .. } | NoSnapshot => bad_data(
            "run `zkstore check` for the details, and then `zkstore repair`, with --out if this \
             disk is full. If the other members have a healthy quorum, a resync loses nothing",
        ),
        Unreadable { finding } if finding.code == check::Code::OverLimit => {
            bad_data(finding.code.advice())
        }
        Unreadable { finding } => trouble(finding.code.advice()),
        Unverified => bad_data("look at the disk's health"),
        Interrupted { .. } if is_disk_full => trouble(
            "free some space with `zkstore purge` and run it again, or repair a copy on another disk with --out",
        ),
        Interrupted { .. } => {
            trouble("remove the cause and run it again, or follow UNDO.txt in that folder")
        }
        _ => (Exit::Trouble, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_comes_with_advice() {
        let advice = |wrap: fn(fs::Error) -> repair::Error| {
            let full =
                fs::Error::io("write", "log.1".as_ref())(std::io::ErrorKind::StorageFull.into());
            diagnose(&wrap(full).into()).1.unwrap()
        };
        assert!(advice(|cause| repair::Error::NoOriginals { cause }).contains("free some space"));
        assert!(advice(repair::Error::Fs).contains("TMPDIR"));
    }
}
