// The board by stage, now or after any record of the log.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, dayAndClock, dollars, number, plain, words } from "../format.js";
import { empty, flagList, mark, more, noTickets, sentence } from "../parts.js";
import { adjust, ticketHref } from "../route.js";

export const load = ({ at, search, limit }) => get("board", { at, search, limit });

export function render({ seq, record, columns }, { at, search }, summary) {
  if (summary.tickets === 0) return noTickets();
  const oninput = ({ target }) => adjust({ search: target.value, limit: null });
  const nothing = search
    ? empty("board", "No ticket matches", "The search looks for each word in ids, titles, roles and priorities.")
    : empty("board", "No tickets yet at this point", "Move the slider to the right.");
  return [
    h(
      ".toolbar",
      h("input", {
        type: "search",
        value: search,
        placeholder: "Search tickets",
        "aria-label": "Search tickets",
        oninput,
      }),
      slider(seq, record, at != null, Math.max(seq, summary.seq)),
    ),
    columns.some((column) => column.total > 0) ? h(".columns", columns.map(column)) : h(".panel", nothing),
  ];
}

function slider(seq, record, isPast, last) {
  const oninput = ({ target }) => adjust({ at: target.value === target.max ? null : target.value });
  const what = record && [
    dayAndClock(record.time),
    plain(record.ticket_id),
    record.to ? `→ ${words(record.to)}` : words(record.event),
  ];
  const label = isPast ? `Record ${number(seq)} of ${number(last)}` : "Now";
  return h(
    ".rewind",
    { class: isPast && "past" },
    h(
      ".when",
      h("strong", label),
      h("span", isPast ? what?.filter(Boolean).join(" · ") : "Drag to see the board as it was"),
    ),
    h("input", {
      type: "range",
      min: 0,
      max: last,
      value: isPast ? seq : last,
      "aria-label": "Point in the log",
      "aria-valuetext": label,
      oninput,
    }),
    h("button", { disabled: !isPast, onclick: () => adjust({ at: null }) }, "Back to now"),
  );
}

const column = (listed) =>
  h(
    "section.column",
    { "data-key": listed.state, class: listed.total === 0 && "vacant" },
    h("header", h("h2", words(listed.state)), h("span.aside", number(listed.total))),
    h(".cards", listed.items.map(card), more(listed)),
  );

function card(row) {
  const facts = [row.role, row.reworks > 0 && count(row.reworks, "rework"), row.cost_usd > 0 && dollars(row.cost_usd)];
  return h(
    "a.card",
    { href: ticketHref(row.id), class: row.status, "data-key": row.id, "data-item": true },
    h(".line", mark(row.status), h("span.id", plain(row.id)), row.priority < "P2" && h("span.priority", row.priority)),
    h(".title", plain(row.title)),
    row.reason && h(".reason", sentence(row.reason)),
    flagList(row),
    h(".detail", facts.filter(Boolean).join(" · ")),
  );
}
