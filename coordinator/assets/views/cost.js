// What was spent, against the budget: over time, by role and by ticket.

import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { compact, count, dayAndMinute, dollars, plain, timeTicks, tokens } from "../format.js";
import { empty, meter, more, panel, prose, tile } from "../parts.js";
import { ticketHref } from "../route.js";

export const load = ({ limit }) => get("cost", { limit });

export function costTile({ usage, budget }, link) {
  const { spent, total_usd, total_tokens, since } = budget;
  const label = since ? `Spent since ${dayAndMinute(since)}` : "Spent";
  const tone = budget.is_spent && "failed";
  if (total_usd != null) {
    return tile(
      { label, value: dollars(spent.cost_usd), note: `of ${dollars(total_usd)}`, tone, link },
      meter(spent.cost_usd, total_usd, "Budget"),
    );
  }
  if (total_tokens != null) {
    return tile(
      { label, value: compact(tokens(spent)), note: `of ${compact(total_tokens)} tokens`, tone, link },
      meter(tokens(spent), total_tokens, "Budget"),
    );
  }
  return tile({ label: "Spent", value: dollars(usage.cost_usd), note: "no budget is set", link });
}

export function render(cost) {
  const { usage, budget, by_role, over_time, tickets } = cost;
  const limit = budget.ticket_usd;
  const tiles = h(
    ".tiles",
    costTile(cost),
    budget.total_usd == null
      ? tile({ label: "Left", value: "No limit", note: prose("set `total_usd` under [budget]") })
      : tile({
          label: "Left",
          value: dollars(Math.max(0, budget.total_usd - budget.spent.cost_usd)),
          note: budget.is_spent ? "no agent starts" : "before agents stop",
        }),
    tile({
      label: "Mean ticket",
      value: dollars(usage.cost_usd / (tickets.total || 1)),
      note: limit == null ? `of ${count(tickets.total, "ticket")}` : `each may spend ${dollars(limit)}`,
    }),
    tile({
      label: "Tokens",
      value: compact(tokens(usage)),
      note: `${compact(usage.input_tokens)} in · ${compact(usage.output_tokens)} out`,
    }),
  );
  if (over_time.length === 0) {
    return [
      tiles,
      h(
        ".panel",
        empty(
          "cost",
          "Nothing was spent yet",
          prose("Claude Code and Codex report what they use. A `command` agent can put `usage` in its events."),
        ),
      ),
    ];
  }
  // An agent with no price reports only tokens.
  const isPriced = usage.cost_usd > 0;
  const [amount, format] = isPriced
    ? [(used) => used.cost_usd, dollars]
    : [(used) => used.tokens ?? tokens(used), compact];
  const roles = Object.entries(by_role).sort(([, one], [, other]) => amount(other) - amount(one));
  const roleBar = ([role, used]) =>
    h(".share", h("span.title", role), bar(amount(used), amount(roles[0][1])), h("span.amount", format(amount(used))));
  const ticketBar = (row) =>
    h(
      "a.share",
      { href: ticketHref(row.id), "data-key": row.id, "data-item": true },
      h("span.title", h("span.id", plain(row.id)), " ", plain(row.title)),
      limit == null ? bar(row.cost_usd, tickets.items[0].cost_usd) : meter(row.cost_usd, limit, "The ticket's budget"),
      h("span.amount", dollars(row.cost_usd)),
    );
  const total = isPriced ? budget.total_usd : budget.total_tokens;
  const ceiling = total == null ? null : total + amount(usage) - amount(budget.spent);
  return [
    tiles,
    panel(
      "Over time",
      `${format(amount(usage))} in all`,
      curve(
        over_time.map((point) => [Date.parse(point.time), amount(point)]),
        ceiling,
        format,
      ),
    ),
    h(
      ".pair",
      panel("By role", null, h(".list", roles.map(roleBar))),
      panel(
        "Costliest tickets",
        limit != null && `against ${dollars(limit)} each`,
        h(".list", tickets.items.map(ticketBar)),
        more(tickets),
        !isPriced && h("p.none", prose("Give the agent a `price` to see dollars.")),
      ),
    ),
  ];
}

const bar = (value, most) => h(".meter", h("span.running", { style: `width: ${(100 * value) / (most || 1)}%` }));

function curve(points, ceiling, format) {
  const [start, [last, spent]] = [points[0][0], points.at(-1)];
  const end = last + Math.max(1000, (last - start) / 30);
  // A budget that is far away would flatten the curve.
  const hasCeiling = ceiling != null && ceiling <= 4 * spent;
  const most = 1.05 * Math.max(spent, hasCeiling ? ceiling : 0) || 1;
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= most / 4);
  const levels = Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
  const y = (value) => 100 - (100 * value) / levels.at(-1);
  const stairs = `M0 100${points.map(([time, value]) => `H${(100 * (time - start)) / (end - start)}V${y(value)}`).join("")}H100`;
  return h(
    ".curve",
    { role: "img", "aria-label": `Spending rose to ${format(spent)}` },
    levels.map((level) => h(".level", { style: `top: ${y(level)}%` }, h("span", format(level)))),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path.area", { d: `${stairs}V100z` }),
      svg("path.stroke", { d: stairs }),
    ),
    hasCeiling && h(".level.ceiling", { style: `top: ${y(ceiling)}%` }, h("span", "Budget")),
    timeTicks(start, end, Math.max(3, innerWidth / 170)).map(({ place, label }) =>
      h("span.moment", { style: `left: ${100 * place}%` }, label),
    ),
  );
}
