//! A subscription's login, made up, in the sandbox.

use std::fs;

use super::{Agent, Kind, shell};
use crate::support::*;

with_both_agents!(a_login_is_renewed_and_saved_before_and_while_the_agent_runs);

/// The settings that lead both programs to an issuer on loopback, which works in the scratch folder.
fn start_issuer(scratch: &Scratch) -> (Running, String) {
    let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
                       -subj /CN=mock -addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com";
    Running::start(scratch, scratch.command("openssl").args(certificate.split_whitespace())).finish().ok();
    let issuer = Running::start(scratch, scratch.command("python3").args(["-c", include_str!("issuer.py")]));
    let port = || fs::read_to_string(scratch.join("port")).unwrap_or_default();
    wait_until("the issuer", || port().ends_with('\n'));
    let url = format!("http://127.0.0.1:{}", port().trim());
    let settings = format!(
        "[agents.Backend.env]\nHTTPS_PROXY = '{url}'\nNO_PROXY = '127.0.0.1'\nNODE_EXTRA_CA_CERTS = '{}'
        CODEX_REFRESH_TOKEN_URL_OVERRIDE = '{url}/oauth/token'\nCLAUDE_CONFIG_DIR = '{}'\nCODEX_HOME = '{}'",
        scratch.join("certificate.pem").display(),
        scratch.join("claude").display(),
        scratch.join("codex").display(),
    );
    (issuer, settings)
}

fn a_login_is_renewed_and_saved_before_and_while_the_agent_runs(agent: Agent) {
    let scratch = Scratch::new();
    let (_issuer, to_issuer) = start_issuer(&scratch);
    let expired = fs::read_to_string(scratch.join("expired")).unwrap();
    let (claude, codex) = (scratch.join("claude/.credentials.json"), scratch.join("codex/auth.json"));
    let scopes = ["user:inference", "user:profile"];
    let login = json!({"accessToken": expired, "refreshToken": "refresh-0", "expiresAt": 1000, "scopes": scopes});
    write_file(&claude, json!({"claudeAiOauth": login}).to_string());
    let tokens =
        json!({"id_token": expired, "access_token": expired, "refresh_token": "refresh-0", "account_id": "account"});
    write_file(&codex, json!({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}).to_string());
    let url = &agent.model.url;
    let to_mock = format!("chatgpt_base_url = '{url}'\nopenai_base_url = '{url}'\nanalytics.enabled = false");
    write_file(&scratch.join("codex/config.toml"), to_mock);
    let (own, other) = if agent.kind == Kind::Claude { (&claude, &codex) } else { (&codex, &claude) };
    let settings = agent.serving("Backend").replace("env.ANTHROPIC_API_KEY = 'a-fake-key'", "");
    let settings = settings.replace(r#"env_key="MOCK_KEY""#, "requires_openai_auth=true");
    let project = quick().settings(&settings).settings(&to_issuer).ticket(ticket("A-1")).create();
    let wait = format!("until grep -q refresh-2 '{}'; do sleep 0.1; done; touch cart.txt", own.display());
    agent.model.script("Backend", [shell(wait), shell(format!("cat '{}'", other.display()))]);

    project.run().ok();

    project.git().assert_landed(&["A-1"]);
    project.log().assert_none(event("RETRY_SCHEDULED"));
    assert_eq!(fs::read_to_string(scratch.join("spent")).unwrap(), "refresh-0\nrefresh-1\n");
    assert_contains(fs::read_to_string(own).unwrap(), "refresh-2");
    let asked = agent.model.requests("Backend");
    assert_lacks(&asked[0]["authorization"], "access-0");
    assert_contains(&asked[1]["authorization"], "access-2");
    assert_contains(agent.model.result_of("Backend", 1), "Permission denied");
}
