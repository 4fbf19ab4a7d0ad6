//! What reaches the log.

use woodward_proto::Reply;

use crate::{Input, scene::*};

#[test]
fn a_flood_that_no_attempt_answers_for_is_logged_only_at_a_limited_rate() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let stray =
        || Input::Unacceptable { worker: None, reason: "no token".into(), is_reserved: false, message_id: None };
    (0..1_200).for_each(|_| assert!(matches!(scene.give(stray()), Reply::Refused(_))));
    let logged = scene.events("EVENT_REJECTED");
    assert_eq!(logged.len(), 1_000);
    assert_mentions(&logged[999], "the rest are not logged");

    scene.now += std::time::Duration::from_mins(1);
    scene.give(stray());
    assert_eq!(scene.events("EVENT_REJECTED").len(), 1_001);
}
