// Places a graph in columns, each ticket to the right of all that it waits for.

const SWEEPS = 4;

/**
 * Gives each id its `column` and `row`. An edge that skips columns gets a `route`: a place of its own in each of them,
 * so that it never runs behind a ticket. An edge that would close a circle is left out.
 */
export function arrange(ids, edges) {
  const nodes = new Map(ids.map((id) => [id, { before: [], after: [] }]));
  const incoming = new Map(ids.map((id) => [id, []]));
  for (const edge of edges) incoming.get(edge.to).push(edge);

  const visiting = new Set();
  const columnOf = (id) => {
    const node = nodes.get(id);
    if (node.column == null) {
      visiting.add(id);
      const sources = incoming.get(id).filter((edge) => !visiting.has(edge.from));
      node.column = Math.max(0, ...sources.map((edge) => columnOf(edge.from) + 1));
      visiting.delete(id);
    }
    return node.column;
  };
  const columns = [];
  const add = (node) => {
    node.row = (columns[node.column] ??= []).push(node) - 1;
    return node;
  };
  ids.forEach(columnOf);
  nodes.forEach(add);

  const forward = edges.filter(({ from, to }) => columnOf(from) < columnOf(to));
  const bends = new Map();
  const routed = forward.map((edge) => {
    const route = [nodes.get(edge.from)];
    for (let column = columnOf(edge.from) + 1; column < columnOf(edge.to); column++) {
      // The edges of one ticket travel together.
      const key = `${column} ${edge.from}`;
      if (!bends.has(key)) bends.set(key, add({ column, before: [], after: [], isBend: true }));
      route.push(bends.get(key));
    }
    route.push(nodes.get(edge.to));
    route.slice(1).forEach((node, index) => {
      node.before.push(route[index]);
      route[index].after.push(node);
    });
    return { ...edge, route };
  });

  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    columns.toReversed().forEach((column) => align(column, "after"));
    columns.forEach((column) => align(column, "before"));
  }
  const all = columns.flat();
  const top = Math.min(...all.map((node) => node.row));
  all.forEach((node) => (node.row -= top));
  return { nodes, edges: routed, columns: columns.length, rows: Math.max(...all.map((node) => node.row)) + 1 };
}

const room = (node) => (node.isBend ? 0.3 : 1);

/** Moves each node towards the middle of its neighbours on one side, which untangles most crossings. */
function align(column, side) {
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  for (const node of column) node.wish = node[side].length ? mean(node[side].map((other) => other.row)) : node.row;
  column.sort((one, other) => one.wish - other.wish || one.row - other.row);

  // Nodes that would overlap form a block, which is centred on their wishes.
  const blocks = [];
  for (const node of column) {
    let block = { nodes: [node], height: room(node), top: node.wish - room(node) / 2 };
    while (blocks.length && blocks.at(-1).top + blocks.at(-1).height > block.top) {
      const above = blocks.pop();
      const nodes = [...above.nodes, ...block.nodes];
      const top = (above.top * above.nodes.length + (block.top - above.height) * block.nodes.length) / nodes.length;
      block = { nodes, height: above.height + block.height, top };
    }
    blocks.push(block);
  }
  for (let { nodes, top } of blocks) {
    for (const node of nodes) {
      node.row = top + room(node) / 2;
      top += room(node);
    }
  }
}
