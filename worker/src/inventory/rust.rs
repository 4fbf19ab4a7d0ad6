//! What `cargo test` and nextest share: the compiler's errors, panics, and the files in which tests lie.

use std::{
    cell::OnceCell,
    collections::VecDeque,
    fs, mem,
    path::{Path, PathBuf},
};

use super::{Verdict, cargo, nextest, tally::Tally, untrusted::source_text};

const MAX_SEARCHED_FOLDERS: usize = 5_000;

/// Finds the crates that do not compile.
pub(super) struct BuildReader {
    /// The runner that the command names.
    runner: Option<&'static str>,
    /// The command names some other work of Cargo's, as `cargo clippy` does, which prints the same errors.
    is_other_work: bool,
    error: String,
    file: Option<String>,
}

impl BuildReader {
    pub fn new(command: &str) -> Self {
        let names = |wanted: &str| command.split_whitespace().any(|word| word == wanted);
        let runner = match () {
            () if names("nextest") => Some(nextest::RUNNER),
            () => (names("cargo") && names("test")).then_some(cargo::RUNNER),
        };
        Self { runner, is_other_work: runner.is_none() && names("cargo"), error: String::new(), file: None }
    }

    pub fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(rest) = line.strip_prefix("error: could not compile ") {
            let (error, file) = (mem::take(&mut self.error), self.file.take());
            let name = rest.split(" due to ").next().unwrap_or(rest).replace('`', "");
            let is_test = !self.is_other_work && (name.contains("(test ") || name.ends_with(" test)"));
            if let Some(runner) = self.runner.or(is_test.then_some(cargo::RUNNER)) {
                tally.add_run(runner, true);
                tally.add(&name, file.as_deref(), Verdict::Failed, &error);
            }
        } else if self.error.is_empty() {
            if line.starts_with("error[") || line.starts_with("error: ") {
                line.clone_into(&mut self.error);
            }
        } else if let Some(place) = line.trim_start().strip_prefix("--> ") {
            self.file.get_or_insert_with(|| place.split(':').next().unwrap_or(place).to_owned());
        }
    }
}

/// Finds why a test failed, in what it printed.
#[derive(Default)]
pub(super) struct PanicMessage {
    text: String,
    is_next: bool,
}

impl PanicMessage {
    pub const MAX_BYTES: usize = 400;

    pub fn read(&mut self, line: &str) {
        let line = line.trim();
        let is_value = line.starts_with("left: ") || line.starts_with("right: ");
        let is_reason = line.starts_with("Error: ") || line.starts_with("error") || line.contains("did not panic");
        if mem::replace(&mut self.is_next, line.contains(" panicked at ")) || self.text.is_empty() && is_reason {
            line.clone_into(&mut self.text);
        } else if is_value && self.text.starts_with("assertion") {
            self.text += &format!(", {line}");
        }
        self.text.truncate(self.text.floor_char_boundary(Self::MAX_BYTES));
        self.text.shrink_to(Self::MAX_BYTES);
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

struct Package {
    /// The name, with `_` for `-`.
    name: String,
    folder: PathBuf,
}

/// Finds a test's file by Cargo's conventions.
pub(super) struct Sources<'a> {
    worktree: &'a Path,
    packages: OnceCell<Vec<Package>>,
}

impl<'a> Sources<'a> {
    pub fn new(worktree: &'a Path) -> Self {
        Self { worktree, packages: OnceCell::new() }
    }

    pub fn has(&self, file: impl AsRef<Path>) -> bool {
        self.worktree.join(file).is_file()
    }

    pub fn defines(&self, file: &str, test: &str) -> bool {
        source_text(&self.worktree.join(file)).contains(&format!("fn {}(", test.rsplit("::").next().unwrap_or(test)))
    }

    /// Finds a test of the binary whose root is `source` in some package. Cargo does not say in which.
    pub fn of_binary(&self, binary: &str, source: &str, test: &str) -> Option<String> {
        let file_in = |package: &Package| self.module_file(&package.folder.join(source), test);
        let namesake = self.packages().iter().filter(|package| package.name == binary).find_map(file_in);
        namesake.or_else(|| {
            let mut files: Vec<_> = self.packages().iter().filter_map(file_in).collect();
            if files.len() > 1 {
                files.retain(|file| self.defines(file, test));
            }
            files.pop().filter(|_| files.is_empty())
        })
    }

    /// Finds a test of the binary that nextest calls `package`, `package::test` or `package::kind/name`.
    pub fn of_binary_id(&self, id: &str, test: &str) -> Option<String> {
        let (package, target) = id.split_once("::").unwrap_or((id, ""));
        let name = package.replace('-', "_");
        let package = self.packages().iter().find(|package| package.name == name)?;
        let stem = match target.split_once('/') {
            None if target.is_empty() => "src/lib".to_owned(),
            None => format!("tests/{target}"),
            Some(("bin", name)) => format!("src/bin/{name}"),
            Some(("bench", name)) => format!("benches/{name}"),
            Some((_, name)) => format!("examples/{name}"),
        };
        let main = target.starts_with("bin/").then(|| "src/main.rs".to_owned());
        let mut roots = [format!("{stem}.rs"), format!("{stem}/main.rs")].into_iter().chain(main);
        roots.find_map(|root| self.module_file(&package.folder.join(root), test))
    }

    /// Returns the file of the test's innermost module that has one.
    fn module_file(&self, root: &Path, test: &str) -> Option<String> {
        let folder = root.parent().filter(|_| self.has(root))?;
        let path = PathBuf::from_iter(test.split("::").take(32));
        let modules = path.ancestors().skip(1).filter(|module| !module.as_os_str().is_empty());
        let mut files = modules.flat_map(|module| [module.with_extension("rs"), module.join("mod.rs")]);
        let file = files.find(|file| self.has(folder.join(file))).map_or(root.to_owned(), |file| folder.join(file));
        file.into_os_string().into_string().ok()
    }

    fn packages(&self) -> &[Package] {
        self.packages.get_or_init(|| {
            let (mut packages, mut folders) = (Vec::new(), VecDeque::from([PathBuf::new()]));
            let mut searched = 0..MAX_SEARCHED_FOLDERS;
            while let Some(folder) = searched.next().and_then(|_| folders.pop_front()) {
                let manifest = source_text(&self.worktree.join(&folder).join("Cargo.toml")).parse::<toml::Table>();
                let name = manifest.ok().and_then(|all| Some(all.get("package")?.get("name")?.as_str()?.to_owned()));
                let entries = fs::read_dir(self.worktree.join(&folder)).into_iter().flatten().flatten();
                let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                let names = inner.filter_map(|entry| entry.file_name().into_string().ok());
                let own = names.filter(|name| !name.starts_with('.') && name != "target" && name != "node_modules");
                folders.extend(own.map(|name| folder.join(name)).take(MAX_SEARCHED_FOLDERS - folders.len()));
                packages.extend(name.map(|name| Package { name: name.replace('-', "_"), folder }));
            }
            packages
        })
    }
}
