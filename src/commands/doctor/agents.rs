//! Whether each agent can start, and whether its spending has a limit.

use std::{collections::BTreeSet, sync::Arc};

use woodward_coordinator::Project;
use woodward_process::Bounded;
use woodward_proto::{AgentKind, AgentSpec, Policy, Role, Workflow};

use super::Findings;
use crate::{
    render::{doctor::Finding, text},
    trial::agents::{Cli, try_codex_sandbox},
};

const MAX_OUTPUT_BYTES: usize = 400;
const MAX_HELP_BYTES: usize = 64 << 10;
const CODEX_KEY: &str = "CODEX_API_KEY";

/// `owners` are the roles that the tickets name.
pub fn examine(project: &Project, owners: BTreeSet<Role>, findings: &mut Findings) {
    let settings = &project.settings;
    if !settings.has_agents() {
        let remedy = "add [agents.default] to woodward.toml, with kind = \"claude\", \"codex\" or \"command\"";
        return findings.add("agents", Finding::failed("no agent is set", remedy));
    }
    for (name, spec) in settings.agents() {
        findings.add("agents", agent(name, spec, project));
    }
    let has_reviews = |workflow: &Arc<Workflow>| workflow.stages.iter().any(|stage| !stage.reviewers.is_empty());
    if let Some(workflow) = settings.workflow(None).ok().filter(has_reviews)
        && settings.agents().any(|(_, spec)| spec.kind == AgentKind::Command)
    {
        let name = &workflow.name;
        let advice =
            format!("under `{name}` a command must print its report; for a plain program, set workflow = \"quick\"");
        findings.add("agents", Finding::Fine(advice));
    }
    let mut roles = owners;
    for stage in settings.workflow(None).iter().flat_map(|workflow| &workflow.stages) {
        roles.extend(stage.author.iter().filter_map(|author| author.role.clone()));
        let regular = stage.reviewers.iter().filter(|reviewer| reviewer.on_tag.is_none() && !reviewer.on_risk_paths);
        roles.extend(regular.map(|reviewer| reviewer.role.clone()));
    }
    roles.retain(|role| settings.agent(role).is_none());
    if !roles.is_empty() {
        let cause = format!("no agent is set for {}", text::list(roles));
        findings.add("agents", Finding::failed(cause, "add [agents.default] to woodward.toml"));
    }
    if let Some(finding) = spending(&settings.policy) {
        findings.add("budget", finding);
    }
}

fn agent(name: &str, spec: &AgentSpec, project: &Project) -> Finding {
    let own_program = match spec.kind {
        AgentKind::External if project.settings.nats_url.is_none() => {
            let remedy = "set `url` under [nats] in woodward.toml, or pass --nats to `woodward run`";
            return Finding::doubtful(format!("{name}: an external agent needs NATS"), remedy);
        }
        AgentKind::External => return Finding::Fine(format!("{name}: external, over NATS")),
        AgentKind::Claude => "claude",
        AgentKind::Codex => "codex",
        AgentKind::Command => "",
    };
    let (program, args) = spec.command.split_first().map_or((own_program, &[][..]), |(first, rest)| (first, rest));
    let Some(cli) = Cli::find(project, spec, program) else {
        let remedy = format!("install it and make it executable, or mend `command` under [agents.{name}]");
        return Finding::failed(format!("{name}: there is no program `{program}`"), remedy);
    };
    // Starting the user's own program could cost money.
    if spec.kind == AgentKind::Command {
        if let [flag, line] = args
            && program == woodward_process::shell()
            && flag == "-c"
        {
            let remedy = format!("mend `command` under [agents.{name}]");
            return super::line::examine(name, line, &spec.env, &project.root, &remedy);
        }
        return Finding::Fine(format!("{name}: {} is there; it was not started", cli.path.display()));
    }
    if let Err(error) = try_codex_sandbox(project, name, spec) {
        return super::failure(error);
    }
    let output = match cli.ask(&["--version"], MAX_OUTPUT_BYTES) {
        Ok(Bounded { status: Some(status), output }) if status.success() => {
            let version = output.lines().next_back().unwrap_or_default();
            let answer =
                |words: &[&str]| cli.ask(words, MAX_HELP_BYTES).map(|answer| answer.output).unwrap_or_default();
            return match login_remedy(spec, answer) {
                Some(remedy) => Finding::doubtful(format!("{name}: {version} says that it is not logged in"), remedy),
                None => Finding::Fine(format!("{name}: {version}; its login is tried by the first ticket")),
            };
        }
        Ok(Bounded { output, .. }) => output,
        Err(cause) => cause.to_string(),
    };
    Finding::failed(format!("{name}: `{program} --version` fails\n{output}"), format!("install {own_program} again"))
}

/// Neither question calls a model. A "no" is only a doubt, since `args` or a provider of the user's may bring a key.
fn login_remedy(spec: &AgentSpec, answer: impl Fn(&[&str]) -> String) -> Option<&'static str> {
    let (verb, denial, remedy) = match spec.kind {
        AgentKind::Claude => ("auth", "\"loggedIn\": false", "run `claude auth login`, or set ANTHROPIC_API_KEY"),
        _ if spec.env.contains_key(CODEX_KEY) || std::env::var_os(CODEX_KEY).is_some() => return None,
        _ => ("login", "Not logged in", "run `codex login`, or set CODEX_API_KEY"),
    };
    // A version without this command would take the word for a prompt.
    let has_verb = answer(&["--help"])
        .lines()
        .any(|line| line.strip_prefix("  ").and_then(|rest| rest.split(' ').next()) == Some(verb));
    (has_verb && answer(&[verb, "status"]).contains(denial)).then_some(remedy)
}

fn spending(policy: &Policy) -> Option<Finding> {
    let mut agents = policy.agents.values().chain(&policy.default_agent);
    let calls_a_model = agents.any(|agent| matches!(agent.kind, AgentKind::Claude | AgentKind::Codex));
    let is_unlimited = policy.budget.total_usd.is_none() && policy.budget.total_tokens.is_none();
    let remedy = "set `total_usd` or `total_tokens` under [budget] in woodward.toml";
    (calls_a_model && is_unlimited).then(|| Finding::doubtful("spending has no limit", remedy))
}
