// The panes for how a call's arguments were bound, and for the output.
"use strict";

/** How many pieces of output are in the document at once. */
const OUTPUT_PIECES = 200;

function bindingRow(cells, isAtFault) {
  return element(isAtFault ? "tr.error" : "tr", cells.map((cell) => element("td", text(cell))));
}

function showBinding() {
  const { refusal, raised } = steps[timeline.ending?.step ?? timeline.now];
  const candidates = [startedTurn()?.call, timeline.place().call];
  const { binding, rejected = [] } = refusal ?? candidates.find((one) => one?.block.is_function) ?? {};
  byId("callee").textContent = binding ? `${text(binding[0])}()` : "";
  // The host complains of an argument that is left over before it looks for any that are missing.
  const rows = [
    ...(binding?.[1] ?? []).map((cells) => bindingRow(cells, !cells[1] && !rejected.length)),
    ...rejected.map((cells) => bindingRow(cells, true)),
  ];
  const headings = element("tr", ["parameter", "value", "from"].map((one) => element("th", one)));
  const nothing = binding ? "It has no parameters." : "A call's arguments will be shown here.";
  const pane = byId("binding");
  pane.replaceChildren(element(
    "div",
    rows.length ? element("table", headings, rows) : element("p.quiet", nothing),
    refusal && raised && element("p.error", raised.exception.text),
  ));
  if (pane.querySelector("tr.error")) reveal(pane, pane.querySelector("tr.error"), 4);
}

/** What the output says before each kind of exception. It leaves out those that are only signals. */
const EXCEPTION_LABELS = { fatal: "uncaught", caught: "caught", exit: "exit" };

function exceptionPiece(exception) {
  const link = stepLink(exception.step, element("small", EXCEPTION_LABELS[exception.kind]), " ", exception.text);
  link.classList.add("exception", exception.kind);
  return link;
}

/** Output and exceptions in order, each as its step and a way to make its element. */
const log = [
  ...record.output.map(([step, stream, words]) => [step, () => element(`span.${stream}`, words)]),
  ...exceptions.filter(({ kind }) => kind in EXCEPTION_LABELS).map((one) => [one.step, () => exceptionPiece(one)]),
].sort(([one], [other]) => one - other);
let shownPieces = 0;

function showOutput() {
  const count = timeline.now === lastStep ? log.length : countWhile(log, ([step]) => step < timeline.now);
  if (count === shownPieces) return;
  shownPieces = count;
  const pane = byId("output");
  pane.replaceChildren(...log.slice(Math.max(0, count - OUTPUT_PIECES), count).map(([, make]) => make()));
  if (count > OUTPUT_PIECES) pane.prepend(element("span.quiet", "… step back for earlier output\n"));
  pane.scrollTop = pane.scrollHeight;
}
