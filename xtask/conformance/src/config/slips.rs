//! What people do to the lines of a configuration.
//!
//! No slip makes a well-formed name of a host, a class or a folder that does not exist, since only the
//! server's own host can tell that.

use fastrand::Rng;

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "3",
    "-1",
    "+5",
    "010",
    "2181",
    "2182",
    "50000",
    "65536",
    "2147483648",
    "2.5",
    "2,000",
    "0x10",
    "2s",
    "30m",
    "1h",
    "ten",
    "${PORT}",
];
const FLAGS: &[&str] = &["true", "false", "True", "FALSE", "yes", "no", "1", "on"];
const HOSTS: &[&str] =
    &["0.0.0.0", "127.0.0.1", "localhost", "::", "[::1]", "127.0.0.1:2181", "*", "${HOST}"];
const SERVERS: &[&str] = &[
    "",
    "zk1",
    "zk1:2888",
    "zk1:2888:",
    "zk1:2888:3888",
    "zk1:2888:3888:",
    "zk1:2888:2888",
    "zk1:2888:0",
    "zk1:2888:3888:2181",
    "zk1:2888:3888;",
    "zk1:2888:3888;2181",
    "zk1:2888:3888;2182",
    "zk1:2888:3888; 2181",
    "zk1:2888:3888;2181;2281",
    "zk1:2888:3888;;2281",
    "zk1:2888:3888;127.0.0.1:2181",
    "zk1:2888:3888;[::]:2181",
    "zk1:2888:3888;zk1",
    "zk1:2888:3888;70000",
    "zk1:2888:3888:observer",
    "zk1:2888:3888:Observer;2181",
    "zk1:2888:3888:voter",
    "zk1:2888:3888:participant:2181",
    "zk1;2888;3888",
    "zk1:2888,3888",
    "zk1: 2888:3888",
    "zk1:28888:38888",
    "zk1:2888:388888",
    "zk1:-1:3888",
    ":2888:3888",
    "unknown:2888:3888",
    "::1:2888:3888",
    "[::1]:2888:3888",
    "[::1:2888:3888",
    "[::1]2888:3888",
    "[::1]",
    "tcp://zk1:2888:3888",
    "zk1:2888:3888|zk2:2889:3889",
    "zk1:2888:3888|",
    "zk1:2888:3888:observer|zk2:2889:3889:participant",
    "zk1:2888:3888,zk2:2888:3888",
    ";2181",
];

/// Keys, and the values that people give them.
const SETTINGS: &[(&str, &[&str])] = &[
    (
        "tickTime initLimit syncLimit clientPort secureClientPort maxClientCnxns minSessionTimeout maxSessionTimeout
         electionAlg autopurge.purgeInterval autopurge.snapRetainCount observerMasterPort clientPortListenBacklog
         connectToLearnerMasterLimit quorum.cnxn.threads.size jvm.pause.sleep.time.ms snapCount preAllocSize
         multiAddress.reachabilityCheckTimeoutMs weight.1 weight.4 weight1 version admin.serverPort",
        NUMBERS,
    ),
    (
        "standaloneEnabled reconfigEnabled sslQuorum portUnification syncEnabled quorumListenOnAllIPs
         localSessionsEnabled localSessionsUpgradingEnabled sslQuorumReloadCertFiles jvm.pause.monitor
         multiAddress.enabled multiAddress.reachabilityCheckEnabled quorum.auth.enableSasl
         quorum.auth.learnerRequireSasl quorum.auth.serverRequireSasl admin.enableServer forceSync",
        FLAGS,
    ),
    ("clientPortAddress secureClientPortAddress", HOSTS),
    ("server.1 server.2 server.3 server.4 server.0 server.a server. server.1.host server1", SERVERS),
    ("peerType", &["observer", "Participant", "voter", "follower"]),
    ("group.1 group.2 group.a groups", &["1:2:3", "1:2", "3", "1,2,3", "1:2:3:4", "1:1", "4"]),
    ("metricsProvider.className", &["org.apache.zookeeper.metrics.impl.NullMetricsProvider"]),
    ("oraclePath ssl.keyStore.location", &["/etc/zk/file", r"C:\users\zk", r"C:\\zk", "größe"]),
];

pub(super) fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Changes, adds or removes a line.
pub(super) fn make(lines: &mut Vec<String>, rng: &mut Rng) {
    let index = rng.usize(..lines.len().max(1));
    let line = lines.get(index).cloned().unwrap_or_default();
    let Some((key, value)) = line.split_once('=').filter(|_| rng.u8(..4) > 0) else {
        return lines.insert(index, new_line(rng));
    };
    let values = SETTINGS.iter().find(|(keys, _)| keys.split_whitespace().any(|it| it == key));
    let is_name = ["dataDir", "Address", "className"].iter().any(|word| line.contains(word));
    lines[index] = match rng.u8(..14) {
        0 => format!("{line}{}", one_of(rng, &[" ", "\t", "   "])),
        1 => format!("{line}{}", one_of(rng, &[" # a comment", "\t#5"])),
        2 => format!("{}{line}", one_of(rng, &["#", "# ", "!", " ", "\t", "//", "export ", "-"])),
        3 => format!("{key}{}{value}", one_of(rng, &[" = ", ":", ": ", " ", "= "])),
        4 => format!(
            "{}={value}",
            one_of(rng, &[&key.to_lowercase(), &key.to_uppercase(), &format!("zookeeper.{key}")])
        ),
        5 => String::new(),
        _ if line.contains("dataDir") => line.clone(),
        6 => format!(
            "{key}={}",
            one_of(
                rng,
                &[
                    &format!("\"{value}\""),
                    &format!("{value};"),
                    &format!("{value}\u{a0}"),
                    &format!("={value}")
                ]
            )
        ),
        7 if index + 1 < lines.len() => format!("{line} {}", lines.remove(index + 1)),
        8 if !is_name => format!("{line}\\"),
        9 => format!("{key}="),
        _ => values.map_or(line.clone(), |(_, values)| format!("{key}={}", one_of(rng, values))),
    };
}

fn new_line(rng: &mut Rng) -> String {
    if rng.u8(..10) == 0 {
        return one_of(
            rng,
            &["# größe in C:\\users", "[zookeeper]", "---", "# continued \\", "   "],
        )
        .to_owned();
    }
    let (keys, values) = SETTINGS[one_of(rng, &[0, 0, 0, 1, 1, 1, 2, 3, 3, 4, 5, 6, 7])];
    format!("{}={}", one_of(rng, &Vec::from_iter(keys.split_whitespace())), one_of(rng, values))
}
