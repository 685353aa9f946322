#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::SeekFrom;
use rustix::io::Errno;
use rustix::process::{Resource, dumpable_behavior, getrlimit, set_dumpable_behavior};

/// The files of NFS, FUSE, SMB, 9p, Ceph, GFS2, OCFS2, Lustre, GPFS and AFS can change behind this
/// kernel's back.
const SHARED_FILE_SYSTEMS: [u32; 11] = [
    0x6969,
    0x6573_5546,
    0xff53_4d42,
    0xfe53_4d42,
    0x0102_1997,
    0x00c3_6400,
    0x0116_1970,
    0x7461_636f,
    0x0bd0_0bd0,
    0x4750_4653,
    0x5346_414f,
];
/// It allocates the holes that are read through a mapping.
const TMPFS: u32 = 0x0102_1994;

/// The `libc` crate lacks this command.
const F_SETSIG: libc::c_int = 10;

/// A read lease: proof that nobody has the file open for writing. Whoever tries to open or
/// truncate it waits until the lease is dropped, for 45 seconds at most.
#[derive(Debug)]
pub(crate) struct Lease(File);

impl Lease {
    /// Takes a lease, if the kernel grants one that can be trusted.
    pub(crate) fn take(file: &File) -> Option<Lease> {
        is_local(file).then(|| Lease::ask(file).ok())?
    }

    fn ask(file: &File) -> io::Result<Lease> {
        let file = file.try_clone()?;
        // A broken lease is announced by a signal, and the usual one kills. Pick one that is
        // ignored for the moment before signals can be switched off.
        control(&file, F_SETSIG, libc::SIGURG)?;
        control(&file, libc::F_SETLEASE, libc::F_RDLCK)?;
        let _ = control(&file, libc::F_SETOWN, 0);
        Ok(Lease(file))
    }

    pub(crate) fn is_breaking(&self) -> bool {
        !matches!(control(&self.0, libc::F_GETLEASE, 0), Ok(libc::F_RDLCK))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = control(&self.0, libc::F_SETLEASE, libc::F_UNLCK);
    }
}

/// Whether a file is open for writing, in any process of any container, if the kernel tells.
/// It asks for a lease, and gives it back at once. Asking does nothing to a writer.
pub(crate) fn has_writer(file: &File) -> Option<bool> {
    let ask = || Lease::ask(file).map(drop);
    let answer = match ask() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => as_owner_of(file, ask),
        answer => answer,
    };
    match answer {
        Ok(()) => Some(false),
        Err(error) => (error.kind() == io::ErrorKind::WouldBlock).then_some(true),
    }
}

/// In a container, root usually lacks `CAP_LEASE`, but may act as the file's owner, who needs none.
fn as_owner_of(file: &File, act: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let (owner, dumpable) = (file.metadata()?.uid(), dumpable_behavior()?);
    // SAFETY: the call takes no pointer, and affects only this thread. If it is not allowed, it does
    // nothing.
    let own = unsafe { libc::setfsuid(owner) };
    let outcome = act();
    // SAFETY: as above.
    unsafe { libc::setfsuid(own as libc::uid_t) };
    // The kernel resets this with each change of user.
    let _ = set_dumpable_behavior(dumpable);
    outcome
}

pub(crate) fn is_shared_with_other_hosts(path: &Path) -> bool {
    rustix::fs::statfs(path)
        .is_ok_and(|system| SHARED_FILE_SYSTEMS.contains(&(system.f_type as u32)))
}

fn control(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<libc::c_int> {
    // SAFETY: the descriptor is open, and each command used here takes an integer, not a pointer.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

pub(crate) fn suits_mapping(file: &File) -> bool {
    // Under a limit, a mapping would take the place of memory that the tree may need.
    getrlimit(Resource::As).current.is_none() && is_local(file)
}

fn is_local(file: &File) -> bool {
    let kind = rustix::fs::fstatfs(file).map(|system| system.f_type as u32);
    kind.is_ok_and(|kind| kind != TMPFS && !SHARED_FILE_SYSTEMS.contains(&kind))
}

/// The first offset from `offset` on that is not in a hole, if there is one.
pub(crate) fn next_data(file: &File, offset: u64) -> Option<u64> {
    match rustix::fs::seek(file, SeekFrom::Data(offset)) {
        Err(Errno::NXIO) => None,
        found => Some(found.unwrap_or(offset)),
    }
}

pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Only a hint: whatever goes wrong shows at the next real sync.
pub(crate) fn start_writeback(file: &File, offset: u64, len: u64) {
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe {
        libc::sync_file_range(file.as_raw_fd(), offset as _, len as _, libc::SYNC_FILE_RANGE_WRITE)
    };
}

/// The bytes that an ordinary user can still write in the file system of `path`, if that is known.
pub fn free_space(path: &Path) -> Option<u64> {
    let system = rustix::fs::statvfs(path).ok()?;
    // With hardly an inode left, no server can use its blocks.
    let has_inodes = system.f_files == 0 || system.f_favail >= 4;
    Some(if has_inodes { system.f_bavail.saturating_mul(system.f_frsize) } else { 0 })
}

/// Whether `path` is known to be on a mount that takes no write.
pub fn is_read_only(path: &Path) -> bool {
    use rustix::fs::{StatVfsMountFlags, statvfs};
    statvfs(path).is_ok_and(|system| system.f_flag.contains(StatVfsMountFlags::RDONLY))
}

/// The device, and the mount's id, which is 0 before Linux 5.8. Two mounts of one device refuse a rename.
pub(crate) fn mount_of(path: &Path) -> Option<(u32, u32, u64)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).ok()?;
    Some((found.stx_dev_major, found.stx_dev_minor, found.stx_mnt_id))
}

pub(crate) fn has_access_list(path: &Path) -> bool {
    rustix::fs::getxattr(path, "system.posix_acl_access", &mut [0u8; 0]).is_ok()
}
