"""The shapes of programs for the native tier, where they differ from those in `grammar`.

They favour what native code does by itself. Calls of the host are rare, as a function that makes
one is not inlined, and nothing is held in a register over one.
"""

from tools.fuzz import grammar
from tools.fuzz.grammar import each, words

TABLES = dict(grammar.TABLES)

TABLES["extreme"] = grammar.TABLES["number"]
TABLES["number"] = [
    *words("1 2 3 5 7 -1 -2 300 1000 -4000", 3),
    *words("0.5 1.5 -2.25", 2),
    *each("$extreme", weight=6),
]
TABLES["start"] = [(14, "", "$number"), (1, "", "Witness($serial)")]
TABLES["odd"] = [
    *each("$extreme", weight=8),
    *each("Witness($serial)", weight=3),
    *each("V($serial)", "Whole($small)", "1e999 - 1e999", "True", "None", "-2 ** 63"),
]
TABLES["modulus"] = words("7 1009 -1009 1073741827 4611686018427387847 18446744073709551629")
TABLES["operator"] = [*words("+ -", 12), *words("% // /", 0.7), *words("& | ^", 0.3)]
TABLES["rare"] = each("turn == $moment", "turn > $moment", "turn % 8 == 7")

TABLES["atom"] = [
    *each("$read", weight=30),
    *each("$number", weight=10),
    *each("turn", weight=3),
    *each("$object.$field", weight=6, needs="fields"),
    *each("self.$field", weight=25, needs="fields self"),
    *each("$list[$index]", weight=3),
]

TABLES["compound"] = [
    *each("($value$wrap$operator $value)", weight=24),
    *each("($value * $value % $modulus)", "($value % $modulus * $extreme)", weight=2),
    *each("($value * $small)", "($value // $number)", "($value % $number)", "($value / $number)"),
    *each("(int($value) << $small)", "(turn << $small * 9)", "(turn * $extreme)", weight=0.5),
    *each(
        "(int($read) >> $small)", "(~$read)", "($value % 9) ** 2", "sqrt(abs($value))", weight=0.4
    ),
    *each("(-$value)", "(+$value)", "(not $value)", "abs($value)", "($value and $value)"),
    *each("min($value, $value)", "max($value, $value)", "($value or $value)", "len($items)"),
    *each("($test)", "($value if $test else $value)", "($odd if $rare else $value)", weight=2.5),
    *each("[$value, $value][$index]", "($value, $value)[$value > 0]", "$list[turn % 3]"),
    *each("table.get($index, $value)", "table[$index]", "int($value)", "float($value)", weight=0.6),
    *each("round($value)", "sum($items)", "sum($comprehension)", "($value).real", weight=0.3),
    *each("(stack() if $rare else $value)", "log($value)", "(-alarm or $value)", weight=0.3),
    *each("($READ + (poke('$READ', $odd) if $rare else 0) + $READ)", weight=0.3),
    *each("$consumer($comprehension)", "$consumer($plain_comprehension)", weight=1.5),
    *each("len(set($plain_comprehension))", "tuple($plain_comprehension)[-1]", weight=0.5),
    *each("counted($value)", "gather($value, $value, k=$value)", "gather($read)", weight=0.7),
    *each("both(*($value, $value))[1]", "last(*$items)", "last($value, $value, $value)"),
    *each("Point($value, $value).n", "partial(both, $value)($value)[0]", weight=0.7),
    *each("adder($value)($value)", "tally($index, $value)", weight=0.7),
    *each("len($word)", "len(log($word))", "{'n': $value, 'm': $value}['m']", weight=1.2),
    *each("{$key_value: $value, $key_value: $read}.get(1, 0)", "record($value, $read)['n']"),
    *each("($value * 2**70 % 1009)", "$foreign[$index]", weight=0.7),
    *each("$call", weight=26, needs="callee"),
    *each("$lambda_call", weight=0.7),
    *each("sum($generator_call)", "next($generator_call, $value)", weight=2, needs="generator"),
    *each("$object.low($value)", "$object.low(a=$value)", "$object.w", weight=2, needs="low"),
    *each("$object($value)", "$object[$value]", "($object + $value)", needs="low"),
    *each("($object < $object)", "getattr($object, '$field', $value)", weight=0.7, needs="low"),
    *each("(-$object)", needs="low"),
    *each("$owner.z", "Base.low($object, $value)", weight=0.5, needs="low"),
    *each("$object.high($value, $value)", "$object.high($value)", weight=2, needs="high"),
    *each("$class_name($value).$field", "(Pair($value) + Pair($value)).n", needs="high"),
    *each("self.low($value)", "super().low($value)", weight=4, needs="low self"),
    *each("($WRITE := $value)", "($WRITE $operator ($WRITE := $value))", needs="walrus"),
    *each("(($WRITE := $value) is $WRITE)", "($WRITE, ($WRITE := $value))[0]", needs="walrus"),
]

TABLES["word"] = [
    *each("'ab'", "'\xe9'", "''", "label", "label", "('a', 'b', 'ab')[turn % 3]", "f'{turn}'"),
    *each("f'{$read}:{label!s}'", "f'{turn * 999}{label!r}{$atom:>4}'", "'%s=%r' % (label, $atom)"),
    *each("($word + $word)", "tag($word, $atom)", "label[::-1]", "label * 2", weight=1.5),
    *each("($odd if $rare else label)", "''.join(f'{item},' for item in $list)", weight=0.7),
]
TABLES["key_value"] = each("1", "turn % 3", "label", "$read")
TABLES["foreign"] = each("queue", "counts", "b'abc'", "($list + $list)", "(s if $rare else queue)")

TABLES["consumer"] = words("any all sum max min")
TABLES["plain_comprehension"] = [
    *each("item $operator $atom for item in $plain_items", "item for item in $plain_items"),
    *each("item $comparison $atom for item in $plain_items if item $comparison $atom"),
]
TABLES["plain_items"] = each("$list", "($value, $atom)", "range(turn % 4)", "range(300, 0, -99)")

TABLES["test"] = [
    *each("$value $comparison $value", weight=8),
    *each("$value", "$read $comparison $number", "$rare", weight=2),
    *each("$value is $value", "$read is $read", "id($read) == id($read)", "$read is not None"),
    *each("($READ + 0) is $READ", "max($READ, $value) is $READ", "abs($READ) is $READ", weight=0.5),
    *each("$value $comparison $value $comparison $value", "not $value", "$value in $items"),
    *each("($test) and ($test)", "($test) or ($test)", "$value * $value > $value"),
    *each("isinstance($value, $kind)", "type($value) is int", "$READ in [$READ]", weight=0.5),
    *each("isinstance($object, $class_name)", "hasattr($object, '$field')", weight=0.5),
    *each("$word $comparison $word", "$word in $word", weight=0.7),
    *each("$foreign", "$value in $foreign", weight=0.7),
    *each("($value, 1) $comparison ($read, 2)", "$list $comparison $items", weight=0.5),
    *each("$object < $object", "$object is $object", weight=0.5, needs="low"),
    *each("$object", "$value in $object", "$value not in $object", weight=0.5, needs="low"),
]

TABLES["items"] = [
    *each("$list", weight=5),
    *each("[$value, $value]", "($value, $value, $value)", "$list[1:]", "[$comprehension]"),
]

TABLES["iterable"] = [
    *each("range($small)", "$items", weight=5),
    *each("range(turn % 4)", "range(258, 254, -1)", "range(1073741822, 1073741826)"),
    *each("range(9223372036854775804, 9223372036854775807)", "table.values()", weight=0.4),
    *each("($comprehension)", "(s if $rare else (1, 2))", "map($key, $items)", weight=0.7),
    *each("Countdown($small)", "Countdown(turn % 4)", weight=2),
    *each("$generator_call", weight=20, needs="generator"),
]

TABLES["target"] = [
    *each("$write", weight=10),
    *each("$list[$index]", "table[$index]"),
    *each("queue[$index]", "counts[$index]", weight=0.4),
    *each("$object.$field", weight=3, needs="fields"),
    *each("$object.w", "$object[$value]", weight=0.8, needs="low"),
    *each("self.$field", weight=10, needs="fields self"),
]

TABLES["simple"] = [
    *each("$target = $value", "$target $operator= $value", weight=14),
    *each("$value", "$target = $read", "$target = $target = $value", weight=2),
    *each("$target, $target = $value, $value", "$WRITE, $OTHER = $OTHER, $WRITE + $OTHER"),
    *each("$WRITE, $OTHER = $OTHER, $WRITE", "$target, $target, $target = $list"),
    # A number that something else holds must not be overwritten.
    *each("kept.append($value)", "kept.append($WRITE)\n$WRITE += $number", weight=2),
    *each("$OTHER = $TARGET\n$TARGET += $number\nkept.append(($OTHER, $OTHER is $TARGET))"),
    *each("$target = Witness($serial)", "if $rare: $target = $odd", weight=1.5),
    *each("if $rare: stack()", "if $rare: raise $error($value)", "log($value)"),
    *each("if $rare: del $write", "if $rare: -alarm", "if $rare: later($thunk)", weight=0.3),
    *each("if len($LIST) < 6: $LIST.append($value)", "if $rare: $list.pop()", weight=0.5),
    *each("q = Pair($value)\nr = ref(q, gone)\n$target = q.n\nq = 0\nkept.append(r())", weight=0.7),
    *each("if $test: return $value", weight=3, needs="return"),
    *each("if $test: break", "if $test: continue", weight=2, needs="loop"),
    *each("yield $value", "$target = (yield $value) or 0", weight=8, needs="yield"),
    *each("$target = yield from $generator_call", weight=6, needs="yield generator"),
    *each("yield from $items", "yield from relay($items)", needs="yield"),
    *each("$WRITE, $OTHER = both($OTHER, $value)", "$target, $target = both($value, $read)"),
    *each("$WRITE, $OTHER = divmod($WRITE, $small)", "$target, $target = divmod($value, $number)"),
    *each("mark = $word\nkept.append(mark)\nmark += $word\nmark += mark\nlog(mark)", weight=1.5),
    *each("$target = $call", "kept.append($call)", weight=8, needs="callee"),
    *each("if $rare:\n    $function_change", weight=0.5, needs="function"),
    *each("drive($generator_call, '$moves')", needs="generator"),
]

TABLES["statement"] = [
    *each("$simple", weight=30),
    *each("if $test:$block", "if $test:$block\nelse:$block", weight=2),
    *each("for $target in $iterable:$loop", weight=5, needs="repeat"),
    *each("$COUNTER = 0\nwhile $COUNTER < 4:\n    $COUNTER += 1$loop", needs="repeat"),
    *each("try:$block\nexcept $caught:$handler", "try:$block\nfinally:$block", weight=0.7),
    *each("with Manager($value):$block", weight=0.3),
    *each("with Pair($value) as $target:$block", "with Pair($value):$block", weight=0.6),
]

TABLES["decorator"] = [*each("", weight=5), *each("@forward\n"), (0.3, "", "@forward\n@forward\n")]

TABLES["change"] = [
    *each("$write = $odd", weight=5),
    *each("$list[$index] = $odd", "$object.$field = $odd", "globals()['$read'] = $odd", weight=2),
    *each("$function_change", weight=6, needs="function"),
    *each("$object_change", weight=6),
    *each("$global_change", "globals().update(o=p, p=o)", "stack()", "poke('$read', $odd)"),
    *each("Base.w = property($hook)", "Base.__lt__ = $hook", "Pair.__add__ = $hook", weight=0.4),
    *each("Base.__bool__ = $hook", "Base.__setitem__ = $hook", "counted.calls = $odd", weight=0.4),
    *each("Pair.__enter__ = $hook", "Pair.__exit__ = $hook", weight=0.4),
    *each("Base.$method.__code__ = $replacement.__code__", weight=2),
]
TABLES["method"] = words("low __init__ __add__ __getitem__ __setitem__ __contains__ w.fget w.fset")

TABLES["member"] = [
    *each("$low_method", "$high_method", "    pass", weight=2),
    *each("    __slots__ = ('x',)", "    y = property(lambda self: self.x, $hook)"),
    *each("    def __init__(self, a): self.y = self.x = a"),
]

PRELUDE = """\
a, b, c, d, e, f = $number, $number, $number, 4, 5, 6
s, t, table = [1, $number, 3], [$number, 2.5, 1000], {0: 1, 1: $number, -1: 2, 2: 0, -3: 5}
turn, kept = 0, []
label, queue, counts = 'a', deque([1, $number, 3]), defaultdict(lambda: $odd)
def tag(word, n): return f'<{word}{n}>' + word
def record(n, m): return {'n': n, 'm': m}
def forward(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
def adder(n, step=$number): return lambda m, step=step: n + m + step
def both(n, m): return m, n + 1
def tally(key, n):
    table[key] = n
    return table[0]
def relay(items): return (yield from (item for item in items))
def counted(n):
    counted.calls += 1
    return n + counted.calls
counted.calls = 0
def gather(*rest, **named): return rest[-1] + named.get('k', 0)
@forward
def last(n, m, k):
    for n in (m, k): pass
    return n
class Countdown:
    def __init__(self, n): self.n = n
    def __iter__(self): return self
    def __next__(self):
        if self.n < 1: raise StopIteration
        self.n -= 1
        return $odd if $rare else self.n * $number
class Point:
    __slots__ = 'n', 'm'
    def __init__(self, n, m): self.n, self.m = n, m
class Pair:
    def __enter__(self): return self.n
    def __exit__(self, kind, error, traceback): return $rare
    def __init__(self, n): self.n = n
    def __add__(self, other): return Pair(self.n + other.n)
class Base:
    z = 9
    def __init__(self, a):
        self.x = a
        self.y = $number
    def __add__(self, a): return NotImplemented if $rare else $field_value
    def __getitem__(self, a): return $field_value
    def __call__(self, a): return $field_value
    def __lt__(self, other): return self.x < other.y
    def __neg__(self): return -self.x
    def __bool__(self): return $odd if $rare else self.x < self.y
    def __contains__(self, a): return $odd if $rare else a < $field_value
    def __setitem__(self, a, b):
        self.y = b
        if $rare: return $odd
    w = property(lambda self: $field_value)
    @w.setter
    def w(self, a):
        self.x = a
        if $rare: return $odd
$low_method
$high_method
class Left(Base):
$member
class Right(Base):
$member
o, p = $class_name(1), $class_name(2)
"""
