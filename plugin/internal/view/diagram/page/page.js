// Holds what the user has searched for, folded and chosen, and handles input.

let words = [];
let chosen = {}; // A node and its neighbours, or the joins of an edge, or neither.
// A search opens every card. Folding one then leaves the folds from before the search alone.
const foldedInSearch = new Set();
const cards = makeCards((card) => fold([card], !isFolded(card)), chooseNode);

const matches = (node) => words.every((word) => node.text.includes(word));
const found = () => cards.flatMap((card) => card.nodes).filter(matches);
const isFolded = (card) => (words.length > 0 ? foldedInSearch.has(card) : card.folded);
const isShown = (end) => end.node.shown;
// Only such joins are drawn. The ends of the others would share a line with nodes that they are not ordered with.
const ordersShown = (join) => join.followsShown && join.later.some(isShown);

function draw() {
  for (const node of nodes) node.shown = matches(node) || node === chosen.node;
  for (const join of joins) join.followsShown = join.earlier.some(isShown) || join.previous >= 0 && joins[join.previous].followsShown;
  for (const card of cards) updateCard(card, isFolded(card));
  const wanted = joins.filter((join) => ordersShown(join) && (byId("implicit").checked || join.style === "written"));
  drawEdges(byId("all-edges"), bundle(wanted), chooseEdge);
  drawChosen();

  const all = counted(nodes.length, "object"), namespace = namespaces.length === 1 ? `, namespace ${namespaces[0]}` : "";
  byId("status").textContent = words.length > 0
    ? `${found().length} of ${all} found`
    : `${all} in ${counted(unique(nodes.map((node) => node.level)).length, "step")}${namespace}`;
}

function drawChosen() {
  const { node, earlier = [], later = [] } = chosen;
  const drawn = (chosen.joins || []).filter(ordersShown);
  const sides = node ? [[earlier, [{ node }]], [[{ node }], later]] : [[earlierEnds(drawn), laterEnds(drawn)]];
  drawEdges(byId("chosen-edges"), sides.map(([from, to]) => makeEdge("chosen", from, to)));
  byId("all-edges").classList.toggle("faded", Boolean(node || chosen.joins));
  markNodes("chosen", node ? [node] : []);
  markNodes("related", nodesOf([...earlier, ...later]));
}

function setFolded(card, folded) {
  if (words.length === 0) card.folded = folded;
  else if (folded) foldedInSearch.add(card);
  else foldedInSearch.delete(card);
}

function fold(some, folded) {
  for (const card of some) setFolded(card, folded);
  draw();
}

// The event is that of a click on a row or link, if there was one.
function chooseNode(node, event) {
  chosen = { node, ...neighbours(node) };
  fold([node.card], false);
  showPanel(nodePanel(node, chosen, chooseNode));
  node.row.scrollIntoView({ block: "nearest", inline: "nearest" });
  // From the keyboard, the panel is otherwise a whole app's rows away.
  if (event && event.detail === 0) byId("details").focus();
}

function chooseEdge(edgeJoins) {
  chosen = { joins: edgeJoins, earlier: earlierEnds(edgeJoins), later: laterEnds(edgeJoins) };
  draw();
  showPanel(edgePanel(edgeJoins, chooseNode));
}

function chooseNothing() {
  chosen = {};
  draw();
  showPanel(helpPanel());
}

function search(text) {
  words = text.toLowerCase().split(/[\s/]+/).filter(Boolean); // With the slash, KIND/NAME works too.
  foldedInSearch.clear();
  draw();
  const first = words.length > 0 ? found()[0] : chosen.node;
  if (first) elementOf(first).scrollIntoView({ block: "nearest", inline: "nearest" });
}

function chooseNextFound() {
  const all = found();
  if (words.length > 0 && all.length > 0) chooseNode(all[(all.indexOf(chosen.node) + 1) % all.length]);
}

// Undoes the choice, or else the search. In the search box, the search goes first.
function goBack() {
  const box = byId("search"), inBox = document.activeElement === box, { node } = chosen;
  if (box.value && (inBox || !(node || chosen.joins))) {
    box.value = "";
    search("");
    return;
  }
  chooseNothing();
  if (node && !inBox) (node.shown ? elementOf(node) : box).focus();
}

document.title = byId("title").textContent = data.title;
document.documentElement.style.setProperty("--gap", GAP + "px");
byId("search").oninput = (event) => search(event.target.value);
byId("search").onkeydown = (event) => { if (event.key === "Enter") chooseNextFound(); };
document.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  goBack();
};
byId("implicit").onchange = draw;
byId("fold-all").onclick = () => fold(cards, true);
byId("unfold-all").onclick = () => fold(cards, false);
byId("zoom-out").onclick = () => zoomTo(scale / ZOOM_STEP);
byId("zoom-in").onclick = () => zoomTo(scale * ZOOM_STEP);
byId("fit").onclick = () => zoomTo(fittingScale());
byId("viewport").onclick = (event) => { if (!event.target.closest(".edge, .card")) chooseNothing(); };
chooseNothing();
zoomTo(Math.max(fittingScale(), SMALLEST_AT_FIRST));
