// A pane of rows to choose from, by pointer or by key. Only the rows near the view are in the document.
"use strict";

const WINDOW_ROWS = 200;
/** What a row that is left out counts as, in pixels. */
const ROW_HEIGHT = 19;

class Listing {
  start = 0;
  cursor = 0;
  /** The rows that are in the document, by their keys. */
  made = new Map();

  constructor(pane) {
    this.pane = pane;
    pane.addEventListener("scroll", () => this.followScroll());
    pane.addEventListener("keydown", (event) => this.press(event));
    pane.addEventListener("click", (event) => {
      const index = [...pane.children].findIndex((row) => row.contains(event.target));
      const isSelecting = !event.shiftKey && !getSelection().isCollapsed;
      if (index >= 0 && !isSelecting) this.rows.choose(this.start + index, event);
    });
    // Shift is not to stretch a selection.
    pane.addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());
  }

  /**
   * Brings the `current` row into view, unless it is -1. `rows` has their `count`, `makeRow(row)`,
   * `keyOf(row)`, which changes whenever the row would, and `choose(row, event)`.
   */
  show(current, rows) {
    this.rows = rows;
    if (current >= 0) this.moveCursor(current);
    else this.draw(this.start + WINDOW_ROWS / 2);
  }

  moveCursor(row) {
    this.cursor = Math.max(0, Math.min(row, this.rows.count - 1));
    this.draw(this.cursor);
    reveal(this.pane, this.pane.children[this.cursor - this.start], 3 * ROW_HEIGHT);
  }

  draw(around) {
    const { pane, rows: { count, keyOf, makeRow } } = this;
    const middle = this.start + WINDOW_ROWS / 2;
    const wanted = Math.abs(around - middle) > WINDOW_ROWS / 4 ? around - WINDOW_ROWS / 2 : this.start;
    this.start = Math.max(0, Math.min(wanted, count - WINDOW_ROWS));
    const length = Math.min(count, WINDOW_ROWS);
    this.made = new Map(Array.from({ length }, (_, index) => {
      const key = keyOf(this.start + index);
      return [key, this.made.get(key) ?? makeRow(this.start + index)];
    }));
    this.place([...this.made.values()]);
    pane.style.setProperty("--above", `${this.start * ROW_HEIGHT}px`);
    pane.style.setProperty("--below", `${(count - this.start - length) * ROW_HEIGHT}px`);
    this.markCursor();
  }

  /** Leaves alone the rows that stay, which spares the browser their layout. */
  place(parts) {
    const staying = new Set(parts);
    for (const old of [...this.pane.children]) if (!staying.has(old)) old.remove();
    let next = this.pane.firstChild;
    for (const part of parts) {
      if (part === next) next = next.nextSibling;
      else this.pane.insertBefore(part, next);
    }
  }

  markCursor() {
    const [id, part] = [`${this.pane.id}-cursor`, this.pane.children[this.cursor - this.start]];
    byId(id)?.removeAttribute("id");
    this.pane.removeAttribute("aria-activedescendant");
    if (part) this.pane.setAttribute("aria-activedescendant", (part.id = id));
  }

  /** Draws other rows once the view has left those in the document. */
  followScroll() {
    const { pane, start } = this;
    if (!pane.firstChild) return;
    const [view, first, last] = [pane, pane.firstChild, pane.lastChild].map((one) => one.getBoundingClientRect());
    const end = start + pane.children.length;
    const isAbove = start > 0 && first.top > view.top;
    if (!isAbove && !(end < this.rows.count && last.bottom < view.bottom)) return;
    const [edge, distance] = isAbove ? [start, view.top - first.top] : [end, view.top - last.bottom];
    const row = Math.max(0, Math.min(edge + Math.round(distance / ROW_HEIGHT), this.rows.count - 1));
    this.draw(row);
    pane.scrollTop += pane.children[row - this.start].getBoundingClientRect().top - view.top;
  }

  press(event) {
    if (!this.rows?.count || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(this.pane.clientHeight / ROW_HEIGHT);
    const distances = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
    if (event.key in distances) this.moveCursor(this.cursor + distances[event.key]);
    else if (["Enter", " "].includes(event.key)) this.rows.choose(this.cursor, event);
    else return;
    event.preventDefault();
  }
}
