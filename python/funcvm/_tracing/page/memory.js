// The frames, and the cells and objects that they lead to.
"use strict";

/** An object's row has this many numbers before its items. */
const HEADER = 4;
/** A reference shows as many of a container's items as fit in this many characters. */
const PREVIEW_WIDTH = 44;
const CELL_COLOURS = 6;
const BRACKETS = { list: "[]", tuple: "()", set: "{}", dict: "{}" };
const FUNCTION_PARTS = ["__code__", "__defaults__", "__kwdefaults__", "__closure__", "__dict__"];

function objectAt(row) {
  const [shape, title, call, omitted, ...items] = timeline.row(row);
  return { row, shape: text(shape), title: text(title), call: calls[call], omitted, items };
}

/** A short tuple is written out where it is used. Its identity is of no interest. */
function isInline({ shape, title, items }) {
  const isTuple = (item) => item > 0 && text(timeline.row(item)[0]) === "tuple";
  return shape === "tuple" && title === "tuple" && items.length <= 4 && !items.some(isTuple);
}

/** Cells and other objects are each numbered in the order in which they appear. */
const ordinals = { cell: new Map(), other: new Map() };

function ordinalOf({ row, shape }) {
  const known = shape === "cell" ? ordinals.cell : ordinals.other;
  if (!known.has(row)) known.set(row, known.size);
  return known.get(row);
}

{
  const frameRows = new Set(calls.flatMap(({ row }) => [row, row + 1]));
  steps.forEach(({ splices }, step) => {
    timeline.moveTo(step);
    for (const { row } of splices) {
      if (row <= GENERATORS || frameRows.has(row)) continue;
      const object = objectAt(row);
      if (object.shape !== "namespace" && !isInline(object)) ordinalOf(object);
    }
  });
}

const letters = (n) => (n < 26 ? "" : letters(Math.floor(n / 26) - 1)) + String.fromCharCode(65 + n % 26);

function badge({ row, shape }) {
  const ordinal = ordinalOf({ row, shape });
  return element("span.badge", shape === "cell" ? letters(ordinal) : `${ordinal + 1}`);
}

/** A few words for an object, with no elements. */
function preview(token, isNested = false) {
  if (token <= 0) return text(token) || "empty";
  const { shape, title, items, omitted } = objectAt(token);
  if (shape === "function") return `ƒ\u00a0${title.split(" ")[0]}`;
  if (shape === "class") return `class ${title}`;
  if (shape === "cell") return "cell";
  if (title !== shape || (shape === "set" && !items.length)) return title;
  const words = isNested ? [] : items.map((item) => preview(item, true));
  const all = shape === "dict" ? pairs(words).map((pair) => pair.join(": ")) : words;
  const parts = all.filter((_, at) => all.slice(0, at + 1).join(", ").length <= PREVIEW_WIDTH);
  if (omitted || words.length < items.length || parts.length < all.length) parts.push("…");
  return BRACKETS[shape][0] + parts.join(", ") + BRACKETS[shape][1];
}

const pairs = (items) => items.flatMap((key, at) => (at % 2 ? [] : [[key, items[at + 1]]]));

/** Names a call, as a link to its first step. */
function callLink(call, isShort) {
  return stepLink(call.steps[0], `call ${call.number}`, !isShort && `: ${callText(call)}`);
}

/** Builds the three columns for one step. An object gets its card once something refers to it. */
class Memory {
  /** The rows of those objects, each with the name that it was first found under. */
  found = new Map();

  value(token, name = "") {
    if (token <= 0) return element("span.atom", text(token));
    const object = objectAt(token);
    if (isInline(object)) {
      const items = object.items.flatMap((item, at) => [at > 0 && ", ", this.value(item)]);
      return element("span.tuple", "(", items, object.items.length === 1 ? ",)" : ")");
    }
    if (!this.found.get(token)) this.found.set(token, name);
    const chip = element("button.reference", element("span.atom", preview(token)), "\u00a0", badge(object));
    chip.dataset.to = token;
    return this.tinted(chip, object);
  }

  tinted(part, { row, shape }) {
    if (shape !== "cell") return part;
    part.classList.add("cell", `tint-${ordinalOf({ row, shape }) % CELL_COLOURS}`);
    return part;
  }

  /** The value at one index of a row. */
  slot(row, index, name, whenEmpty) {
    const token = timeline.row(row)[index];
    const content = token ? this.value(token, name) : element("span.quiet", whenEmpty);
    return element(timeline.isChanged(row, index) ? "div.slot.changed" : "div.slot", content);
  }

  entry(key, row, index, name = "") {
    return element("div.entry", element("div.key", key), this.slot(row, index, name, "unbound"));
  }

  entries({ row, shape, items, omitted }) {
    const entries = pairs(items).map(([key], pair) => (
      this.entry(shape === "dict" ? this.value(key) : text(key), row, HEADER + 2 * pair + 1)
    ));
    return [...entries, omitted > 0 && element("p.quiet", `… ${omitted} more`)];
  }

  group(heading, parts) {
    return parts.some(Boolean) && element("div.group", element("h4", heading), parts);
  }

  /** A frame's variables, cells and value stack. */
  frameParts({ row, block }, hasEnded = false) {
    const [, namespace, ...slots] = timeline.row(row);
    const variables = (wanted) => block.variables.map(([name, kind], index) => {
      const isShown = wanted.includes(kind) && (block.is_function || slots[index]);
      const key = [name, kind === "free" && element("small", " free")];
      return isShown && this.entry(key, row, 2 + index, name);
    });
    const stack = () => timeline.row(row + 1).map((_, index) => this.slot(row + 1, index, "", "NULL"));
    return [
      namespace && this.group("namespace", this.entries(objectAt(namespace))),
      this.group("fast locals", variables(["local"])),
      this.group("cells", variables(["cell", "free"])),
      !hasEnded && this.group("value stack", [element("div.sequence.stack", stack())]),
    ];
  }

  frame(call, isCurrent) {
    const { line } = timeline.instructionOf(call);
    const [callee] = timeline.row(call.row);
    const where = element("small", callLink(call, true), line && `, line ${line}`);
    const name = callee > 0 ? this.value(callee) : element("span", element("span.atom"));
    name.firstChild.textContent = call.name;
    const card = element(
      isCurrent ? "div.card.frame.current" : "div.card.frame",
      element("h3", name, where),
      call.isCallback && call.block.is_function && element("p.callback", "called back by the host"),
      timeline.ending && element("p.state", "ended by ", exceptionLink(timeline.ending, true)),
      this.frameParts(call, Boolean(timeline.ending)),
    );
    card.dataset.step = call.steps[0];
    return card;
  }

  globals() {
    return timeline.row(GLOBALS).map(objectAt).map((namespace, index) => element(
      "div.card.globals",
      element("h3", "Globals", index > 0 && element("small", namespace.title)),
      this.entries(namespace),
    ));
  }

  frames() {
    const stack = timeline.stack();
    const shown = stack.slice(-record.shown_frames);
    const hidden = stack.length - shown.length;
    return [
      ...(hidden ? [element("p.quiet", `… ${hidden} outer frames`)] : []),
      ...shown.map((call) => this.frame(call, call === stack.at(-1))),
    ];
  }

  functionParts({ row, items }) {
    const all = pairs(items).map(([key], pair) => [...text(key).split(/ (.*)/s), pair]);
    return FUNCTION_PARTS.map((attribute) => {
      const entries = all.filter(([owner]) => owner === attribute).map(([, name, , pair]) => {
        const index = HEADER + 2 * pair + 1;
        return name ? this.entry(name, row, index, name) : this.slot(row, index);
      });
      return this.group(attribute, entries);
    });
  }

  generatorParts({ row, call }) {
    const [, , , token, index] = timeline.row(row);
    const state = text(token);
    if (state === "Finished") return element("p.state", "finished");
    if (state === "Running") return element("p.state", `running as call ${call.number}`);
    const { line } = instructionOf(call.block, index);
    const words = state === "Created" ? "not started" : `suspended at line ${line}`;
    return [element("p.state", `call ${call.number}, ${words}`), ...this.frameParts(call)];
  }

  contents(object) {
    const { row, shape, items, omitted } = object;
    switch (shape) {
      case "function":
        return this.functionParts(object);
      case "generator":
        return this.generatorParts(object);
      case "cell":
        return this.slot(row, HEADER, "", "empty");
      case "dict":
      case "instance":
      case "class":
        return this.entries(object);
      default: {
        const slots = items.map((_, index) => this.slot(row, HEADER + index));
        const rest = omitted ? `… ${omitted} more` : !items.length && "empty";
        return element("div.sequence", slots, rest && element("span.quiet", rest));
      }
    }
  }

  card(object, name) {
    const { row, shape, title, call } = object;
    const kind = ["function", "class"].includes(shape) && element("small", shape);
    const isCell = shape === "cell";
    const hasMaker = call && call.block.name !== "<module>" && shape !== "generator";
    const card = element(
      `div.card.${shape}`,
      element("h3", badge(object), element("span.atom", title || name || "cell"), kind),
      this.contents(object),
      hasMaker && element("p.maker", isCell ? "from " : "made by ", callLink(call, isCell)),
    );
    card.dataset.row = row;
    return this.tinted(card, object);
  }

  cards() {
    timeline.row(GENERATORS).forEach((token) => this.value(token));
    // Making a card may find more objects, and the loop goes on to those.
    const cards = [];
    for (const [row, name] of this.found) cards.push(this.card(objectAt(row), name));
    return cards.sort((one, other) => one.dataset.row - other.dataset.row);
  }
}

/** Scrolls to each part that is of interest. Where they do not all fit, the later ones win. */
function revealNews(pane, entered) {
  const byInterest = [
    ".card:has(.changed)",
    `[data-row="${entered}"]`,
    ".current",
    ".current .stack",
    ".changed",
    ".entry:has(.changed)",
    ".current .stack .changed",
    ".current .entry:has(.changed)",
  ];
  const parts = byInterest.map((selector) => pane.querySelector(selector)).filter(Boolean);
  parts.forEach((part) => reveal(pane, part, 8));
}

function showMemory() {
  const memory = new Memory();
  const [globals, frames, cards] = [memory.globals(), memory.frames(), memory.cards()];
  const panes = {
    globals,
    frames,
    cells: cards.filter((card) => card.matches(".cell")),
    objects: cards.filter((card) => !card.matches(".cell")),
  };
  for (const [id, contents] of Object.entries(panes)) byId(id).replaceChildren(...contents);
  const { turn, call } = steps[timeline.now];
  const entered = turn?.first === timeline.now ? timeline.row(call.row)[0] : 0;
  for (const id of Object.keys(panes)) revealNews(byId(id), entered);
}

byId("memory").classList.toggle("no-cells", !record.texts.includes("cell"));
