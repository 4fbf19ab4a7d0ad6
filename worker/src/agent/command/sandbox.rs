//! What a `command` agent needs in the sandbox.

use crate::agent::sandbox::Confinement;

/// A `command` agent may call any model.
const MODEL_KEYS: [&str; 13] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "LLM_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

/// The program, the variable that moves its folder, that folder's usual place, and the parts of it that hold only
/// records and caches.
const OTHERS: [(&str, &str, &str, &[&str]); 5] = [
    ("aider", "", ".aider", &["caches"]),
    ("gemini", "", ".gemini", &["history", "tmp"]),
    ("opencode", "XDG_DATA_HOME", ".local/share", &["opencode/log", "opencode/snapshot", "opencode/storage"]),
    ("qwen", "", ".qwen", &["debug", "tmp"]),
    ("vibe", "VIBE_HOME", ".vibe", &["logs"]),
];

/// Passes the models' keys, and opens the folders of the well-known programs that the command names.
pub(crate) fn admit(confinement: &mut Confinement<'_>) {
    confinement.pass(&MODEL_KEYS);
    for (program, variable, place, parts) in OTHERS {
        if let Some(folder) = confinement.folder(variable, place).filter(|_| confinement.programs.includes(program)) {
            confinement.sandbox.open(parts.iter().map(|part| folder.join(part)));
            // Of these programs' logins, only Gemini's is hidden.
            confinement.reveal(folder.join("oauth_creds.json"));
        }
    }
}
