//! SeaweedFS and Azurite, on their usual ports of a network that has only loopback.

use std::fs::{self, File};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use zkstore_harness::minio::{Endpoint, PASSWORD, USER};
use zkstore_harness::process::{self, Background, wait_until};
use zkstore_harness::project;

/// The account's name and key, in Base64.
pub(super) const AZURE_ACCOUNT: (&str, &str) = ("account", "AAECAwQFBgcICQoLDA0ODw==");
pub(super) const AZURE_ENDPOINT: &str = "http://127.0.0.1:10000/account";
/// That key, in hex.
const AZURE_KEY_HEX: &str = "000102030405060708090a0b0c0d0e0f";

/// The paths of SeaweedFS, and of the folder with Azurite.
pub(super) fn fetch() -> Result<[PathBuf; 2]> {
    let fetch = |name: &str| {
        let script = project::root().join(format!("xtask/fetch-{name}"));
        process::stdout_of(&mut Command::new(script)).map(|path| PathBuf::from(path.trim()))
    };
    fetch("minio").and_then(|_| Ok([fetch("seaweedfs")?, fetch("azurite")?]))
}

/// It has one empty bucket.
pub(super) fn seaweedfs(folder: &Path) -> Result<(Background, Endpoint)> {
    let ([program, _], config) = (fetch()?, folder.join("s3.json"));
    let credentials = json!([{ "accessKey": USER, "secretKey": PASSWORD }]);
    let identity = json!({ "name": "test", "credentials": credentials, "actions": ["Admin"] });
    fs::write(&config, json!({ "identities": [identity] }).to_string())?;
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder).args(["server", "-dir=.", "-ip=127.0.0.1", "-s3"]);
    command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=20"]);
    command.args(["-s3.port.iceberg=0", "-s3.config=s3.json"]);
    let (server, endpoint) =
        (start(&mut command, folder)?, Endpoint { address: "127.0.0.1:8333".parse()? });
    endpoint.wait_until_serving().context("SeaweedFS did not start")?;
    endpoint.create_bucket().map(|()| (server, endpoint))
}

/// It has the empty container `backups`. With it comes a shared access signature for that account.
pub(super) fn azurite(folder: &Path) -> Result<(Background, String)> {
    let ([_, programs], (account, key)) = (fetch()?, AZURE_ACCOUNT);
    let mut command = Command::new(programs.join("azurite-blob"));
    command.env_clear().env("PATH", &programs).env("AZURITE_ACCOUNTS", format!("{account}:{key}"));
    command.args([
        "--blobHost",
        "127.0.0.1",
        "--disableTelemetry",
        "--silent",
        "--skipApiVersionCheck",
    ]);
    let server = start(command.current_dir(folder), folder)?;
    wait_until(|| Ok(TcpStream::connect("127.0.0.1:10000").is_ok()))
        .context("Azurite did not start")?;

    let (rights, end, version) = ("rwdlc", "2099-01-01T00:00:00Z", "2019-12-12");
    let sign = r#"printf "$0" | openssl mac -digest SHA256 -macopt "hexkey:$1" -binary HMAC | openssl base64"#;
    let signed = format!("{account}\n{rights}\nb\nsco\n\n{end}\n\n\n{version}\n");
    let signature =
        process::stdout_of(Command::new("sh").args(["-c", sign, &signed, AZURE_KEY_HEX]))?;
    let signature = signature.trim().replace('+', "%2B").replace('=', "%3D");
    let token = format!("sv={version}&ss=b&srt=sco&sp={rights}&se={end}&sig={signature}");
    let mut create = Command::new("curl");
    create.args(["--silent", "--show-error", "--fail", "--noproxy", "*", "--request", "PUT"]);
    process::stdout_of(create.arg(format!("{AZURE_ENDPOINT}/backups?restype=container&{token}")))?;
    Ok((server, token))
}

fn start(command: &mut Command, folder: &Path) -> Result<Background> {
    let log = File::create(folder.join("log"))?;
    Background::spawn(command.stdout(log.try_clone()?).stderr(log))
}
