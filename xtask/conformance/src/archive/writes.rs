//! A directory that grows, with no server.

use std::fs::{self, File};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zkstore::{NodeSpec, Options, Store};
use zkstore_harness::process::{Background, wait_until};

use super::isolated::Client;

pub(super) struct Writes {
    folder: TempDir,
    store: Store,
    count: u32,
}

impl Writes {
    pub(super) fn new() -> Result<Writes> {
        let folder = TempDir::new()?;
        let store = Store::open(Options::new(folder.path().join("data")).force_sync(false))?;
        let mut writes = Writes { folder, store, count: 0 };
        writes.add(Vec::new()).map(|()| writes)
    }

    pub(super) fn dir(&self) -> String {
        self.folder.path().join("data").display().to_string()
    }

    pub(super) fn add(&mut self, value: Vec<u8>) -> Result<()> {
        self.count += 1;
        Ok(self.store.create(NodeSpec::new(format!("/{}", self.count), value)).map(drop)?)
    }

    /// Writes for so many seconds beside `writers` that follow. They must ship it all, and say nothing.
    pub(super) fn follow(
        &mut self,
        client: &Client,
        target: &[&str],
        writers: usize,
        seconds: u32,
    ) -> Result<()> {
        let (dir, said) = (self.dir(), self.folder.path().join("said"));
        let output = File::options().create(true).append(true).open(&said)?;
        let start = |_| {
            let mut command = client.command(&["archive", &dir, "--follow", "--to"]);
            Background::spawn(command.args(target).stderr(output.try_clone()?))
        };
        let mut writers = (0..writers).map(start).collect::<Result<Vec<_>>>()?;
        for _ in 0..seconds * 10 {
            self.add(b"value".to_vec())?;
            sleep(Duration::from_millis(100));
        }
        let is_shipped = || {
            ensure!(
                writers.iter_mut().all(|it| it.is_running().unwrap_or(false)),
                "a writer has ended"
            );
            Ok(client
                .run(&[&["diff", &dir], target].concat())
                .is_ok_and(|it| it.contains(&format!("{:#x}", self.count))))
        };
        let (shipped, said) = (wait_until(is_shipped), fs::read_to_string(said)?);
        shipped.with_context(|| format!("the archive lacks the last write: {said}"))?;
        ensure!(said.is_empty(), "{said}");
        Ok(())
    }
}
