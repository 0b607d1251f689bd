import weakref


class Node:
    def __init__(self, name, parent=None):
        self.name, self.parent = name, parent and weakref.ref(parent)

    def greet(self):
        return self.name


root = Node("root")
child, proxy, method = Node("child", root), weakref.proxy(root), weakref.WeakMethod(root.greet)
table, members = weakref.WeakValueDictionary(root=root), weakref.WeakSet([root, child])
root.name = "renamed"
print(child.parent() is root, proxy.name, table["root"].name, len(members), method()())
del root
print(child.parent(), len(table), len(members), method())
