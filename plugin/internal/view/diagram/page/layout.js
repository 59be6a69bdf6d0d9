"use strict";
// Geometry only: a column for each step, in it a card for each group, and edges between the rows.

const ROW = 26, CARD_WIDTH = 200, GUTTER = 84, CARD_GAP = 14, MARGIN = 20, TOP = 46;

function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// Returns the cards, each with the nodes of one group at one level.
function makeCards(nodes) {
  const cards = new Map();
  nodes.forEach((node, index) => {
    entry(cards, node.level + " " + node.fold, () => ({ name: node.fold, level: node.level, nodes: [] })).nodes.push(index);
  });
  return [...cards.values()];
}

// Places the cards, given the nodes that each lists. Returns the row at which each node's
// edges end, which is its card's heading if the node is not listed.
function placeCards(cards, listed) {
  const bottoms = [], rows = [];
  for (const card of cards) {
    card.x = MARGIN + card.level * (CARD_WIDTH + GUTTER);
    card.y = bottoms[card.level] ?? TOP;
    card.listed = listed(card);
    bottoms[card.level] = card.y + (card.listed.length + 1) * ROW + CARD_GAP;
    const rowAt = (line) => ({ card, left: card.x, right: card.x + CARD_WIDTH, y: card.y + (line + 0.5) * ROW });
    card.top = rowAt(0);
    for (const node of card.nodes) rows[node] = card.top;
    card.listed.forEach((node, i) => { rows[node] = rowAt(i + 1); });
  }
  return {
    rows,
    steps: bottoms.length,
    width: 2 * MARGIN + bottoms.length * (CARD_WIDTH + GUTTER) - GUTTER,
    height: bottoms.reduce((a, b) => Math.max(a, b), TOP) + MARGIN,
  };
}

// Returns the edges to draw. Each lists the parts of joins that it stands for. A join with
// several rows on both sides gets a junction, so that edges never grow with their product.
function routeEdges(joins, rows) {
  const edges = new Map(), junctions = [];
  const connect = (from, to, part) => {
    const key = [from.right, from.y, to.left, to.y].join();
    entry(edges, key, () => ({ from, to, parts: [] })).parts.push(part);
  };
  // One edge at a card's heading stands for all of its nodes.
  const byRow = (ends) => {
    const byCard = Map.groupBy(ends, ([node]) => rows[node].card);
    const isWhole = (card) => card.nodes.length > 1 && byCard.get(card).length === card.nodes.length;
    return Map.groupBy(ends, ([node]) => (isWhole(rows[node].card) ? rows[node].card.top : rows[node]));
  };
  const continued = new Set(joins.map((join) => join.previous));
  const taken = new Set();

  joins.forEach((join, index) => {
    if (!join.shown) return;
    const earlier = byRow(join.earlier), later = byRow(join.later);
    if (join.previous < 0 && !continued.has(index) && (earlier.size === 1 || later.size === 1)) {
      for (const [from, first] of earlier) {
        for (const [to, second] of later) connect(from, to, { ...join, earlier: first, later: second });
      }
      return;
    }
    const previous = junctions[join.previous];
    const x = [...earlier.keys()].reduce((most, row) => Math.max(most, row.right + GUTTER / 2), previous?.left ?? 0);
    // It sits near the top of what it releases, where it is in view even beside a long card.
    const top = [...later.keys()].reduce((least, row) => Math.min(least, row.y), Infinity);
    let y = top + (Math.min(later.size, 12) - 1) * ROW / 2;
    while (taken.has(x + " " + y)) y += ROW / 2;
    taken.add(x + " " + y);
    const junction = junctions[index] = { left: x, right: x, y };
    if (previous) connect(previous, junction, { ...join, earlier: [] });
    for (const [from, first] of earlier) connect(from, junction, { ...join, earlier: first, previous: -1 });
    for (const [to, second] of later) connect(junction, to, { ...join, later: second });
  });
  return [...edges.values()];
}

// An edge that passes other columns runs above their cards, so that it does not seem to end at one.
function edgePath({ from, to }, index) {
  const curve = (x1, y1, x2, y2) => `C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
  const start = `M${from.right},${from.y}`;
  if (to.left - from.right <= GUTTER) return start + curve(from.right, from.y, to.left, to.y);
  const lane = TOP - 5 - (index % 4) * 3;
  const reach = (end) => (end.left === end.right ? GUTTER / 2 : GUTTER) - 8;
  const up = from.right + reach(from), down = to.left - reach(to);
  return start + curve(from.right, from.y, up, lane) + `H${down}` + curve(down, lane, to.left, to.y);
}
