"""A persistent balanced tree, made of tuples by small pure functions."""


def height(tree):
    return tree[3] if tree else 0


def node(left, key, right):
    return left, key, right, max(height(left), height(right)) + 1


def rotate_left(left, key, right):
    return node(node(left, key, right[0]), right[1], right[2])


def rotate_right(left, key, right):
    return node(left[0], left[1], node(left[2], key, right))


def balance(left, key, right):
    lean = height(left) - height(right)
    if lean > 1:
        if height(left[0]) < height(left[2]):
            left = rotate_left(*left[:3])
        return rotate_right(left, key, right)
    if lean < -1:
        if height(right[2]) < height(right[0]):
            right = rotate_right(*right[:3])
        return rotate_left(left, key, right)
    return node(left, key, right)


def insert(tree, new):
    if tree is None:
        return node(None, new, None)
    left, key, right, _ = tree
    if new < key:
        return balance(insert(left, new), key, right)
    return balance(left, key, insert(right, new))


def fold(combine, value, tree):
    if tree is None:
        return value
    return fold(combine, combine(fold(combine, value, tree[0]), tree[1]), tree[2])


def run():
    tree = None
    for n in range(4000):
        tree = insert(tree, n * 7919 % 10_007)
    return height(tree), fold(lambda digest, key: (digest * 31 + key) % 1_000_003, 0, tree)
