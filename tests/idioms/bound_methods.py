import collections
import operator

items, table, queue = [], {}, collections.deque()
add, put, push = items.append, table.setdefault, queue.append
text, second = "{}!".format, operator.itemgetter(1)
layers = collections.ChainMap({}, table)
wrapped = collections.UserList()
for number in range(3):
    add(number), put(number, items), push(text(number)), wrapped.append(number)
    print(items, table[0] is items, queue, second((0, len(layers))), wrapped)
