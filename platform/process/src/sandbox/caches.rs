//! The caches that build tools write. A tool's settings and the programs that it has installed are not among them: the
//! user would later run those outside the sandbox.

use std::{env, fs, path::PathBuf};

use super::folder;

/// Defaults that keep a tool's work inside the worktree.
pub(super) const SETTINGS: [(&str, &str); 2] = [
    // Otherwise the environment is made beside the user's own ones, which are not writable.
    ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
    // Through a hard link, an edit in the worktree would change the same package in the user's environments.
    ("UV_LINK_MODE", "copy"),
];

/// Stands for the system's folder of caches, at the start of a place below.
const CACHES: &str = "@/";

/// The tool's program, the variable that moves its folder, that folder's usual place, and the writable parts of it.
const TOOLS: [(&str, &str, &str, &[&str]); 25] = [
    ("bun", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache", &[""]),
    ("cargo", "CARGO_HOME", ".cargo", &["git", "registry"]),
    ("ccache", "CCACHE_DIR", "@/ccache", &[""]),
    ("composer", "COMPOSER_CACHE_DIR", "@/composer", &[""]),
    ("corepack", "COREPACK_HOME", "@/node/corepack", &[""]),
    ("deno", "DENO_DIR", "@/deno", &[""]),
    ("dotnet", "NUGET_PACKAGES", ".nuget/packages", &[""]),
    ("go", "GOCACHE", "@/go-build", &[""]),
    ("go", "GOMODCACHE", "go/pkg/mod", &[""]),
    ("go", "GOPATH", "go", &["pkg/mod", "pkg/sumdb"]),
    ("gradle", "GRADLE_USER_HOME", ".gradle", &[".tmp", "caches", "daemon", "native", "workers", "wrapper"]),
    ("mvn", "", ".m2", &["repository", "wrapper"]),
    ("npm", "npm_config_cache", ".npm", &[""]),
    ("npm", "npm_config_devdir", "@/node-gyp", &[""]),
    ("pnpm", "", "@/pnpm", &[""]),
    ("pnpm", "PNPM_HOME", if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" }, &["store"]),
    ("poetry", "POETRY_CACHE_DIR", "@/pypoetry", &["artifacts", "cache"]),
    ("pre-commit", "PRE_COMMIT_HOME", ".cache/pre-commit", &[""]),
    ("prek", "PREK_HOME", ".cache/prek", &[""]),
    ("python3", "PIP_CACHE_DIR", "@/pip", &[""]),
    ("sccache", "SCCACHE_DIR", "@/sccache", &[""]),
    ("uv", "UV_CACHE_DIR", ".cache/uv", &[""]),
    ("yarn", "YARN_CACHE_FOLDER", "@/yarn", &[""]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("zig", "ZIG_GLOBAL_CACHE_DIR", ".cache/zig", &[""]),
];
/// Cargo locks its caches through these files.
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

/// Only what exists can be allowed, so the missing cache of an installed tool is made here.
pub(super) fn find() -> Vec<PathBuf> {
    let mut caches = Vec::new();
    for (program, variable, place, parts) in TOOLS {
        let Some(root) = place_of(variable, place) else { continue };
        let folders: Vec<_> = parts.iter().map(|part| root.join(part)).collect();
        let locks: Vec<_> = CARGO_LOCKS.iter().filter(|_| program == "cargo").map(|name| root.join(name)).collect();
        if folders.iter().chain(&locks).any(|path| !path.exists()) && which::which_global(program).is_ok() {
            // A home that cannot be written has no caches, with or without a sandbox.
            let _ = folders.iter().try_for_each(fs::create_dir_all);
            let _ =
                locks.iter().try_for_each(|lock| fs::File::options().append(true).create(true).open(lock).map(drop));
        }
        caches.extend(folders.into_iter().chain(locks));
    }
    caches
}

fn place_of(variable: &str, place: &str) -> Option<PathBuf> {
    let named = [variable.to_owned(), variable.to_uppercase()].into_iter().filter(|name| !name.is_empty());
    let named = named.filter_map(env::var_os).map(PathBuf::from).find(|path| path.is_absolute());
    named.or_else(|| match place.strip_prefix(CACHES) {
        Some(name) if cfg!(target_os = "macos") => Some(env::home_dir()?.join("Library/Caches").join(name)),
        Some(name) => Some(folder("XDG_CACHE_HOME", ".cache")?.join(name)),
        None => Some(env::home_dir()?.join(place)),
    })
}
