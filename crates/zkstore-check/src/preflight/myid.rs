//! What is wrong with the `myid`.

use std::path::{Path, PathBuf};

use zkstore_config::{Error, Release, ZooCfg, read_myid};
use zkstore_fs::Layout;

use crate::{Code, Finding, Severity};

/// What the images of containers give a lone server.
const USUAL_ID: i64 = 1;

pub(super) struct Myid {
    path: PathBuf,
    /// `None` if the file is missing.
    content: Option<Result<i64, Error>>,
}

impl Myid {
    /// Reads the file that the server will read.
    pub(super) fn read(config: &ZooCfg, layout: &Layout) -> Myid {
        let path = match config.folders() {
            Ok((data_dir, _)) if data_dir.is_absolute() && !data_dir.exists() => {
                data_dir.join("myid")
            }
            _ => layout.myid_path(),
        };
        Myid { content: path.is_file().then(|| read_myid(&path)), path }
    }

    pub(super) fn id(&self) -> Option<i64> {
        self.content.clone()?.ok()
    }

    pub(super) fn judge(&self, config: &ZooCfg, release: Release) -> Option<Finding> {
        let is_member = config.ensemble(release).ok()?.is_some();
        let ids = Vec::from_iter(config.servers(release).ok()?.iter().map(|server| server.id));
        let wrong = |message: &str| Finding::new(Severity::Error, Code::MyidWrong, message);
        let finding = match self.content.clone() {
            None if is_member => {
                let is_among_logs = |logs: &Path| logs.join("myid").is_file();
                let message = match config
                    .folders()
                    .is_ok_and(|(_, logs)| logs.is_some_and(is_among_logs))
                {
                    true => {
                        "it is missing, but the dataLogDir has one, so dataDir and dataLogDir may be swapped"
                    }
                    false => "it is missing, and a member of an ensemble needs it",
                };
                wrong(message).server_says("myid file is missing")
            }
            // From 3.5.1 on, a lone server reads the file too.
            Some(Err(_)) if !is_member && release < Release::new(3, 5, 1) => return None,
            Some(Err(Error::BadValue { mistake })) => Finding::of_mistake(Code::MyidWrong, mistake),
            Some(Err(other)) => {
                Finding::new(Severity::Error, Code::FileUnreadable, other.to_string())
            }
            Some(Ok(id)) if ids.contains(&id) => return None,
            Some(Ok(id)) if is_member => {
                let ids = Vec::from_iter(ids.iter().map(i64::to_string)).join(", ");
                wrong(&format!("it holds {id}, but the servers are {ids}"))
                    .server_says(format!("My id {id} not in the peer list"))
            }
            Some(Ok(id)) if id != USUAL_ID => {
                let message = format!(
                    "myid holds {id}, but there is no line server.{id}, so the server runs alone"
                );
                Finding { severity: Severity::Warning, ..wrong(&message) }
            }
            _ => return None,
        };
        Some(finding.at(&self.path, None))
    }
}
