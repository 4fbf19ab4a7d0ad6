// Writes the notes that inventory/hooks.rs reads.
'use strict';

// Tests replace these with mocks.
const { openSync, realpathSync, writeSync } = require('fs');
const { join, relative, resolve } = require('path');
const { stringify } = JSON;
const { root, only } = require('../order.json');

const notes = openSync(join(__dirname, '../notes.jsonl'), 'a');

function note(value) {
  try {
    writeSync(notes, `${stringify(value)}\n`);
  } catch {
    // A lost note must not fail the tests.
  }
}

// The files of the selected tests, or null if all tests are to run.
exports.selectedFiles = only && [...new Set(only.filter((test) => test.file).map((test) => join(root, test.file)))];

exports.realPath = (path) => {
  try {
    return realpathSync(path);
  } catch {
    return resolve(path);
  }
};

// Notes that a runner began, and hides the hook from what its tests start. Returns the function that ends the run.
exports.begin = (runner) => {
  const { env } = process;
  const hidden = { WOODWARD_INVENTORY: env.WOODWARD_INVENTORY, NODE_OPTIONS: env.NODE_OPTIONS || '' };
  delete env.WOODWARD_INVENTORY;
  env.NODE_OPTIONS = hidden.NODE_OPTIONS.replace(`--require "${hidden.WOODWARD_INVENTORY}/node_modules/preload.cjs"`, '').trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  note({ began: runner });
  return () => {
    note({ finished: runner });
    Object.assign(env, hidden);
  };
};

// Notes a result under the name `file > suite > test`.
exports.add = (path, titles, verdict, message) => {
  const file = relative(root, exports.realPath(path));
  // A string that is cut within a surrogate pair would not be read.
  const cut = (text, length) => Buffer.from(text.slice(0, length)).toString();
  // A stack or an excerpt of the source ends the message.
  const lines = String(message || '').split(/\n\s+(?:at |(?:> )?\d+ \|)/)[0].split('\n').map((line) => line.trim());
  const reason = lines.filter((line) => line && !line.includes('Test suite failed to run')).slice(0, 3).join(' ');
  note({ test: { name: cut([file, ...titles].join(' > '), 900), file, verdict, message: cut(reason, 300) } });
};

// Notes the results for one file, in the form that Jest and Vitest share.
exports.addFile = (path, tests, failure) => {
  for (const { ancestorTitles, title, status, failureMessages } of tests) {
    const verdict = status === 'passed' || status === 'failed' ? status : 'skipped';
    exports.add(path, [...ancestorTitles.filter(Boolean), title], verdict, (failureMessages || [])[0]);
  }
  if (failure && !tests.some((test) => test.status === 'failed')) exports.add(path, [], 'failed', failure);
};
