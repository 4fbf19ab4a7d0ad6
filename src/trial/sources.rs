//! Tells a project's sources from its tests and its tools, by the names that languages give them.

const CODE: [&str; 27] = [
    "c", "cc", "cjs", "clj", "cpp", "cs", "dart", "ex", "go", "hs", "java", "js", "jsx", "kt", "lua", "mjs", "php",
    "pl", "pm", "py", "r", "rb", "rs", "scala", "swift", "ts", "tsx",
];
const TEST_FOLDERS: [&str; 6] = ["__tests__", "spec", "t", "test", "testing", "tests"];
/// These start a build or the tests, so their failure says nothing about where the tests find the sources.
const TOOLS: [&str; 7] = ["GNUmakefile", "Makefile", "conftest.py", "makefile", "manage.py", "noxfile.py", "setup.py"];

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| CODE.contains(&extension))
}

pub fn is_test(path: &str) -> bool {
    let name = file_name(path);
    path.split('/').rev().skip(1).any(|folder| TEST_FOLDERS.contains(&folder))
        || ["test_", "test.", "tests."].iter().any(|start| name.starts_with(start))
        || ["_test.", ".test.", ".spec.", "_spec."].iter().any(|mark| name.contains(mark))
}

pub fn is_tool(path: &str) -> bool {
    TOOLS.contains(&file_name(path)) || path.contains(".config.") || path.split('/').any(|name| name.starts_with('.'))
}
