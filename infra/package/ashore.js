#!/usr/bin/env node
// The installed command. This file must run on any Node, to be able to say that it is too old.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(
    `ashore: Node 24 or later is needed, and this is Node ${process.versions.node}; see https://nodejs.org`,
  );
  process.exit(1);
}
import('../../dist/cli/index.mjs');
