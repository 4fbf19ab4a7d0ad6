// Each attempt's claim, beside what Woodward then found for itself.

import { h } from "../dom.js";
import { plain, words } from "../format.js";
import { age, badge, empty, explanation, mark } from "../parts.js";
import { OBJECTIONS, describe, roleOf } from "./history.js";

const FINDINGS = new Set([
  "WORK_SAVED",
  "CHECKS_PASSED",
  "CHECKS_FAILED",
  "CHECKS_CROWDED",
  "TESTS_QUESTIONED",
  "VERDICT_RECORDED",
  "PROTOCOL_VIOLATION",
  "REWORK_REQUESTED",
  "RETRY_SCHEDULED",
  "QUESTION_ROUTED",
  "APPROVED",
  "TICKET_LANDED",
]);

/** An attempt begins with an agent that writes, and owns all that is found until the next. */
function attemptsOf(records) {
  const attempts = [];
  for (const record of records) {
    const last = attempts.at(-1);
    if (record.event === "WORKER_SPAWNED" && record.job.kind === "author") {
      const role = roleOf(record.worker_id);
      const number = 1 + attempts.filter((earlier) => earlier.role === role).length;
      attempts.push({ worker: record.worker_id, role, number, time: record.time, found: [] });
    } else if (last && record.worker_id === last.worker && ["TASK_COMPLETED", "TASK_FAILED"].includes(record.event)) {
      last.claim = record;
    } else if (last && record.worker_id === last.worker && record.event === "WORKER_TERMINATED") {
      last.hasEnded = true;
    } else if (FINDINGS.has(record.event)) {
      last?.found.push(record);
    }
  }
  return attempts;
}

export function claims(records) {
  const attempts = attemptsOf(records);
  if (attempts.length === 0)
    return empty(
      "waiting",
      "No agent has worked on it yet",
      "What each agent claims appears here, beside what Woodward finds.",
    );
  return attempts.map(attempt).reverse();
}

function attempt({ worker, role, number, time, claim, found, hasEnded }) {
  const has = (event) => found.some((record) => record.event === event);
  const verdict = has("TICKET_LANDED")
    ? badge("done", "Landed")
    : has("REWORK_REQUESTED")
      ? badge("failed", "Sent back")
      : !hasEnded && badge("running", "At work");
  const finding = (record) => {
    const { tone, title, body } = describe(record);
    // The feedback of a rework only repeats the failure above it.
    const isEcho =
      record.event === "REWORK_REQUESTED" &&
      found.some((other) => other.event === "CHECKS_FAILED" || other.verdict === "FAIL");
    return h("li", mark(tone), h(".what", h("div", title), !isEcho && h(".reason", body)));
  };
  return h(
    "article.attempt",
    { "data-key": worker },
    h(".meta", h("h3", role), h("span", `attempt ${number}`), verdict, h("span.grow"), age(time)),
    h(
      ".sides",
      h(
        ".claimed",
        h("h4", "The agent claimed"),
        claim ? claimed(claim) : h("p.faint", hasEnded ? "It made no claim." : "Nothing yet."),
      ),
      h(
        ".found",
        h("h4", "Woodward found"),
        found.length ? h("ol.story", found.map(finding)) : h("p.faint", "Nothing yet."),
      ),
    ),
  );
}

function claimed({ event, objection, details, error_details, answer, evidence = {}, reflection = {} }) {
  const scores = Object.entries(reflection).filter(([, score]) => score != null);
  const facts = [
    ["Tests", plain(evidence.test_results)],
    ["Files", evidence.artifacts?.map((path) => [h("code", plain(path)), " "])],
    ["Confidence", words(evidence.confidence ?? "")],
    ["Reflection", scores.map(([name, score]) => `${name} ${score}`).join(", ")],
  ];
  return [
    event === "TASK_FAILED" && h("p", h("strong", `It ${OBJECTIONS[objection] ?? "could not do the work"}.`)),
    [details, error_details, answer].filter(Boolean).map(explanation),
    h(
      "dl.facts",
      facts.filter(([, value]) => value?.length).map(([name, value]) => [h("dt", name), h("dd", value)]),
    ),
  ];
}
