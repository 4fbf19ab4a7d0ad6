//! The logins of the clouds that serve models.

use std::path::PathBuf;

use super::Confinement;

pub(crate) struct Cloud {
    /// Keys that reach only models. With one of them, the agent gets nothing else.
    model_keys: &'static [&'static str],
    keys: &'static [&'static str],
    /// Variables that name a file.
    files: &'static [&'static str],
    /// The variable that moves the cloud's folder, its usual place, and the login in it.
    login: (&'static str, &'static str, &'static str),
}

pub(crate) const AWS: Cloud = Cloud {
    model_keys: &["AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AWS_API_KEY"],
    keys: &[
        "AWS_ACCESS_KEY_ID",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
    ],
    files: &["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"],
    login: ("", ".aws", ""),
};

pub(crate) const GOOGLE: Cloud = Cloud {
    model_keys: &[],
    keys: &["CLOUDSDK_AUTH_ACCESS_TOKEN"],
    files: &["GOOGLE_APPLICATION_CREDENTIALS"],
    login: ("CLOUDSDK_CONFIG", ".config/gcloud", "application_default_credentials.json"),
};

pub(crate) const AZURE: Cloud = Cloud {
    model_keys: &["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"],
    keys: &["AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_CLIENT_SECRET", "AZURE_TOKEN_CREDENTIALS"],
    files: &["AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"],
    login: ("AZURE_CONFIG_DIR", ".azure", ""),
};

impl Cloud {
    pub fn admit(&self, confinement: &mut Confinement<'_>) {
        confinement.pass(self.model_keys);
        if self.model_keys.iter().any(|key| confinement.variable(key).is_some()) {
            return;
        }
        confinement.pass(self.keys);
        confinement.pass(self.files);
        let (variable, place, name) = self.login;
        let named = self.files.iter().filter_map(|name| confinement.variable(name)).map(PathBuf::from);
        let files: Vec<_> = named.chain(confinement.folder(variable, place).map(|folder| folder.join(name))).collect();
        for file in files.into_iter().filter(|file| file.is_absolute()) {
            confinement.reveal(file);
        }
    }
}
