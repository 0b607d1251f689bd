"""The shapes that random programs are made of.

A rule is a weight, what it needs of its surroundings, and a template. `$name` in a template stands
for another table here or for a method of `Writer`. A name in capitals is chosen once for its
template. What the programs call without defining it is in `world`.

Every program ends, and its data stays small, because each name holds one kind of thing: `a` to `f`
numbers, `s` and `t` lists of them, `table` a dict, `o` and `p` instances, `it` an iterator,
`u` and `w` strings, `k` keywords.
"""

import sys

Rule = tuple[float, str, str]


def each(*templates: str, weight: float = 1, needs: str = "") -> list[Rule]:
    return [(weight, needs, template) for template in templates]


def words(text: str, weight: float = 1) -> list[Rule]:
    return each(*text.split(), weight=weight)


TABLES: dict[str, list[Rule]] = {}

TABLES["number"] = [
    *words("0 1 2 3 5 7 -1 -2", 8),
    *words("-5 -6 255 256 257 1000 1024 1025 True False 0.5 1.5 -2.25 3.0", 2),
    *words("0.0 -0.0 1e308 5e-324 1e999 9007199254740992.0 9007199254740993", 0.5),
    *(
        (0.4, "", str(sign * 2**power + offset))
        for power in (15, 30, 31, 32, 60, 62, 63, 64)
        for sign in (1, -1)
        for offset in (-1, 0, 1)
    ),
]
TABLES["start"] = [(4, "", "$number"), (1, "", "V($serial)")]
TABLES["small"] = words("1 2 3 5 7")
TABLES["index"] = words("0 0 0 1 1 -1 -1 2 -3 True")
TABLES["operator"] = [*words("+ -", 10), *words("% // /", 1.5), *words("& | ^", 0.7)]
TABLES["comparison"] = words("< <= == != > >=")
TABLES["list"] = words("s t")
TABLES["object"] = words("o o p")
TABLES["field"] = words("x x x y y z")
TABLES["owner"] = words("Base Left Right type(o) type(p)")
TABLES["class_name"] = words("Base Left Right")
TABLES["error"] = words("ValueError KeyError ZeroDivisionError TypeError StopIteration NameError")
TABLES["caught"] = [
    *each("$error", "($error, $error)", "ArithmeticError"),
    *each("Exception", weight=4),
]
TABLES["kind"] = each("int", "float", "V", "(bool, V)")
TABLES["text"] = each("'ab'", "'aé€'[$index]", "f'{$read}'", "str($small)", "('a' + str($small))")
TABLES["sum"] = each("Sum($value)", "Total($value)", "$value")
TABLES["wrap"] = [(6, "", " "), (1, "", "\n ")]

TABLES["atom"] = [
    *each("$read", weight=30),
    *each("$number", weight=14),
    *each("V($serial)", weight=4),
    *each("$object.$field", weight=6, needs="fields"),
    *each("self.$field", weight=20, needs="fields self"),
    *each("$list[$index]", weight=2),
    *each("None", "missing", weight=0.05),
]

TABLES["compound"] = [
    *each("($value$wrap$operator $value)", weight=24),
    *each("($value * $number)", "($value * $value % 1073741827)", weight=3),
    *each("($value << $small)", "($value >> $small)", "($value % 9) ** 2", weight=0.7),
    *each("(-$value)", "(+$value)", "(~$value)", "(not $value)"),
    *each("abs($value)", "next(it, $value)", weight=1.5, needs="shared"),
    *each("($test)", "($value if $test$wrap else $value)", weight=4),
    *each("($value and$wrap$value)", "($value or $value)", weight=2),
    *each("log($value)", "min($value,$wrap$value)", "len($items)", "sum($items)", weight=2),
    *each("[$value, $value][$index]", "($value, $value)[$value > 0]", "table.get($index, $value)"),
    *each("table[$index]", "{0: $value, **table, 1: $value}[1]"),
    *each("isinstance($value, $kind)", "len($text)", "($text == $text)", "eval('$read')"),
    *each("fail($error)", "line()", "len({int($value), 1, 2})", "float($value)", weight=0.4),
    *each("$call", weight=22, needs="callee"),
    *each("$lambda_call", weight=3),
    *each("max($items, key=$key, default=$value)", weight=0.7),
    # What an execution can pause in, by running its own versions of the host's builtins.
    *each("sum($lazy)", "sum($lazy, $value)", "any($lazy)", "all($lazy)", weight=0.5),
    *each(
        "min($lazy, default=$value)", "next(iter($lazy), $value)", "next(iter($lazy))", weight=0.4
    ),
    *each("($value in $lazy)", "first(0, *$lazy)", "len(dict(enumerate($lazy)))", weight=0.4),
    *each("len({*map(int, $lazy)})", "len(''.join(map(str, $lazy)))", weight=0.3),
    *each(
        "partial($key, $value)()", "cache($key)($small)", "reduce(max, $lazy, $value)", weight=0.4
    ),
    *each("sum([Sum($small), $value])", "max(Sum($small), Sum($small)).n", weight=0.3),
    *each(
        "ask($small)", "abs(Sum($small))", "len(f'{Sum($small)}')", "Sum($small).other", weight=0.6
    ),
    *each("$object.low($value)", "$object.low(a=$value)", weight=4, needs="low"),
    *each("$object.high($value, $value)", "$object.high($value)", weight=3, needs="high"),
    *each("$owner.low($value)", "$owner.$field", weight=0.3, needs="low"),
    *each("$owner.low($object, $value)", "getattr($object, '$field', $value)", needs="low"),
    *each("$object($value)", "$object[$value]", "($object + $value)", weight=0.6, needs="low"),
    *each("($sum $operator $sum)", "($sum $comparison $sum)", "(-Sum($small))", weight=0.7),
    *each("(not Sum($value))", "($value in Sum($value))", "Sum($value).twice", weight=0.4),
    *each("$class_name($value).$field", weight=2, needs="high"),
    *each("self.low($value)", "super().low($value)", weight=6, needs="low self"),
    # A variable changes while its old value waits to be used.
    *each("($WRITE := $value)", weight=3, needs="walrus"),
    *each(
        "($WRITE $operator ($WRITE := $value))",
        "(($WRITE := $value) $operator $WRITE)",
        "($WRITE + (($WRITE := $value) if $test else $value) - $WRITE)",
        "($WRITE $comparison ($WRITE := $value) $comparison $WRITE)",
        "first($WRITE, ($WRITE := $value), $WRITE)",
        "[$WRITE, $test and ($WRITE := $value), $WRITE][$index]",
        needs="walrus",
    ),
    *each("($READ + poke('$READ', $value) + $READ)", weight=0.5),
    *each(
        "($READ + poker.$READ)",
        "first($READ, poker['$READ'], poker + '$READ', poker < '$READ', '$READ' in poker)",
        weight=0.3,
    ),
    *each("(-alarm or $value)", weight=0.3),
    *each("((yield $value) or 0)", "($read + ((yield) or 1))", weight=4, needs="yield"),
    *each("((yield from iter($iterable)) or 0)", weight=2, needs="yield sync"),
    *each("(await pause($value))", weight=6, needs="await"),
    *each("(await $coroutine_call)", weight=6, needs="await coroutine"),
]

TABLES["test"] = [
    *each("$value $comparison $value", weight=8),
    *each("$value", "$read", "$read $comparison $number", weight=3),
    *each("$value $comparison $value $comparison $value", "not $value", "$value in $items"),
    *each("($test) and ($test)", "(($test) or$wrap($test))", "$read not in (1, 2.0, 257)"),
    *each("$read is $read", "$read is not None", "($READ $operator $small) is $READ"),
    *each("Sum($value)", "$sum $comparison $sum", weight=0.5),
    *each("isinstance($object, $class_name)", "($READ + 0) is $READ", weight=0.5),
]

TABLES["items"] = [
    *each("$list", weight=5),
    *each("[$value,$wrap$value]", "($value, $value, $value)", "[*$list[:2], $value]"),
    *each("$list[$index:]", "$list[::-1]", "[]", "list($iterable)", weight=0.5),
    *each("[$comprehension]", weight=3),
    *each("list($lazy)", "tuple($lazy)", "[*$lazy]", "sorted($lazy, key=$key)", weight=0.3),
    *each("tuple($comprehension)", "[*{$entries}.values()]", "[m() for m in [$closures]]"),
    *each("[m async for m in $stream_call]", weight=3, needs="await stream"),
]

TABLES["lazy"] = [
    *each("($comprehension)", "map($key, $iterable)", "$iterable", weight=3),
    *each("filter($key, $iterable)", "filter(None, $iterable)", "map(max, $iterable, $iterable)"),
    *each("map(max, zip($iterable, $iterable, strict=$test))", "map(sum, enumerate($iterable))"),
]

TABLES["iterable"] = [
    *each("range($small)", "$items", weight=5),
    *each("($comprehension)", "map($key, $items)", "table.values()", weight=0.7),
    *each("it", weight=0.5, needs="shared"),
    *each("Sum($small)", "Total($small)", weight=0.5),
    *each("range(1073741822, 1073741826)", "range(258, 254, -1)", weight=0.5),
    *each("range(9223372036854775806, 9223372036854775810)", weight=0.2),
    *each("$generator_call", weight=12, needs="generator"),
]

TABLES["target"] = [
    *each("$write", weight=10),
    *each("$list[$index]", "table[$index]"),
    *each("Sum($small).twice", "Sum($small)[$value]", weight=0.2),
    *each("$object.$field", weight=3, needs="fields"),
    *each("self.$field", weight=8, needs="fields self"),
]

TABLES["pattern"] = [
    *each("0 | 1 | -1", "int($write)", "float() as $write", "V(number=$write)", "True"),
    *each("[$write, *_]", "[_, 1 | 2]", "[]", "{0: $write}", "Base(x=$write)"),
]

TABLES["simple"] = [
    *each("$target = $value", weight=16),
    *each("$target $operator= $value", weight=10),
    *each("log($value)", "log($read, $read)", weight=6),
    *each("$value", "$write = V($serial)", "$write = $read", "$target *= $number", weight=2),
    *each("$target = $target = $value", "$target, $target = $value, $value", weight=2),
    *each("$WRITE, $OTHER = $OTHER, $WRITE", "$WRITE, $OTHER = $OTHER, $WRITE + $OTHER"),
    *each("$WRITE, $OTHER, $write = $OTHER, $read, $WRITE", "$WRITE, $WRITE = $value, $WRITE"),
    *each("$OTHER = $WRITE\n$WRITE += $number\nlog($WRITE, $OTHER, $WRITE is $OTHER)"),
    *each("$WRITE += ($WRITE := $value)", "$WRITE = $list[($WRITE := 0)] = $WRITE", needs="walrus"),
    *each("$target, *rest = $items", "$target, ($target, $target) = $value, $items", weight=0.5),
    *each("$target, *rest = $lazy", "$target, $target = $lazy", weight=0.4),
    *each("del $target", "assert $test, $value", weight=0.6),
    *each("del $WRITE\n$simple\n$WRITE = $value", weight=0.7),
    *each("if len($LIST) < 6: $LIST.append($value)", "$list[1:] = $value, $value"),
    *each("if $LIST: $LIST.pop()", "log($items)", "$list[:] = sorted($items, key=$key)[:6]"),
    *each("log(f'{$read} {$read!r:>{$small}} {$read=}')", "log('%s %r' % ($value, $value))"),
    # A string may grow in place, and a dict of keywords need not be copied, unless that shows.
    *each("u = w = $text\nu += $text\nw = u + w\nu = u + u\nu += $text\nlog(u, w, u is w)"),
    *each("k = {'$read': $value}\nlog(first(1, *$list) + $replacement(*$items, **k), k)"),
    *each("k = {'$read': $value}\nlog((lambda **k: k.clear())(**k), k)", weight=0.5),
    *each("-alarm", weight=0.7),
    *each("log(locals())", "peek()", "handling()", weight=0.7),
    *each("later($thunk)", "$write = V($serial, $thunk)", weight=0.7),
    *each("raise $error($value)", "raise $error from $error($value)", weight=0.3),
    *each("if $test: raise", weight=8, needs="handler"),
    *each("if $test: return $value", "return $value", "return $read", weight=1.5, needs="return"),
    *each("if $test: return", needs="leave"),
    *each("if $test: break", "if $test: continue", weight=4, needs="loop"),
    *each("break", "continue", needs="loop"),
    *each("yield $value", "$target = (yield $value) or 0", weight=8, needs="yield"),
    *each("$target = $call", weight=8, needs="callee"),
    *each("$function_change", weight=4, needs="function"),
    *each("$object_change", weight=5, needs="high"),
    *each("$global_change", weight=1.5),
    *each("drive($generator_call, '$moves')", weight=8, needs="generator"),
    *each("globals()['it'] = $generator_call", weight=2, needs="generator"),
    *each("drive($coroutine_call, '$moves')", weight=8, needs="coroutine"),
    *each("drive_stream($stream_call, '$moves')", weight=8, needs="stream"),
]

TABLES["global_change"] = [
    *each("globals()['$read'] = $value", "globals()[f'g{$serial}'] = 0", weight=3),
    *each("globals().update($read=$value)", "globals().pop('$read', None)"),
    *each("globals()['abs'] = $key", "globals().pop('abs', None)"),
    *each("__builtins__['abs'] = $key", "__builtins__['$read'] = $value"),
    *each("globals()['len'] = lambda _: 7", "globals().pop('len', None)"),
]

TABLES["function_change"] = [
    *each("$function.__defaults__ = $value, $value", "$function.__defaults__ = None", weight=2),
    *each("$function.__defaults__ = ($value,) * 6", "$function.__kwdefaults__ = None"),
    *each("$function.__kwdefaults__ = {'$read': $value, '$read': $value}"),
    *each("if $FUNCTION.__kwdefaults__: $FUNCTION.__kwdefaults__['$read'] = $value"),
    *each("$function.__code__ = $replacement.__code__", "$function.__qualname__ = 'renamed'"),
    *each("$FUNCTION.__code__ = $FUNCTION.__code__.replace(co_name='replaced')"),
    *each("set_cell($function, '$read', $value)", "set_cell($function, '$read')"),
    *each("describe($function)", "globals()['$function'] = $replacement"),
]

TABLES["object_change"] = [
    *each("$object.__class__ = $class_name", "$object.__dict__ = {'y': $value, 'x': $value}"),
    *each("$object.__dict__['$field'] = $value", "vars($object).pop('$field', None)"),
    *each("log(vars($object))", "vars($object).clear()", "del $owner.$field", weight=0.5),
    *each("for m in range(35): setattr($object, f'w{m}', m)", weight=0.3),
    *each("globals()['$object'] = $class_name($value)", "$owner.$field = $value", weight=2),
    *each("$owner.$field = property($hook, $hook)", "$owner.$field = property($hook)"),
    *each("$owner.$field = Getter($hook)", "$owner.$field = Setter($hook)"),
    *each("$owner.low = $hook", "$object.low = $hook", "vars($object).pop('low', None)"),
    *each("$owner.low = staticmethod($hook)", "$owner.low = classmethod($hook)", weight=0.5),
    *each("$owner.$field = classmethod($hook)", "$owner.$field = staticmethod($hook)", weight=0.3),
    *each("$owner.$special = $hook", "$owner.__getattr__ = $hook"),
    *each("$owner.__setattr__ = $hook", "$owner.__getattribute__ = watch", weight=0.3),
    *each("Right.__bases__ = (Left,)", "Right.__bases__ = (Base,)", "del Left.low", weight=0.4),
]
TABLES["special"] = words("__call__ __getitem__ __add__ __init__")

TABLES["statement"] = [
    *each("$simple", weight=36),
    *each("try:$block\nexcept Exception as error:\n    report(error)", weight=8),
    *each("if $test:$block", "if $test:$block\nelse:$block", weight=2),
    *each("if $test:$block\nelif $test:$block\nelse:$block", weight=0.5),
    *each("for $target in $iterable:$loop", weight=3, needs="repeat"),
    *each(
        "for $write in $iterable:$loop\nelse:$block",
        "for $write, $write in enumerate($iterable):$loop",
        "$COUNTER = 0\nwhile $COUNTER < 4:\n    $COUNTER += 1$loop",
        "$COUNTER = 4\nwhile ($COUNTER := $COUNTER - 1) and ($test):$loop\nelse:$block",
        "$COUNTER = 0\nwhile True:\n    $COUNTER += 1\n    if $COUNTER > 3: break$loop",
        weight=0.7,
        needs="repeat",
    ),
    *each("for i in range(24):$hot_loop", weight=3, needs="repeat"),
    *each("async for $write in $stream_call:$loop", weight=8, needs="repeat await stream"),
    *each("try:$block\nfinally:$block", weight=3),
    *each(
        "try:$risky\nexcept $caught:$handler",
        "try:$risky\nexcept $caught as error:$handler\nexcept Exception:$handler\nelse:$block",
        "try:$risky\nexcept $caught as error:\n    report(error)$handler\nfinally:$block",
        "try:$block\n    $jump\nfinally:$block",
        "try:$risky\nfinally:$block\n    $jump",
        "with $manager:$block\n    $jump",
        "with $manager as $target:$risky",
        "with $manager, $manager as $write:$block",
    ),
    *each("try:$risky\nexcept* $error:$sealed\nexcept* $caught as error:$sealed", weight=0.5),
    *each("async with $async_manager as $write:$risky\n    $jump", weight=4, needs="await"),
    *each(
        "match $subject:\n  case $pattern:$block\n  case $pattern if $test:$block",
        "match $subject:\n  case $pattern if $test:$block\n  case _:$block",
        weight=0.5,
        needs="fields",
    ),
    *each("$definition", weight=9, needs="define"),
    *each("$class_statement", weight=1, needs="define"),
]
TABLES["subject"] = each("$value", "$items", "table", "$object")
TABLES["async_manager"] = each("Manager($value)", "Manager($value, swallows=True)", "Guard($value)")
TABLES["manager"] = [*TABLES["async_manager"], *each("scope($value)")]
TABLES["trouble"] = [
    *each("$simple", "if $test: raise $error($value)", "$value + fail($error)", weight=2),
    *each("raise ExceptionGroup('group', [$error(1), $error(2)])", weight=0.5),
]
TABLES["jump"] = [
    *each("log($value)"),
    *each("return $value", "return $read", weight=2, needs="return"),
    *each("break", "continue", weight=4, needs="loop"),
]
TABLES["decorator"] = [
    *each("", weight=10),
    *each("@traced\n", "@forward\n", "@offset($value)\n", "@forward\n@traced\n"),
]

TABLES["type_parameters"] = [
    *each("", weight=12),
    *each("[T]", "[T: log(1), *Ts, **P]", weight=sys.version_info >= (3, 12)),
]

# What every program starts with. It is compiled with the rest, so these functions are the VM's too.
PRELUDE = """\
a, b, c, d, e, f = $number, $number, $number, 4, 5, 6
s, t, table, it = [1, $number, 3], [$number, 2.5, 1000], {0: 1, 1: $number, -1: 2}, iter((1, 2, 3))
def forward(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
def offset(amount):
    return lambda function: lambda *args, **kwargs: (log(amount), function(*args, **kwargs))[1]
class Guard(Manager):
    def __enter__(self): return self.value
    def __exit__(self, kind, error, traceback):
        return super().__exit__(kind, error, traceback) or kind is KeyError
@contextmanager
def scope(value):
    try: yield value
    except KeyError as error: report(error)
    finally: log('left')
class Sum:
    def __init__(self, n): self.n = n
    def __add__(self, other): return log(self.n) if other != 2 else NotImplemented
    def __rsub__(self, other): return log(self.n)
    def __lt__(self, other): return self.n if type(other) is Sum else NotImplemented
    def __eq__(self, other): return log(self.n) or NotImplemented
    def __neg__(self): return self.n
    def __abs__(self): return log(self.n)
    def __repr__(self): return 'Sum' * self.n
    def __getattr__(self, name): return self.n if name == 'other' else fail(AttributeError)
    def __bool__(self): return self.n > 1
    def __contains__(self, item): return item
    def __getitem__(self, key): return key
    def __setitem__(self, key, value): log(key, value)
    def __iter__(self): return self
    def __next__(self):
        if self.n < 1: raise StopIteration
        self.n -= 1
        return self.n
    twice = property(lambda self: self.n * 2, lambda self, value: log(value))
class Total(Sum):
    def __radd__(self, other): return log(self.n) or NotImplemented
    def __gt__(self, other): return log(self.n)
    def __iter__(self): yield self.n
class Base:
    z = 9
    def __init__(self, a):
        self.x = a
        self.y = $number
    __call__ = __getitem__ = __add__ = lambda self, a: a
$low_method
$high_method
class Left(Base):
$member
class Right(Base):
$member
o, p = $class_name(1), $class_name(2)
"""

TABLES["member"] = [
    *each("$low_method", "$high_method", "$low_method\n$high_method", weight=2),
    *each("    __slots__ = ('x',)", "    y = property($hook, $hook)", "    pass"),
    *each("    def __init__(self, a):\n        self.y = self.z = a\n        super().__init__(a)"),
]
