//! Tells the new test files that may change what the existing tests do, and so count as settings.

use std::sync::LazyLock;

use regex::Regex;

use super::blocks::indentation;

/// Python's runners import every test file into one process, so what one of them replaces as it loads stays replaced.
static REPLACES_ON_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let at_top = r"(?m)^(\w+(\.\w+)+ *=[^=]|setattr\(|pytest_plugins\b|[^\s#].*\.start\(\))";
    Regex::new(&format!(r"{at_top}|\bsys\.modules(\[.*\] *=[^=]|\.(setdefault|update)\()"))
        .expect("the pattern is valid")
});

/// `changed` holds all the paths of the change.
pub(super) fn may_alter_other_tests(path: &str, text: &str, changed: &[String]) -> bool {
    match path.strip_suffix(".py") {
        Some(module) => REPLACES_ON_IMPORT.is_match(&outdented(text)) || hides_changed_module(module, changed),
        // A Go package's `TestMain` runs all of its tests.
        None => text.contains("func TestMain("),
    }
}

/// Moves every line that lies in no function to the margin, since it runs as the file loads.
fn outdented(text: &str) -> String {
    let mut function_depth = None;
    let outdent = |line: &str| {
        let (code, depth) = (line.trim_start(), indentation(line));
        if code.is_empty() || code.starts_with([')', '#']) || function_depth.is_some_and(|outer| depth > outer) {
            return format!("{line}\n");
        }
        function_depth = (code.starts_with("def ") || code.starts_with("async def ")).then_some(depth);
        format!("{code}\n")
    };
    text.lines().map(outdent).collect()
}

/// The tests' own folder comes first on Python's path, so a file there hides a module or a package of the same name.
fn hides_changed_module(module: &str, changed: &[String]) -> bool {
    let package = module.strip_suffix("/__init__").unwrap_or(module);
    let Some((folder, name)) = package.rsplit_once('/').filter(|(_, name)| !name.starts_with("test")) else {
        return false;
    };
    let mut others =
        changed.iter().filter(|path| !path.starts_with(folder)).filter_map(|path| path.strip_suffix(".py"));
    others.any(|other| other.strip_prefix("src/").unwrap_or(other).split('/').next() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_reaches_beyond_its_own_tests_counts() {
        let changed = ["src/shop/cart.py", "tests/helpers.py"].map(String::from);
        for (path, text, counts) in [
            ("tests/test_a.py", "import shop\nshop.total = lambda: 1", true),
            ("tests/test_a.py", "try:\n    sys.modules['shop'] = Mock()", true),
            ("tests/test_a.py", "patch('shop.total').start()", true),
            ("tests/test_a.py", "def a(): ...\nif shop:\n    shop.total = lambda: 1", true),
            ("tests/test_a.py", "class A:\n    def a(\n    ):\n\n        self.b = 1", false),
            ("tests/shop/__init__.py", "", true),
            ("a_test.go", "func TestMain(m *testing.M) {}", true),
            ("tests/test_a.py", "A = b.c\ndef test_a():\n    cart.size = 1\n    thread.start()", false),
            ("tests/cart.py", "", false),
            ("tests/helpers.py", "", false),
        ] {
            assert_eq!(may_alter_other_tests(path, text, &changed), counts, "{path}: {text}");
        }
    }
}
