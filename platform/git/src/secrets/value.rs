//! Tells a secret from a setting that honest work may well repeat, such as `MODE=production`.

use woodward_process::sandbox::variables::{is_secret, password_in_url};

/// A name with one of these words is of a value that is given to browsers.
const PUBLIC: [&str; 3] = ["ANON", "PUBLIC", "PUBLISHABLE"];
/// A name that ends so says something about a secret, and holds none.
const DESCRIPTIONS: &str = "ALG ALGORITHM AUDIENCE BUCKET COMMIT DIR DOMAIN EMAIL ENABLED ENDPOINT EXPIRY FILE HEADER \
    HOST ID IN ISSUER METHOD MODE NAME PATH PREFIX PROVIDER REGION SCOPE SHA SOCK TTL TYPE URI URL USER USERNAME VERSION";
/// How a value begins that waits to be filled in.
const PLACEHOLDERS: [&str; 9] = ["$", "<", "{{", "change", "placeholder", "replace", "todo", "xxx", "your"];
const SHORTEST: usize = 6;
/// Fewer letters, or digits, are a word such as `postgres` or an ordinary number.
const SHORTEST_OF_ONE_KIND: usize = 12;
const SHORTEST_RANDOM: usize = 20;

/// Returns the part of the setting's value that is secret.
pub(super) fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let (name, value) = (in_capitals(name), value.trim());
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    if words.clone().any(|word| PUBLIC.contains(&word)) {
        return None;
    }
    if let Some(password) = password_in_url(value) {
        return Some(password).filter(|password| is_random(password) || is_distinctive(password));
    }
    let is_telling = is_secret(name.as_ref(), "".as_ref());
    let is_description = words.next_back().is_some_and(|last| DESCRIPTIONS.split(' ').any(|word| word == last));
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let counts = match value.contains("://") || is_path {
        true => is_telling && is_random(value),
        false => !is_description && (is_random(value) || (is_telling && is_distinctive(value))),
    };
    value.lines().max_by_key(|line| line.len()).filter(|_| counts)
}

/// Spells a name as a variable is spelt: `privateKey` becomes `PRIVATE_KEY`.
fn in_capitals(name: &str) -> String {
    let before = std::iter::once('_').chain(name.chars());
    let gap = |before: char, c: char| (before.is_ascii_lowercase() && c.is_ascii_uppercase()).then_some('_');
    before
        .zip(name.chars())
        .flat_map(|(before, c)| gap(before, c).into_iter().chain([c.to_ascii_uppercase()]))
        .collect()
}

fn is_random(value: &str) -> bool {
    let is_mixed = |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= SHORTEST_RANDOM && is_mixed(run))
}

fn is_distinctive(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_of_one_kind = value.chars().all(char::is_alphabetic) || value.chars().all(|c| c.is_ascii_digit());
    value.len() >= if is_of_one_kind { SHORTEST_OF_ONE_KIND } else { SHORTEST }
        && !PLACEHOLDERS.iter().any(|start| lower.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(setting: &str) -> Option<&str> {
        setting.split_once('=').and_then(|(name, value)| secret_in(name, value))
    }

    #[test]
    fn a_secret_has_a_telling_name_or_looks_random() {
        for setting in [
            "API_KEY=made-up-for-this-test",
            "DB_PASS=hunter2",
            "privateKey=made-up",
            "MAPS=made0up0for0this0test0only",
            "CHAT_WEBHOOK_URL=https://chat.example/made0up0for0this0test0only",
        ] {
            assert_eq!(secret(setting), setting.split_once('=').map(|(_, value)| value), "{setting}");
        }
        assert_eq!(secret("DATABASE_URL=postgres://app:s3cr3t@db/app"), Some("s3cr3t"));
    }

    #[test]
    fn ordinary_settings_and_placeholders_are_none() {
        let ordinary = "MODE=production HOST=localhost DB_PASSWORD=postgres AWS_SECRET_ACCESS_KEY=test \
            DATABASE_URL=postgres://postgres:postgres@localhost/app AUTH_URL=http://localhost:3000 \
            JWT_EXPIRES_IN=86400000 COOKIE_NAME=session_id TLS_KEY=./certs/dev.pem API_KEY=your-key-here \
            SECRET=${OTHER} SSH_AUTH_SOCK=/tmp/ssh-a1/agent.2 NEXT_PUBLIC_MAPS_KEY=made0up0for0this0test0only \
            CLIENT_ID=made0up0for0this0test0only";
        assert_eq!(ordinary.split_whitespace().find(|setting| secret(setting).is_some()), None);
    }
}
