//! What the sandbox stops on this machine, under these settings.

use std::path::PathBuf;

use woodward_coordinator::Project;
use woodward_process::sandbox::Sandbox;

use super::Diagnoses;
use crate::render::{doctor::Diagnosis, text};

/// Examines the sandbox, and returns whether commands can run as the settings ask.
pub fn examine(project: &Project, findings: &mut Diagnoses) -> bool {
    let mut add = |finding| findings.add("sandbox", finding);
    let (strength, own) = match project.try_sandbox().map(|strength| strength.zip(project.settings.sandbox.as_ref())) {
        Ok(Some(found)) => found,
        Ok(None) => {
            let cause = "it is off: agents, `setup` and checks have all your rights, keys and variables";
            add(Diagnosis::doubtful(
                cause,
                "remove `mode` under [sandbox], unless this machine holds nothing of yours",
            ));
            return true;
        }
        Err(error) => {
            add(super::failure(error));
            return false;
        }
    };
    let standard = Sandbox { env: own.env.clone(), ..Sandbox::standard() };
    let shown = |paths: &[PathBuf]| text::list(paths.iter().map(|path| path.display()));
    let withheld = standard.withheld();
    let mut lines = vec![format!("{} stopped a write outside the worktree", strength.name)];
    lines.push("writable: the worktree, a private TMPDIR, the agent's own state and build caches".to_owned());
    for (label, list) in [
        ("also writable", shown(&own.write)),
        ("hidden", shown(&[&standard.hide[..], std::slice::from_ref(&project.state_dir)].concat())),
        ("readable even so", shown(&own.read)),
        ("withheld, but for an agent's model key", text::list(withheld.iter().map(|name| name.to_string_lossy()))),
    ] {
        lines.extend((!list.is_empty()).then(|| format!("{label}: {list}")));
    }
    add(Diagnosis::Fine(lines.join("\n")));
    for gap in strength.gaps {
        add(Diagnosis::doubtful(format!("this kernel allows {gap}"), "use a newer kernel, or a container"));
    }
    let precious: Vec<_> = standard.hide.iter().chain([&project.root, &project.state_dir]).collect();
    for open in &own.write {
        if open.extension().is_some() && !open.exists() {
            add(Diagnosis::doubtful(format!("`write` names {}, which is not there", open.display()), "create it"));
        }
        if let Some(exposed) = precious.iter().find(|path| path.starts_with(open)) {
            let cause = format!("`write` opens {}, and so {}", open.display(), exposed.display());
            add(Diagnosis::doubtful(cause, "name only the folders that your tools need"));
        }
    }
    true
}
