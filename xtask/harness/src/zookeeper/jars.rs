//! The `--jars` option, and the jars that it names.

use std::env::consts::ARCH;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Java;
use crate::{data_dir, process, project};

pub(super) const DEBIAN: &str = "/usr/share/java";
const HOW_TO_INSTALL: &str = "apt-get install --no-install-recommends libzookeeper-java \
                              libsnappy-java, or run xtask/fetch-zookeepers";

/// Which ZooKeeper a task runs.
#[derive(clap::Args)]
pub struct Jars {
    /// A folder of ZooKeeper's jars, or an unpacked release
    #[arg(long, value_name = "DIR", default_value = DEBIAN)]
    jars: PathBuf,
}

/// The same for a task that can run several.
#[derive(clap::Args)]
pub struct Releases {
    /// A folder of ZooKeeper's jars, or an unpacked release. May be repeated
    #[arg(long, value_name = "DIR", default_value = DEBIAN)]
    jars: Vec<PathBuf>,
}

impl Jars {
    pub fn prepare(&self) -> Result<Java> {
        prepare(&self.jars)
    }
}

impl Releases {
    /// At least one, in the order given.
    pub fn prepare(&self) -> Result<Vec<Java>> {
        self.jars.iter().map(|folder| prepare(folder)).collect()
    }
}

fn prepare(folder: &Path) -> Result<Java> {
    let jars = jars_in(folder).with_context(|| {
        format!("no ZooKeeper in {}; to get one, {HOW_TO_INSTALL}", folder.display())
    })?;
    Java::prepare(&jars).with_context(|| format!("the ZooKeeper in {}", folder.display()))
}

fn jars_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = path::absolute(folder)?;
    // Debian's folder has every library on the machine. The manifest of the first names its own.
    let debian = ["zookeeper.jar", "snappy-java.jar"].map(|name| folder.join(name));
    if debian.iter().all(|jar| jar.exists()) {
        return Ok(debian.into());
    }

    let mut jars = data_dir::entries(&folder)?;
    if folder.join("lib").is_dir() {
        jars.extend(data_dir::entries(&folder.join("lib"))?);
    }
    jars.retain(|path| path.extension().is_some_and(|extension| extension == "jar"));
    let mut names = jars.iter().filter_map(|jar| jar.file_name()?.to_str());
    ensure!(names.any(|name| name.starts_with("zookeeper")), "it has no zookeeper*.jar");
    Ok(jars)
}

/// Unpacks the native library of a release's snappy-java, and returns its folder. Left to itself,
/// version 1.1.10.8 loads its build for musl on any host that has musl installed.
pub(super) fn snappy_for_glibc(jars: &[PathBuf]) -> Result<Option<PathBuf>> {
    let mut named = jars.iter().filter_map(|jar| Some((jar, jar.file_stem()?.to_str()?)));
    let Some((jar, name)) = named.find(|(_, name)| name.starts_with("snappy-java-")) else {
        return Ok(None);
    };
    let (cache, inside) =
        (project::cache("java"), format!("org/xerial/snappy/native/Linux/{ARCH}"));
    if !cache.join(name).exists() {
        fs::create_dir_all(&cache)?;
        let staging = TempDir::new_in(&cache)?;
        let mut unpack = Command::new("jar");
        unpack.current_dir(staging.path()).arg("xf").arg(jar);
        process::run(unpack.arg(format!("{inside}/libsnappyjava.so")))?;
        fs::rename(staging.path(), cache.join(name))?;
    }
    Ok(Some(cache.join(name).join(inside)))
}
