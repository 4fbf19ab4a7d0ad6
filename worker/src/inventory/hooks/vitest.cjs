// Adds Vitest's JSON reporter to its arguments, where that takes no reporter from the user.
'use strict';

const { existsSync, readdirSync, readFileSync } = require('fs');
const { join } = require('path');

const words = process.argv.slice(2);
const has = (pattern) => words.some((word) => pattern.test(word));

// Returns whether the settings may choose reporters, which an argument would replace.
function mayChooseReporters() {
  const flag = words.findIndex((word) => word === '--config' || word === '-c');
  const named = flag >= 0 ? words[flag + 1] : (words.find((word) => word.startsWith('--config=')) || '').slice(9);
  const files = named ? [named] : readdirSync('.').filter((name) => /^vite(st)?\.config\./.test(name));
  return files.some((file) => {
    const text = readFileSync(file, 'utf8');
    const imports = [...text.matchAll(/(?:from|require\()\s*['"]([^'"]+)/g)].map((found) => found[1]);
    const isShared = (name) => /^\.|config/.test(name) && !/^vitest\/|tsconfig|^\.\/vite\.config|\.json$/.test(name);
    return /reporters|outputFile/.test(text) || imports.some(isShared);
  });
}

const runsNoTests = /^(bench|complete|doctor|init|list|typecheck)$/.test(words[0] || '')
  || has(/^(--help|-h|--version|-v|--clear-?cache|--list-?tags(=.*)?)$/i);
const isUnderstood = !has(/^(--$|--outputFile|--output-file|--root|-r$|(--reporter=)?json$)/);
if (!runsNoTests && isUnderstood && !mayChooseReporters()) {
  const notes = require('./notes.cjs');
  const report = join(__dirname, `vitest-${process.pid}.json`);
  const end = notes.begin('vitest');
  if (!has(/^--reporter/)) process.argv.push('--reporter=default');
  process.argv.push('--reporter=json', `--outputFile.json=${report}`);
  // Vitest runs the files whose paths hold one of these words.
  const folder = `${process.cwd()}/`;
  const files = (notes.selectedFiles || []).filter((file) => file.startsWith(folder) && existsSync(file));
  const bare = words.every((word) => word === 'run' || word === '--run');
  if (bare) process.argv.splice(2 + words.length, 0, ...files.map((file) => file.slice(folder.length)));
  process.on('exit', () => {
    try {
      for (const file of JSON.parse(readFileSync(report, 'utf8')).testResults) {
        notes.addFile(file.name, file.assertionResults, file.status === 'failed' && (file.message || 'it failed'));
      }
      end();
    } catch {
      // Without a report, the run did not finish.
    }
  });
}
