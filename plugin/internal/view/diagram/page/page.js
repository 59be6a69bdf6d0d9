// Everything that comes from the data reaches the document as a text node.

const byId = (id) => document.getElementById(id);
const { title, nodes, joins, reasons } = JSON.parse(byId("data").textContent);
const LONGEST_OPEN = 12, LONGEST_LIST = 30;
const STYLES = ["built-in", "inferred", "written"]; // An edge with several reasons takes the last that applies.

const cards = makeCards(nodes);
const folded = new Set(cards.filter((card) => card.nodes.length > LONGEST_OPEN).map((card) => card.name));
const searchable = nodes.map((node) => [node.description, ...node.groups].join(" ").toLowerCase());
const severalNamespaces = new Set(nodes.map((node) => node.namespace).filter(Boolean)).size > 1;
let drawn = { edges: [], rows: new Map() };

const styleOf = (reason) => (STYLES.includes(reason.origin) ? reason.origin : "written");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) made.append(child);
  return made;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button", onclick });
}

function shape(tag, attributes) {
  const made = document.createElementNS(byId("edges").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function placed(made, x, y) {
  Object.assign(made.style, { left: x + "px", top: y + "px", width: CARD_WIDTH + "px" });
  return made;
}

// A part is a join, or some of its ends. It also waits for all that its previous join does.
function allEarlier(part) {
  const ends = [];
  for (let join = part; join; join = joins[join.previous]) ends.push(join.earlier);
  return ends.flat();
}

const reasonsOf = (ends) => [...new Set(ends.map(([, reason]) => reason))].filter((i) => i >= 0).map((i) => reasons[i]);

function draw() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = searchable.map((text) => words.every((word) => text.includes(word)));
  const layout = placeCards(cards, (card) => {
    if (words.length > 0) return card.nodes.filter((node) => matches[node]);
    return folded.has(card.name) ? [] : card.nodes;
  });
  for (const join of joins) {
    join.style = styleOf(reasonsOf([join.earlier[0], join.later[0]])[0]);
    join.shown = byId("implicit").checked || join.style === "written";
  }

  drawn = { edges: routeEdges(joins, layout.rows), rows: new Map() };
  const boxes = new DocumentFragment(), lines = new DocumentFragment();
  for (let step = 0; step < layout.steps; step++) {
    boxes.append(placed(element("div", "step", `Step ${step + 1}`), MARGIN + step * (CARD_WIDTH + GUTTER), 10));
  }
  for (const card of cards) boxes.append(drawCard(card, words.length > 0));
  for (const edge of drawn.edges) edge.rank = edge.parts.reduce((most, part) => Math.max(most, STYLES.indexOf(part.style)), 0);
  drawn.edges.sort((a, b) => a.rank - b.rank).forEach((edge, i) => lines.append(drawEdge(edge, i)));
  byId("cards").replaceChildren(boxes);
  byId("edges").replaceChildren(lines);
  Object.assign(byId("canvas").style, { width: layout.width + "px", height: layout.height + "px" });
  byId("status").textContent = words.length > 0
    ? `${matches.filter(Boolean).length} of ${counted(nodes.length, "object")} found`
    : `${counted(nodes.length, "object")} in ${counted(layout.steps, "step")}`;
}

function drawCard(card, searching) {
  const toggle = () => {
    if (searching) byId("search").value = "";
    if (searching || folded.has(card.name)) folded.delete(card.name);
    else folded.add(card.name);
    draw();
    card.heading.focus();
  };
  const count = searching ? `${card.listed.length} of ${card.nodes.length}` : card.nodes.length;
  // An app's groups tend to share their prefix, and a card has no room for it.
  card.heading = button("fold", toggle, element("span", "", card.name.split("/").pop()), element("span", "count", count));
  card.heading.title = card.name;
  card.heading.setAttribute("aria-expanded", card.listed.length > 0);
  const box = element("div", searching && card.listed.length === 0 ? "card faded" : "card", card.heading);
  for (const node of card.listed) {
    const row = button(nodes[node].delete ? "object delete" : "object", () => showNode(node), element("span", "", nodes[node].name));
    if (severalNamespaces) row.append(element("span", "count", nodes[node].namespace));
    row.title = nodes[node].description;
    drawn.rows.set(node, row);
    box.append(row);
  }
  return placed(box, card.x, card.y);
}

function drawEdge(edge, index) {
  const d = edgePath(edge, index), atJunction = edge.to.left === edge.to.right;
  edge.shape = shape("g", { class: "edge " + STYLES[edge.rank] });
  edge.shape.append(
    shape("path", { d }),
    shape("path", { d, class: "target" }),
    shape("circle", { cx: edge.to.left - (atJunction ? 0 : 2), cy: edge.to.y, r: atJunction ? 4.5 : 3 }),
  );
  edge.shape.onclick = () => showEdge(edge);
  return edge.shape;
}

function highlight(isChosen, chosenNode) {
  for (const edge of drawn.edges) {
    const chosen = isChosen?.(edge) ?? false;
    edge.shape.classList.toggle("chosen", chosen);
    edge.shape.classList.toggle("faded", Boolean(isChosen) && !chosen);
  }
  for (const [node, row] of drawn.rows) row.classList.toggle("chosen", node === chosenNode);
}

function listOf(items, show) {
  const shown = items.slice(0, LONGEST_LIST).map(show);
  if (items.length > LONGEST_LIST) shown.push(element("p", "", `and ${items.length - LONGEST_LIST} more`));
  return shown;
}

const section = (heading, children) => (children.length > 0 ? [element("h3", "", heading), ...children] : []);
const code = (text) => element("code", "", text);

function linksTo(ends) {
  return listOf([...new Set(ends.map(([node]) => node))], (node) => button("", () => reveal(node), nodes[node].name));
}

function reasonBox(reason, ...more) {
  const origin = { annotation: "annotation " + reason.annotation, binding: "Config binding" }[reason.origin] ?? reason.origin;
  const where = reason.position ? `${origin}, at ${reason.position}` : origin;
  return element("div", "reason " + styleOf(reason), code(reason.text), element("p", "", where), ...more);
}

function showEdge(edge) {
  highlight((other) => other === edge);
  const earlier = edge.parts.flatMap(allEarlier), later = edge.parts.flatMap((part) => part.later);
  byId("details").replaceChildren(
    element("h2", "", "Why this order"),
    ...listOf(reasonsOf([...later, ...earlier]), (reason) => reasonBox(reason)),
    ...section("First", linksTo(earlier)),
    ...section("Then", linksTo(later)),
  );
}

function showNode(index) {
  const node = nodes[index], isThis = ([other]) => other === index;
  highlight((edge) => edge.parts.some((part) => part.earlier.some(isThis) || part.later.some(isThis)), index);
  const follows = [], precedes = [], onward = new Map();
  joins.forEach((join, i) => {
    const asLater = join.later.find(isThis);
    if (asLater) follows.push([asLater, allEarlier(join)]);
    const asEarlier = join.earlier.find(isThis) ?? onward.get(join.previous);
    if (asEarlier) {
      onward.set(i, asEarlier);
      precedes.push([asEarlier, join.later]);
    }
  });
  const explain = ([own, others]) => reasonBox(reasonsOf([own, ...others])[0], ...linksTo(others));
  byId("details").replaceChildren(
    element("h2", "", node.description),
    element("p", "", node.position),
    ...section("Waits for", listOf(follows, explain)),
    ...section("Holds back", listOf(precedes, explain)),
    ...section("Groups", node.groups.map(code)),
    ...section("Annotations", node.annotations.map(code)),
  );
}

function reveal(node) {
  if (!drawn.rows.has(node)) {
    byId("search").value = "";
    folded.delete(nodes[node].fold);
    draw();
  }
  showNode(node);
  drawn.rows.get(node).scrollIntoView({ block: "nearest", inline: "center" });
}

function showHelp() {
  highlight();
  byId("details").replaceChildren(
    element("h2", "", "From left to right"),
    element("p", "", "An object starts as soon as all that it follows is done. It does not wait for the rest of a step."),
    element("p", "", "Click an edge for its reason, an object for all that it waits for, or a heading to fold its group."),
  );
}

function foldAll(fold) {
  byId("search").value = "";
  folded.clear();
  if (fold) for (const card of cards) folded.add(card.name);
  draw();
}

document.title = byId("title").textContent = title;
document.documentElement.style.setProperty("--row", ROW + "px");
byId("search").oninput = () => {
  draw();
  drawn.rows.values().next().value?.scrollIntoView({ block: "nearest", inline: "nearest" });
};
byId("implicit").onchange = draw;
byId("fold-all").onclick = () => foldAll(true);
byId("unfold-all").onclick = () => foldAll(false);
byId("viewport").onclick = (event) => { if (!event.composedPath().some((target) => target.matches?.(".edge, .card"))) showHelp(); };
draw();
showHelp();
