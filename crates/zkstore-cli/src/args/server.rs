//! The server that is to start on a directory.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use zkstore::check::{Options, Preflight, Release};
use zkstore::config::ZooCfg;
use zkstore::format::Printable;
use zkstore::restore::zoo_cfg_at;

use super::{LimitArgs, size};
use crate::failure::Failure;

/// Its release and settings, and the limits by which its files are read.
#[derive(Debug, Args)]
pub(crate) struct ServerArgs {
    /// Judge for this release of ZooKeeper [default: every release from 3.8 on]
    #[arg(long, value_name = "X.Y.Z")]
    pub(crate) server_version: Option<Release>,

    #[command(flatten)]
    pub(crate) jvm: JvmArgs,

    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

/// The settings that a server gets on its command line.
#[derive(Debug, Args)]
pub(crate) struct JvmArgs {
    /// A setting of the server's JVM, as in -Dzookeeper.digest.enabled=false (may be repeated). With a zoo.cfg,
    /// those in JVMFLAGS, SERVER_JVMFLAGS, JAVA_OPTS and java.env count too
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = property)]
    define: Vec<(String, String)>,

    /// The server's jute.maxbuffer, such as 0xfffff or 4M [default: 1048575]
    #[arg(long, value_name = "SIZE", value_parser = max_buffer)]
    jute_maxbuffer: Option<u32>,
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("a setting is like zookeeper.digest.enabled=false")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn max_buffer(text: &str) -> Result<u32, &'static str> {
    size(text)?.try_into().map_err(|_| "no server takes a jute.maxbuffer that is so large")
}

impl ServerArgs {
    /// For a server of which there is no `zoo.cfg`.
    pub(crate) fn options(&self) -> Options {
        self.jvm.options().release(self.server_version).limits(self.limits.get())
    }
}

impl JvmArgs {
    pub(crate) fn options(&self) -> Options {
        let options = Options::default().configured(&self.define_in(ZooCfg::default()));
        self.jute_maxbuffer.map_or(options, |bytes| options.max_buffer(bytes))
    }

    pub(crate) fn server(&self, config: ZooCfg) -> Preflight {
        Preflight::new(self.define_in(config.with_jvm_flags()))
    }

    /// For an argument that can only be a `zoo.cfg`.
    pub(crate) fn server_at(&self, path: &Path) -> Result<Preflight> {
        let config = if path.exists() { zoo_cfg_at(path)? } else { Some(ZooCfg::read(path)?) };
        let refusal = || {
            let message = format!("{} is not a zoo.cfg", Printable::path(path));
            Failure::usage(message).advise("give the server's configuration file, and not its data")
        };
        Ok(self.server(config.ok_or_else(refusal)?))
    }

    fn define_in(&self, config: ZooCfg) -> ZooCfg {
        self.define.iter().fold(config, |config, (name, value)| config.define(name, value))
    }
}
