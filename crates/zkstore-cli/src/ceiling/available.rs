//! How much memory Linux lets this process touch. Elsewhere these files are missing.

use std::fs;
use std::path::Path;

/// The least of the machine's memory with its swap, and the limit of each cgroup above us.
pub(super) fn bytes(root: &Path) -> Option<u64> {
    let read = |file| fs::read_to_string(root.join(file)).unwrap_or_default();
    let mount = root.join("sys/fs/cgroup");
    let groups = read("proc/self/cgroup");
    let limits = groups.lines().filter_map(|line| cgroup_limit(&mount, line));
    limits.chain(machine(&read("proc/meminfo"))).min()
}

fn machine(meminfo: &str) -> Option<u64> {
    let kib = |key| {
        let value = meminfo.lines().find_map(|line| line.strip_prefix(key))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    Some((kib("MemTotal:")? + kib("SwapTotal:").unwrap_or(0)) << 10)
}

fn cgroup_limit(mount: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (mount, file) = match controllers {
        "" => (mount.to_owned(), "memory.max"),
        "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
        _ => return None,
    };
    // In a container the mount may be our own group, which the last, empty ancestor finds.
    let limit = |group| fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse().ok();
    Path::new(group).ancestors().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn the_tightest_limit_counts() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(super::bytes(root.path()), None);
        for (file, text, least) in [
            ("proc/meminfo", "MemTotal:  6 kB\nMemFree: 1 kB\nSwapTotal: 2 kB\n", 8192),
            ("proc/self/cgroup", "4:memory:/docker/1\n2:cpu:/\n0::/pod/app\n", 8192),
            ("sys/fs/cgroup/pod/app/memory.max", "max\n", 8192),
            ("sys/fs/cgroup/pod/memory.max", "5000\n", 5000),
            ("sys/fs/cgroup/other/memory.max", "1\n", 5000),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n", 4000),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            assert_eq!(super::bytes(root.path()), Some(least), "{file}");
        }
    }
}
