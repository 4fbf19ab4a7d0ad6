//! What ordinary work needs is there with no setting.

use std::{fs, path::Path};

use super::{As, EVERYONE};
use crate::support::*;

#[test]
fn temporary_files_caches_terminals_and_loopback_work() {
    let script = r#"
        set -e
        mktemp | note temp
        mkdir "$HOME/.cache/pip/wheels.$$" && cat "$HOME/.npmrc" >/dev/null
        python3 -c '
import multiprocessing, os, socket, tempfile
for family, address in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, tempfile.mktemp()):
    server = socket.create_server(address, family=family)
    socket.socket(family).connect(server.getsockname())
multiprocessing.Lock(), os.openpty()'
        sleep 600 & kill $!"#;
    for who in EVERYONE {
        let project = who.running(script).create();
        fs::write(project.scratch.join("home/.npmrc"), "fund=false\n").unwrap();

        project.run().ok();

        project.log().assert_none(event("RETRY_SCHEDULED"));
        project.log().assert_none(event("REWORK_REQUESTED"));
        let temp = project.note("temp");
        assert!(!Path::new(temp.lines().next().unwrap()).parent().unwrap().exists(), "{who:?}: {temp}");
    }
}

#[test]
fn only_an_agent_gets_the_models_key_and_everyone_what_the_settings_name() {
    for who in EVERYONE {
        let script = r#"echo "$OPENAI_API_KEY/$NPM_TOKEN/$DB_PASSWORD/$COLOUR" | note seen"#;
        let mut project = who.running(script).settings("sandbox.env = ['DB_PASSWORD']").create();
        project.variables =
            vec![("OPENAI_API_KEY", "model"), ("NPM_TOKEN", "npm"), ("DB_PASSWORD", "db"), ("COLOUR", "red")];

        project.run().ok();

        let expected = if matches!(who, As::Agent) { "model//db/red" } else { "//db/red" };
        assert_eq!(project.note("seen").lines().next(), Some(expected), "{who:?}");
    }
}
