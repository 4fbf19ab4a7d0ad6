//! The ways by which a check may reach the user's checkout in place of its worktree.

use std::{env, path::Path};

use woodward_proto::CHECKOUT_VARIABLE;

use super::Trial;

/// A reason to suspect the checks.
pub struct CheckoutRoute {
    /// The one check that takes this route. Otherwise any may.
    pub check: Option<String>,
    /// What leads to the checkout, as the subject of a sentence.
    pub name: String,
}

pub fn find(trial: &Trial, files: &[String]) -> Vec<CheckoutRoute> {
    let leads_there = |text: &str| names_sources(text, &trial.project.root, files);
    let with_scripts = |command: &String| {
        let named = files.iter().filter(|file| is_named_by(command, file));
        let scripts = named.filter_map(|file| trial.project.repo.read_file(&trial.site.target, file).ok().flatten());
        leads_there(command) || scripts.into_iter().any(|script| leads_there(&String::from_utf8_lossy(&script)))
    };
    let checks = trial.project.settings.policy.checks.iter().filter(|check| with_scripts(check));
    let checks = checks.map(|check| CheckoutRoute { check: Some(check.clone()), name: "a path in it".to_owned() });
    let setup = trial.site.setup.iter().filter(|command| with_scripts(command)).map(|command| format!("`{command}`"));
    // These tell an interpreter where its modules are. PATH itself finds only programs.
    let is_search_path = |name: &str| name != "PATH" && (name.ends_with("PATH") || name.ends_with("LIB"));
    let variables = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let variables = variables.filter(|(name, value)| is_search_path(name) && leads_there(&value.to_string_lossy()));
    let others = setup.chain(variables.map(|(name, _)| format!("the variable {name}")));
    checks.chain(others.map(|name| CheckoutRoute { check: None, name })).collect()
}

pub fn is_named_by(command: &str, file: &str) -> bool {
    words(command).any(|word| Path::new(word).ends_with(file))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`;&|<>()=:".contains(c))
}

/// Returns whether the text names the checkout, a tracked path in it, or its `node_modules`, whose workspaces are links
/// to tracked folders. An interpreter in the checkout's `.venv` is none of these.
fn names_sources(text: &str, root: &Path, files: &[String]) -> bool {
    let root = root.to_string_lossy();
    let at_home = env::home_dir().and_then(|home| Some(root.strip_prefix(home.to_str()?)?.to_owned()));
    let at_home = at_home.iter().flat_map(|rest| ["~", "$HOME", "${HOME}"].map(|home| format!("{home}{rest}")));
    let others = [root.to_string(), format!("${CHECKOUT_VARIABLE}"), format!("${{{CHECKOUT_VARIABLE}}}")];
    at_home.chain(others).any(|spelling| {
        text.split(&spelling).skip(1).any(|after| match words(after).next().unwrap_or_default() {
            "" => true,
            rest => rest.strip_prefix('/').is_some_and(|inside| {
                Path::new(inside) == Path::new("node_modules")
                    || files.iter().any(|file| Path::new(file).starts_with(inside))
            }),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_to_the_checkouts_own_files_is_a_route() {
        let files = ["src/cart.js".to_owned()];
        for (text, is_route) in [
            ("cd '/my shop' && npm test", true),
            ("/usr/lib:/my shop/src", true),
            ("node /my shop/src/cart.js", true),
            ("ln -s /my shop/node_modules .", true),
            ("make -C ${WOODWARD_CHECKOUT}/src", true),
            ("cp $WOODWARD_CHECKOUT/.env .", false),
            ("/my shop/.venv/bin/pytest", false),
            ("/my shop/node_modules/.bin/jest", false),
            ("cd /my shopping", false),
        ] {
            assert_eq!(names_sources(text, Path::new("/my shop"), &files), is_route, "{text}");
        }
    }
}
