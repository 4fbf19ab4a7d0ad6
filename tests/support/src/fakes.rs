//! The fake services, as a test drives them. When they are dropped, every exchange is checked against Linear's schema
//! and GitHub's description.

use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{skip, source_root, tool};

pub const LINEAR_KEY: &str = "lin_api_fake_0123456789";
pub const GITHUB_TOKEN: &str = "github_pat_fake_0123456789";

pub struct Fakes {
    pub linear_url: String,
    pub github_url: String,
    pub schema: Option<PathBuf>,
    process: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl Fakes {
    pub fn start() -> Option<Self> {
        let (root, python) = (source_root(), tool("venv/bin/python")?);
        let schema = Some(root.join("../shared/linear/schema.graphql")).filter(|path| path.exists());
        if schema.is_none() {
            skip("../shared/linear/schema.graphql is missing, so no query is checked against it");
        }
        let mut command = Command::new(python);
        command.arg("-B").arg(root.join("tests/support/fakes/main.py")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("GIT_CONFIG_NOSYSTEM", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let urls = read_line(&mut output);
        let [linear_url, github_url] = ["linear", "github"].map(|name| urls[name].as_str().unwrap().to_owned());
        Some(Self { linear_url, github_url, schema, process: RefCell::new((child, output)) })
    }

    /// Calls a method of the class in `linear.py`.
    pub fn linear(&self, method: &str, arguments: Value) -> Value {
        self.call("linear", method, arguments)
    }

    /// Calls a method of the class in `github.py`.
    pub fn github(&self, method: &str, arguments: Value) -> Value {
        self.call("github", method, arguments)
    }

    fn call(&self, service: &str, method: &str, arguments: Value) -> Value {
        let (child, output) = &mut *self.process.borrow_mut();
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!([service, method, arguments])).unwrap();
        read_line(output)
    }
}

fn read_line(output: &mut impl BufRead) -> Value {
    serde_json::from_str(&output.lines().next().expect("the fakes have ended").unwrap()).unwrap()
}

impl Drop for Fakes {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.process.get_mut().0.kill();
        } else {
            assert_eq!(self.linear("problems", json!({"schema": self.schema})), json!([]));
            assert_eq!(self.github("problems", json!({})), json!([]));
        }
        // It ends when its stdin does.
        let _ = self.process.get_mut().0.wait();
    }
}
