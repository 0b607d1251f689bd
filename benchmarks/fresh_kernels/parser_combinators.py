"""A parser of sums and products, built from closures."""


def one_of(characters):
    def parse(text, at):
        if at < len(text) and text[at] in characters:
            return text[at], at + 1
        return None

    return parse


def sequence(*parsers):
    def parse(text, at):
        values = []
        for parser in parsers:
            found = parser(text, at)
            if found is None:
                return None
            value, at = found
            values.append(value)
        return values, at

    return parse


def either(first, second):
    return lambda text, at: first(text, at) or second(text, at)


def mapped(parser, convert):
    def parse(text, at):
        found = parser(text, at)
        return found and (convert(found[0]), found[1])

    return parse


def folded(operand, sign, combine):
    more = sequence(one_of(sign), operand)

    def parse(text, at):
        found = operand(text, at)
        while found and (following := more(text, found[1])):
            found = combine(found[0], following[0][1]), following[1]
        return found

    return parse


bracketed = sequence(one_of("("), lambda text, at: expression(text, at), one_of(")"))
atom = either(mapped(one_of("0123456789"), int), mapped(bracketed, lambda parts: parts[1]))
expression = folded(folded(atom, "*", lambda a, b: a * b), "+", lambda a, b: a + b)
TEXTS = [f"({n % 10}+2)*3+4*({n % 7}+(6*7+{n % 3}))" for n in range(1500)]


def run():
    return sum(expression(text, 0)[0] for text in TEXTS)
