//! `woodward workflow`.

use std::sync::Arc;

use woodward_config::{Settings, mermaid};
use woodward_proto::{Problem, Workflow};

use crate::{
    access,
    error::{Error, Exit, Result},
    intake, output,
    render::text::{self, Tone},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: WorkflowAction,
}

#[derive(clap::Subcommand)]
enum WorkflowAction {
    /// List the built-in workflows and your own
    List,
    /// Print a workflow's file
    Show(WorkflowArg),
    /// Report unreachable stages, unbounded loops, unknown roles and ways to land without checks
    Check {
        /// Names, or files from the repository's root [default: the settings' own, and all in .woodward/workflows]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Print a workflow as a Mermaid diagram
    Graph(WorkflowArg),
}

#[derive(clap::Args)]
struct WorkflowArg {
    /// A name, or a file from the repository's root [default: `workflow` in woodward.toml]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let settings = access::project()?.settings;
    match args.action {
        WorkflowAction::List => list(&settings),
        WorkflowAction::Show(WorkflowArg { name }) => {
            let name = name.as_deref().unwrap_or(&settings.workflow);
            let (written, _) = settings.workflow_text(name).map_err(|problems| unusable(name, problems))?;
            output::result(&text::block(&written, 0))
        }
        WorkflowAction::Check { names } => check(&settings, names),
        WorkflowAction::Graph(WorkflowArg { name }) => output::result(&mermaid(&*load(&settings, name)?)),
    }
}

fn load(settings: &Settings, name: Option<String>) -> Result<Arc<Workflow>> {
    let name = name.as_deref().unwrap_or(&settings.workflow);
    settings.workflow(Some(name)).map_err(|problems| unusable(name, problems))
}

/// Explains why the workflow cannot be used. A name that is no workflow's was typed here, and not in the settings.
fn unusable(name: &str, mut problems: Vec<Problem>) -> Error {
    match problems.pop_if(|problem| problem.file == woodward_proto::SETTINGS_FILE) {
        Some(Problem { message, hint, .. }) => Error::usage(message).with_hint(hint.unwrap_or_default()),
        None => Error::usage(format!("the workflow {name} cannot be used")).with_problems(problems),
    }
}

fn is_own(settings: &Settings, name: &str) -> bool {
    !matches!(settings.workflow_text(name), Ok((_, None)))
}

fn list(settings: &Settings) -> Result<Exit> {
    let row = |name: String| {
        let about = match settings.workflow(Some(&name)) {
            Ok(workflow) => text::line(&workflow.description),
            Err(_) => Tone::Bad.paint(format!("has errors: woodward workflow check {}", text::shell_word(&name))),
        };
        let origin = if is_own(settings, &name) { "yours" } else { "built in" };
        let default = if name == settings.workflow { ", default" } else { "" };
        vec![Tone::Strong.paint(text::line(name)), Tone::Faint.paint(format!("{origin}{default}")), about]
    };
    output::result(&text::table(&settings.workflow_names().into_iter().map(row).collect::<Vec<_>>(), 0))
}

fn check(settings: &Settings, mut names: Vec<String>) -> Result<Exit> {
    if names.is_empty() {
        names = settings.workflow_names();
        names.retain(|name| *name == settings.workflow || is_own(settings, name));
    }
    let mut exit = Exit::Success;
    for name in names {
        let verdict = match load(settings, Some(name.clone())) {
            Ok(workflow) => {
                let warnings = settings.workflow_warnings(&workflow);
                output::problems(&warnings);
                format!(
                    "{}, no error, {}",
                    text::count(workflow.stages.len(), "stage"),
                    text::count(warnings.len(), "warning")
                )
            }
            Err(error) if error.problems.is_empty() => return Err(error),
            Err(error) => {
                output::problems(&error.problems);
                exit = Exit::Usage;
                text::count(intake::errors(&error.problems), "error")
            }
        };
        output::result(&format!("{}: {verdict}", text::line(name)))?;
    }
    Ok(exit)
}
