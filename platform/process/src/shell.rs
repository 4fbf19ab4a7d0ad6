//! The programs that Woodward starts: the shell for the commands which users write, and itself.

use std::{env, sync::LazyLock};

/// Returns the shell for users' commands: bash, where there is one. People write for bash. Debian's `sh` reads `a
/// &>/dev/null` as "start `a` in the background", which always passes.
pub fn shell() -> &'static str {
    static SHELL: LazyLock<&str> = LazyLock::new(|| if which::which_global("bash").is_ok() { "bash" } else { "sh" });
    *SHELL
}

/// Returns this program's path, for others to start it by. After an upgrade in place, that is the new program.
pub fn own_program() -> String {
    let path = env::current_exe().map_or_else(|_| "woodward".to_owned(), |path| path.to_string_lossy().into_owned());
    path.strip_suffix(" (deleted)").map(str::to_owned).unwrap_or(path)
}
