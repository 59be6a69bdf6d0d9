// Draws the order between the cards. An edge is a vertical trunk in the gap between two columns, with a
// branch to each of its ends, so it grows with their sum. It passes other columns in a lane above the cards.
// Gap n is to the right of column n.

const GAP = 64, ARROW = 6, LANES_TOP = 32, LANES_HEIGHT = 30;
// Branches of each style meet a row at their own height, so that none hides another.
const OFFSETS = { "built-in": -5, written: 0, inferred: 5, chosen: 0 };

// Returns the points at which an edge meets nodes. A card's heading stands for all of its nodes.
function anchorsOf(ends) {
  return partition(nodesOf(ends).filter((node) => node.shown), (node) => node.card).flatMap((members) => {
    const card = members[0].card, whole = members.length > 1 && members.length === card.nodes.length;
    return (whole ? [card.heading] : unique(members.map(elementOf))).map((row) => (
      { column: card.column, y: row.offsetTop + row.offsetHeight / 2 }));
  });
}

function makeEdge(style, earlier, later) {
  const from = anchorsOf(earlier), to = anchorsOf(later);
  // An edge arrives from the left, unless it also starts in that column.
  const starts = new Set(from.map((anchor) => anchor.column));
  for (const anchor of from) anchor.gap = anchor.column;
  for (const anchor of to) anchor.gap = starts.has(anchor.column) ? anchor.column : anchor.column - 1;
  const gaps = unique([...from, ...to].map((anchor) => anchor.gap)).sort((a, b) => a - b);
  return { style, from, to, gaps };
}

// Returns the edges for some joins. The joins of one rule share an edge, and so do users' rules that would overlap exactly.
// Other reasons get one for each column that they start in, or else every binding and CRD would bring its own.
function bundle(wanted) {
  const edgeOf = (same) => makeEdge(same[0].style, earlierEnds(same), laterEnds(same));
  const keyOf = (chain) => {
    const edge = edgeOf(chain);
    return edge.style === "written" ? JSON.stringify(edge) : chain[0].text + edge.gaps[0];
  };
  const chains = partition(wanted, (join) => join.first);
  return partition(chains, keyOf).map((same) => ({ ...edgeOf(same.flat()), joins: same.flat() }));
}

// One row to one row across one gap is a curve, and needs no trunk.
const isCurve = (edge) => edge.from.length === 1 && edge.to.length === 1 && edge.gaps.length === 1;

// Gives each edge the x of its trunk in each gap, and the y of its lane. Both are spread over the room that there is.
function placeEdges(edges, columns) {
  const trunks = edges.filter((edge) => !isCurve(edge)).flatMap((edge) => edge.gaps.map((gap) => ({ edge, gap })));
  for (const edge of edges) edge.x = {};
  for (const inGap of partition(trunks, (trunk) => trunk.gap)) {
    inGap.forEach(({ edge, gap }, i) => {
      const left = columns[gap].right + ARROW, right = columns[gap].right + GAP - ARROW;
      edge.x[gap] = Math.round(left + (right - left) * (i + 1) / (inGap.length + 1)) + 0.5;
    });
  }
  const passing = edges.filter((edge) => edge.gaps.length > 1).sort((a, b) => a.gaps[0] - b.gaps[0]);
  const lastGaps = []; // by lane
  for (const edge of passing) {
    const free = lastGaps.findIndex((gap) => gap < edge.gaps[0]);
    edge.lane = free < 0 ? lastGaps.length : free;
    lastGaps[edge.lane] = edge.gaps[edge.gaps.length - 1];
  }
  for (const edge of passing) edge.y = Math.round(LANES_TOP + LANES_HEIGHT * (edge.lane + 1) / (lastGaps.length + 1)) + 0.5;
}

// Returns the paths of an edge's lines, and of its arrowheads and the dots where its lines meet.
function pathsOf(edge, columns) {
  const pointOf = ({ column, gap, y }) => (
    { gap, x: gap < column ? columns[column].left : columns[column].right, y: Math.round(y) + OFFSETS[edge.style] + 0.5 });
  const from = edge.from.map(pointOf), to = edge.to.map(pointOf);
  const arrowhead = ({ gap, x, y }) => `M${x},${y}l${x > columns[gap].right ? -ARROW : ARROW},-3v6z`;
  let lines = "", marks = to.map(arrowhead).join("");
  if (isCurve(edge)) {
    const [start] = from, [end] = to, middle = start.x + GAP / 2;
    return { lines: `M${start.x},${start.y}C${middle},${start.y} ${middle},${end.y} ${end.x},${end.y}`, marks };
  }
  const dot = (x, y) => `M${x - 2},${y}a2,2 0 1 0 4,0a2,2 0 1 0 -4,0`;
  for (const branches of partition([...from, ...to], (branch) => branch.gap)) {
    const x = edge.x[branches[0].gap];
    const heights = [...branches.map((branch) => branch.y), edge.y].filter(Boolean).sort((a, b) => a - b);
    lines += `M${x},${heights[0]}V${heights[heights.length - 1]}` + branches.map((branch) => `M${branch.x},${branch.y}H${x}`).join("");
    marks += heights.slice(1, -1).map((y) => dot(x, y)).join("");
  }
  if (edge.y) {
    lines += `M${edge.x[edge.gaps[0]]},${edge.y}H${edge.x[edge.gaps[edge.gaps.length - 1]]}`;
    marks += edge.gaps.slice(1, -1).map((gap) => dot(edge.x[gap], edge.y)).join("");
  }
  return { lines, marks };
}

// Replaces the edges in a layer of the drawing.
function drawEdges(layer, edges, onChoose) {
  const columns = [...byId("steps").children].map((box) => ({ left: box.offsetLeft, right: box.offsetLeft + box.offsetWidth }));
  const visible = edges.filter((edge) => edge.from.length > 0 && edge.to.length > 0);
  placeEdges(visible, columns);
  layer.textContent = "";
  for (const edge of visible) {
    const { lines, marks } = pathsOf(edge, columns);
    const drawn = shape("g", { class: "edge " + edge.style });
    drawn.append(shape("path", { d: lines, class: "line" }), shape("path", { d: marks, class: "marks" }), shape("path", { d: lines, class: "target" }));
    if (onChoose) drawn.onclick = () => onChoose(edge.joins);
    layer.append(drawn);
  }
}
