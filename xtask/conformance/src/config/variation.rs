//! A sound configuration with a few slips in it.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

use super::slips::{self, one_of};

/// Each is the settings of a kind of server, and its list of servers.
const SOUND: [(&str, &str); 8] = [
    ("clientPort=2181 autopurge.purgeInterval=1 autopurge.snapRetainCount=3 maxClientCnxns=60", ""),
    ("clientPort=2181 standaloneEnabled=true", "server.1=localhost:2888:3888"),
    ("clientPort=2181", "server.1=zk1:2888:3888 server.2=zk2:2888:3888 server.3=zk3:2888:3888"),
    (
        "reconfigEnabled=true standaloneEnabled=false",
        "server.1=zk1:2888:3888;2181 server.2=zk2:2888:3888;2181",
    ),
    (
        "clientPort=2181 clientPortAddress=127.0.0.1 peerType=participant",
        "server.1=zk1:2888:3888:participant server.2=[::1]:2889:3889 server.3=10.0.0.3:2888:3888:observer",
    ),
    (
        "clientPort=2181 secureClientPort=2281 sslQuorum=true ssl.keyStore.password=secret",
        "server.1=0.0.0.0:2888:3888;0.0.0.0:2181 server.2=zk2:2888:3888:participant;2181 server.3=zk3:2888:3888;2181",
    ),
    (
        "clientPort=2181 minSessionTimeout=4000 maxSessionTimeout=40000",
        "server.1=zk1:2888:3888 server.2=zk2:2888:3888 server.3=zk3:2888:3888 group.1=1:2 group.2=3 weight.1=2",
    ),
    (
        "clientPort=2181 quorum.auth.enableSasl=true quorum.auth.learnerRequireSasl=true quorum.auth.serverRequireSasl=true",
        "server.1=zk1:2888:3888 server.2=zk2:2888:3888",
    ),
];

#[derive(Clone, Copy, Debug)]
enum Saved {
    Plainly,
    WithCrLf,
    WithNoLastNewline,
    WithMark,
    InUtf16,
}

struct File {
    lines: Vec<String>,
    saved: Saved,
}

pub(super) struct Variation {
    folder: PathBuf,
    /// The `zoo.cfg`, and then any dynamic file.
    files: Vec<File>,
    myid: Option<&'static str>,
    pub(super) properties: Vec<(&'static str, &'static str)>,
    pub(super) slips: usize,
}

impl Variation {
    pub(super) fn new(seed: u64, folder: &Path) -> Variation {
        let rng = &mut Rng::with_seed(seed);
        let (settings, servers) = one_of(rng, &SOUND);
        let file = |text: &str| File {
            lines: text.split_whitespace().map(String::from).collect(),
            saved: Saved::Plainly,
        };
        let mut files = vec![file(&format!("tickTime=2000 initLimit=10 syncLimit=5 {settings}"))];
        if rng.u8(..3) == 0 {
            files[0].lines.push(format!("dynamicConfigFile={}", folder.join(DYNAMIC).display()));
            files.push(file(servers));
        } else {
            files[0].lines.extend(file(servers).lines);
        }
        files[0].lines.push(format!("dataDir={}", folder.join("data").display()));
        rng.shuffle(&mut files[0].lines);
        let properties = Vec::from_iter(
            (rng.u8(..4) == 0).then_some(("zookeeper.multiAddress.enabled", "true")),
        );
        let slips = one_of(rng, &[0, 1, 1, 1, 1, 2, 2, 3]);
        let mut variation =
            Variation { folder: folder.to_owned(), files, myid: Some("1\n"), properties, slips };
        (0..slips).for_each(|_| variation.slip(rng));
        variation
    }

    fn slip(&mut self, rng: &mut Rng) {
        let index = rng.usize(..self.files.len());
        match rng.u8(..16) {
            0 => {
                self.myid = rng
                    .choice([
                        "",
                        "1",
                        "1 \n",
                        "2\r\n",
                        "3\n",
                        "7\n",
                        "one\n",
                        "\n1\n",
                        "01\n",
                        "\u{feff}1\n",
                    ])
                    .filter(|_| rng.u8(..5) > 0)
            }
            1 => {
                self.files[index].saved = one_of(
                    rng,
                    &[Saved::WithCrLf, Saved::WithNoLastNewline, Saved::WithMark, Saved::InUtf16],
                )
            }
            _ => slips::make(&mut self.files[index].lines, rng),
        }
    }

    /// Returns the path of the `zoo.cfg`.
    pub(super) fn write(&self) -> Result<PathBuf> {
        let myid = self.folder.join("data/myid");
        fs::create_dir_all(self.folder.join("data"))?;
        fs::write(&myid, self.myid.unwrap_or_default())?;
        if self.myid.is_none() {
            fs::remove_file(myid)?;
        }
        for (file, name) in self.files.iter().zip(["zoo.cfg", DYNAMIC]) {
            fs::write(self.folder.join(name), file.bytes())?;
        }
        Ok(self.folder.join("zoo.cfg"))
    }
}

const DYNAMIC: &str = "zoo.cfg.dynamic.100000000";

impl File {
    fn bytes(&self) -> Vec<u8> {
        let text = self.lines.join("\n") + "\n";
        match self.saved {
            Saved::Plainly => text.into(),
            Saved::WithCrLf => text.replace('\n', "\r\n").into(),
            Saved::WithNoLastNewline => self.lines.join("\n").into(),
            Saved::WithMark => format!("\u{feff}{text}").into(),
            Saved::InUtf16 => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
        }
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files
            .iter()
            .try_for_each(|file| writeln!(f, "Saved {:?}: {:?}", file.saved, file.lines))?;
        writeln!(f, "myid: {:?}; properties: {:?}", self.myid, self.properties)
    }
}
