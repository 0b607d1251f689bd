// The source and the bytecode, each with its current position marked.
"use strict";

const KEYWORDS = "False None True and as assert async await break class continue def del elif " +
  "else except finally for from global if import in is lambda nonlocal not or pass raise return " +
  "try while with yield";
const SYNTAX = new RegExp([
  String.raw`(?<comment>#.*)`,
  String.raw`(?<string>(?<long>"""|''')[^]*?\k<long>|(?<short>["'])(?:\\[^]|[^\\\n])*?\k<short>)`,
  String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
].join("|"), "g");

const sources = record.sources.map(([filename, lines], number) => {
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
  return { name: filename.split(/[\\/]/).at(-1), lines, colours, runs: lineRuns[number] };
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

const sourceListing = new Listing(byId("source"));
const bytecodeListing = new Listing(byId("bytecode"));

/** A row that leads to the steps at which it runs, if it ever does. */
function codeRow(number, code, isCurrent, runs) {
  const row = element(isCurrent ? "div.line.current" : "div.line", element("span.number", `${number}`), code);
  return withAttributes(row, { role: "option", "aria-selected": isCurrent, "aria-disabled": !runs });
}

function goToRun(runs, isBackwards) {
  if (runs) jump(nearestRun(runs, isBackwards ? -1 : 1));
}

function showSource(number, { line, endLine, column, endColumn }) {
  const source = sources[number];
  const isMarked = (row) => line <= row + 1 && row < endLine;
  const makeRow = (row) => {
    const whole = source.lines[row];
    if (whole === undefined) return codeRow("", element("span.quiet", "The source is not available."), false);
    const indentation = whole.search(/\S|$/);
    let [start, end] = [0, 0];
    if (isMarked(row) && column !== null) {
      start = row === line - 1 ? indexOfColumn(whole, column) : indentation;
      end = row === endLine - 1 ? indexOfColumn(whole, endColumn) : whole.length;
    }
    const code = element(
      "code",
      coloured(source, row, 0, start),
      start < end && element("mark", coloured(source, row, start, end)),
      coloured(source, row, Math.max(start, end), whole.length),
    );
    code.style.setProperty("--indentation", indentation);
    return codeRow(row + 1, code, row === line - 1, source.runs[row + 1]);
  };
  byId("filename").textContent = source.name;
  sourceListing.show((line || 0) - 1, {
    count: source.lines.length || 1,
    keyOf: (row) => `${number} ${row} ${isMarked(row) && [line, endLine, column, endColumn]}`,
    makeRow,
    choose: (row, event) => goToRun(source.runs[row + 1], event.shiftKey),
  });
}

function showBytecode(block, current) {
  const makeRow = (index) => {
    const { name, argument, operand, line } = instructionOf(block, index);
    const code = element("code", `${name} `, element("span.operand", operand || `${argument ?? ""}`));
    const row = codeRow(2 * index, code, index === current, block.runs[index]);
    row.classList.toggle("starts-line", index > 0 && line !== instructionOf(block, index - 1).line);
    return row;
  };
  byId("block").textContent = block.name;
  bytecodeListing.show(current, {
    count: block.instructions.length,
    keyOf: (index) => `${block.number} ${index} ${index === current}`,
    makeRow,
    choose: (index, event) => goToRun(block.runs[index], event.shiftKey),
  });
}

function showCode() {
  // An end that no exception led to has no place, so it keeps the code of the last step.
  const { call, instruction } = timeline.place();
  const block = (call ?? steps[timeline.now - 1]?.call)?.block;
  if (!block) return;
  // An instruction that no source asked for is shown at the line of the next that has one.
  const following = block.instructions.find((row, index) => index >= instruction?.index && row[3][0]);
  const line = instruction?.line ?? following?.[3][0];
  showSource(block.source, instruction?.line ? instruction : { line, endLine: line, column: null });
  showBytecode(block, instruction?.index ?? -1);
}
