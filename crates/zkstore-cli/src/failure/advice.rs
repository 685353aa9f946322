//! The exit code and the next step for each error of the libraries.

use std::io;
use std::path::Path;

use zkstore::format::Limit;
use zkstore::restore::tar;
use zkstore::{archive, backup, check, config, fs, mirror, repair, restore, retention, undo};

use super::archive::of_archive;
use super::source::{
    Advice, bad_data, has_own_advice, of_config, of_fs, of_limit, of_restore, trouble,
};
use super::{Exit, Failure};
use crate::output::{say, shell};

pub(crate) const ON_PERMISSIONS: &str = "put a login that the ACL allows in --auth-file. Check its password, because a server does not report a wrong one. Or use --out, which needs no permission";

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
        (Some(config::Error::Fs(cause)), _) => Some(cause),
        (_, Some(check::Error::Fs(cause) | check::Error::Config(config::Error::Fs(cause)))) => {
            Some(cause)
        }
        _ => error.downcast_ref().or_else(|| restore_cause(error)?.fs_cause()),
    }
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

fn of_check(error: &check::Error) -> Advice {
    match error {
        check::Error::Fs(cause) => of_fs(cause),
        check::Error::Config(cause) => of_config(cause),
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
        Config(config::Error::NoFolder { .. }) => {
            trouble("create the folder if this host is new, or else correct the configuration")
        }
        FixedFolder { .. } => {
            trouble("nothing was changed; mount or name the folder above it instead")
        }
        Config(cause) => of_config(cause),
        Check(cause) => of_check(cause),
        Retention(cause) => of_retention(cause),
        NotReady { finding } => bad_data(format!(
            "nothing was changed; {}. For a release before 3.8, add --server-version",
            finding.code.advice()
        )),
        NeedsMyid { .. } => trouble("nothing was changed; give this member's number as --myid"),
        Standalone => {
            bad_data("leave out --resync, or put a backup in place with `zkstore restore --into`")
        }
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
