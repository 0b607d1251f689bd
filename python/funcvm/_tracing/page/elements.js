// Making elements. Whatever comes from the program goes in as a text node, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

/** `kind` is a tag with any classes, as in "div.card.current". Empty children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Scrolls a pane, and nothing around it, until a part of it can be seen. */
function reveal(pane, part, margin = 0) {
  const [outer, inner] = [pane.getBoundingClientRect(), part.getBoundingClientRect()];
  const [above, below] = [inner.top - outer.top - margin, inner.bottom - outer.bottom + margin];
  if (above < 0) pane.scrollTop += above;
  else if (below > 0) pane.scrollTop += Math.min(above, below);
}
