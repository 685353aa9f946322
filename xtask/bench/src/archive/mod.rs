//! What an archive costs: in uploads, in the time of a restore, and in requests.

mod month;
mod steady;
mod transfer;

use anyhow::Result;
use zkstore_harness::binary::Zkstore;
use zkstore_harness::minio::Minio;

use super::Bench;
pub(crate) use month::run as month;

pub(crate) fn run(bench: &Bench, other: Option<&Zkstore>) -> Result<()> {
    let minio = Minio::start(&bench.dir)?;
    transfer::run(bench, &minio, other)?;
    steady::run(bench, &minio)
}
