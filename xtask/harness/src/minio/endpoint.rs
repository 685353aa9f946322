//! Requests to an S3 server on loopback.

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::process::Command;

use anyhow::Result;

use super::BUCKET;
use crate::binary::Zkstore;
use crate::process::{self, wait_until};

/// These have the form that Garage asks for. MinIO takes any.
pub const USER: &str = "GK0123456789abcdef01234567";
pub const PASSWORD: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

#[derive(Clone, Copy)]
pub struct Endpoint {
    pub address: SocketAddr,
}

impl Endpoint {
    pub fn wait_until_serving(&self) -> Result<()> {
        wait_until(|| Ok(self.request("").output()?.status.success()))
    }

    pub fn create_bucket(&self) -> Result<()> {
        process::stdout_of(self.curl("").args(["--request", "PUT"])).map(drop)
    }

    /// `zkstore` with these arguments, and with the settings for this server.
    pub fn command(&self, zkstore: &Zkstore, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(zkstore.path());
        command.args(arguments).env_remove("AWS_SESSION_TOKEN").env_remove("AWS_ENDPOINT_URL_S3");
        command.env_remove("ZKSTORE_KEY_FILE").envs([
            ("NO_PROXY", "127.0.0.1"),
            ("AWS_ACCESS_KEY_ID", USER),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD),
            ("AWS_REGION", "us-east-1"),
        ]);
        command.env("AWS_ENDPOINT_URL", format!("http://{}", self.address));
        command
    }

    /// A request for this key of the bucket, by a client that is not ours.
    pub fn curl(&self, key: &str) -> Command {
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
