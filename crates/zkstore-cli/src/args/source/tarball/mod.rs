//! A `.tar` or `.tar.gz` in place of a directory.

mod sparse;
mod stream;
mod unpack;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use zkstore::format::{Limits, Printable};
use zkstore::fs::{AtomicFile, Layout, SetAside};

use crate::failure::Failure;
use crate::output::{say, shell};
use crate::scratch;

/// How many folders an error names.
const MOST_NAMED: usize = 10;
const FOLLOW_LINKS: &str = "make the file with `tar -h`, which follows links";

/// A tar file, and the folder in it that was chosen with `FILE#FOLDER`.
pub(super) struct Tarball<'a> {
    file: &'a Path,
    folder: PathBuf,
}

/// The folders of one server, unpacked.
pub(super) struct Unpacked {
    pub(super) data_dir: PathBuf,
    pub(super) log_dir: Option<PathBuf>,
}

/// The folders of a tar file that hold data, relative to its top.
#[derive(Default)]
struct DataFolders {
    with_snapshots: BTreeSet<PathBuf>,
    with_logs: BTreeSet<PathBuf>,
    /// A symbolic link with a name that a `dataLogDir` often has.
    linked_logs: Option<PathBuf>,
}

impl<'a> Tarball<'a> {
    /// It detects a tar file by its content, and not by its name.
    pub(super) fn at(path: &'a Path) -> Option<Tarball<'a>> {
        let (file, folder) = match path.to_str().and_then(|text| text.rsplit_once('#')) {
            Some((file, folder)) if !path.exists() => (Path::new(file), folder),
            _ => (path, ""),
        };
        stream::is_tar(file).then(|| Tarball { file, folder: relative(Path::new(folder)) })
    }

    /// Into a temporary folder. That has the name of the tar file, so that messages show where a file is from.
    pub(super) fn unpack(&self, limits: Limits) -> Result<Unpacked> {
        let top = scratch::new_folder()?.join(self.file.file_name().unwrap_or_default());
        let DataFolders { with_snapshots, with_logs, linked_logs } =
            unpack::unpack(self, &top, limits)?;
        let (old, mut folders): (Vec<_>, Vec<_>) =
            with_snapshots.union(&with_logs).partition(|folder| self.is_out_of_use(folder));
        if let ([], [first, ..]) = (&folders[..], &old[..]) {
            let message = format!(
                "{} holds only data that was set aside or is unfinished",
                Printable::path(self.file)
            );
            let advice =
                format!("to read that, name its folder, as in {}", self.argument_for(first));
            return Err(Failure::bad_data(message).advise(advice).into());
        }
        // Copies that a person or a repair has set aside are not the server's data.
        if folders.iter().any(|folder| folder.ends_with(Layout::VERSION_DIR)) {
            let servers = folders.clone();
            folders.retain(|folder| !is_set_aside(folder, &servers));
        }
        let are_split = |data: &PathBuf, logs: &PathBuf| {
            !with_logs.contains(data) && !with_snapshots.contains(logs)
        };
        let (data, logs) = match folders[..] {
            [only] => (only, None),
            [first, second] if are_split(first, second) => (first, Some(second)),
            [first, second] if are_split(second, first) => (second, Some(first)),
            _ => return Err(self.not_one_server(&folders).into()),
        };
        let file = Printable::path(self.file);
        match (logs.map(|logs| Printable::path(logs)), linked_logs) {
            (Some(logs), _) => say::note(format_args!(
                "in {file}, the snapshots are in {}, and the logs are in {logs}",
                Printable::path(data)
            )),
            (None, Some(link)) => {
                let link = Printable::path(&link);
                let problem =
                    format!("in {file}, {link} is a symbolic link, so logs may be missing");
                if !with_logs.contains(data) {
                    return Err(Failure::bad_data(problem).advise(FOLLOW_LINKS).into());
                }
                say::warning(problem);
            }
            (None, None) => {}
        }
        Ok(Unpacked { data_dir: top.join(data), log_dir: logs.map(|logs| top.join(logs)) })
    }

    fn not_one_server(&self, folders: &[&PathBuf]) -> Failure {
        let (file, folder) = (Printable::path(self.file), Printable::path(&self.folder));
        let Some(first) = folders.first() else {
            let place = if self.folder == Path::new("") {
                String::new()
            } else {
                format!(" under {folder}")
            };
            return Failure::usage(format!("{file} holds no ZooKeeper snapshot or log{place}"))
                .advise("`tar -tf` lists what it holds");
        };
        let names =
            folders.iter().take(MOST_NAMED).map(|folder| Printable::path(folder).to_string());
        let message = format!(
            "{file} holds more than one data directory: {}",
            Vec::from_iter(names).join(", ")
        );
        let example = self.argument_for(server_folder(first, folders));
        Failure::usage(message).advise(format!("choose one, as in {example}"))
    }

    /// Whether zkstore has put it aside, or never finished it. One that the user chose is in use.
    fn is_out_of_use(&self, folder: &Path) -> bool {
        let mut names = folder.strip_prefix(&self.folder).unwrap_or(folder).iter();
        names.any(|name| name == SetAside::FOLDER || AtomicFile::is_temporary(name.as_ref()))
    }

    /// What to type in a shell to choose `folder`.
    fn argument_for(&self, folder: &Path) -> String {
        shell::quoted(
            [self.file, folder].map(|path| path.as_os_str().as_encoded_bytes()).join(&b'#'),
        )
    }
}

/// As tar does, it drops a leading `/` or `./`.
fn relative(name: &Path) -> PathBuf {
    name.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Whether it lies in the `dataDir` of a `version-2`, and is not a server's `version-2` itself.
fn is_set_aside(folder: &Path, all: &[&PathBuf]) -> bool {
    let in_use = all.iter().filter(|other| other.ends_with(Layout::VERSION_DIR));
    let mut data_dirs = in_use.filter_map(|other| other.parent());
    !folder.ends_with(Layout::VERSION_DIR) && data_dirs.any(|data_dir| folder.starts_with(data_dir))
}

/// The folder to suggest after `#`. It is as high as it can be, so that it has the server's logs too.
fn server_folder<'p>(folder: &'p Path, all: &[&PathBuf]) -> &'p Path {
    let leaves_some_out = |above: &&Path| !all.iter().all(|other| other.starts_with(above));
    folder.ancestors().filter(leaves_some_out).last().unwrap_or(folder)
}
