//! Files with credentials and certificates.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use zkstore::format::Printable;
use zkstore::mirror::Tls;

use crate::failure::Failure;

/// No such file comes near this.
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Debug, Args)]
pub(crate) struct TlsArgs {
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Show the servers the certificate in this PEM file
    #[arg(long, value_name = "FILE", requires_all = ["tls_ca", "tls_key"])]
    tls_cert: Option<PathBuf>,

    /// The PEM file with the key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl TlsArgs {
    pub(crate) fn read(&self) -> Result<Option<Tls>> {
        let read = |path: &Option<PathBuf>| path.as_deref().map(read_secret_file).transpose();
        let (certificate, key) = (read(&self.tls_cert)?, read(&self.tls_key)?);
        let identity = certificate.as_deref().zip(key.as_deref());
        let tls = read(&self.tls_ca)?.map(|authorities| Tls::from_pem(&authorities, identity));
        let advice = "a Java key store must first be converted to PEM, for example with `openssl pkcs12 -nodes`";
        Ok(tls.transpose().map_err(|error| Failure::usage(error.to_string()).advise(advice))?)
    }
}

pub(crate) fn read_secret_file(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, name) = (Vec::new(), Printable::path(path));
    let read =
        File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    let len = read.with_context(|| format!("cannot read {name}"))?;
    ensure!(len as u64 <= LARGEST_FILE, "{name} is too large to hold credentials");
    Ok(bytes)
}
