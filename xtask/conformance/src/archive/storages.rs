//! The same life of an archive on each storage.

use std::fs;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use zkstore_harness::minio::{Endpoint, Minio, PASSWORD, USER};
use zkstore_testkit::ARCHIVE_KEY;
use zkstore_testkit::mock::{Bucket, serve};

use super::isolated::Client;
use super::servers::{self, AZURE_ACCOUNT, AZURE_ENDPOINT};
use super::writes::Writes;
use crate::Tally;

/// Enough for one merge.
const SHIPMENTS: usize = 58;

pub(super) fn check(client: &Client, tally: &mut Tally) -> Result<()> {
    let folders = [TempDir::new()?, TempDir::new()?, TempDir::new()?];
    let key = folders[0].path().join("key").display().to_string();
    fs::write(&key, ARCHIVE_KEY)?;
    let mut try_out = |name: &str, client: &Client, bucket: &str, takes_parts: bool| {
        let url = |prefix: &str| format!("{bucket}/{prefix}");
        tally.record(
            format!("{name}: small logs are merged and deleted"),
            merges(client, &url("merged")),
        );
        let followed =
            Writes::new().and_then(|mut it| it.follow(client, &[&url("followed")], 3, 3));
        tally.record(format!("{name}: three writers follow together"), followed);
        if takes_parts {
            let sent = sends_parts(&client.with(&[("ZKSTORE_KEY_FILE", &key)]), &url("large"));
            tally.record(
                format!("{name}: an encrypted snapshot is sent in parts, and comes back"),
                sent,
            );
        }
    };

    let minio = Minio::start(folders[0].path())?;
    try_out("MinIO", &on_s3(client, *minio), "s3://backups", true);
    drop(minio);
    let (server, endpoint) = servers::seaweedfs(folders[1].path())?;
    try_out("SeaweedFS", &on_s3(client, endpoint), "s3://backups", true);
    drop(server);

    let bucket = Mutex::new(Bucket { is_googles: true, ..Bucket::default() });
    let address =
        serve(move |request| bucket.lock().map_or((500, Vec::new()), |mut it| it.answer(request)));
    let account = super::credentials::service_account(folders[0].path())?;
    let google =
        client.with(&[("GOOGLE_APPLICATION_CREDENTIALS", &account), ("GOOGLE_BASE_URL", &address)]);
    try_out("a mock of Google Cloud", &google, "gs://bucket", false);

    let (_server, token) = servers::azurite(folders[2].path())?;
    let (account, key) = AZURE_ACCOUNT;
    let text = format!("AccountName={account};AccountKey={key};BlobEndpoint={AZURE_ENDPOINT};");
    try_out(
        "Azurite",
        &client.with(&[("AZURE_STORAGE_CONNECTION_STRING", &text)]),
        "az://backups",
        true,
    );
    let azure = client
        .with(&[("AZURE_STORAGE_ACCOUNT", account), ("AZURE_STORAGE_ENDPOINT", AZURE_ENDPOINT)]);
    let signed = azure.with(&[("AZURE_STORAGE_SAS_TOKEN", &format!("?{token}"))]);
    tally.record(
        "Azurite: a shared access signature will do",
        merges(&signed, "az://backups/signed"),
    );
    let wrong = azure.with(&[("AZURE_STORAGE_KEY", "d3Jvbmc=")]);
    let refused =
        wrong.is_refused(&["files", "az://backups/merged"], &["come from AZURE_STORAGE_KEY"]);
    tally.record("Azurite: a wrong key is named", refused.map(drop));
    let refused = signed.is_refused(&["files", "az://missing/a"], &["ContainerNotFound"]);
    tally.record("Azurite: a missing container is named", refused.map(drop));
    Ok(())
}

pub(super) fn on_s3(client: &Client, endpoint: Endpoint) -> Client {
    let address = format!("http://{}", endpoint.address);
    client.with(&[
        ("AWS_ACCESS_KEY_ID", USER),
        ("AWS_SECRET_ACCESS_KEY", PASSWORD),
        ("AWS_ENDPOINT_URL", &address),
    ])
}

fn merges(client: &Client, url: &str) -> Result<()> {
    let mut writes = Writes::new()?;
    for _ in 0..SHIPMENTS {
        writes.add(b"value".to_vec())?;
        client.run(&["archive", &writes.dir(), "--to", url])?;
    }
    let files = client.run(&["files", url])?;
    ensure!(files.contains(" 11 logs"), "{files}");
    client.run(&["diff", &writes.dir(), url]).and_then(|_| client.run(&["check", url])).map(drop)
}

fn sends_parts(client: &Client, url: &str) -> Result<()> {
    let (mut writes, folder) = (Writes::new()?, TempDir::new()?);
    for _ in 0..70 {
        let mut noise = vec![0; 512 << 10];
        fastrand::fill(&mut noise);
        writes.add(noise)?;
    }
    let exact = folder.path().display().to_string();
    client.run(&["restore", &writes.dir(), "--out", &exact])?;
    client.run(&["archive", &exact, "--to", url])?;
    let files = client.run(&["files", url])?;
    ensure!(files.contains("1 snapshot, 35") && files.contains("is encrypted"), "{files}");
    client.run(&["diff", &exact, url]).map(drop)
}
