//! A temporary folder, and every process that was started for it. Dropping it removes both.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// Every process of a test inherits this variable, which tells it from all others on the machine.
const MARK: &str = "E2E_SCRATCH";

pub struct Scratch {
    path: PathBuf,
    _dir: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("ww-").tempdir().unwrap();
        let path = dir.path().canonicalize().unwrap();
        for name in ["home", "state", "tmp", "output", "gates", "notes", "packets"] {
            fs::create_dir(path.join(name)).unwrap();
        }
        Self { path, _dir: dir }
    }

    pub fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.join(path)
    }

    /// A command that knows nothing of the user: an empty home, no git settings, and no variable but `PATH`, which
    /// starts with the `woodward` under test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_woodward")).parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(&self.path)
            .stdin(Stdio::null())
            .env_clear()
            .env(MARK, &self.path)
            .env("PATH", path)
            .env("HOME", self.join("home"))
            .env("XDG_STATE_HOME", self.join("state"))
            .env("XDG_RUNTIME_DIR", self.join("tmp"))
            .env("TMPDIR", self.join("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.path.parent().unwrap());
        command
    }

    /// The live processes of this test, with their command lines. Without `/proc`, none is found.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let mark = format!("{MARK}={}", self.path.display());
        let own = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            fs::read(entry.path().join("environ")).ok()?.split(|&b| b == 0).find(|&line| line == mark.as_bytes())?;
            let words = fs::read(entry.path().join("cmdline")).ok()?;
            Some((pid, String::from_utf8_lossy(&words).replace('\0', " ")))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(own).collect()
    }

    /// As a reboot would. A process may start another as it dies, hence the loop.
    pub fn kill_everything(&self) {
        let start = Instant::now();
        loop {
            let left = self.processes();
            if left.is_empty() || start.elapsed() > super::wait::patience() {
                return;
            }
            for (pid, _) in left {
                let _ = kill_process(pid, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.kill_everything();
    }
}

pub fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
