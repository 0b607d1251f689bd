"""Two visitors walk a tree of expressions by double dispatch."""


class Number:
    def __init__(self, value):
        self.value = value

    def accept(self, visitor):
        return visitor.number(self)


class Negation:
    def __init__(self, operand):
        self.operand = operand

    def accept(self, visitor):
        return visitor.negation(self)


class Sum:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def accept(self, visitor):
        return visitor.sum(self)


class Evaluator:
    def number(self, node):
        return node.value

    def negation(self, node):
        return -node.operand.accept(self)

    def sum(self, node):
        return node.left.accept(self) + node.right.accept(self)


class Mirror:
    def number(self, node):
        return Number(node.value + 1)

    def negation(self, node):
        return Negation(node.operand.accept(self))

    def sum(self, node):
        return Sum(node.right.accept(self), node.left.accept(self))


def grow(depth, seed):
    if depth == 0:
        return Number(seed % 19)
    node = Sum(grow(depth - 1, seed * 3 + 1), grow(depth - 1, seed + 5))
    return Negation(node) if seed % 3 == 0 else node


def run():
    tree, values = grow(10, 1), []
    for _ in range(20):
        tree = tree.accept(Mirror())
        values.append(tree.accept(Evaluator()))
    return values
