import _helper
from _helper import VOCABULARY, Registry, token

_helper.configure(scale=10)
for number, word in enumerate("abca"):
    Registry.names.append(word)
    print(_helper.scaled(number), token(word))
print(VOCABULARY, _helper.calls, _helper.Registry.names, VOCABULARY is _helper.VOCABULARY)
