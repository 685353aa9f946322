//! Finding Debian's ZooKeeper, and running the programs in `xtask/java` against it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{data_dir, process, project};

/// The manifest of the first brings in the rest, Jackson among them.
const JARS: [&str; 3] = [
    "/usr/share/java/zookeeper.jar",
    "/usr/share/java/snappy-java.jar",
    "/usr/share/java/slf4j-simple.jar",
];

const HOW_TO_INSTALL: &str =
    "apt-get install --no-install-recommends libzookeeper-java libsnappy-java default-jdk-headless";

/// A JVM that can run ZooKeeper's classes and ours.
#[derive(Debug, Clone)]
pub(crate) struct Java {
    class_path: String,
    options: Vec<String>,
}

impl Java {
    /// Compiles our programs, unless they are unchanged. Fails if Java or ZooKeeper is missing.
    pub(crate) fn prepare() -> Result<Java> {
        for jar in JARS {
            ensure!(Path::new(jar).exists(), "{jar} is missing; run: {HOW_TO_INSTALL}");
        }
        let jars = JARS.join(":");
        let classes = compile(&jars)?;
        let java = Java { class_path: format!("{jars}:{}", classes.display()), options: vec![] };
        Ok(java.with_options([
            // Digests hash paths in the default charset.
            "-Dfile.encoding=UTF-8",
            &format!("-Djava.library.path=/usr/lib/{}-linux-gnu/jni", std::env::consts::ARCH),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
            "-Dzookeeper.extendedTypesEnabled=true",
            "-Dzookeeper.sasl.client=false",
        ]))
    }

    /// The same with more options for the JVM. A later property overrides an earlier one.
    pub(crate) fn with_options(&self, options: impl IntoIterator<Item = impl ToString>) -> Java {
        let mut java = self.clone();
        java.options.extend(options.into_iter().map(|option| option.to_string()));
        java
    }

    /// Runs the `main` of `class`; add its arguments.
    pub(crate) fn command(&self, class: &str) -> Command {
        let mut command = Command::new("java");
        command.env("LC_ALL", "C.UTF-8").args(&self.options).args(["-cp", &self.class_path, class]);
        command
    }
}

fn compile(jars: &str) -> Result<PathBuf> {
    let sources = data_dir::entries(&project::root().join("xtask/java"))?;
    let mut fingerprint = DefaultHasher::new();
    for source in &sources {
        fs::read(source)?.hash(&mut fingerprint);
    }
    let cache = project::cache("java");
    let classes = cache.join(format!("{:016x}", fingerprint.finish()));
    if !classes.exists() {
        fs::create_dir_all(&cache)?;
        let staging = TempDir::new_in(&cache)?;
        let mut javac = Command::new("javac");
        javac.args(["-encoding", "UTF-8", "-cp", jars, "-d"]).arg(staging.path()).args(&sources);
        process::stdout_of(&mut javac)
            .with_context(|| format!("compiling xtask/java, which needs: {HOW_TO_INSTALL}"))?;
        fs::rename(staging.path(), &classes)?;
    }
    Ok(classes)
}
