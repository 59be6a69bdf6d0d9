"use strict";
// Makes elements. Everything that comes from the data reaches the document as a text node.

const byId = (id) => document.getElementById(id);

// Children may be strings, elements, or lists of them. Empty ones are left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, children), { type: "button", onclick });
}

function shape(tag, attributes) {
  const made = document.createElementNS(byId("edges").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Returns a name that wraps at its dots and slashes, as it already does at hyphens.
const wrappable = (name) => name.split(/(?=[./])/).map((part, i) => [i > 0 && element("wbr", ""), part]);
