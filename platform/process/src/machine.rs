//! What the machine has room for.

use std::{fs, path::Path};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that macOS grants. Children inherit the limit, and some programs close every descriptor below it.
const WANTED_OPEN_FILES: u64 = 10_240;

/// Returns the bytes that new processes can use, within this container's limit too. Returns none where that cannot be
/// measured.
pub fn free_memory() -> Option<u64> {
    let available = field(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable:")?.saturating_mul(1024);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let root = Path::new("/sys/fs/cgroup");
    Some(Path::new(own).ancestors().filter_map(|group| room_in_cgroup(&root.join(group))).fold(available, u64::min))
}

fn room_in_cgroup(group: &Path) -> Option<u64> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let limit: u64 = read("memory.max")?.trim().parse().ok()?;
    let used: u64 = read("memory.current")?.trim().parse().ok()?;
    let stat = read("memory.stat").unwrap_or_default();
    // The file cache counts as used, though it gives way on demand.
    let cache: u64 = ["inactive_file", "active_file"].iter().filter_map(|name| field(&stat, name)).sum();
    Some(limit.saturating_sub(used.saturating_sub(cache)))
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

/// Returns the bytes that can be written at this path, which need not exist yet.
pub fn free_disk(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Raises this process's limit on open files, as far as it may. The usual 256 or 1,024 are too few for a large fleet.
pub fn allow_many_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(WANTED_OPEN_FILES);
    if current.is_some_and(|current| current < wanted) {
        // A refusal only means fewer workers at once.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// Returns how many more files this process may open. Returns none where there is no limit, or it cannot be measured.
pub fn free_descriptors() -> Option<u64> {
    let open = fs::read_dir("/dev/fd").ok()?.count() as u64;
    Some(getrlimit(Resource::Nofile).current?.saturating_sub(open))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_containers_file_cache_counts_as_free() {
        let group = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(group.path().join(name), text).unwrap();
        write("memory.max", "1000\n");
        write("memory.current", "900\n");
        write("memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n");
        assert_eq!(room_in_cgroup(group.path()), Some(400));
        write("memory.max", "max\n");
        assert_eq!(room_in_cgroup(group.path()), None);
    }

    #[test]
    fn a_folder_that_is_yet_to_be_made_has_its_parents_room() {
        assert!(free_disk(&std::env::temp_dir().join("not/made/yet")).is_some());
    }
}
