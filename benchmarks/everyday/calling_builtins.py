"""Builtins and the methods of strings and dicts."""

WORDS = [f"Word-{n} " for n in range(300)]

def run():
    counts = {}
    for _ in range(120):
        for word in WORDS:
            key = word.strip().lower().split("-")[1]
            if isinstance(key, (str, bytes)) and not key.startswith("9"):
                counts[key] = max(counts.get(key, 0), min(int(key), len(word)), abs(-2))
    return sorted(counts.items())
