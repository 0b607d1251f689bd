// The call tree: each turn with its arguments and its result, and the way to the current one.
"use strict";

/** A tree with more turns than this starts folded, except along the way to the current turn. */
const SMALL_TREE = 200;
const LONG_RUN = 40;
/** Below this depth, rows say their depth and the whole tree shifts to the left. */
const DEEP = 9;

class CallTree {
  listing = new Listing(byId("tree"));
  roots = turns.filter((turn) => !turn.parent);
  crashed = new Set(endingException?.kind === "fatal" ? pathTo(steps[endingException.step].turn) : []);
  /** Whether a turn is unfolded, where the reader has decided that. */
  chosen = new Map();
  path = new Set();
  visible = [];

  constructor() {
    byId("tree").addEventListener("keydown", (event) => this.press(event));
  }

  isOpen(turn) {
    return this.chosen.get(turn) ?? (turns.length <= SMALL_TREE || this.path.has(turn));
  }

  show() {
    const { step = timeline.now, call } = timeline.ending ?? {};
    const path = pathTo(steps[step].turn);
    this.path = new Set(path.slice(0, path.findIndex((turn) => turn.call === call) + 1 || path.length));
    byId("turn").textContent = [...this.path].at(-1)?.call.name ?? "";
    byId("tree").style.setProperty("--leftmost", Math.max(1, this.path.size - DEEP));
    this.draw();
  }

  /** The cursor goes to `turn`, or else to the current one. */
  draw(turn) {
    this.visible = [];
    for (const waiting = this.roots.toReversed(); waiting.length; ) {
      const next = waiting.pop();
      this.visible.push(next);
      if (this.isOpen(next)) next.children.toReversed().forEach((child) => waiting.push(child));
    }
    const current = this.visible.findLast((one) => this.path.has(one));
    const stateOf = (one) => {
      if (this.path.has(one)) return one === current ? "current" : "waiting";
      return one.first > timeline.now ? "future" : "past";
    };
    const rows = {
      count: this.visible.length,
      keyOf: (row) => `${this.visible[row].number} ${stateOf(this.visible[row])} ${this.isOpen(this.visible[row])}`,
      makeRow: (row) => this.row(this.visible[row], stateOf(this.visible[row])),
      choose: (row, event) => this.choose(this.visible[row], event),
    };
    // After a long run of calls, the latest says more than their caller about where one is.
    const latest = this.visible.findLastIndex((one) => one.first <= timeline.now);
    const row = this.visible.indexOf(turn ?? current);
    this.listing.show(turn || !current ? row : latest, rows);
    if (!turn && current && latest - row < LONG_RUN) this.listing.moveCursor(row);
  }

  row(turn, state) {
    const { call, depth, entry, outcome, value, children } = turn;
    const isOpen = children.length ? this.isOpen(turn) : undefined;
    const fold = element(children.length ? "span.fold.folds" : "span.fold");
    const result = outcome && element("span.result", `${outcome} ${value}`.trim());
    if (outcome === "raises") result.classList.add("raises", ...(this.crashed.has(turn) ? ["fatal"] : []));
    const row = element(`div.line.${state}`, fold, element(
      "code",
      depth > DEEP && element("small", `depth ${depth} `),
      element("span.callee", entry === "call" ? callText(call) : `${call.name} ${entry}`),
      outcome && (entry === "call" ? " " : ", "),
      result,
    ));
    row.style.setProperty("--depth", depth);
    return withAttributes(row, {
      role: "treeitem",
      "aria-level": depth,
      "aria-expanded": isOpen,
      "aria-selected": state === "current",
    });
  }

  choose(turn, { target, shiftKey }) {
    if (target.matches(".folds")) return this.unfold(turn, !this.isOpen(turn));
    // If these were to fold now, the row would move from under the pointer.
    for (const open of this.path) this.chosen.set(open, this.isOpen(open));
    jump(shiftKey || target.matches(".result") ? turn.last : turn.first);
  }

  unfold(turn, isOpen) {
    this.chosen.set(turn, isOpen);
    this.draw(turn);
  }

  press(event) {
    const turn = this.visible[this.listing.cursor];
    const opens = { ArrowLeft: false, ArrowRight: true }[event.key];
    if (!turn || opens === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (turn.children.length && this.isOpen(turn) !== opens) this.unfold(turn, opens);
    else this.draw((opens ? turn.children[0] : turn.parent) ?? turn);
  }
}

const callTree = new CallTree();
