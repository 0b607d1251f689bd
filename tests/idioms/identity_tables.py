class Node:
    pass


nodes = [Node() for _ in range(3)]
numbers, seen = {node: number for number, node in enumerate(nodes)}, set()
for node in nodes * 2:
    print(numbers[node], node in seen)
    seen.add(node)
