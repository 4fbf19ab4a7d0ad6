//! Where the private sockets live.

use std::{
    fs::{self, DirBuilder, Permissions},
    io::{self, ErrorKind},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Component, Path, PathBuf},
};

use sha2::{Digest, Sha256};
use tokio::net::UnixListener;

/// Returns the socket called `name` that belongs to `dir`, which need not exist yet.
///
/// The socket lies under `/tmp` whatever `TMPDIR` or `XDG_RUNTIME_DIR` say, because a terminal, a service and an agent
/// each see different values and must still meet. It is named by a hash, because a socket's path ends near 100 bytes.
pub fn socket_path(dir: &Path, name: &str) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/woodward-{user}"));
    ensure_private(&folder, user)?;
    let hash = Sha256::new().chain_update(resolve(dir)?.as_os_str().as_bytes()).chain_update([0]).chain_update(name);
    Ok(folder.join(format!("{}.sock", hex::encode(&hash.finalize()[..16]))))
}

/// Listens at `path`, in place of whatever an earlier owner left there. The caller holds the lock that makes it the
/// owner, and is inside a tokio runtime.
pub fn bind(path: impl AsRef<Path>) -> io::Result<UnixListener> {
    let path = path.as_ref();
    let listen = || {
        match fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(listener)
    };
    listen().map_err(|cause| io::Error::new(cause.kind(), format!("cannot listen at {}: {cause}", path.display())))
}

/// Returns the one spelling of a path, which stays the same when its missing folders are created.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        match fs::canonicalize(&resolved) {
            Ok(real) => resolved = real,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(io::Error::new(cause.kind(), format!("{}: {cause}", resolved.display()))),
        }
    }
    Ok(resolved)
}

fn ensure_private(folder: &Path, user: u32) -> io::Result<()> {
    let shown = folder.display();
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
            return Err(io::Error::new(
                cause.kind(),
                format!("cannot create {shown}, the folder for sockets: {cause}"),
            ));
        }
        _ => {}
    }
    let found = fs::symlink_metadata(folder)?;
    let fault = if !found.is_dir() {
        "is a link or a file"
    } else if found.uid() != user {
        "belongs to another user"
    } else if found.mode() & 0o777 != 0o700 {
        "does not have the mode 0700"
    } else {
        return Ok(());
    };
    let message = format!("{shown} must be a private folder for sockets, but it {fault}; remove it and try again");
    Err(io::Error::new(ErrorKind::PermissionDenied, message))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_spelling_of_a_folder_has_the_same_socket_before_and_after_it_exists() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::create_dir(root.join("real")).unwrap();
        symlink(root.join("real"), root.join("link")).unwrap();
        let path = |dir: &str, name| socket_path(&root.join(dir), name).unwrap();

        let before = path("link/state", "coordinator");
        fs::create_dir(root.join("real/state")).unwrap();
        for spelling in ["real/state", "link/state/", "real/../link/./state"] {
            assert_eq!(path(spelling, "coordinator"), before);
        }
        assert_ne!(path("real/state", "worker"), before);
        assert_ne!(path("real/other", "coordinator"), before);
    }

    #[tokio::test]
    async fn a_deep_folder_gets_a_private_socket_that_replaces_a_stale_one() {
        let root = tempfile::tempdir().unwrap();
        let path = socket_path(&root.path().join("é long name/".repeat(40)), &"n".repeat(200)).unwrap();
        drop(bind(&path).unwrap());
        let _listener = bind(&path).unwrap();
        tokio::net::UnixStream::connect(&path).await.unwrap();
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
        assert_eq!(fs::metadata(path.parent().unwrap()).unwrap().mode() & 0o777, 0o700);
        fs::remove_file(path).unwrap();
    }

    #[test]
    fn a_folder_that_is_not_private_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let (folder, link) = (root.path().join("sockets"), root.path().join("link"));
        let user = rustix::process::geteuid().as_raw();
        let fault = |path: &Path, user| ensure_private(path, user).unwrap_err().to_string();

        ensure_private(&folder, user).unwrap();
        assert!(fault(&folder, user + 1).contains("another user"));
        symlink(&folder, &link).unwrap();
        assert!(fault(&link, user).contains("a link"));
        fs::set_permissions(&folder, Permissions::from_mode(0o750)).unwrap();
        assert!(fault(&folder, user).contains("0700"));
    }
}
