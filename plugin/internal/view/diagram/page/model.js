// Answers questions about the data. An end is a node, with the reason that it carries if any.

const data = JSON.parse(byId("data").textContent);
const nodes = data.nodes;
const joins = data.joins.map((join) => {
  const toEnd = ([node, reason]) => ({ node: nodes[node], reason: data.reasons[reason] });
  const earlier = join.earlier.map(toEnd), later = join.later.map(toEnd);
  // A join stands for one rule, which each of its nodes may have in a different place.
  const reason = earlier[0].reason || later[0].reason;
  return { earlier, later, previous: join.previous, text: reason.text, style: styleOf(reason) };
});
// A rule that lost some of its pairs is a chain of joins, which is known by its first.
for (const join of joins) join.first = join.previous < 0 ? join : joins[join.previous].first;
const namespaces = unique(nodes.map((node) => node.namespace).filter(Boolean));

function unique(items) {
  return [...new Set(items)];
}

// Returns the lists of items with the same key, in order of first appearance.
function partition(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.has(key)) lists.set(key, []);
    lists.get(key).push(item);
  }
  return [...lists.values()];
}

function styleOf(reason) {
  return reason.origin === "built-in" || reason.origin === "inferred" ? reason.origin : "written";
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Returns what tells a node from its namesakes.
function captionOf(node, withKind) {
  const namespace = namespaces.length > 1 && node.namespace && "in " + node.namespace;
  return [node.delete && "delete", node.phase, withKind && node.kind, namespace].filter(Boolean).join(" ");
}

// Returns the earlier ends of some joins, and of the joins that those continue.
function earlierEnds(wanted) {
  const chain = new Set(wanted);
  for (const join of chain) if (join.previous >= 0) chain.add(joins[join.previous]);
  return [...chain].flatMap((join) => join.earlier);
}

const laterEnds = (wanted) => wanted.flatMap((join) => join.later);
const nodesOf = (ends) => unique(ends.map((end) => end.node));

// Returns the nodes that a node directly waits for, and those that wait for it, each with the pair's own reason.
function neighbours(node) {
  const isOwn = (end) => end.node === node;
  const pairs = (own, others) => others.map((other) => ({ node: other.node, reason: own.reason || other.reason }));
  const earlier = [], later = [], ownEnds = [];
  joins.forEach((join, i) => {
    const asLater = join.later.find(isOwn);
    if (asLater) earlier.push(pairs(asLater, earlierEnds([join])));
    ownEnds[i] = join.earlier.find(isOwn) || ownEnds[join.previous];
    if (ownEnds[i]) later.push(pairs(ownEnds[i], join.later));
  });
  return { earlier: earlier.flat(), later: later.flat() };
}
