"""A search for colourings of a map, with helpers that share its state."""

SIZE = 11
BORDERS = {n: {(n + step) % SIZE for step in (-3, -1, 1, 3)} for n in range(SIZE)}


def count_colourings(colours):
    chosen, found = {}, 0

    def clashes(region, colour):
        return chosen.get(region) == colour

    def allowed(region, colour):
        for other in BORDERS[region]:
            if clashes(other, colour):
                return False
        return True

    def extend(region=0):
        nonlocal found
        if region == SIZE:
            found += 1
            return
        for colour in colours:
            if allowed(region, colour):
                chosen[region] = colour
                extend(region + 1)
                del chosen[region]

    extend()
    return found


def run():
    return count_colourings(("red", "green", "blue", "yellow"))
