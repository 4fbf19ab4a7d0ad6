//! Settings that a person pushes, and has every member take up.

use super::*;

#[test]
fn reload_reaches_the_leader_a_standby_and_a_host() {
    let setup = quick().settings("autonomy = 'L2'").implementer("*", "put word.txt \"${WORD:-old}\"; behave");
    let Some(cluster) = Cluster::of(setup) else { return };
    let first = cluster.coordinator("first", LEADS);
    let mut second = cluster.coordinator("second", STANDS_BY);
    let _host = cluster.host("host", &[]);
    cluster.add("A-1");
    cluster.wait_for_status("A-1", "needs_human");

    let settings = cluster.read("woodward.toml").replace("\"L2\"", "\"L3\"");
    cluster.git().commit("woodward.toml", &settings.replace("[agents.default]", "[agents.default]\nenv.WORD = 'new'"));
    cluster.git().run(&["push", "--quiet", "origin", "main"]);
    cluster.woodward(&["reload"]).ok().prints("autonomy: L2 → L3").prints("agents.default");
    cluster.woodward(&["cancel", "A-1"]).ok();
    first.signal(Signal::TERM);
    wait_for_words(&mut second, LEADS, 1);

    cluster.add("A-2");
    cluster.wait_for_status("A-2", "done");
    assert_eq!(cluster.remote().file("word.txt"), "new");
}
