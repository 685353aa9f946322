//! The keys of a `zoo.cfg`, as of ZooKeeper 3.9.

pub(super) const PURGE_INTERVAL: &str = "autopurge.purgeInterval";
pub(super) const SERVER: &str = "server.";
pub(super) const DYNAMIC_FILE: &str = "dynamicConfigFile";
pub(super) const STANDALONE_ENABLED: &str = "standaloneEnabled";
pub(super) const MAX_BUFFER: &str = "jute.maxbuffer";

/// A server does not start unless each of these is a whole number.
pub(super) const NUMBERS: [&str; 10] = [
    "clientPort",
    "tickTime",
    "initLimit",
    "syncLimit",
    "maxClientCnxns",
    "minSessionTimeout",
    "maxSessionTimeout",
    "electionAlg",
    "autopurge.snapRetainCount",
    PURGE_INTERVAL,
];

pub(super) const ALSO_READ: [&str; 6] =
    ["dataDir", "dataLogDir", SERVER, DYNAMIC_FILE, STANDALONE_ENABLED, MAX_BUFFER];

/// The keys that are only checked for their spelling. A server takes any unknown key for a system
/// property, so one that is like none of these gets no warning.
pub(super) const OTHERS: &str = "
    4lw.commands.whitelist admin.commandURL admin.enableServer admin.forceHttps admin.idleTimeout
    admin.portUnification admin.restore.enabled admin.serverAddress admin.serverPort
    admin.snapshot.enabled audit.enable authProvider. client.portUnification clientPortAddress
    clientPortListenBacklog closeSessionTxn.enabled cnxTimeout commitLogCount
    connectToLearnerMasterLimit datadir.autocreate db.autocreate digest.enabled
    electionPortBindRetry emulate353TTLNodes enforceQuota extendedTypesEnabled forceSync
    fsync.warningthresholdms globalOutstandingLimit group. leaderServes localSessionsEnabled
    localSessionsUpgradingEnabled maxCnxns metricsProvider. multiAddress.enabled
    observer.syncEnabled observerMasterPort oraclePath peerType portUnification preAllocSize
    quorum.auth. quorum.cnxn.threads.size quorumListenOnAllIPs reconfigEnabled secureClientPort
    secureClientPortAddress serializeLastProcessedZxid.enabled serverCnxnFactory skipACL
    snapCount snapSizeLimitInKb snapshot.compression.method snapshot.trust.empty
    snapshotSizeFactor ssl. sslQuorum sslQuorumReloadCertFiles syncEnabled tcpKeepAlive
    txnLogSizeLimitInKb weight.
";
