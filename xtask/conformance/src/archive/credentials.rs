//! Each source of credentials that expire. Every metadata address is that of the mock.

use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tempfile::TempDir;
use zkstore_harness::process;

use super::isolated::Client;
use super::issuer::{Issuer, PROOF};
use super::writes::Writes;
use crate::Tally;

/// More than twice as long as a token lasts.
const SECONDS: u32 = 9;
const INSTANCE: &str = "metadata service";

/// A URL, the source as messages name it, and the variable that has the proof of identity.
const SOURCES: [(&str, &str, &str); 8] = [
    ("s3://bucket/zk", "web identity", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    ("s3://bucket/zk", "container's agent", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("s3://bucket/zk", "container's agent", "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    ("s3://bucket/zk", INSTANCE, ""),
    ("az://bucket/zk", "workload identity", "AZURE_FEDERATED_TOKEN_FILE"),
    ("az://bucket/zk", "AZURE_CLIENT_SECRET", "AZURE_CLIENT_SECRET"),
    ("az://bucket/zk", INSTANCE, ""),
    ("gs://bucket/zk", INSTANCE, ""),
];

pub(super) fn check(client: &Client, tally: &mut Tally) -> Result<()> {
    thread::scope(|scope| {
        let running = SOURCES.map(|source| scope.spawn(move || try_source(client, source)));
        for ((url, source, variable), thread) in SOURCES.into_iter().zip(running) {
            let outcome = thread.join().unwrap_or_else(|_| Err(anyhow!("it panicked")));
            tally.record(
                format!("{url}, {source} {variable}: is renewed, and is named in errors"),
                outcome,
            );
        }
    });
    for url in ["s3://bucket/zk", "az://bucket/zk", "gs://bucket/zk"] {
        let issuer = Issuer::start(false);
        let refused = beside(client, &issuer)
            .is_refused(&["restore", url], &["not set", "--instance-credentials"]);
        let unasked = refused.and_then(|_| {
            ensure!(issuer.state().asked == 0, "it asked");
            Ok(())
        });
        tally.record(
            format!("{url}: with no credentials it fails, and asks no metadata service"),
            unasked,
        );
    }
    Ok(())
}

/// It has every address, and no credentials.
fn beside(client: &Client, Issuer { url, bucket_url, .. }: &Issuer) -> Client {
    client.with(&[
        ("AWS_ENDPOINT_URL", bucket_url),
        ("AWS_ENDPOINT_URL_STS", url),
        ("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/archive"),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", url),
        ("AZURE_STORAGE_ACCOUNT", "account"),
        ("AZURE_STORAGE_ENDPOINT", bucket_url),
        ("AZURE_AUTHORITY_HOST", url),
        ("AZURE_CLIENT_ID", "client"),
        ("AZURE_TENANT_ID", "tenant"),
        ("IDENTITY_ENDPOINT", &format!("{url}/metadata/identity/oauth2/token")),
        ("GOOGLE_BASE_URL", bucket_url),
        ("GCE_METADATA_HOST", url.trim_start_matches("http://")),
    ])
}

fn try_source(client: &Client, (url, source, variable): (&str, &str, &str)) -> Result<()> {
    let (issuer, folder) = (Issuer::start(url.starts_with("gs")), TempDir::new()?);
    let mut client = beside(client, &issuer);
    if variable.contains("CONTAINER") {
        client = client.with(&[(
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            &format!("{}/v1/credentials", issuer.url),
        )]);
    }
    let with_proof = |proof: &str| {
        let file = folder.path().join(proof).display().to_string();
        fs::write(&file, proof)?;
        let value = if variable.ends_with("_FILE") { &file } else { proof };
        anyhow::Ok(if source == INSTANCE {
            client.clone()
        } else {
            client.with(&[(variable, value)])
        })
    };
    let target = if source == INSTANCE { vec![url, "--instance-credentials"] } else { vec![url] };
    Writes::new()?.follow(&with_proof(PROOF)?, &target, 1, SECONDS)?;
    ensure!(issuer.state().tokens.len() > 2, "no token was renewed");

    let files = [&["files"], &target[..]].concat();
    if source != INSTANCE {
        let said = with_proof("a-forgery")?.is_refused(&files, &[source, "Who are you?"])?;
        ensure!(!said.contains("a-forgery"), "it repeats the secret: {said}");
    }
    issuer.state().is_stale = true;
    let said = with_proof(PROOF)?.is_refused(&files, &[source, "has expired"])?;
    ensure!(!said.contains("secret-token") && !said.contains(PROOF), "{said}");
    Ok(())
}

/// Makes the key file of a service account of Google's, and returns its path.
pub(super) fn service_account(folder: &Path) -> Result<String> {
    let key = process::stdout_of(Command::new("openssl").args([
        "genpkey",
        "-quiet",
        "-algorithm",
        "RSA",
    ]))?;
    let account = json!({ "type": "service_account", "private_key": key, "private_key_id": "1", "client_email": "a@example.com" });
    let path = folder.join("account.json");
    fs::write(&path, account.to_string())?;
    Ok(path.display().to_string())
}
