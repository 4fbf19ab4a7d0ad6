use std::time::Duration;

use woodward_proto::{Advanced, Built};

use crate::support::{Project, candidate};

#[test]
fn r7_a_refusal_is_reported_and_the_work_is_kept() {
    let project = Project::new();
    project.hook("pre-commit", "if git diff --cached -- '*.txt' | grep bad; then exit 1; fi");
    let work = project.attempt("A-1", "echo bad >a.txt").work;
    let built = project.build("A-1", &work);
    assert!(matches!(&built, Built::HookRejected { output, .. } if output.contains("+bad")), "{built:?}");
    assert_eq!(project.file("woodward/A-1", "a.txt").unwrap(), "bad\n");
    project.land("A-2", &project.attempt("A-2", "echo good >b.txt").work);
    assert_eq!(project.sh("cat a.txt b.txt"), "a\ngood");
}

#[test]
fn r7_what_a_hook_rewrites_is_what_lands() {
    let mut project = Project::new();
    project.sh("echo SECRET >.env");
    project.site.copy = vec![".env".to_owned()];
    let work = project.attempt("A-1", "echo untidy >a.txt").work;
    for formatter in ["echo tidy >a.txt; git add -f a.txt .env", "grep -qx tidy a.txt || { echo tidy >a.txt; exit 1; }"]
    {
        project.hook("pre-commit", formatter);
        let built = candidate(project.build("A-1", &work));
        assert_eq!(project.sh(&format!("git rev-parse {}^{{tree}}", built.commit)), built.tree.as_str());
        assert_eq!(project.file(&built.commit, "a.txt").unwrap(), "tidy\n");
        assert_eq!(project.file(&built.commit, ".env"), None);
    }
}

#[test]
fn a_hook_may_reword_the_message_but_the_trailer_stays() {
    let project = Project::new();
    project.hook("commit-msg", r#"echo 'feat: reworded' >"$1""#);
    project.land("A-1", &project.attempt("A-1", "echo x >new").work);
    assert_eq!(project.sh("git log -1 --format=%B"), "feat: reworded\n\nWoodward-Ticket: A-1");
}

#[test]
fn r7_a_hook_that_cannot_run_or_hangs_is_not_the_tickets_fault() {
    let mut project = Project::new();
    let work = project.attempt("A-1", "echo x >new").work;
    let failure = |project: &Project| match project.build("A-1", &work) {
        Built::Failed { reason } => reason,
        built => panic!("{built:?}"),
    };
    project.hook("pre-commit", "no-such-linter");
    assert!(failure(&project).contains("no-such-linter"));
    project.sh("echo '#!/no/such/shell' >.git/hooks/pre-commit");
    assert!(failure(&project).contains("pre-commit"));

    project.hook("pre-commit", "sleep 600");
    let patient = std::mem::replace(&mut project.site.command_timeout, Duration::from_millis(300));
    assert!(failure(&project).contains("did not end"));
    project.site.command_timeout = patient;
    project.hook("pre-commit", "true");
    project.land("A-1", &work);
}

#[test]
fn r7_a_hook_managers_ignored_helper_is_found() {
    let project = Project::new();
    project.commit(
        r#"mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; echo 'echo helper says no; exit 1' >.husky/_/helper
        printf '#!/bin/sh\n. "$(dirname "$0")/_/helper"\n' >.husky/pre-commit; chmod +x .husky/pre-commit"#,
    );
    project.sh("git config core.hooksPath .husky");
    for script in ["echo x >new", "rm .husky/pre-commit"] {
        let built = project.build("A-1", &project.attempt("A-1", script).work);
        assert!(matches!(&built, Built::HookRejected { output, .. } if output.contains("helper says no")), "{built:?}");
    }
}

#[test]
fn a_refused_ref_update_changes_no_file() {
    let project = Project::new();
    let candidate = project.candidate("A-1", "echo 1 >a.txt");
    project.hook("reference-transaction", "echo frozen >&2; exit 1");
    let advanced = project.landing().advance(&candidate);
    assert!(matches!(&advanced, Advanced::Failed { reason } if reason.contains("frozen")), "{advanced:?}");
    assert_eq!((project.tip(), project.status()), (candidate.base, String::new()));
}
