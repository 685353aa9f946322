//! The exit code and the next step for each error of an archive.

use zkstore::archive::{self, Refusal};

use super::Exit;
use super::source::{Advice, bad_data, has_own_advice, of_limit, of_restore, trouble};

pub(crate) fn of_archive(error: &archive::Error) -> Advice {
    use archive::Error::*;
    match error {
        Local(cause) if has_own_advice(cause) => of_restore(cause),
        Local(_) => {
            bad_data("`zkstore check DIR` shows the damage; ship from another member meanwhile")
        }
        Refused { why, .. } => trouble(of_refusal(*why)),
        KeyNeeded => {
            trouble("give the archive's key with --key-file, or name that file in ZKSTORE_KEY_FILE")
        }
        WrongKey => trouble(
            "give --key-file the key with which the archive was begun; no other can read it",
        ),
        NotEncrypted => trouble(
            "if it was begun with a key, somebody has replaced it. Otherwise leave out --key-file and \
             ZKSTORE_KEY_FILE, or begin an encrypted archive at another URL",
        ),
        OtherSse(_) => trouble(
            "leave out --sse and --sse-kms-key. To change the setting, stop the writers, and delete the \
             archive's object 00000000/sse",
        ),
        Unavailable(_) => {
            trouble("the archive is unharmed; run the same command again when the storage works")
        }
        NotAnArchive(_) => trouble(
            "check the URL. `zkstore archive` starts a new archive only in a place that is empty",
        ),
        Overwrites => trouble(
            "nothing was shipped. Use a storage that honours If-None-Match, such as Amazon S3, a \
             MinIO from May 2024 or later, or a folder",
        ),
        NotThere(_) => bad_data("`zkstore files URL` shows what can be restored"),
        Ended { .. } => bad_data(
            "`zkstore files URL` shows until when it is complete. For its last state, give no time. \
             If the cluster still runs, make sure that `zkstore archive` does too",
        ),
        LeftBehind(_) => bad_data(
            "if this member serves clients, another cluster has taken this URL: stop its writers, and \
             add --new-timeline once. If it is only cut off, this ends when it rejoins",
        ),
        Copy(_) => bad_data(
            "nothing was shipped. Give a test cluster its own URL. If this data replaces the old \
             cluster's, add --new-timeline once",
        ),
        OverLimit { cause: zkstore::format::Error::OverLimit { what, .. }, .. } => of_limit(*what),
        Missing(_) | Damaged { .. } | DoesNotRestore { .. } => bad_data(
            "`zkstore check URL` names every bad object. A writer replaces a missing one if its member \
             can. If the latest state stays lost, run `zkstore archive --new-timeline` once",
        ),
        Disagrees(_) => bad_data(
            "nothing was shipped. `zkstore diff DIR URL` shows the difference. If two clusters use \
             this URL, stop the wrong one. If this directory is right, add --new-timeline once",
        ),
        Unrelated => bad_data(
            "nothing was shipped. If this member is being resynced, wait. Otherwise, give each cluster its own URL. If this data replaces the old, \
             add --new-timeline",
        ),
        _ => (Exit::Trouble, None),
    }
}

fn of_refusal(why: Refusal) -> &'static str {
    match why {
        Refusal::NoCredentials => {
            "set the cloud's usual variables, or correct them. For the role of this host, add --instance-credentials"
        }
        Refusal::WrongCredentials => "check those credentials, the endpoint, and this host's clock",
        Refusal::Expired => {
            "get new credentials. Those in variables are read only once, so give a service a role, whose \
             credentials renew themselves"
        }
        Refusal::Denied => {
            "reading needs the rights to list and get, and `zkstore archive` also those to put and delete. \
             Check the bucket's policy, and that of any KMS key"
        }
        Refusal::FolderDenied => "run it as the owner of the archive's folder, or as root",
        Refusal::NoBucket => "check the URL and the endpoint; zkstore makes no bucket",
        Refusal::Region => {
            "set AWS_REGION to the bucket's region, or check the endpoint; zkstore follows no redirect"
        }
        Refusal::PathStyle => "set AWS_VIRTUAL_HOSTED_STYLE_REQUEST=true",
        Refusal::ClockSkew => "this host's clock is wrong, so set it right",
        Refusal::ColdStorage => {
            "bring the archive's objects back from cold storage, and remove the lifecycle rule that moves them there"
        }
        Refusal::KmsKey => {
            "enable the KMS key again, and make sure that these credentials may use it"
        }
        Refusal::Proxy => "check HTTPS_PROXY and HTTP_PROXY, or put the storage's host in NO_PROXY",
        Refusal::Certificate => {
            "name the PEM file of the storage's certificate authority in SSL_CERT_FILE, or for S3 in AWS_CA_BUNDLE"
        }
        _ => {
            "the storage does not take this request, so check the endpoint and any --sse. If an S3 storage takes no checksum, set AWS_REQUEST_CHECKSUM_CALCULATION=when_required"
        }
    }
}
