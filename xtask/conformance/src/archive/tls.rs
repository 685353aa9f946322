//! Which host is asked over TLS, and whose certificate is trusted.

use std::fs::File;
use std::net::TcpStream;
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use zkstore_harness::process::{Background, wait_until};
use zkstore_harness::zookeeper::certificates;
use zkstore_testkit::mock::serve;

use super::isolated::Client;
use crate::Tally;

const ADDRESS: &str = "127.0.0.1:9443";

pub(super) fn check(client: &Client, tally: &mut Tally) -> Result<()> {
    let client = client.with(&[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key")]);
    for (region, host) in
        [("eu-west-1", "amazonaws.com:443"), ("cn-north-1", "amazonaws.com.cn:443")]
    {
        let (tell, asked) = mpsc::channel();
        let proxy = serve(move |request| {
            (tell.send(request.target.clone()).map_or(500, |()| 502), Vec::new())
        });
        let behind_proxy = client.with(&[("AWS_REGION", region), ("HTTPS_PROXY", &proxy)]);
        let outcome = behind_proxy.is_refused(&["files", "s3://bucket"], &[]).and_then(|_| {
            let asked = asked.try_recv()?;
            ensure!(asked == format!("s3.{region}.{host}"), "it asked for {asked}");
            Ok(())
        });
        tally.record(format!("the proxy is asked for the endpoint of {region}"), outcome);
    }

    let folder = TempDir::new()?;
    certificates::make(folder.path())?;
    // It answers every request with a page about itself.
    let mut server = Command::new("openssl");
    server.current_dir(folder.path()).args([
        "s_server",
        "-www",
        "-cert",
        "server.pem",
        "-accept",
        ADDRESS,
    ]);
    let log = File::create(folder.path().join("log"))?;
    let _server = Background::spawn(server.stdout(log.try_clone()?).stderr(log))?;
    wait_until(|| Ok(TcpStream::connect(ADDRESS).is_ok()))?;

    let client = client.with(&[("AWS_ENDPOINT_URL", &format!("https://{ADDRESS}"))]);
    let refused = client.is_refused(&["files", "s3://bucket"], &["UnknownIssuer", "SSL_CERT_FILE"]);
    tally.record("a certificate of an unknown authority is refused", refused.map(drop));
    for name in ["SSL_CERT_FILE", "AWS_CA_BUNDLE"] {
        let trusting =
            client.with(&[(name, &folder.path().join("authority.crt").to_string_lossy())]);
        let outcome = trusting.is_refused(&["files", "s3://bucket"], &[]).and_then(|said| {
            ensure!(!said.contains("ertificate"), "{said}");
            Ok(())
        });
        tally.record(format!("with {name}, it is trusted"), outcome);
    }
    Ok(())
}
