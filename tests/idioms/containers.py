import bisect
import collections
import heapq

counts, groups = collections.Counter(), collections.defaultdict(lambda: [0])
window, order, heap, ranked = collections.deque(maxlen=2), collections.OrderedDict(), [], []
keys = groups.keys()
for word in "b a b c".split():
    counts[word] += 1
    groups[word].append(len(keys))
    window.append(word)
    order[word] = order.pop(word, 0) + 1
    heapq.heappush(heap, (-counts[word], word))
    bisect.insort(ranked, word)
for word, numbers in groups.items():
    groups["c"] = [*groups["c"], word]
    print(word, numbers)
for word in window:
    print(word, counts.most_common(1), [*order.items()], heap[0], ranked)
