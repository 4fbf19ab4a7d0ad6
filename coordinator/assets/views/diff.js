// A patch, file by file.

import { h } from "../dom.js";
import { count, shortCommit, visible } from "../format.js";
import { empty, prose } from "../parts.js";

const MAX_LINES = 5000;

function parse(lines) {
  const files = [];
  let file, oldNumber, newNumber;
  for (const text of lines) {
    const hunk = text.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (text.startsWith("diff --git ")) {
      file = { name: text.replace(/^.* "?b\/(.*?)"?$/, "$1"), lines: [], added: 0, removed: 0 };
      files.push(file);
      oldNumber = null;
    } else if (hunk) {
      [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[2])];
      file.lines.push({ kind: "hunk", text });
    } else if (oldNumber == null) {
      // A name that holds " b/" misleads the first line, but not this one.
      file.name = text.match(/^(?:\+\+\+ b\/|--- a\/|rename to )(.*?)\t?$/)?.[1] ?? file.name;
      if (!/^(index|---|\+\+\+|new file mode 100644)/.test(text)) file.lines.push({ kind: "hunk", text });
    } else if (text.startsWith("+")) {
      file.added++;
      file.lines.push({ kind: "added", text, after: newNumber++ });
    } else if (text.startsWith("-")) {
      file.removed++;
      file.lines.push({ kind: "removed", text, before: oldNumber++ });
    } else {
      file.lines.push(
        text.startsWith("\\") ? { kind: "hunk", text } : { text, before: oldNumber++, after: newNumber++ },
      );
    }
  }
  return files;
}

export function diff({ commit, patch, is_cut }) {
  if (!patch)
    return empty(
      "board",
      commit ? "The change is empty" : "No change is saved yet",
      "An agent's work is saved when its attempt ends.",
    );
  const lines = patch.replace(/\n$/, "").split("\n");
  const files = parse(lines.slice(0, MAX_LINES));
  const line = ({ kind, text, before, after }) =>
    h("div", { class: kind }, h("i", before), h("i", after), h("span", visible(text)));
  const file = ({ name, lines, added, removed }) =>
    h(
      "details.file",
      { open: true },
      h("summary", h("span.grow", visible(name)), h("span.done", `+${added}`), h("span.failed", `−${removed}`)),
      h(".patch", lines.map(line)),
    );
  const isCut = is_cut || lines.length > MAX_LINES;
  return h(
    ".files",
    { "data-key": commit },
    h("p.faint", `${count(files.length, "file")} in `, h("code", shortCommit(commit))),
    isCut && h("p.needs_human", prose("This is only the start of the change. `woodward diff` shows all of it.")),
    files.map(file),
  );
}
