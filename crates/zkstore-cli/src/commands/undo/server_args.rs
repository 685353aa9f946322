use std::fs::File;
use std::io::Read;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use zkstore::format::Printable;
use zkstore::undo::live::{Access, Credentials, Hosts, Settings, Tls};

use crate::args::duration;
use crate::failure::Failure;

/// No file of credentials or certificates comes near this.
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Debug, Args)]
pub(super) struct ServerArgs {
    /// The client ports of the ensemble, as host:port,host:port
    #[arg(long, value_name = "HOSTS", conflicts_with_all = ["myid", "out_log_dir"])]
    server: Option<Hosts>,

    /// Carry out the plan, and not just print it
    #[arg(long)]
    pub(super) apply: bool,

    /// Log in with the lines of this file: digest:user:password, or sasl:user:password
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    auth_file: Option<PathBuf>,

    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    tls_ca: Option<PathBuf>,

    /// Show the servers the certificate in this PEM file
    #[arg(long, value_name = "FILE", requires_all = ["tls_ca", "tls_key"])]
    tls_cert: Option<PathBuf>,

    /// The PEM file with the key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Also bring back the versions of values, at the cost of one write for each
    #[arg(long)]
    pub(super) versions: bool,

    /// Do not advance the sequence counters, so that sequential names may be issued twice
    #[arg(long, conflicts_with = "out")]
    pub(super) no_counters: bool,

    /// Refuse a plan that needs more steps than this for counters and versions
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_BUDGET, conflicts_with = "out")]
    max_steps: u64,

    /// Make at most this many writes a second
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_RATE, conflicts_with = "out")]
    rate: NonZeroU32,

    /// After losing the ensemble, try this long to reach it again
    #[arg(long, value_name = "DURATION", default_value = "1m", conflicts_with = "out")]
    #[arg(value_parser = duration::parse)]
    timeout: Duration,

    /// Allow an ensemble that did not write these files, and so copy the subtree there
    #[arg(long, conflicts_with = "out")]
    other_cluster: bool,
}

impl ServerArgs {
    pub(super) fn access(&self) -> Result<Access> {
        let hosts = self.server.clone().ok_or_else(|| {
            Failure::usage("say where the subtree is to go")
                .advise("add --server for a running ensemble, or --out for a new directory")
        })?;
        let credentials = self.auth_file.as_deref().map(credentials).transpose()?;
        Ok(Access::new(hosts).credentials(credentials.unwrap_or_default()).tls(self.tls()?))
    }

    pub(super) fn settings(&self) -> Settings {
        let settings = Settings::default().rate(self.rate).budget(self.max_steps);
        settings.patience(self.timeout).any_cluster(self.other_cluster)
    }

    fn tls(&self) -> Result<Option<Tls>> {
        let read = |path: &Option<PathBuf>| path.as_deref().map(read_small_file).transpose();
        let (certificate, key) = (read(&self.tls_cert)?, read(&self.tls_key)?);
        let identity = certificate.as_deref().zip(key.as_deref());
        let tls = read(&self.tls_ca)?.map(|authorities| Tls::from_pem(&authorities, identity));
        let advice = "a Java key store must first be converted to PEM, for example with `openssl pkcs12 -nodes`";
        Ok(tls.transpose().map_err(|error| Failure::usage(error.to_string()).advise(advice))?)
    }
}

fn credentials(path: &Path) -> Result<Credentials> {
    Credentials::parse(&read_small_file(path)?)
        .with_context(|| format!("cannot use {} as --auth-file", Printable::path(path)))
}

fn read_small_file(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), Printable::path(path));
    let read =
        File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    let len = read.with_context(|| format!("cannot read {name}"))?;
    anyhow::ensure!(len as u64 <= LARGEST_FILE, "{name} is too large to hold credentials");
    Ok(bytes)
}
