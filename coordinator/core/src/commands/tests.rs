//! What a person is offered, and what is then accepted.

use woodward_proto::{Action::*, *};

use crate::{Input, scene::*};

fn command(action: Action) -> Command {
    let (id, message) = ("A-1".to_owned(), "Because.".to_owned());
    match action {
        Approve => Command::Approve { id },
        Reject => Command::Reject { id, message },
        Answer => Command::Answer { id, message },
        Retry => Command::Retry { id },
        Cancel => Command::Cancel { id },
    }
}

fn quick() -> Scene {
    Scene::new("quick", policy(), [ticket("A-1")])
}

fn four_times(ending: Ending) -> Scene {
    let mut scene = quick();
    (0..4).for_each(|_| scene.end(&scene.worker("A-1", "Backend"), ending.clone(), &[], |_| {}));
    scene
}

fn awaiting_approval() -> Scene {
    let mut scene = Scene::new("quick", Policy { autonomy: Autonomy::L2, ..policy() }, [ticket("A-1")]);
    scene.play("A-1", "Backend", &["A-1"], completed());
    scene
}

fn asking() -> Scene {
    let mut scene = quick();
    scene.play("A-1", "Backend", &[], serde_json::json!({"event": "BLOCKED_BY", "blocker_description": "No key."}));
    scene
}

fn done() -> Scene {
    let mut scene = quick();
    scene.finish("A-1");
    scene
}

#[test]
fn every_offered_action_is_accepted_and_one_that_does_not_fit_leaves_no_record() {
    type Case = (fn() -> Scene, &'static [Action], &'static [Action]);
    let cases: [Case; 6] = [
        (quick, &[Cancel], &[Approve, Answer, Retry]),
        (awaiting_approval, &[Approve, Reject, Cancel], &[Answer, Retry]),
        (asking, &[Answer, Cancel], &[Approve]),
        (|| four_times(Ending::Exited { code: 1, output: "No.".into() }), &[Retry, Reject, Cancel], &[Approve, Answer]),
        (|| four_times(Ending::broken("No.".into())), &[Retry, Cancel], &[Approve, Answer]),
        (done, &[], &[Approve, Reject, Answer, Retry, Cancel]),
    ];
    for (make, offered, refused) in cases {
        let row = make().row("A-1");
        assert_eq!(row.actions, offered, "{row:?}");
        offered.iter().for_each(|action| make().command(command(*action)));
        for action in refused {
            let mut scene = make();
            let records = scene.log.len();
            assert!(matches!(scene.give(Input::Command(command(*action))), Reply::Refused(_)), "{action:?}: {row:?}");
            assert_eq!(scene.log.len(), records);
            assert!(!row.remedy.clone().unwrap_or_default().contains(&format!("woodward {action:?}").to_lowercase()));
        }
    }
}
