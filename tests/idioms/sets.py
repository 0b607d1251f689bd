pending, total = {8, 1, 40, 17, 3, 24}, []
pending.discard(8)
for number in pending:
    total.append(number)
words = {"north", "south", "east"}
for word in words:
    total.append(len(word))
print(sorted(total[:5]), sorted(total[5:]))
