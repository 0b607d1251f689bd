// Making elements. Whatever comes from the program goes in as a text node, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

/** Lets a long stretch of code without spaces break at its punctuation, and so not inside a word. */
function breakable(child) {
  if (typeof child !== "string" || child.length > 1000 || !/\S{14}/.test(child)) return child;
  return child.split(/(?<=[([{.,/])(?=\w)/).flatMap((piece, at) => (at ? [element("wbr"), piece] : piece));
}

/** `kind` is a tag with any classes, as in "div.card.current". Empty children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean).flatMap(breakable));
  return made;
}

/** Sets attributes, except those whose value is `undefined`. */
function withAttributes(part, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) part.setAttribute(name, value);
  }
  return part;
}

/** Scrolls a pane, and nothing around it, until a part of it can be seen. */
function reveal(pane, part, wantedMargin = 0) {
  const [outer, inner] = [pane.getBoundingClientRect(), part.getBoundingClientRect()];
  const margin = Math.max(0, Math.min(wantedMargin, (outer.height - inner.height) / 2));
  const [above, below] = [inner.top - outer.top - margin, inner.bottom - outer.bottom + margin];
  if (above < 0) pane.scrollTop += above;
  else if (below > 0) pane.scrollTop += Math.min(above, below);
}
