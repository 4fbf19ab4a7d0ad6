use woodward_proto::{Advanced, Candidate};

use crate::support::Project;

const EVERYTHING: &str = "git ls-files -s; grep -r '' . --exclude-dir=.git | sort";

#[track_caller]
fn assert_waits(project: &Project, candidate: &Candidate, named: &str) {
    let before = project.sh(EVERYTHING);
    let advanced = project.landing().advance(candidate);
    assert!(matches!(&advanced, Advanced::Obstructed { reason } if reason.contains(named)), "{named}: {advanced:?}");
    assert!(project.landing().obstacle(candidate).is_some_and(|reason| reason.contains(named)), "{named}");
    assert_eq!((project.tip(), project.sh(EVERYTHING)), (candidate.base.clone(), before));
}

#[test]
fn r1_the_users_other_work_survives() {
    let project = Project::new();
    let work = project.attempt("A-1", "echo 1 >a.txt; echo x >new").work;
    project
        .sh("echo staged >b.txt; git add b.txt; echo unstaged >>b.txt; echo x >notes; echo x >later; git add -N later
        touch -t 200001010000 a.txt");
    let view = "git diff; git diff --cached; cat notes; git ls-files --others";
    project.sh("cp .git/index .git/untouched");
    let before = project.sh(&format!("export GIT_INDEX_FILE=.git/untouched; {view}"));
    project.land("A-1", &work);
    assert_eq!(project.sh(view), before);
    assert_eq!(project.sh("cat a.txt new"), "1\nx");
}

#[test]
fn r1_work_in_the_way_makes_the_ticket_wait() {
    let project = Project::new();
    let candidate =
        project.candidate("A-1", "echo 1 >a.txt; rm b.txt; mkdir d; echo x >d/new; : >.gitignore; echo x >x.o");
    for (work, named) in [
        ("echo mine >a.txt", "a.txt"),
        ("echo mine >a.txt; git add a.txt; echo a >a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo mine >b.txt", "b.txt"),
        ("mkdir d; echo mine >d/new", "d/new"),
        ("echo mine >d", "on d in"),
        ("echo mine >x.o", "x.o"),
        ("git update-index --assume-unchanged a.txt; echo mine >a.txt", "a.txt"),
        ("git update-index --skip-worktree a.txt; echo mine >a.txt", "a.txt"),
    ] {
        project.sh(work);
        assert_waits(&project, &candidate, named);
        project.sh("rm .git/index; git reset -q --hard; git clean -qfdx");
    }
    assert_eq!(project.landing().obstacle(&candidate), None);
    assert_eq!(project.landing().advance(&candidate), Advanced::Landed);
    assert_eq!(project.status(), "");
}

#[test]
fn the_users_operations_are_waited_out() {
    let project = Project::new();
    project.sh("git switch -qc side");
    project.commit("echo side >b.txt");
    project.sh("git switch -q main");
    project.commit("echo main >b.txt");
    let candidate = project.candidate("A-1", "echo x >new");
    for (begin, named, end) in [
        ("! git merge side", "a merge", "git merge --abort"),
        ("! git rebase side", "a rebase", "git rebase --abort"),
        ("git bisect start", "a bisect", "git bisect reset"),
        ("touch .git/index.lock", "index.lock", "rm .git/index.lock"),
    ] {
        project.sh(begin);
        assert_waits(&project, &candidate, named);
        project.sh(end);
    }
    assert_eq!(project.landing().advance(&candidate), Advanced::Landed);
}

#[test]
fn r2_the_target_is_checked_out_nowhere_or_elsewhere() {
    let project = Project::new();
    project.sh("git switch -qc feature; echo mine >a.txt");
    project.land("A-1", &project.attempt("A-1", "echo 1 >a.txt").work);

    project.sh("git worktree add -q ../other main; echo theirs >../other/a.txt");
    let candidate = project.candidate("A-2", "echo 2 >a.txt");
    assert_waits(&project, &candidate, "other");
    project.sh("git -C ../other restore a.txt");
    assert_eq!(project.landing().advance(&candidate), Advanced::Landed);
    assert_eq!(project.sh("cat a.txt ../other/a.txt; git -C ../other status --porcelain"), "mine\n2");

    project.sh("rm -r ../other");
    project.land("A-3", &project.attempt("A-3", "echo 3 >a.txt").work);
}

#[test]
fn of_two_rivals_one_lands() {
    let project = Project::new();
    let rivals = [project.candidate("A-1", "echo x >one"), project.candidate("A-2", "echo x >two")];
    let results = std::thread::scope(|scope| {
        rivals.each_ref().map(|rival| scope.spawn(|| project.landing().advance(rival))).map(|run| run.join().unwrap())
    });
    assert!(results.contains(&Advanced::Landed) && results.contains(&Advanced::TargetMoved), "{results:?}");
    assert_eq!(project.status(), "");
}

#[test]
fn a_checkout_follows_however_git_stores_its_branch() {
    for arrangement in [
        "git pack-refs --all",
        "git symbolic-ref refs/heads/alias refs/heads/main; git symbolic-ref HEAD refs/heads/alias",
        "ln -sf refs/heads/main .git/HEAD",
        "git worktree add -q -b side ../side; git pack-refs --all; git commit -q --allow-empty -m Loose",
    ] {
        let project = Project::new();
        project.sh(arrangement);
        project.land("A-1", &project.attempt("A-1", "echo 1 >a.txt").work);
        assert_eq!([project.sh("cat a.txt"), project.status()], ["1", ""], "{arrangement}");
    }
}

#[test]
fn a_candidate_is_built_on_the_users_commit_and_not_on_the_last_landing() {
    let project = Project::new();
    let work = project.attempt("A-2", "echo 2 >two").work;
    project.land("A-1", &project.attempt("A-1", "echo 1 >one").work);
    project.commit("echo mine >b.txt");
    project.land("A-2", &work);
    assert_eq!([project.sh("cat one b.txt two"), project.status()], ["1\nmine\n2", ""]);
}

/// A filter leaves each file as a write to a full disk would.
#[test]
fn a_half_written_file_is_taken_back_but_a_short_one_of_the_users_is_not() {
    let project = Project::new();
    let torn = project.candidate("A-1", "echo whole >a.txt; echo whole >new");
    let other = project.candidate("A-2", "echo x >other");
    let tear = |file: &str| {
        project.sh(&format!("echo '{file} filter=tear' >.git/info/attributes"));
        assert!(matches!(project.landing().advance(&torn), Advanced::Failed { .. }), "{file}");
        project.sh("rm .git/info/attributes");
        assert_eq!(project.landing().obstacle(&torn), None);
    };
    project.sh("mkdir -p .git/info; git config filter.tear.required true; git config filter.tear.clean cat
        git config filter.tear.smudge 'text=$(cat); [ $text = whole ] || { echo $text; exit; }; printf wh >%f; false'");

    project.sh("printf wh >new");
    assert_waits(&project, &torn, "new");
    project.sh("rm new");
    tear("a.txt");
    tear("new");
    assert_eq!(project.sh("cat new"), "wh");

    assert_eq!(project.landing().advance(&other), Advanced::Landed);
    assert!(!project.status().contains("new"), "{}", project.status());
}
