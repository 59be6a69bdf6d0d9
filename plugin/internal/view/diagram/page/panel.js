// Makes the contents of the side panel.

const LONGEST_OPEN_LIST = 8;

const note = (text) => text && element("p", "", text);
const code = (text) => element("code", "", text);
const section = (heading, children) => children.length > 0 && [element("h3", "", heading), children];

function sourceOf(reason) {
  const source = { annotation: "Annotation " + reason.annotation, binding: "Config binding" }[reason.origin];
  return source && reason.position ? `${source}, at ${reason.position}` : source;
}

// Lists nodes by kind, each with the place of its own rule if it has one. A long list opens kind by kind.
function linksTo(ends, onChoose) {
  const distinct = partition(ends, (end) => end.node);
  return partition(distinct, ([end]) => captionOf(end.node, true)).map((same) => {
    const links = same.map((own) => [
      button("link", (event) => onChoose(own[0].node, event), wrappable(own[0].node.name)),
      unique(own.map((end) => end.reason && sourceOf(end.reason))).map(note),
    ]);
    const summary = element("summary", "", captionOf(same[0][0].node, true), " ", element("span", "count", String(same.length)));
    return Object.assign(element("details", "", summary, links), { open: distinct.length <= LONGEST_OPEN_LIST || same.length === 1 });
  });
}

function reasonBox(text, style, ...children) {
  return element("div", "reason " + style, style === "written" ? code(text) : element("div", "", text), children);
}

// Makes a box for each rule among some pairs, and names its place only once if they share it.
function reasonBoxes(pairs, onChoose) {
  return partition(pairs, ({ reason }) => styleOf(reason) + reason.text).map((same) => {
    const reason = same[0].reason, shared = same.every((pair) => pair.reason === reason);
    const ends = shared ? same.map(({ node }) => ({ node })) : same;
    return reasonBox(reason.text, styleOf(reason), shared && note(sourceOf(reason)), linksTo(ends, onChoose));
  });
}

function nodePanel(node, { earlier, later }, onChoose) {
  const related = (heading, pairs, none) => (pairs.length > 0
    ? section(`${heading} ${counted(nodesOf(pairs).length, "object")}`, reasonBoxes(pairs, onChoose))
    : section(heading, [note(none)]));
  return [
    element("h2", "", wrappable(node.name)),
    note(node.description),
    note([`Step ${node.level + 1}`, node.phase, node.position].filter(Boolean).join(", ")),
    related("Waits for", earlier, "Nothing. It starts at once."),
    related("Holds back", later, "Nothing waits for this object."),
    section("Groups", node.groups.map(code)),
    section("Annotations", node.annotations.map(code)),
  ];
}

function edgePanel(chosen, onChoose) {
  return [
    element("h2", "", "Why this order"),
    partition(chosen, (join) => join.text).map((same) => reasonBox(same[0].text, same[0].style,
      same.length > 1 && note("Not every pair is ordered. Choose an object to see its own."),
      section("First", linksTo(earlierEnds(same), onChoose)),
      section("Then", linksTo(laterEnds(same), onChoose)))),
  ];
}

function helpPanel() {
  return [
    element("h2", "", "Step by step"),
    note("An object starts as soon as all that it follows is done. It does not wait for the rest of a step."),
    note("Click an object for what it waits for, a line for its reason, or a heading to fold its card."),
    note("Tab goes through the objects in order. Enter chooses one, and Escape goes back."),
  ];
}

function showPanel(contents) {
  byId("details").replaceChildren(element("div", "", contents));
  byId("details").scrollTop = 0;
}
