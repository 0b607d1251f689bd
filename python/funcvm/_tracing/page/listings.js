// The source and the bytecode, each with its current position marked.
"use strict";

/** A listing longer than this only has the part around its current row in the document. */
const LISTING_ROWS = 400;

const KEYWORDS = "False None True and as assert async await break class continue def del elif " +
  "else except finally for from global if import in is lambda nonlocal not or pass raise return " +
  "try while with yield";
const SYNTAX = new RegExp([
  String.raw`(?<comment>#.*)`,
  String.raw`(?<string>(?<long>"""|''')[^]*?\k<long>|(?<short>["'])(?:\\[^]|[^\\\n])*?\k<short>)`,
  String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
].join("|"), "g");

class Listing {
  constructor(pane) {
    this.pane = pane;
    this.marked = [];
  }

  /** Shows `count` rows of `subject`. Those from `first` to `last` are marked, and in view. */
  show(subject, count, first, last, makeRow) {
    const half = LISTING_ROWS / 2;
    const start = count <= LISTING_ROWS ? 0 : Math.max(0, Math.round(first / half - 1) * half);
    const end = Math.min(count, start + LISTING_ROWS);
    if (subject !== this.subject || start !== this.start) {
      Object.assign(this, { subject, start, marked: [] });
      this.rows = Array.from({ length: end - start }, (_, row) => makeRow(start + row, false));
      const gap = (rows) => (rows ? [element("p.quiet", `… ${rows} more`)] : []);
      this.pane.replaceChildren(...gap(start), ...this.rows, ...gap(count - end));
    }
    const remake = (row, isMarked) => {
      this.rows[row - start].replaceWith((this.rows[row - start] = makeRow(row, isMarked)));
    };
    this.marked.splice(0).forEach((row) => remake(row, false));
    for (let row = first; row >= 0 && row <= last && row < end; row++) this.marked.push(row);
    this.marked.forEach((row) => remake(row, true));
    if (this.marked.length) reveal(this.pane, this.rows[first - start], 60);
  }
}

const sourceListing = new Listing(byId("source"));
const bytecodeListing = new Listing(byId("bytecode"));

const sources = record.sources.map(([filename, lines]) => {
  // For each line, its coloured stretches as [start, end, kind].
  const colours = lines.map(() => []);
  let [line, lineStart] = [0, 0];
  for (const match of lines.join("\n").matchAll(SYNTAX)) {
    const kind = ["comment", "string", "keyword"].find((name) => match.groups[name]);
    let start = match.index;
    for (const piece of match[0].split("\n")) {
      while (start > lineStart + lines[line].length) lineStart += lines[line++].length + 1;
      colours[line].push([start - lineStart, start - lineStart + piece.length, kind]);
      start += piece.length + 1;
    }
  }
  return { name: filename.split(/[\\/]/).at(-1), lines, colours };
});

/** Columns count UTF-8 bytes, and JavaScript's strings do not. */
function indexOfColumn(line, column) {
  return new TextDecoder().decode(new TextEncoder().encode(line).subarray(0, column)).length;
}

function coloured({ lines, colours }, row, start, end) {
  const pieces = [];
  for (const [from, to, kind] of colours[row].filter(([from, to]) => from < end && to > start)) {
    const piece = lines[row].slice(Math.max(from, start), Math.min(to, end));
    pieces.push(lines[row].slice(start, from), element(`span.${kind}`, piece));
    start = to;
  }
  return [...pieces, lines[row].slice(start, end)];
}

function showSource(block, { line, endLine, column, endColumn }) {
  const source = sources[block.source];
  byId("filename").textContent = source.name;
  const makeRow = (row, isMarked) => {
    const whole = source.lines[row];
    if (whole === undefined) return element("p.quiet", "The source is not available.");
    let [start, end] = [0, 0];
    if (isMarked && column !== null) {
      start = row === line - 1 ? indexOfColumn(whole, column) : whole.search(/\S|$/);
      end = row === endLine - 1 ? indexOfColumn(whole, endColumn) : whole.length;
    }
    return element(
      isMarked && row === line - 1 ? "div.line.current" : "div.line",
      element("span.number", `${row + 1}`),
      element(
        "code",
        coloured(source, row, 0, start),
        start < end && element("mark", coloured(source, row, start, end)),
        coloured(source, row, Math.max(start, end), whole.length),
      ),
    );
  };
  sourceListing.show(source, source.lines.length || 1, (line || 0) - 1, endLine - 1, makeRow);
}

function showBytecode(block, current) {
  byId("block").textContent = block.name;
  const makeRow = (index, isMarked) => {
    const { name, argument, operand, line } = instructionOf(block, index);
    const startsLine = index > 0 && line !== instructionOf(block, index - 1).line;
    const row = element(
      `div.line${isMarked ? ".current" : ""}${startsLine ? ".starts-line" : ""}`,
      element("span.number", `${2 * index}`),
      element("code", `${name} `, element("span.operand", operand || `${argument ?? ""}`)),
    );
    row.title = operand;
    return row;
  };
  bytecodeListing.show(block, block.instructions.length, current, current, makeRow);
}

function showListings() {
  // The end has no instruction, so it keeps the listings of the last.
  const { call, instruction } = steps[timeline.now];
  const block = (call ?? steps[timeline.now - 1]?.call)?.block;
  if (!block) return;
  // An instruction that no source asked for is shown at the line of the next that has one.
  const following = block.instructions.find((row, index) => index >= instruction?.index && row[3][0]);
  const line = instruction?.line ?? following?.[3][0];
  showSource(block, instruction?.line ? instruction : { line, endLine: line, column: null });
  showBytecode(block, instruction?.index ?? -1);
}
