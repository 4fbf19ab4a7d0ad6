//! Whether the hidden tests are there, and hidden.

use std::path::PathBuf;

use woodward_coordinator::Project;
use woodward_process::sandbox::Sandbox;

use crate::render::doctor::Diagnosis;

/// Examines the folder, if the settings name one.
pub fn examine(project: &Project) -> Option<Diagnosis> {
    let written = project.settings.hidden_tests.as_ref()?;
    if let Err(error) = project.check_hidden_tests(&project.settings) {
        return Some(super::failure(error));
    }
    let (folder, mut entries) = match written.canonicalize().and_then(|folder| Ok((folder.read_dir()?, folder))) {
        Ok((entries, folder)) => (folder, entries),
        Err(cause) => {
            let cause = format!("cannot read the folder of hidden tests, {}: {cause}", written.display());
            return Some(Diagnosis::failed(cause, "create the folder, or mend `hidden` under [tests]"));
        }
    };
    let shown = folder.display();
    if entries.next().is_none() {
        let remedy = "put the tests there, at the paths that they would have in the repository";
        return Some(Diagnosis::doubtful(format!("{shown} holds no hidden tests"), remedy));
    }
    // The settings have warned of a sandbox that is off.
    let Some(own) = &project.settings.sandbox else {
        return Some(Diagnosis::Fine(format!("the checks also get the files in {shown}")));
    };
    let caches = Sandbox::standard().write;
    let mut open = own.write.iter().chain(&own.read).chain(&caches).filter_map(|path| path.canonicalize().ok());
    let exposes = |open: &PathBuf| folder.starts_with(open) || open.starts_with(&folder);
    Some(match open.find(exposes) {
        Some(open) => Diagnosis::doubtful(
            format!("the sandbox opens {}, so agents can read the hidden tests", open.display()),
            "move the tests, or narrow `read` and `write` under [sandbox]",
        ),
        None => {
            Diagnosis::Fine(format!("the checks also get the files in {shown}, which the sandbox hides from agents"))
        }
    })
}
