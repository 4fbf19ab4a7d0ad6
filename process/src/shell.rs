//! The shell that runs the commands which users write.

use std::sync::LazyLock;

/// People write for bash. Debian's `sh` reads `a &>/dev/null` as "start `a` in the background", which always passes.
pub fn shell() -> &'static str {
    static SHELL: LazyLock<&str> = LazyLock::new(|| if which::which_global("bash").is_ok() { "bash" } else { "sh" });
    *SHELL
}
