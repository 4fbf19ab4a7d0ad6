//! Teammates, who keep their conversations from round to round.

use super::{Agent, complete, model::Step, say, shell};
use crate::{
    plan::{plan, planned},
    support::*,
};

with_both_agents!(the_second_round_resumes_each_conversation_with_only_the_delta);

fn message(recipient: &str, content: &str) -> Step {
    Step::Call("send_message", json!({"recipient": recipient, "content": content}))
}

/// What the request holds after the model's words that closed the first round.
fn news(request: &Value, closing: &str) -> String {
    let history = request.get("messages").unwrap_or(&request["input"]).to_string();
    history.split_once(closing).unwrap_or_else(|| panic!("not the same conversation: {history}")).1.to_owned()
}

fn the_second_round_resumes_each_conversation_with_only_the_delta(agent: Agent) {
    let project = planned(&plan("cart.txt, pay.txt", "", "<action>Mind the pennies.</action>"))
        .settings("mode = 'teammate'")
        .settings(&agent.serving("Executor"))
        .settings(&agent.serving("Reviewer"))
        .create();
    let done = || complete(json!({"details": "Did the work."}));
    let update = Step::Call("task_update", json!({"task_id": "1", "status": "completed"}));
    let first = [shell("echo first-round >cart.txt"), update, done(), say("Over to review.")];
    let second = [shell("echo second-round >pay.txt"), message("Reviewer", "It is in pay.txt."), done()];
    agent.model.script("Executor", first.into_iter().chain(second));
    let finding = json!({"text": "Nobody can pay.", "severity": "structural"});
    let rejection = complete(json!({"verdict": "FAIL", "findings": [finding]}));
    let first = [message("Executor", "Use a new file."), rejection, say("Back to you.")];
    let second = [message("Lead", "All reviews are complete."), complete(json!({"verdict": "PASS"}))];
    agent.model.script("Reviewer", first.into_iter().chain(second));

    project.run().ok();

    let (executor, reviewer) = (&agent.model.requests("Executor")[4], &agent.model.requests("Reviewer")[3]);
    let (for_executor, for_reviewer) = (news(executor, "Over to review."), news(reviewer, "Back to you."));
    for (request, news) in [(executor, &for_executor), (reviewer, &for_reviewer)] {
        assert_contains(request, "Mind the pennies.");
        assert_lacks(news, "Mind the pennies.");
        assert_contains(news, "Nobody can pay.");
    }
    assert_contains(&for_executor, "Reviewer: Use a new file.");
    assert_contains(&for_reviewer, "Executor: It is in pay.txt.");
    assert_contains(&for_reviewer, "+second-round");
    assert_lacks(&for_reviewer, "first-round");
    assert_eq!(project.packets("01-01", "Lead")[0]["messages"][0]["text"], "All reviews are complete.");
    assert_eq!(project.log().count(event("SEND_MESSAGE")), 3);
    assert_contains(project.git().file(".planning/phases/01-cart/01-01-SUMMARY.md"), "Write it (completed)");
}
