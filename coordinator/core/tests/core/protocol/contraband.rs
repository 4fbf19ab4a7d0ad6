//! Secrets and large files.

use woodward_proto::*;

use super::scene::*;

fn leak(snapshot: &mut Snapshot) {
    snapshot.leaks.push(Leak { path: "README.md".into(), line: 7, what: Leaked::PrivateKey });
}

#[test]
fn a_documenters_leak_is_not_held_against_the_implementer() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.advance_to("A-1", "DOCUMENTATION");
    let worker = scene.worker("A-1", "Documentation");

    scene.say(&worker, completed());
    scene.end(&worker, Ending::Finished, &["README.md"], leak);

    assert_mentions(scene.packet("A-1", "Documentation").feedback, "README.md:7 held a private key");
    assert!(scene.events("REWORK_REQUESTED").is_empty());
}

#[test]
fn an_approval_is_for_the_large_file_as_it_was() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let write_large_file = |scene: &mut Scene| {
        let worker = scene.worker("A-1", "Backend");
        scene.say(&worker, completed());
        scene.end(&worker, Ending::Finished, &["A-1"], |snapshot| snapshot.changes[0].size = 120_000_000);
        assert_mentions(scene.row("A-1").reason, "A-1 has 120 MB, and `max_file_size` is 10 MB");
        scene.command(Command::Approve { id: "A-1".into() });
    };
    write_large_file(&mut scene);
    scene.command(Command::Reject { id: "A-1".into(), message: "Make it anew.".into() });
    for worker in scene.workers("A-1").into_iter().filter(|worker| worker.role.as_str() != "Backend") {
        scene.end(&worker.id, Ending::Stopped, &[], |_| {});
    }

    write_large_file(&mut scene);
    scene.finish("A-1");
}
