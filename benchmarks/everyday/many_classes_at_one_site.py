"""Attributes and methods of forty classes, all used in one place."""

class Node:
    weight = 1
    def __init__(self, n): self.n = n
    def cost(self): return self.n + self.weight
    @classmethod
    def kind(cls): return cls.weight

KINDS = [type(f"Kind{n}", (Node,), {"weight": n}) for n in range(40)]
NODES = [KINDS[n * 7 % 40](n) for n in range(1000)]

def run():
    total = 0
    for _ in range(60):
        for node in NODES:
            if isinstance(node, Node) and getattr(node, "skip", None) is None:
                total += node.cost() + node.kind()
    return total
