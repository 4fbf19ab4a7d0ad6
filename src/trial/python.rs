//! Asks the project's Python tests, as the checks run them, where they find its modules.
//!
//! After `pip install -e .` they find the user's checkout, and after `pip install .` an old copy. Breaking a source file
//! would not show that where a linter or a second package does see the worktree.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    FreshWorktree, Trial, as_under_worker,
    sources::{file_name, is_test, is_tool},
};
use crate::{
    error::{Error, Result},
    render::text,
};

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
/// This line ends the worktree's modules, and so any copy that `setup` makes of them.
const MARK: &str = "# A trial of Woodward's.";

pub enum ImportLocation {
    /// The tests never got as far as the question.
    Nothing,
    InWorktree,
    Elsewhere {
        check: String,
        module: String,
        origin: PathBuf,
    },
}

pub fn is_test_file(path: &str) -> bool {
    path.ends_with(".py") && is_test(path) && file_name(path).contains("test") && !is_tool(path)
}

/// Returns a stamp that changes when something is installed into the Python that is first on the `PATH`.
pub fn installation_stamp(trial: &Trial) -> String {
    let script = "import os, sys; print([(p, os.stat(p).st_mtime_ns) for p in sys.path[1:] if os.path.exists(p)])";
    let output = as_under_worker(Command::new("python3"), trial.project)
        .args(["-c", script])
        .current_dir("/")
        .stdin(Stdio::null())
        .output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// Asks the tests, and returns none if `setup` fails.
pub fn ask(fresh: &FreshWorktree, files: &[String]) -> Result<Option<ImportLocation>> {
    let tests: Vec<_> = files.iter().filter(|file| file.ends_with(".py") && is_test(file)).collect();
    let words: BTreeSet<_> = tests.iter().flat_map(|test| imported_words(&read(&fresh.path.join(test)))).collect();
    let mut modules = modules(files);
    modules.retain(|name, _| name.split('.').next().is_some_and(|top| words.contains(top)));
    if modules.is_empty() {
        return Ok(Some(ImportLocation::Nothing));
    }
    modules.values().try_for_each(|file| append(&fresh.path.join(file), &format!("\n\n{MARK}\n")))?;
    if !fresh.sets_up() {
        return Ok(None);
    }

    let folder = fresh.path.join(".woodward-trial");
    let names = Vec::from_iter(modules.keys().map(String::as_str)).join("\n");
    let script = format!("{}locate({})\n", include_str!("locate.py"), text::json(&folder));
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join("modules"), names))
        .and_then(|()| fs::write(folder.join("script"), script))
        .map_err(|cause| Error::io(format!("cannot write in {}", folder.display()), &cause))?;
    // A linter that runs before the tests, in the same check, must find nothing to object to.
    let script = text::json(&folder.join("script"));
    let call = format!("\n\nexec(open({script}, 'rb').read(), {{}})  # type: ignore  # noqa  # fmt: skip\n");
    tests.iter().filter(|test| is_test_file(test)).try_for_each(|test| append(&fresh.path.join(test), &call))?;

    let mut found = ImportLocation::Nothing;
    for check in &fresh.trial.project.settings.policy.checks {
        fresh.passes(check);
        for (module, origin) in read(&folder.join("found")).lines().filter_map(|line| line.split_once(' ')) {
            match modules.get(module) {
                Some(_) if read(Path::new(origin)).contains(MARK) => found = ImportLocation::InWorktree,
                Some(file) if is_other_copy(fresh, files, module, file, Path::new(origin)) => {
                    let (check, module) = (check.clone(), module.to_owned());
                    return Ok(Some(ImportLocation::Elsewhere { check, module, origin: origin.into() }));
                }
                _ => {}
            }
        }
    }
    Ok(Some(found))
}

/// Adds to a file of the trial's worktree. A link is left alone, since it may lead out of there.
fn append(file: &Path, text: &str) -> Result<()> {
    if file.is_symlink() || !file.is_file() {
        return Ok(());
    }
    File::options()
        .append(true)
        .open(file)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::io(format!("cannot write {}", file.display()), &cause))
}

fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// Returns the words in a file's imports, and in the lines that start a module with `-m`.
fn imported_words(code: &str) -> Vec<String> {
    let imports = |line: &&str| line.starts_with("import ") || line.starts_with("from ") || line.contains("-m");
    let words = code.lines().map(str::trim_start).filter(imports).flat_map(|line| line.split(|c| !is_in_name(c)));
    words.map(str::to_owned).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Returns one file of each top-level package or module, by the name under which Python imports that file.
fn modules(files: &[String]) -> BTreeMap<String, &String> {
    let manifests = files.iter().filter(|file| MANIFESTS.contains(&file_name(file)));
    let projects: BTreeSet<_> = manifests.filter_map(|file| Path::new(file).parent()).chain([Path::new("")]).collect();
    let mut sources: Vec<_> = files.iter().filter(|file| !is_test(file) && !is_tool(file)).collect();
    sources.sort_by_key(|file| (file.matches('/').count(), file_name(file) != "__init__.py"));
    let (mut modules, mut packages) = (BTreeMap::new(), BTreeSet::new());
    for root in projects.iter().flat_map(|project| ["src", "lib", "python", ""].map(|folder| project.join(folder))) {
        for file in &sources {
            let inside = Path::new(file).strip_prefix(&root).ok().and_then(|path| path.to_str()?.strip_suffix(".py"));
            let Some(name) = inside.map(|path| path.trim_end_matches("/__init__").replace('/', ".")) else { continue };
            let top = name.split('.').next().unwrap_or_default().to_owned();
            if name.chars().all(|c| c == '.' || is_in_name(c)) && packages.insert((root.clone(), top)) {
                modules.entry(name).or_insert(*file);
            }
        }
    }
    modules
}

/// Returns whether the imported file is another copy of the project's own. A library may merely have the same name as
/// one of the project's files.
fn is_other_copy(fresh: &FreshWorktree, files: &[String], module: &str, file: &str, origin: &Path) -> bool {
    let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
    if !origin.is_file() || origin.starts_with(real(fresh.path.to_owned())) {
        return false;
    }
    let plain = |text: &str| text.to_lowercase().replace(['-', '.'], "_").replace([' ', '"', '\'', ','], "");
    let manifests = files.iter().filter(|file| MANIFESTS.contains(&file_name(file)));
    let names_it = |manifest: &String| {
        read(&fresh.path.join(manifest)).lines().any(|line| plain(line) == format!("name={}", plain(module)))
    };
    let code = read(origin);
    origin == real(fresh.trial.project.root.join(file))
        || !code.trim().is_empty() && read(&fresh.path.join(file)).starts_with(&code)
        || manifests.into_iter().any(names_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_is_known_by_its_outermost_file() {
        let files = [
            "src/shop/cart.py",
            "src/shop/__init__.py",
            "src/acme/tax/__init__.py",
            "tool.py",
            "setup.py",
            "tests/test_cart.py",
            "api-server/pyproject.toml",
            "api-server/api/__init__.py",
        ]
        .map(str::to_owned);
        let found = Vec::from_iter(modules(&files).into_iter().map(|(name, file)| format!("{name} {file}")));
        let expected = [
            "acme.tax src/acme/tax/__init__.py",
            "api api-server/api/__init__.py",
            "shop src/shop/__init__.py",
            "src.shop src/shop/__init__.py",
            "tool tool.py",
        ];
        assert_eq!(found, expected);
    }
}
