//! The keys of a `zoo.cfg`, as of ZooKeeper 3.10. One that ends in a dot stands for all that start with it.

use crate::Release;

pub(crate) const DATA_DIR: &str = "dataDir";
pub(crate) const DATA_LOG_DIR: &str = "dataLogDir";
pub(crate) const RETAIN_COUNT: &str = "autopurge.snapRetainCount";
pub(crate) const PURGE_INTERVAL: &str = "autopurge.purgeInterval";
pub(crate) const SERVER: &str = "server.";
/// A server reads this one only as a system property with no prefix.
pub(crate) const MAX_BUFFER: &str = "jute.maxbuffer";

pub(crate) const DYNAMIC_FILE: &str = "dynamicConfigFile";
pub(crate) const GROUP: &str = "group";
pub(crate) const VERSION: &str = "version";
pub(crate) const METRICS_CLASS: &str = "metricsProvider.className";
pub(crate) const EXTENDED_TYPES: &str = "extendedTypesEnabled";
/// The `server.N` lines heed only the system property, and not the key in the file.
pub(crate) const SEVERAL_ADDRESSES: &str = "multiAddress.enabled";
pub(crate) const SASL_THREADS: &str = "quorum.cnxn.threads.size";
pub(crate) const SASL: [&str; 3] =
    ["quorum.auth.enableSasl", "quorum.auth.learnerRequireSasl", "quorum.auth.serverRequireSasl"];
/// The port and the address for clients, without and with TLS.
pub(crate) const LISTENERS: [(&str, &str); 2] =
    [("clientPort", "clientPortAddress"), ("secureClientPort", "secureClientPortAddress")];

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Int,
    Long,
    Flag,
}

/// From the release on, a server does not start unless each of the keys has a value of the type.
pub(crate) const TYPED: [(Type, Release, &str); 7] = [
    (
        Type::Int,
        Release::new(3, 4, 0),
        "autopurge.snapRetainCount clientPort electionAlg initLimit maxClientCnxns maxSessionTimeout
         minSessionTimeout syncLimit tickTime",
    ),
    (Type::Flag, Release::new(3, 5, 0), "standaloneEnabled"),
    (Type::Int, Release::new(3, 5, 1), "secureClientPort"),
    (Type::Flag, Release::new(3, 5, 3), "reconfigEnabled"),
    (
        Type::Long,
        Release::new(3, 5, 10),
        "jvm.pause.info-threshold.ms jvm.pause.sleep.time.ms jvm.pause.warn-threshold.ms",
    ),
    (
        Type::Int,
        Release::new(3, 6, 0),
        "clientPortListenBacklog connectToLearnerMasterLimit multiAddress.reachabilityCheckTimeoutMs
         observerMasterPort",
    ),
    (
        Type::Flag,
        Release::new(3, 7, 0),
        "jvm.pause.monitor localSessionsEnabled localSessionsUpgradingEnabled multiAddress.enabled
         multiAddress.reachabilityCheckEnabled portUnification quorum.auth.enableSasl
         quorum.auth.learnerRequireSasl quorum.auth.serverRequireSasl quorumListenOnAllIPs sslQuorum
         sslQuorumReloadCertFiles syncEnabled",
    ),
];
const UNTYPED: &str = "
    clientPortAddress dynamicConfigFile extendedTypesEnabled group. metricsProvider.className
    oraclePath peerType quorum.cnxn.threads.size secureClientPortAddress server. weight.";
const STORAGE: &str = "
    datadir.autocreate db.autocreate digest.enabled forceSync fsync.warningthresholdms
    jute.maxbuffer maxBatchSize preAllocSize serializeLastProcessedZxid.enabled snapCount
    snapSizeLimitInKb snapshot.compression.method snapshot.trust.empty txnLogSizeLimitInKb";
/// These are only checked for their spelling. A server takes any unknown key for a system property,
/// so one that is like no key here gets no warning.
const OTHERS: &str = "
    4lw.commands.whitelist admin.commandURL admin.enableServer admin.forceHttps admin.idleTimeout
    admin.portUnification admin.restore.enabled admin.serverAddress admin.serverPort
    admin.snapshot.enabled audit.enable authProvider. client.portUnification closeSessionTxn.enabled
    cnxTimeout commitLogCount electionPortBindRetry emulate353TTLNodes enforceQuota
    globalOutstandingLimit leaderServes maxCnxns metricsProvider. observer.syncEnabled quorum.auth.
    serverCnxnFactory skipACL snapshotSizeFactor ssl. tcpKeepAlive";

/// The settings that a program cares about. Each scope includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// `dataDir` and `dataLogDir`.
    Folders,
    /// The `autopurge` keys.
    Purge,
    /// How snapshots and logs are written.
    Storage,
    /// All that a server reads.
    Server,
}

fn kept() -> impl Iterator<Item = (&'static str, Scope)> {
    let folders = [DATA_DIR, DATA_LOG_DIR].map(|key| (key, Scope::Folders));
    let purge = [RETAIN_COUNT, PURGE_INTERVAL].map(|key| (key, Scope::Purge));
    let storage = STORAGE.split_whitespace().map(|key| (key, Scope::Storage));
    let server =
        TYPED.iter().map(|(.., keys)| *keys).chain([UNTYPED]).flat_map(str::split_whitespace);
    folders.into_iter().chain(purge).chain(storage).chain(server.map(|key| (key, Scope::Server)))
}

fn is(key: &str, known: &str) -> bool {
    key == known || (known.ends_with('.') && key.starts_with(known))
}

/// The scope of a key whose value is kept.
pub(crate) fn scope_of(key: &str) -> Option<Scope> {
    let known = kept().find(|(known, _)| is(key, known)).map(|(_, scope)| scope);
    known.or((is_of_groups(key) || key == VERSION).then_some(Scope::Server))
}

/// A server goes by the first letters alone.
pub(crate) fn is_of_groups(key: &str) -> bool {
    key.starts_with(GROUP) || key.starts_with("weight")
}

/// What `key` should be, if it is a slip for a known one.
pub(crate) fn correction(key: &str) -> Option<String> {
    let all = || kept().map(|(known, _)| known).chain(OTHERS.split_whitespace());
    if all().any(|known| is(key, known)) {
        return None;
    }
    let word = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &key[word.len()..];
    all().find_map(|known| match known.ends_with('.') {
        true => (word != key && is_near_miss(word, known)).then(|| format!("{known}{number}")),
        false => is_near_miss(key, known).then(|| known.to_owned()),
    })
}

fn is_near_miss(key: &str, wanted: &str) -> bool {
    let letters = |key: &str| key.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_lowercase();
    let sorted = |key| {
        let mut letters = letters(key).into_bytes();
        letters.sort_unstable();
        letters
    };
    let [end, wanted_end] = [key, wanted].map(|key| key.rsplit('.').next().unwrap_or(key));
    // Many keys end in a plain word, such as "enabled". Only a compound is likely to be unique.
    let has_unique_end = wanted_end.contains(char::is_uppercase);
    sorted(key) == sorted(wanted)
        || strsim::levenshtein(&letters(key), &letters(wanted)) <= 1
        || key.strip_prefix("zookeeper.") == Some(wanted)
        || (has_unique_end && letters(end) == letters(wanted_end))
}
