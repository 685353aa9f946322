//! Putting each file into the right one of a server's two folders.

use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::{Disk, Input, Layout, Ownership, ReadMode, Takeover, on_one_mount, parent_of};

use crate::copy::{copy, used_and_size};
use crate::{Action, Error, Step};

/// Each file, and where it belongs.
#[derive(Debug)]
pub(super) struct Moves(Vec<(PathBuf, PathBuf)>);

impl Moves {
    pub(super) fn plan(layout: &Layout) -> Result<Moves, Error> {
        let moves = layout.misplaced()?;
        // A move between disks that was interrupted has left a copy.
        for (from, to) in moves.iter().filter(|(_, to)| to.exists()) {
            if !have_same_bytes(from, to)? {
                return Err(Error::Twins { misplaced: from.clone(), other: to.clone() });
            }
        }
        Ok(Moves(moves))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn pairs(&self) -> &[(PathBuf, PathBuf)] {
        &self.0
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = Step> {
        let why = |to: &Path| format!("it belongs in {}", Printable::path(parent_of(to)));
        self.0.iter().map(move |(from, to)| Step::new(Action::Move, from, why(to)))
    }

    pub(super) fn apply(
        &self,
        disk: &dyn Disk,
        layout: &Layout,
        server_stopped: bool,
        mut done: impl FnMut(&Step),
    ) -> Result<(), Error> {
        let takeover = Takeover::begin(layout, server_stopped)?;
        for ((from, to), step) in self.0.iter().zip(self.steps()) {
            takeover.check_before_changing(from)?;
            // A link may be relative, and a rename onto another link of the same file does nothing.
            if on_one_mount(parent_of(from), parent_of(to)) && !from.is_symlink() && !to.exists() {
                disk.move_durably(from, to)?;
            } else {
                copy(disk, from, to, Ownership::of_file(from))?;
                disk.remove_durably(from)?;
            }
            done(&step);
        }
        Ok(())
    }
}

/// Padding does not count.
fn have_same_bytes(one: &Path, other: &Path) -> Result<bool, Error> {
    const CHUNK: u64 = 1 << 20;
    let (used, _) = used_and_size(one)?;
    if used != used_and_size(other)?.0 {
        return Ok(false);
    }
    let (mut one, mut other) =
        (Input::open(one, ReadMode::Buffered)?, Input::open(other, ReadMode::Buffered)?);
    for offset in (0..used).step_by(CHUNK as usize) {
        let len = CHUNK.min(used - offset) as usize;
        if *one.chunk(offset, len)? != *other.chunk(offset, len)? {
            return Ok(false);
        }
    }
    Ok(true)
}
