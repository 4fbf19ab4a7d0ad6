// `node --test` starts a process for each file, which sends it events on stdout. This reads them as they are sent, so
// that the user's reporters stay as they are.
'use strict';

const { deserialize } = require('v8');
const notes = require('./notes.cjs');

// An event comes after V8's header of two bytes and a length of four.
const FRAME_BYTES = 6;
const V8_HEADER = 0xff;

const path = process.argv[1];
// The titles of the suites and tests that have started, by their depth.
const titles = [];
let hasFailure = false;
let isFinished = false;
let crash;

function reason(error) {
  try {
    // Node puts a byte for the kind before the error's properties.
    return deserialize(error.subarray(1)).properties.message.value;
  } catch {
    return error && error.message;
  }
}

function read({ type, data }) {
  if (type === 'test:start') {
    titles[data.nesting] = data.name;
  } else if (type === 'test:plan' && data.nesting === 0) {
    isFinished = true;
  } else if (type === 'test:pass' || type === 'test:fail') {
    const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
    const verdict = isSkipped ? 'skipped' : type === 'test:pass' ? 'passed' : 'failed';
    // A suite counts only where it fails by itself, as in a hook.
    if (data.details.type === 'suite' && (verdict !== 'failed' || hasFailure)) return;
    hasFailure = hasFailure || verdict === 'failed';
    notes.add(path, [...titles.slice(0, data.nesting), data.name], verdict, reason(data.details.error));
  }
}

if (process.env.NODE_TEST_CONTEXT === 'child-v8') {
  const end = notes.begin('node --test');
  if (notes.selectedFiles && !notes.selectedFiles.includes(notes.realPath(path))) {
    end();
    process.exit(0);
  }
  // A test that watches its output replaces `write`, and not this method below it.
  const write = process.stdout._write;
  const writeMany = process.stdout._writev;
  const watch = (chunk) => {
    try {
      if (chunk[0] === V8_HEADER) read(deserialize(chunk.subarray(FRAME_BYTES)));
    } catch {
      // This was a test's own output.
    }
  };
  process.stdout._write = function (chunk, ...rest) {
    watch(chunk);
    return write.call(this, chunk, ...rest);
  };
  if (writeMany) {
    process.stdout._writev = function (pieces, ...rest) {
      pieces.forEach((piece) => watch(piece.chunk));
      return writeMany.call(this, pieces, ...rest);
    };
  }
  process.on('uncaughtExceptionMonitor', (error) => (crash = error));
  // `process.exit` skips this event.
  process.on('beforeExit', () => (isFinished = true));
  process.on('exit', (code) => {
    if (code !== 0 && !hasFailure) notes.add(path, [], 'failed', crash ? crash.message : `it exited with ${code}`);
    if (isFinished || code !== 0) end();
  });
}
