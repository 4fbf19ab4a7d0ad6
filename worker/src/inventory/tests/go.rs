use super::{Project, installed};

const TESTS: &str = r#"package cart

import ("os"; "syscall"; "testing")

func TestMain(m *testing.M) {
	if os.Getenv("MODE") == "exit-in-main" { os.Exit(0) }
	os.Exit(m.Run())
}
func TestAdds(t *testing.T) {
	t.Log("chatter")
	t.Run("two items", func(t *testing.T) { t.Parallel() })
	if os.Getenv("MODE") == "exit" { syscall.Exit(0) }
	if os.Getenv("GOFLAGS") != "-mod=mod" { t.Error("the flags differ") }
}
func TestFails(t *testing.T) { t.Error("too dear") }
func TestSkipped(t *testing.T) { t.Skip() }
"#;

#[test]
fn go_test_is_observed() {
    let Some(go) = installed("go") else { return };
    let project = Project::new(go, &[("go.mod", "module shop\n"), ("cart/a_test.go", TESTS)]);
    let command = "GOFLAGS=-mod=mod go test -vet=off ./...";
    let run = project.run(command);
    let adds = "Passed cart::TestAdds [cart/a_test.go]";
    let expected = [
        adds,
        "Passed cart::TestAdds/two_items [cart/a_test.go]",
        "Failed cart::TestFails [cart/a_test.go] too dear",
        "Skipped cart::TestSkipped [cart/a_test.go]",
    ];
    run.assert_whole("go test", 1, &expected);
    assert!(run.output.contains("too dear") && !run.output.contains("chatter"), "{}", run.output);
    project.run_only(command, &run, "cart::TestAdds").unwrap().assert_whole("go test", 0, &[adds]);

    project.run("MODE=exit go test -vet=off ./...").assert_ended_early();
    project.run("MODE=exit-in-main go test -vet=off ./...").assert_ended_early();
    project.run("go test -vet=off -list . ./...").assert_passed_unobserved();
    project.write("cart/b_test.go", "package cart\nvar _ = missing\n");
    project.run(command).assert_whole("go test", 1, &["Failed shop/cart [cart/b_test.go] undefined: missing"]);
}
