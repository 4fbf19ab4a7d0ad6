// The graph of dependencies, with the critical path and the waits for locks.

import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { count, duration, number, plain, words } from "../format.js";
import { choice, empty, legend, mark, noTickets, panel, ticketLink } from "../parts.js";
import { adjust, ticketHref } from "../route.js";
import { arrange } from "./layout.js";

const NODE = { width: 196, height: 54 };
const PITCH = { x: 248, y: 68 };
/** Up to here a graph is easier to follow with its finished tickets in it. */
const SMALL_PROJECT = 40;
const PATH_SHOWN = 12;

const hasFinished = ({ finished }, summary) => finished ?? String(summary.tickets <= SMALL_PROJECT);

export const load = (parameters, summary) =>
  get("graph", {
    focus: parameters.focus,
    finished: hasFinished(parameters, summary),
    limit: parameters.focus ? 40 : null,
  });

export function render(graph, parameters, summary) {
  if (summary.tickets === 0) return noTickets();
  const { items, total } = graph.tickets;
  const { focus } = parameters;
  const cut = focus
    ? [
        "Around ",
        ticketLink(focus),
        " ",
        h("button", { onclick: () => adjust({ focus: null }) }, "Show the whole graph"),
      ]
    : items.length < total &&
      `${number(items.length)} of ${count(total, "ticket")}, nearest to the work in hand. A ticket's page leads to its own part.`;
  const nothing = empty("done", "Nothing is left to draw", "Choose “All” to see the finished tickets.");
  return [
    h(
      ".toolbar",
      choice("Tickets", "finished", hasFinished(parameters, summary), [
        ["false", "Unfinished"],
        ["true", "All"],
      ]),
      h("span.faint.grow", cut),
      legend([
        ["edge", "Dependency"],
        ["edge critical", "Critical path"],
        ["edge lock", "Waits for a lock"],
      ]),
    ),
    (graph.critical_path.total > 1 || graph.lock_waits.length > 0) && h(".pair", criticalPath(graph), lockWaits(graph)),
    h(".panel", { "data-key": "drawing" }, items.length ? drawing(graph, focus) : nothing),
  ];
}

function criticalPath({ critical_path: { items, total }, critical_minutes }) {
  const steps = items.slice(0, PATH_SHOWN).map((id, index) => [index > 0 && " → ", ticketLink(id)]);
  const size = `${count(total, "ticket")} · ${duration(critical_minutes * 60_000)} estimated`;
  return panel("Critical path", size, h("p.pad", steps, total > PATH_SHOWN && " → …"));
}

function lockWaits({ lock_waits }) {
  const line = ({ ticket, holder, lock }) =>
    h("div", ticketLink(ticket), " waits for ", ticketLink(holder), lock && [" on ", h("code", plain(lock))]);
  const lines = lock_waits.length
    ? h(".pad.short", lock_waits.map(line))
    : h("p.none", "No ticket here waits for a lock.");
  return panel("Lock waits", lock_waits.length > 0 && number(lock_waits.length), lines);
}

function drawing({ tickets, lock_waits, critical_path }, focus) {
  const ids = new Set(tickets.items.map((row) => row.id));
  const path = critical_path.total > 1 ? critical_path.items : [];
  const isCritical = (from, to) => path.includes(to) && path[path.indexOf(to) - 1] === from;
  const dependencies = tickets.items.flatMap((row) =>
    row.depends_on
      .filter((id) => ids.has(id))
      .map((from) => ({ from, to: row.id, kind: isCritical(from, row.id) && "critical" })),
  );
  const links = [
    ...dependencies,
    ...lock_waits.map(({ holder, ticket }) => ({ from: holder, to: ticket, kind: "lock" })),
  ];
  const linked = new Set(links.flatMap(({ from, to }) => [from, to]));
  const node = (row, style) =>
    h(
      "a.node",
      {
        href: ticketHref(row.id),
        class: [row.status, path.includes(row.id) && "critical", row.id === focus && "focus"].filter(Boolean).join(" "),
        style,
        title: plain(`${row.title}\n${row.reason ?? ""}`),
        "data-key": row.id,
        "data-item": true,
      },
      h(".line", mark(row.status), h("span.id", plain(row.id)), h("span.aside", words(row.state))),
      h(".title", plain(row.title)),
    );
  const loose = tickets.items.filter((row) => !linked.has(row.id));
  return [
    linked.size > 0 &&
      canvas(
        tickets.items.filter((row) => linked.has(row.id)),
        links,
        node,
      ),
    loose.length > 0 &&
      h(
        ".loose",
        h("h2", "Linked to nothing here"),
        h(
          "div",
          loose.map((row) => node(row)),
        ),
      ),
  ];
}

function canvas(rows, links, node) {
  const {
    nodes,
    edges,
    columns,
    rows: rowCount,
  } = arrange(
    rows.map((row) => row.id),
    links,
  );
  const [width, height] = [(columns - 1) * PITCH.x + NODE.width, (rowCount - 1) * PITCH.y + NODE.height];
  const corner = ({ column, row }) => [column * PITCH.x, Math.round(row * PITCH.y)];
  const curve = ({ route }) => {
    const points = route.map(corner).map(([x, y]) => [x, y + NODE.height / 2]);
    const steps = points.slice(1).map(([x, y], index) => {
      const middle = x - (PITCH.x - NODE.width) / 2;
      const onward = index < points.length - 2 ? `h${NODE.width}` : "m-6 -4l5 4l-5 4";
      return `C${middle} ${points[index][1]} ${middle} ${y} ${x} ${y}${onward}`;
    });
    return `M${points[0][0] + NODE.width} ${points[0][1]}${steps.join("")}`;
  };
  const placed = (row) => {
    const [x, y] = corner(nodes.get(row.id));
    return node(row, `left: ${x}px; top: ${y}px; width: ${NODE.width}px; height: ${NODE.height}px`);
  };
  const plainFirst = edges.toSorted((one, other) => Boolean(one.kind) - Boolean(other.kind));
  return h(
    ".canvas",
    h(
      "div",
      { style: `width: ${width}px; height: ${height}px` },
      svg(
        "svg",
        { width, height, "aria-hidden": "true" },
        plainFirst.map((edge) => svg("path.edge", { class: edge.kind, d: curve(edge) })),
      ),
      rows.map(placed),
    ),
  );
}
