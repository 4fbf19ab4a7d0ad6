// Node loads this file as it starts. It hooks the process if that is a test runner, and otherwise does nothing.
'use strict';

try {
  const { env, argv } = process;
  const isUnderCargo = (env.CARGO_MANIFEST_DIR || '') !== (env.WOODWARD_INVENTORY_CARGO || '');
  if (env.WOODWARD_INVENTORY && !isUnderCargo && argv[1] && require('worker_threads').isMainThread) {
    const program = argv[1].split('/node_modules/').pop();
    if (env.NODE_TEST_CONTEXT) {
      require('./node.cjs');
    } else if (/(^|\/)vitest(\.mjs)?$/.test(program)) {
      require('./vitest.cjs');
    } else if (/jest|react-scripts|craco|vue-cli-service|(^|\/)test\.c?js$/.test(program)) {
      require('./jest.cjs');
    }
  }
} catch {
  // A runner that cannot be hooked runs unobserved.
}
