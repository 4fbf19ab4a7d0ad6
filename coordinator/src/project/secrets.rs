//! The user's secrets, which must reach no log, commit or pull request.

use woodward_git::KnownSecrets;
use woodward_proto::Site;

/// Finds the secrets. If git cannot list the copied files, the rest is still known. The call blocks.
pub(crate) fn known_secrets(site: &Site) -> KnownSecrets {
    KnownSecrets::of(site).unwrap_or_else(|_| KnownSecrets::learn(&site.checkout, [], []))
}
