//! A git remote that refuses or is away, a NATS server that forgets, and a host that comes back late.

use std::fs;

use super::*;

impl Cluster {
    fn remote_hook(&self, script: &str) {
        self.hook("pre-receive", script);
        self.remote().run(&["config", "core.hooksPath", self.root.join(".git/hooks").to_str().unwrap()]);
    }

    /// Makes the remote unreachable for this member while the scratch folder holds `down`. Each try is noted.
    fn cut_off_while_down(&self, member: &str) {
        let (down, tries) = (self.scratch.join("down"), self.scratch.join("notes/tries"));
        for (setting, program) in [("uploadpack", "upload-pack"), ("receivepack", "receive-pack")] {
            let line = format!("[ ! -e {down:?} ] || {{ echo {program} >>{tries:?}; exit 1; }}; git {program}");
            Git::at(&self.scratch, member).run(&["config", &format!("remote.origin.{setting}"), &line]);
        }
    }

    fn wait_for_failed(&self, program: &str, count: usize) {
        wait_until(format!("{count} tries of {program}"), || self.note("tries").matches(program).count() >= count);
    }
}

#[test]
fn a_candidate_that_the_remote_refuses_holds_up_no_other() {
    let setup = quick().tickets(&["A-1", "A-2"]).settings("retry_backoff = '1ms'");
    let Some(cluster) = Cluster::of(setup) else { return };
    let is_candidate = r#"git log -1 --format=%s "$new" 2>/dev/null | grep -qF '[A-1]'"#;
    cluster.remote_hook(&format!("while read -r _ new _; do ! {is_candidate} || {{ echo unsigned; exit 1; }}; done"));
    let _host = cluster.host("host", &[]);

    cluster.run().exits(3);

    assert_eq!(cluster.remote().landed(), ["A-2"]);
    assert_contains(&cluster.row("A-1")["reason"], "unsigned");
}

#[test]
fn an_outage_of_the_remote_costs_neither_a_finished_stage_nor_a_retry() {
    let setup = quick().implementer("A-1", "gate work; behave");
    let Some(cluster) = Cluster::of(setup.settings("health = { sweep_every = '200ms', lock_ttl = '8s' }")) else {
        return;
    };
    let (_leader, _host) = (cluster.coordinator("leader", LEADS), cluster.host("host", &[]));
    let down = cluster.scratch.join("down");

    cluster.cut_off_while_down("host");
    cluster.add("A-1");
    cluster.wait_at("work");
    fs::write(&down, "").unwrap();
    cluster.release("work");
    // With half a second between them, these outlast the lease.
    cluster.wait_for_failed("receive-pack", 22);
    fs::remove_file(&down).unwrap();
    cluster.wait_for_status("A-1", "done");

    // The leader has landed once, and so goes straight to its push.
    cluster.cut_off_while_down("leader");
    cluster.remote_hook(&format!("! grep -q ' refs/heads/main$' || ! once main || {{ : >{down:?}; exit 1; }}"));
    let failed = cluster.note("tries").matches("upload-pack").count();
    cluster.add("A-2");
    cluster.wait_for_failed("upload-pack", failed + 1);
    fs::remove_file(&down).unwrap();
    cluster.wait_for_status("A-2", "done");

    assert_eq!(cluster.note("agents").lines().count(), 2);
    assert_eq!(cluster.log().count(event("RETRY_SCHEDULED")), 0);
}

#[test]
fn a_host_that_comes_back_late_leaves_the_tickets_branch_alone() {
    let script = "if once first; then put A-1.txt stale; gate work; else put A-1.txt fresh; fi";
    let setup = quick().tickets(&["A-1"]).implementer("A-1", script);
    let settings = "protected = ['A-1.txt']\nretry_backoff = '1ms'\ncluster.host_timeout = '8s'";
    let Some(cluster) = Cluster::of(setup.settings(settings)) else { return };
    let _leader = cluster.coordinator("leader", LEADS);
    let late = cluster.host("late", &[]);
    cluster.wait_at("work");
    late.kill();
    let _heir = cluster.host("heir", &[]);
    cluster.wait_for_status("A-1", "needs_human");
    cluster.release("work");
    wait_until("the late worker to end", || cluster.processes_like("BackendWorker-").is_empty());

    let mut late = cluster.host("late", &[]);
    wait_for_words(&mut late, "takes up to", 1);
    late.signal(Signal::TERM);
    late.finish().ok();

    assert_eq!(cluster.remote().run(&["show", "woodward/A-1:A-1.txt"]), "fresh");
}

#[test]
fn a_standby_that_knows_more_than_nats_says_so_and_gives_the_lease_up() {
    let Some(cluster) = Cluster::of(quick()) else { return };
    let leader = cluster.coordinator("leader", LEADS);
    cluster.add("A-1");
    let standby = cluster.coordinator("standby", STANDS_BY);
    standby.signal(Signal::STOP);
    leader.kill();

    cluster.nats().lose_last_message("WOODWARD_shop_LOG");
    standby.signal(Signal::CONT);

    standby.finish().exits(1).warns("NATS has lost messages");
}

#[test]
fn a_ticket_that_landed_under_another_log_is_found_on_the_remote() {
    let Some(cluster) = Cluster::of(quick()) else { return };
    cluster.start_on("other", &["status"]).finish().ok();
    let other = Git::at(&cluster.scratch, "other");
    other.run(&["commit", "--quiet", "--allow-empty", "-m", "[TASK-1] Old work\n\nWoodward-Ticket: TASK-1"]);
    other.run(&["push", "--quiet", "origin", "main"]);

    cluster.woodward(&["add", "--title", "New work"]).ok().prints("[TASK-2]");
    cluster.woodward(&["add", "--title", "Old work", "--id", "TASK-1"]).ok().prints("found done 1 ticket");
}

#[test]
fn an_agent_cannot_start_a_dashboard_of_its_own() {
    let script = "timeout 200 woodward dashboard --http 127.0.0.1:0 2>&1 | head -n 1 | note said; behave";
    let Some(cluster) = Cluster::of(quick().tickets(&["A-1"]).implementer("A-1", script)) else { return };
    let (_leader, _host) = (cluster.coordinator("leader", LEADS), cluster.host("host", &[]));

    wait_until("the dashboard to say something", || !cluster.note("said").is_empty());

    assert_contains(cluster.note("said"), "only a person");
}
