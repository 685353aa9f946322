macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $advice:literal;)*) => {
        /// The kinds of [`Finding`](crate::Finding).
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* #[strum(to_string = $name)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// Its name, such as `log-gap`, on which scripts may depend.
            pub fn name(self) -> &'static str {
                self.into()
            }

            /// What to do about it.
            pub fn advice(self) -> &'static str {
                match self {
                    $(Code::$variant => $advice,)*
                }
            }
        }
    };
}

codes! {
    /// A log ends in part of a record, as a crash leaves it.
    LogTorn = "log-torn",
        "nothing: that record was never acknowledged";
    /// A log is empty, or has part of a header.
    LogHeaderless = "log-headerless",
        "run `zkstore repair`, which sets it aside. If the disk is full, run `zkstore compact`, \
         which also frees space";
    /// A log has bytes that are no record.
    LogDamaged = "log-damaged",
        "run `zkstore repair` to see what can be corrected. If you can, give it another member or \
         a backup as --peer";
    /// Transactions that a restore needs are missing.
    LogGap = "log-gap",
        "find the missing log on another member or in a backup, and give that to `zkstore repair --peer`";
    /// Transactions are missing that a snapshot covers.
    LogGapCovered = "log-gap-covered",
        "nothing: a member that was sent a snapshot has such a gap";
    /// A log repeats zxids that came before it.
    LogOverlap = "log-overlap",
        "nothing, if this is only a note. Otherwise find out whether a log was copied in from \
         elsewhere. `zkstore repair` cuts an overlap that would mislead a server";
    /// Two logs hold different transactions under one zxid.
    LogConflict = "log-conflict",
        "move away the log that belongs to another history. To see what a log holds, run `zkstore \
         log` on that file";
    /// A log is not named after its first transaction.
    LogMisnamed = "log-misnamed",
        "`zkstore repair` gives it the right name";
    /// Transactions with no digest do not fit the tree that they are replayed on.
    LogMisfits = "log-misfits",
        "compare the data with another member, using `zkstore diff`. Move away any snapshot that \
         does not belong";
    /// A valid record or value is longer than a server reads.
    RecordTooLarge = "record-too-large",
        "raise jute.maxbuffer on every server. If only a log has this record, `zkstore repair` \
         can write a snapshot after it instead";
    /// A valid record is one that a server cannot read, such as a top-level `check`.
    RecordUnsupported = "record-unsupported",
        "`zkstore repair` writes a snapshot past it, if the record can be replayed";
    /// There is no usable snapshot, but the logs are the whole history.
    NoSnapshot = "no-snapshot",
        "`zkstore repair` writes the snapshot, and loses nothing";
    /// There is no usable snapshot, and the logs lack the start of history.
    StartMissing = "start-missing",
        "bring back a snapshot from a backup or another member. Do not use snapshot.trust.empty, \
         because the server would start with data missing";
    /// The logs end before a zxid that a snapshot shows.
    LogsEndEarly = "logs-end-early",
        "if there is a dataLogDir, name it with --log-dir. Otherwise, give another member to \
         `zkstore repair --peer`";
    /// There are snapshots and no logs.
    NoLogs = "no-logs",
        "if the server has a dataLogDir, make sure that it is mounted, and name it with --log-dir. \
         If no client has come since this snapshot, there is no log, and a server can start";
    /// There is only `snapshot.0`: a server starts, with no data.
    EmptyState = "empty-state",
        "unless this server is new, find its logs before you start it";
    /// A snapshot is cut short, as a crash leaves it, or is being written.
    SnapshotUnfinished = "snapshot-unfinished",
        "run `zkstore repair`, which sets it aside. If the disk is full, run `zkstore compact`, \
         which deletes it and frees space";
    /// A snapshot does not decode, fails a seal, or is misnamed.
    SnapshotDamaged = "snapshot-damaged",
        "run `zkstore repair` before a server starts or purges. A server may keep parts of a \
         snapshot that it has rejected";
    /// An older snapshot no longer leads to the present.
    SnapshotStranded = "snapshot-stranded",
        "do not rely on it as a fallback. Never delete the newer snapshots to make a server use this one";
    /// A snapshot's own digest is not that of its tree.
    SnapshotDigest = "snapshot-digest",
        "compare with another member: `zkstore diff`";
    /// A snapshot has a trailer that a server with the other setting for digests cannot read.
    SnapshotTrailer = "snapshot-trailer",
        "keep zookeeper.digest.enabled as it was. Or give `zkstore repair` the new setting, and it writes a \
         snapshot that the server can read";
    /// Replay does not give the tree that the server had.
    DigestMismatch = "digest-mismatch",
        "resync from a healthy quorum, or try `zkstore repair --peer`. To keep the tree as it is, \
         use `zkstore restore --ignore-digests --out`";
    /// Nodes name an ACL that is nowhere.
    AclMissing = "acl-missing",
        "`zkstore repair` takes it from an older snapshot if it can. Otherwise, correct the \
         output of `zkstore export`, and import it";
    /// Ephemerals belong to no open session.
    OrphanEphemerals = "orphan-ephemerals",
        "`zkstore sessions` lists them; a server deletes them when it starts";
    /// There are nodes with a time to live.
    TtlNodes = "ttl-nodes",
        "run servers with -Dzookeeper.extendedTypesEnabled=true. Otherwise a server mistakes \
         these nodes for ephemerals, and deletes them";
    /// The record that will close a session is near `jute.maxbuffer`, or past it.
    SessionNearLimit = "session-near-limit",
        "have that client hold fewer ephemerals, or raise jute.maxbuffer before the session ends";
    /// A list of children is near `jute.maxbuffer`, or past it.
    ChildrenNearLimit = "children-near-limit",
        "delete some children, or raise jute.maxbuffer on the clients. If no client can list them, use \
         `zkstore restore --prune`";
    /// A value is near `jute.maxbuffer`.
    ValueNearLimit = "value-near-limit",
        "make the value smaller, or raise jute.maxbuffer on every server and client";
    /// An epoch file holds no number.
    EpochUnreadable = "epoch-unreadable",
        "`zkstore repair` writes it again";
    /// `currentEpoch` is below the epoch of the last zxid.
    EpochBehind = "epoch-behind",
        "`zkstore repair` raises it. If the other members have a healthy quorum, a resync is safe too: \
         `zkstore repair ZOO_CFG --resync`";
    /// `acceptedEpoch` is above that of every other member.
    EpochAhead = "epoch-ahead",
        "if the other members have a healthy quorum, resync this one: `zkstore repair ZOO_CFG --resync`";
    /// `acceptedEpoch` is below `currentEpoch`.
    EpochOrder = "epoch-order",
        "`zkstore repair` raises it";
    /// There is a `currentEpoch.tmp`.
    EpochPending = "epoch-pending",
        "leave it there: a server may fall back on it";
    /// Logs are among the snapshots, or snapshots among the logs.
    DirectoriesMixed = "directories-mixed",
        "make dataDir the folder with the snapshots and dataLogDir the one with the logs. `zkstore \
         prestart ZOO_CFG --apply` moves each file to its folder";
    /// A file has a name that a server takes for data, or purges.
    StrayFile = "stray-file",
        "run `zkstore repair`. If the history needs the file, it gets its exact name. If a server \
         would misread the file, it is set aside";
    /// A stray holds later transactions than the snapshots and logs do.
    StrayNewer = "stray-newer",
        "if it belongs to this history, give it its exact name, log.ZXID or snapshot.ZXID, and \
         unpack it if it is compressed. Otherwise, move it out of version-2";
    /// A file has another owner than its folder.
    ForeignOwner = "foreign-owner",
        "chown it to the user that the server runs as";
    /// A file could not be read.
    FileUnreadable = "file-unreadable",
        "run as the server's user or as root, and look at the disk's health";
    /// A file is past one of the limits by which it is read, and may be sound.
    OverLimit = "over-limit",
        "raise that limit, with one of the --max options that `zkstore check --help` lists";
    /// The restore fails for a reason that has no code of its own.
    Unrestorable = "unrestorable",
        "`zkstore repair` shows what can be saved";
    /// A server would not reach the state, for a reason that has no code of its own.
    ServerFails = "server-fails",
        "`zkstore repair` writes a snapshot that it can start from";
    /// Records in a log are no part of this history.
    LogForeign = "log-foreign",
        "`zkstore repair` sets them aside. To see what that log holds, run `zkstore log` on the file";
    /// The suffix of a snapshot does not say how it is compressed, so no server reads it.
    SnapshotSuffix = "snapshot-suffix",
        "`zkstore repair` gives it the right name; do that before a server starts or purges";
    /// A snapshot follows the end of the logs, but lacks what they built.
    TreeReplaced = "tree-replaced",
        "keep the older files. To bring the old tree back, run `zkstore restore --at ZXID --out \
         NEW`, and give the result to every member";
    /// A snapshot of a later epoch lacks only the last few changes of the logs before it.
    TailDropped = "tail-dropped",
        "nothing: this is normal after an election";
    /// The state can be restored, but nothing proves that it is the true one.
    Unproven = "unproven",
        "compare with another member: `zkstore diff`";
    /// The files are sound, but a server's own replay of them goes wrong.
    ServerReplay = "server-replay",
        "before a server starts on these files, run `zkstore repair`; it loses nothing";
    /// The tree has kinds of node that the release would delete.
    NodesUnsupported = "nodes-unsupported",
        "run a release that knows these nodes, with -Dzookeeper.extendedTypesEnabled=true if they have a time to live, or make them persistent with `zkstore restore --out NEW --server-version X.Y.Z --convert`";
    /// The counter that numbers a node's sequential children is near 2^31.
    CounterNearLimit = "counter-near-limit",
        "only a new node gets a new counter. Stop its clients, delete the node with everything \
         below it, and create it again";
    /// That counter has run out, and the server has logged a digest that its own tree lacks.
    CounterWrapped = "counter-wrapped",
        "a resync does not help. Delete that node and create it again. Or run `zkstore restore \
         --ignore-digests --exclude PATH --out NEW`, and give the result to every \
         member";
    /// A snapshot that was given alone is, or may be, fuzzy.
    SnapshotFuzzy = "snapshot-fuzzy",
        "nothing, if you have the logs that follow it; check the whole directory to be sure";
    /// A setting keeps the server from starting.
    ConfigInvalid = "config-invalid",
        "correct the configuration file";
    /// A server reads a line otherwise than its writer probably meant.
    ConfigMisread = "config-misread",
        "correct that line, or remove it";
    /// A `restore --into` was interrupted.
    RestoreUnfinished = "restore-unfinished",
        "run that `zkstore restore --into` again before a server starts";
    /// The server has no port for clients.
    NoClientPort = "no-client-port",
        "set clientPort or secureClientPort";
    /// The data is in a folder that the system empties.
    DataInTmp = "data-in-tmp",
        "move it to a folder that lasts, such as /var/lib/zookeeper";
    /// `myid` is missing, holds no number, or is not in the list of servers.
    MyidWrong = "myid-wrong",
        "write this server's number from its server.N line into myid, with nothing else on the line";
    /// The server's user may not write in a folder, or may not read a file.
    AccessDenied = "access-denied",
        "give it to the server's user with chown -R; if the server runs as another user, name that one with --user";
    /// The server never deletes old snapshots and logs.
    AutopurgeOff = "autopurge-off",
        "set autopurge.purgeInterval=1, or run `zkstore purge --every`. If another tool purges, do nothing";
    /// A running server is writing this file.
    BeingWritten = "being-written",
        "nothing";
    /// The last transaction is older than was allowed.
    Stale = "stale",
        "make sure that this server is running and follows its leader. If the ensemble is only \
         idle, raise --max-age";
    /// The last transaction is stamped in the future.
    ClockAhead = "clock-ahead",
        "set the clocks of this host and of every member right. The age of the data is that of \
         the last transaction that is not stamped in the future";
}

impl Code {
    /// Whether no change to the snapshots and logs can help with it.
    pub fn is_beyond_repair(self) -> bool {
        use Code::*;
        matches!(
            self,
            AccessDenied
                | ConfigInvalid
                | FileUnreadable
                | MyidWrong
                | OverLimit
                | RestoreUnfinished
        )
    }
}
