//! Proves that the checks see the worktree. Checks that read another copy of the code would pass any commit.

use std::fs;

use woodward_coordinator::Project;
use woodward_proto::SETTINGS_FILE;

use super::{
    FreshWorktree, Trial,
    python::{self, ImportLocation},
    routes::{self, CheckoutRoute},
    sources::{is_code, is_test, is_tool},
};
use crate::{
    error::{Error, Result},
    output,
};

/// No language reads this line.
const DAMAGE: &str = ")]} broken on purpose, by a trial of Woodward's {[(\n";

pub enum CheckReach {
    /// The checks see the worktree. The text says how that was shown.
    Worktree(&'static str),
    /// Every check passes with every source file broken.
    Nothing,
    /// The project has no sources or no checks to try.
    Untried,
    /// Setup fails, which a run reports by itself.
    Unknown,
}

/// Tries whether the checks see the worktree. The error is the refusal of checks that read another copy.
pub fn examine(trial: &Trial) -> Result<CheckReach> {
    let files = trial.project.repo.files(&trial.site.target)?;
    look(trial, &files, &routes::find(trial, &files), true)
}

/// Works as [`examine`] does, before a run, but tries only what there is cause to doubt, and only when that has
/// changed.
pub(super) fn insist(project: &Project) -> Result<()> {
    let target = project.known_target().or(project.repo.current_branch()?).unwrap_or_default();
    let trial = Trial::new(project, &target, "trial");
    // A coordinator or a host explains a missing target better.
    let Ok(files) = project.repo.files(&trial.site.target) else { return Ok(()) };
    let routes = routes::find(&trial, &files);
    let python = files.iter().any(|file| python::is_test_file(file)).then(|| python::installation_stamp(&trial));
    let checks = &project.settings.policy.checks;
    if checks.is_empty() || routes.is_empty() && python.is_none() {
        return Ok(());
    }
    let names = Vec::from_iter(routes.iter().map(|route| &route.name));
    let circumstances = serde_json::json!([trial.site.setup, checks, names, python]).to_string();
    let proof = project.worktree_dir.with_added_extension("proof");
    if fs::read_to_string(&proof).is_ok_and(|proven| proven == circumstances) {
        return Ok(());
    }
    output::note("Making sure that the checks test the worktree, and not your checkout.");
    if !matches!(look(&trial, &files, &routes, false)?, CheckReach::Unknown) {
        // Without this file the next run only tries again.
        let _ = fs::write(proof, circumstances);
    }
    Ok(())
}

fn look(trial: &Trial, files: &[String], routes: &[CheckoutRoute], is_thorough: bool) -> Result<CheckReach> {
    if trial.project.settings.policy.checks.is_empty() {
        return Ok(CheckReach::Untried);
    }
    if files.iter().any(|file| python::is_test_file(file)) {
        match trial.in_fresh_worktree(|fresh| python::ask(fresh, files))? {
            None => return Ok(CheckReach::Unknown),
            Some(ImportLocation::Elsewhere { check, module, origin }) => {
                let cause = format!("`{check}` imports {module} from {}, not from the worktree", origin.display());
                return Err(refusal(cause).with_hint(format!(
                    "give each worktree its own environment in {SETTINGS_FILE}, as `woodward init` does: setup = \
                     [\"python3 -m venv .venv\", \"pip install -e . pytest\"]; the checks then run in it"
                )));
            }
            Some(ImportLocation::InWorktree) if routes.is_empty() => {
                return Ok(CheckReach::Worktree("the tests import the worktree's code"));
            }
            Some(ImportLocation::InWorktree | ImportLocation::Nothing) => {}
        }
    }
    let commands = || trial.site.setup.iter().chain(&trial.project.settings.policy.checks);
    let is_run = |file: &str| commands().any(|command| routes::is_named_by(command, file));
    let mut sources: Vec<_> = files.iter().filter(|file| !is_test(file) && !is_tool(file) && is_code(file)).collect();
    if sources.is_empty() && !routes.is_empty() {
        // The project is text, data or shell scripts.
        sources.extend(files.iter().filter(|file| !is_test(file) && !is_tool(file) && !file.ends_with(".json")));
    }
    sources.retain(|file| !(is_run(file) && (is_code(file) || file.ends_with("sh"))));
    if sources.is_empty() || routes.is_empty() && !is_thorough {
        return Ok(CheckReach::Untried);
    }
    trial.in_fresh_worktree(|fresh| break_sources(fresh, &sources, routes))
}

fn break_sources(fresh: &FreshWorktree, sources: &[&String], routes: &[CheckoutRoute]) -> Result<CheckReach> {
    for file in sources.iter().map(|file| fresh.path.join(file)) {
        if !file.is_symlink() && file.is_file() {
            fs::write(&file, DAMAGE).map_err(|cause| Error::io(format!("cannot write {}", file.display()), &cause))?;
        }
    }
    if !fresh.sets_up() {
        return Ok(CheckReach::Worktree("`setup` fails when the worktree's sources are broken"));
    }
    let root = fresh.trial.project.root.display();
    let hint = "name your files from the worktree's root, with no path into your checkout";
    let mut has_noticed = false;
    for check in &fresh.trial.project.settings.policy.checks {
        let route = routes.iter().find(|route| route.check.as_ref() == Some(check));
        if route.is_some() || !has_noticed {
            let notices = !fresh.passes(check);
            has_noticed |= notices;
            if let (false, Some(CheckoutRoute { name, .. })) = (notices, route) {
                let cause = format!("`{check}` passes with the worktree's sources broken, and {name} leads to {root}");
                return Err(refusal(cause).with_hint(hint));
            }
        }
    }
    match routes.first() {
        _ if has_noticed => Ok(CheckReach::Worktree("they fail when the worktree's sources are broken")),
        Some(CheckoutRoute { name, .. }) => {
            let cause = format!("they pass with the worktree's sources broken, and {name} leads to {root}");
            Err(refusal(cause).with_hint(hint))
        }
        None => Ok(CheckReach::Nothing),
    }
}

fn refusal(cause: String) -> Error {
    Error::usage(format!("the checks would not test the commit that lands: {cause}"))
}
