// Places a flow's items in rows, from the top down, each below all that lead to it.
//
// A box is {item, x, y, width, height}, with x and y relative to its parent. That of a flow
// or a split also has an inner layout. An edge is {label, start, bends}.

const node = { width: 164, height: 52 };
const ending = { width: 104, height: 26 };
const frame = { side: 10, top: 30 };
const gap = { across: 12, down: 28, labelled: 60 };
const laneWidth = 28;

/** Returns the {boxes, edges, width, height} of a list of items. */
export function layOut(items) {
  const boxes = items.map(measure);
  const links = linksOf(boxes);
  const rows = rowsOf(boxes, links);

  const widthOf = (row) => row.reduce((sum, box) => sum + box.width + gap.across, -gap.across);
  const width = Math.max(0, ...rows.map(widthOf));
  let [y, height] = [0, 0];
  for (const [rank, row] of rows.entries()) {
    const above = (box) => links.flatMap(({ path }) => (path[path.indexOf(box) - 1] ? [centre(path[path.indexOf(box) - 1])] : []));
    const pull = new Map(row.map((box) => [box, mean(above(box))]));
    row.sort((a, b) => pull.get(a) - pull.get(b));
    const tallest = Math.max(...row.map((box) => box.height));
    let x = (width - widthOf(row)) / 2;
    for (const box of row) {
      Object.assign(box, { x, y, rowEnd: y + tallest });
      x += box.width + gap.across;
    }
    height = y + tallest;
    y = height + (links.some(({ label, path }) => label && path[0].rank === rank) ? gap.labelled : gap.down);
  }
  return { boxes, edges: links.map(edgeOf), width, height };
}

const centre = (box) => box.x + box.width / 2;
const mean = (values) => values.reduce((sum, value) => sum + value / values.length, 0);

function measure(item) {
  if (!item.items) return { item, ...node };
  const inner = item.kind === "split" ? sideBySide(item.items) : layOut(item.items);
  const width = Math.max(inner.width, node.width) + 2 * frame.side;
  return { item, inner: { ...inner, x: (width - inner.width) / 2, y: frame.top }, width, height: inner.height + frame.top + frame.side };
}

function sideBySide(items) {
  let x = 0;
  const boxes = items.map(measure).map((box) => {
    const placed = { ...box, x, y: 0 };
    x += box.width + frame.side;
    return placed;
  });
  return { boxes, edges: [], width: x - frame.side, height: Math.max(...boxes.map((box) => box.height)) };
}

/** The ways out of an item, as {on, next, end}. The one without `on` is taken if no other matches. */
export function exitsOf({ transitions = [], next }) {
  return next && !transitions.some(({ on }) => on === "*") ? [...transitions, { next }] : transitions;
}

/** Returns one link for each pair of boxes, and adds a box for each way in which an item ends the job or the flow. */
function linksOf(boxes) {
  const named = new Map(boxes.map((box) => [box.item.name, box]));
  return [...named.values()].flatMap((from) => {
    const exits = Map.groupBy(exitsOf(from.item), ({ next, end }) => named.get(next) ?? end ?? "");
    return [...exits].map(([target, same]) => {
      const to = typeof target === "string" ? { item: { kind: "end", end: target }, ...ending } : target;
      if (to !== target) boxes.push(to);
      const label = from.item.transitions?.length ? same.map(({ on }) => (on === "*" ? "any" : on ?? "otherwise")).join(", ") : "";
      return { label, path: [from, to] };
    });
  });
}

/** Ranks the boxes, and gives a link a lane of its own in each row that it passes. */
function rowsOf(boxes, links) {
  const into = Map.groupBy(links, ({ path }) => path[1]);
  const rankOf = (box) => {
    if (box.rank === undefined) {
      box.rank = 0; // ends the walk, should there be a loop
      box.rank = Math.max(0, ...(into.get(box) ?? []).map(({ path }) => rankOf(path[0]) + 1));
    }
    return box.rank;
  };
  const rows = [];
  for (const box of boxes) (rows[rankOf(box)] ??= []).push(box);
  for (const { path } of links) {
    for (let rank = path[0].rank + 1; rank < path.at(-1).rank; rank++) {
      const lane = { width: laneWidth, height: 0 };
      (rows[rank] ??= []).push(lane);
      path.splice(-1, 0, lane);
    }
  }
  return Array.from(rows, (row) => row ?? [{ width: 0, height: 0 }]);
}

/** An edge runs straight down to the end of each row, and curves between rows. */
function edgeOf({ label, path }) {
  const bends = path.slice(1).map((to, i) => ({ from: [centre(path[i]), path[i].rowEnd], to: [centre(to), to.y] }));
  return { label, start: [centre(path[0]), path[0].y + path[0].height], bends };
}
