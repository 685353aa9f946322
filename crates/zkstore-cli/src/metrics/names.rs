//! Every metric. A name has one meaning, whichever command writes it.

use super::Metric;

macro_rules! metrics {
    ($($constant:ident = $name:literal, $help:literal;)*) => {
        $(pub(crate) const $constant: Metric = Metric { name: $name, help: $help };)*
    };
}

metrics! {
    SUCCESS = "zkstore_success",
        "1 if the last run or round worked, and else 0.";
    LAST_RUN = "zkstore_last_run_timestamp_seconds",
        "When this file was written.";
    LAST_SUCCESS = "zkstore_last_success_timestamp_seconds",
        "When the command last worked, or 0 if it never has.";
    DURATION = "zkstore_run_duration_seconds",
        "How long the command has run.";
    RESTORABLE = "zkstore_restorable",
        "1 if the latest state can be restored exactly.";
    SERVER_STARTS = "zkstore_server_starts",
        "1 if ZooKeeper will start on these files.";
    FINDINGS = "zkstore_findings",
        "How many findings there are of each code and severity.";
    FINDINGS_BY_SEVERITY = "zkstore_findings_by_severity",
        "How many findings there are of each severity.";
    LAST_TRANSACTION = "zkstore_last_transaction_timestamp_seconds",
        "When the last transaction was made.";
    LAST_TRANSACTION_AGE = "zkstore_last_transaction_age_seconds",
        "How old the last transaction was when it was read.";
    EPOCH = "zkstore_epoch",
        "The epoch of the last transaction.";
    NODES = "zkstore_nodes",
        "How many nodes the tree has.";
    SESSIONS = "zkstore_sessions",
        "How many sessions are open.";
    VALUE_BYTES = "zkstore_value_bytes",
        "The size of all values in the tree.";
    FILES = "zkstore_files",
        "How many snapshots or logs there are.";
    FILE_BYTES = "zkstore_file_bytes",
        "The length of all snapshots or logs, with padding.";
    FREE_BYTES = "zkstore_disk_free_bytes",
        "The free space on the disk of the snapshots or of the logs.";
    LIMIT_USED = "zkstore_limit_used_ratio",
        "How near the data is to each limit of ZooKeeper. 1 is the limit.";
    PURGED_FILES = "zkstore_purged_files",
        "How many files the last purge deleted.";
    PURGED_BYTES = "zkstore_purged_bytes",
        "How much space the last purge freed.";
    WARNINGS = "zkstore_warnings",
        "How many warnings the last run gave.";
    BACKUP_BYTES = "zkstore_backup_bytes",
        "The size of the last backup.";
    BACKUP_VERIFIED = "zkstore_backup_verified",
        "1 if the last backup is proved to be the exact state.";
    UPLOADED_BYTES = "zkstore_uploaded_bytes",
        "How much this process has sent to the archive.";
    UPKEEP_WORKS = "zkstore_archive_upkeep_success",
        "1 if the archive's last snapshot, merge and expiry worked.";
    ARCHIVE_GAPS = "zkstore_archive_gaps",
        "How many stretches of the present timeline cannot be restored.";
    MISSING_OBJECTS = "zkstore_archive_missing_objects",
        "How many objects the present timeline lacks, which could not be mended.";
    COMPLETE_UNTIL = "zkstore_archive_complete_timestamp_seconds",
        "Until when the archive is known to have every transaction.";
    LAG = "zkstore_lag_seconds",
        "How long ago the copy was last known to be up to date.";
    LAG_TRANSACTIONS = "zkstore_lag_transactions",
        "How many transactions the mirror is behind its leader.";
    MIRROR_GAPS = "zkstore_mirror_gaps",
        "How often this process got the leader's whole tree in place of missed transactions.";
}
