"""The steps from line to line that a code object can take: what a tracer can see of it."""

import dis
import sys

import funcvm

ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
# No line starts at these.
UNSEEN = ("END_FOR", "END_SEND", "END_ASYNC_FOR", "CLEANUP_THROW")


def line_steps(code):
    is_ours = type(code) is funcvm.Code
    listing = list((funcvm if is_ours else dis).get_instructions(code))
    index = {each.offset: number for number, each in enumerate(listing)}

    def successors(number):
        each = listing[number]
        if each.opname not in ENDS + ALWAYS_JUMPS:
            yield number + 1
        if "JUMP" in each.opname or each.opname in ("FOR_ITER", "SEND"):
            # 3.13 leaves a loop past a POP_TOP too.
            skips = each.opname == "FOR_ITER" and not is_ours and sys.version_info[1] == 13
            yield index[each.argval] + 2 * skips

    def line(number):
        each = listing[number]
        return None if each.opname in UNSEEN else each.positions.lineno

    resumes = (number for number, each in enumerate(listing) if each.opname == "RESUME")
    start = next(number for number in resumes if line(number) is not None)
    steps = set()
    for number in filter(line, range(start + 1, len(listing))):
        waiting, seen = list(successors(number)), set()
        while waiting:
            if (following := waiting.pop()) not in seen:
                seen.add(following)
                if line(following) is None:
                    waiting += successors(following)
                elif line(following) != line(number):
                    steps.add((line(number), line(following)))
    return steps
