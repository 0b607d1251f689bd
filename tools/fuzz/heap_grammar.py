"""The shapes of programs that read and write the same few objects in many ways, and do little else.

Native code remembers what it has loaded, and borrows what it reads. Both must end when a store or
a release changes the object by another name. So nothing here calls the host between two accesses.

Each name holds one kind of thing: `a` and `b` numbers, `x` and `y` items, `s` and `t` lists of two
items, `o` and `p` instances, and `d` a dict. Their capitals are globals, and with `_` before them
they are cells.

Every program has the first rule of each table, which must make its expansion end.
"""

from tools.fuzz.grammar import Rule, each, words

TABLES: dict[str, list[Rule]] = {}

TABLES["index"] = words("0 1 0 1 -1 -2 turn&1")
TABLES["class_name"] = [*words("Plain", 4), *words("Slotted Opened Twin")]
TABLES["rare"] = each("turn == $moment", "turn > $moment", "turn % 8 == 7")
TABLES["test"] = each("turn & 1", "turn & 2", "$rare", "$item is $item", "$number > $number")

TABLES["item_variable"] = words("x y y y y")
TABLES["number_place"] = [*words("a b", 3), *words("A _a d[0]"), *each("$object.n", weight=4)]
TABLES["item_place"] = [
    *each("$item_variable", weight=6),
    *words("X _x d['k']", 3),
    *each("$object.item", "$list[$index]", "s[$index]", "o.item", weight=5),
]
TABLES["list_place"] = [*words("s t", 8), *words("S _s"), *each("$object.row", weight=2)]
TABLES["object_place"] = [*words("o p", 6), *words("O _o"), *each("$object.next")]

TABLES["number"] = [
    *each("$number_place", weight=8),
    *each("(turn + 1000)", "(turn * 0.5)", "7", "($number_place + turn) % 9999", "len($list)"),
    *each("($number_place + 0.25)", "($number_place - $number_place)"),
]
TABLES["item"] = [
    *each("$item_place", weight=14),
    *each("$number", weight=5),
    *each("[$number]", "($number, None)", "f'{turn}!'", "None", "($item if $test else $item)"),
    *each("(Witness(turn) if $rare else $item)", "Witness(turn)", weight=1.5),
    *each("$callee($list, $object, $item, $number)", weight=5, needs="callee"),
    *each("$collector($item, $item)", "$collector($item, k=$item)", weight=2),
    *each("$object.exchange($item)", "$object.held", "d.get('k')", "[$item, $item].pop()"),
]
TABLES["list"] = [*each("$list_place", weight=12), *each("[$item, $item]")]
TABLES["object"] = [*each("$object_place", weight=20), *each("$class_name(turn)")]
TABLES["collector"] = words("head passing forgetting")

TABLES["statement"] = [
    *each("$item_place = $item", weight=10),
    *each("$list[$index] = $number", "$object.item = $number", weight=6),
    *each("$number_place = $number", "$number_place += $number % 99", weight=3),
    *each("$list_place = $list", "$object_place = $object", "x = $item", "y = $item", weight=2),
    *each("x, y = $list", "y, x = $list", weight=6),
    *each("$item_place, $item_place = $list", "$item_place, $item_place = $item, $item"),
    *each("x, y = swapped($item, $item)", "$object.held = $item", "s, t = t, s", "o, p = p, o"),
    *each("t.append($item)\nx = t[-1]\ny = t.pop()", "x = s.pop()\ns.append(y)"),
    *each("for x in $list: $item_place = $item", "a = sum(1 for it in $list if it is x)"),
    *each("if $test: $item_place = $item", "if $test: $object_place = $object"),
    *each("if $test: $list_place = $list", "if $test: return $item", "kept.append($item)"),
    # The object that is stored in goes with the operands.
    *each("[$object].pop().item = $item", "[$item].append($item)", "[0, 1][$index] = $item"),
    *each("$object_place = sharing($object)", weight=0.5),
]

TABLES["forgetting"] = each(
    "rest = None", "named = item", "rest, named = swapped(item, 0)", "if $rare: rest = named = 0"
)

PRELUDE = """\
turn, kept = 0, []
class Fields:
    __slots__ = ()
    def __init__(self, n):
        self.n, self.item, self.row, self.next = n + 2000, [n], [n, n + 0.5], O
    def exchange(self, item):
        old, self.item = self.item, item
        return old
    held = property(lambda self: self.row[1], exchange)
class Plain(Fields): pass
class Slotted(Fields): __slots__ = 'n', 'item', 'row', 'next'
def Opened(n):
    instance = Plain(n)
    vars(instance)
    return instance
def sharing(owner):
    twin = Plain(0)
    if type(owner) is Plain: twin.__dict__ = owner.__dict__
    return twin
def Twin(n):
    owner = Plain(n)
    owner.next = twin = sharing(owner)
    twin.next = twin
    return owner
def swapped(x, y): return y, x
def head(*rest, **named): return rest[0]
def passing(*rest, **named): return head(*rest, **named)
def forgetting(item, *rest, **named):
    $forgetting
    return item
O = None
O = $class_name(1)
O.next, A, X, S, d = O, 5000, [0], [1, 2], {0: 0.5, 'k': [1]}
"""
