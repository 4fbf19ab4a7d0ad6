// Takes the results that Jest's `runCLI` returns, so that its reporters and arguments stay as they are.
'use strict';

const Module = require('module');
const { existsSync } = require('fs');

function observed(runCLI) {
  return async (options, projects) => {
    if (!process.env.WOODWARD_INVENTORY || options.listTests || options.showConfig || options.clearCache) {
      return runCLI(options, projects);
    }
    let notes;
    try {
      notes = require('./notes.cjs');
    } catch {
      return runCLI(options, projects);
    }
    const end = notes.begin('jest');
    const files = (notes.selectedFiles || []).filter(existsSync);
    if (files.length > 0) {
      const whole = { coverage: false, collectCoverage: false, bail: 0, passWithNoTests: true };
      options = { ...options, ...whole, _: files, runTestsByPath: true };
    }
    const outcome = await runCLI(options, projects);
    try {
      for (const file of outcome.results.testResults) {
        notes.addFile(file.testFilePath, file.testResults, file.failureMessage);
      }
      end();
    } catch {
      // Results of an unknown form leave the run unfinished, and the check as it is.
    }
    return outcome;
  };
}

const load = Module._load;
Module._load = function (request, ...rest) {
  const loaded = load.call(this, request, ...rest);
  if (request !== '@jest/core' || typeof loaded.runCLI !== 'function') return loaded;
  const runCLI = { value: observed(loaded.runCLI), enumerable: true };
  return Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(loaded), runCLI });
};
