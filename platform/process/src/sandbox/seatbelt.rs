//! The sandbox on macOS, as the arguments of `sandbox-exec`.

use std::ffi::OsString;

use super::Sandbox;

/// The last rule that matches counts, so the lists' rules follow these. Apple's compilers keep caches in the user's
/// folder `C`.
const START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|random|urandom|tty.*|ptmx|dtracehelper|fd/.*)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/C/"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
"#;

/// Builds the arguments of `sandbox-exec`. Each path is a parameter, so that none is read as a part of the profile.
pub(super) fn arguments(sandbox: &Sandbox) -> Vec<OsString> {
    let (mut profile, mut arguments) = (START.to_owned(), Vec::new());
    for (rule, paths) in [
        ("(deny file-read-data PATH)", &sandbox.hide),
        ("(allow file-read-data PATH)", &sandbox.read),
        ("(allow file-read-data file-write* PATH)", &sandbox.write),
        ("(allow network-outbound (remote unix-socket PATH))", &sandbox.write),
        ("(allow network-outbound (remote unix-socket PATH))", &sandbox.sockets),
    ] {
        for path in paths {
            let name = format!("P{}", arguments.len());
            profile += &(rule.replace("PATH", &format!("(subpath (param \"{name}\"))")) + "\n");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        }
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_follows_what_it_excepts_and_no_path_is_in_the_profile() {
        let odd = r#"/Users/a/.ssh/") (allow default) ("#;
        let sandbox = Sandbox { hide: vec!["/Users/a/.ssh".into()], read: vec![odd.into()], ..Sandbox::default() };
        let rules = "(deny file-read-data (subpath (param \"P0\")))\n(allow file-read-data (subpath (param \"P1\")))\n";
        assert_eq!(
            arguments(&sandbox),
            ["-DP0=/Users/a/.ssh", &format!("-DP1={odd}"), "-p", &format!("{START}{rules}")]
        );
    }
}
