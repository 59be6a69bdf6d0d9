// Lays the steps out in columns, with a card for each group or kind, and in that a row for each object.
// They are made once and then only hidden, so focus and widths survive a fold or a search.

const LONGEST_OPEN = 12; // objects in a card
const MOST_UNSTACKED = 5; // steps in an app
const LARGEST_STACKED = 2; // cards in a step

// Makes the columns, and returns the cards in reading order. Each node gets its card, row and visible text.
function makeCards(onFold, onChoose) {
  const steps = partition(nodes, (node) => node.level).sort((a, b) => a[0].level - b[0].level).map((members) => {
    const grouped = partition(members.filter((node) => node.groups.length > 0), (node) => node.groups[0]);
    const others = partition(members.filter((node) => node.groups.length === 0), (node) => node.kind);
    return [...grouped, ...others].map((inCard) => makeCard(inCard, onFold, onChoose));
  });
  // Hooks run one at a time, and with a column each they would fill several screens.
  const stacks = (step) => steps.length > MOST_UNSTACKED && step.length <= LARGEST_STACKED;
  const columns = [];
  steps.forEach((step, i) => {
    if (i === 0 || !stacks(step) || !stacks(steps[i - 1])) columns.push(element("div", "column"));
    for (const card of step) card.column = columns.length - 1;
    columns[columns.length - 1].append(element("section", "step", element("h2", "", `Step ${i + 1}`), step.map((card) => card.box)));
  });
  byId("steps").append(...columns);
  return steps.flat();
}

function makeCard(members, onFold, onChoose) {
  const group = members[0].groups[0], title = group || members[0].kind;
  const card = { folded: members.length > LONGEST_OPEN, count: element("span", "count") };
  card.heading = button("fold", () => onFold(card), element("span", "", group ? groupTitle(group) : wrappable(title)), card.count);
  card.sections = partition(members, (node) => captionOf(node, group)).map((listed) => {
    const caption = captionOf(listed[0], group);
    for (const node of listed) {
      node.card = card;
      node.text = [group && "group", title, caption, node.name].join(" ").toLowerCase();
      node.row = button(node.delete ? "object delete" : "object", (event) => onChoose(node, event), wrappable(node.name));
      node.row.setAttribute("aria-label", node.description);
    }
    return { nodes: listed, box: element("div", "", caption && element("p", "caption", caption), listed.map((node) => node.row)) };
  });
  card.nodes = card.sections.flatMap((section) => section.nodes);
  card.box = element("div", "card", card.heading, card.sections.map((section) => section.box));
  return card;
}

// A group's prefix gets a line of its own, to keep the card narrow.
function groupTitle(group) {
  const slash = group.indexOf("/") + 1;
  return [element("small", "", "group ", wrappable(group.slice(0, slash))), wrappable(group.slice(slash))];
}

// Lists the nodes that are shown, unless the card is folded. A card with none is hidden.
function updateCard(card, folded) {
  const shown = card.nodes.filter((node) => node.shown).length;
  card.count.textContent = shown < card.nodes.length ? `${shown} of ${card.nodes.length}` : shown;
  card.heading.setAttribute("aria-expanded", !folded);
  card.box.classList.toggle("hidden", shown === 0);
  for (const node of card.nodes) {
    node.listed = node.shown && !folded;
    node.row.classList.toggle("hidden", !node.listed);
  }
  for (const section of card.sections) section.box.classList.toggle("hidden", !section.nodes.some((node) => node.listed));
}

// Returns the element that stands for a node: its row, or else its card's heading.
const elementOf = (node) => (node.listed ? node.row : node.card.heading);

function markNodes(className, marked) {
  for (const old of byId("steps").querySelectorAll("." + className)) old.classList.remove(className);
  for (const node of marked) if (node.shown) elementOf(node).classList.add(className);
}
