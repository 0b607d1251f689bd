"""A module of the user's own, beside the scripts."""

SETTINGS, VOCABULARY = {"scale": 1}, {}
calls = 0


class Registry:
    names = []


def configure(**settings):
    SETTINGS.update(settings)


def scaled(number):
    global calls
    calls += 1
    return number * SETTINGS["scale"]


def token(word):
    return VOCABULARY.setdefault(word, len(VOCABULARY))
