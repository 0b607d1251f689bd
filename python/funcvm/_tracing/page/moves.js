// Where each kind of move leads from the current step. A direction is 1 or -1.
"use strict";

/** For each kind of move, whether it stops at a step, given the step that it started from. */
const stopsAt = {
  instruction: () => true,
  line: (step) => steps[step].startsLine || steps[step].turn !== steps[step - 1].turn,
  call: (step) => step === steps[step].turn.first || step === steps[step].turn.last,
  over: (step, from) => (
    (steps[step].call === from.call && steps[step].startsLine) || stopsAt.out(step, from)
  ),
  out: (step, from) => steps[step].depth < from.depth,
};

function neighbour(kind, direction) {
  // The end is in no call, so the way back from it is into the last.
  if (!steps[timeline.now].call) return timeline.now + direction;
  let step = timeline.now + direction;
  while (step > 0 && step < lastStep && !stopsAt[kind](step, steps[timeline.now])) step += direction;
  return step;
}

/** The next of some steps in a direction. After the last comes the first again. */
function nearestRun(runs, direction) {
  const earlier = countWhile(runs, (step) => step < timeline.now + (direction > 0));
  return direction > 0 ? runs[earlier % runs.length] : runs.at(earlier - 1);
}
