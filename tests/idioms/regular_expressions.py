import re

first = re.search(r"(?P<word>\w+) (\d+)", "- abc 12")
for match in re.finditer(r"(\w)(\d)", "a1 é2 c3"):
    print(match.groups(), match.span(), first["word"], first.end(2))
