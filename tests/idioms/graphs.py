class Node:
    def __init__(self, name):
        self.name, self.neighbours = name, set()

    def __hash__(self):
        return hash(self.name)

    def __eq__(self, other):
        return self.name == other.name


nodes = [Node(name) for name in "abc"]
for one, other in zip(nodes, nodes[1:] + nodes):
    one.neighbours.add(other)
    other.neighbours.add(one)
for node in nodes:
    print(sorted(each.name for each in node.neighbours), Node("a") in node.neighbours)
