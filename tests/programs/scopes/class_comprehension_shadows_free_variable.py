# A captured variable of a comprehension is apart from the class's free variable of that name.
# requires: 3.14
def orchard(fruit):
    class Row:
        before = fruit
        pickers = [lambda: fruit for fruit in range(3)]
        after = fruit
        nested = [[lambda: fruit for fruit in "ab"] for _ in range(2)]
        def method(self):
            return fruit
    return Row, fruit

Row, fruit = orchard("pear")
print(fruit, Row.before, Row.after, Row().method())
print([pick() for pick in Row.pickers])
print([[pick() for pick in row] for row in Row.nested])
