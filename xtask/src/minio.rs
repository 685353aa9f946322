//! A real S3 server on loopback.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::binary::Zkstore;
use crate::process::{self, Background, wait_until};
use crate::project;
use crate::zookeeper::free_address;

const USER: &str = "zkstore";
const PASSWORD: &str = "only-on-loopback";
const BUCKET: &str = "backups";
/// A name, and 32 bytes in Base64.
pub(crate) const KMS_KEY: (&str, &str) =
    ("test-key", "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=");

/// Dropping it sends SIGKILL, and removes its data.
pub(crate) struct Minio {
    process: Option<Background>,
    pub(crate) address: SocketAddr,
    folder: TempDir,
}

impl Minio {
    /// It keeps its data below `parent`, and has one empty bucket.
    pub(crate) fn start(parent: &Path) -> Result<Minio> {
        let mut minio = Minio {
            process: None,
            address: free_address()?,
            folder: tempfile::tempdir_in(parent)?,
        };
        minio.restart()?;
        process::stdout_of(minio.curl("").args(["--request", "PUT"])).map(|_| minio)
    }

    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        let program =
            process::stdout_of(&mut Command::new(project::root().join("xtask/fetch-minio")))?;
        let (mut command, log) = (Command::new(program.trim()), self.folder.path().join("log"));
        command.arg("server").arg(self.folder.path().join("data"));
        command.args([
            "--address",
            &self.address.to_string(),
            "--console-address",
            &free_address()?.to_string(),
        ]);
        // It must not look for updates, or read the user's own settings.
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
        command.envs([
            ("MINIO_ROOT_USER", USER),
            ("MINIO_ROOT_PASSWORD", PASSWORD),
            ("MINIO_CI_CD", "on"),
        ]);
        command.env("MINIO_KMS_SECRET_KEY", format!("{}:{}", KMS_KEY.0, KMS_KEY.1));
        let output = File::create(&log)?;
        self.process = Some(Background::spawn(command.stdout(output.try_clone()?).stderr(output))?);
        let serves = wait_until(|| Ok(self.request("").output()?.status.success()));
        serves.with_context(|| {
            format!("MinIO did not start: {}", fs::read_to_string(&log).unwrap_or_default())
        })
    }

    pub(crate) fn url(prefix: &str) -> String {
        format!("s3://{BUCKET}/{prefix}")
    }

    /// `zkstore` with these arguments, and with the settings for this server.
    pub(crate) fn command(&self, zkstore: &Zkstore, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(zkstore.path());
        command.args(arguments).env_remove("AWS_SESSION_TOKEN").env_remove("AWS_ENDPOINT_URL_S3");
        command.envs([
            ("AWS_ACCESS_KEY_ID", USER),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD),
            ("AWS_REGION", "us-east-1"),
        ]);
        command.env("AWS_ENDPOINT_URL", format!("http://{}", self.address));
        command
    }

    /// A request for this key of the bucket, by a client that is not ours.
    pub(crate) fn curl(&self, key: &str) -> Command {
        self.request(&format!("{BUCKET}/{key}"))
    }

    fn request(&self, path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args([
            "--silent",
            "--show-error",
            "--fail",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
        ]);
        command.args([
            "--header",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "--user",
            &format!("{USER}:{PASSWORD}"),
        ]);
        command.arg(format!("http://{}/{path}", self.address));
        command
    }
}
