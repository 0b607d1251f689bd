import abc


class Plugin(abc.ABC):
    known, made = {}, 0

    def __init_subclass__(cls, name, **options):
        super().__init_subclass__(**options)
        Plugin.known[name] = cls

    def __init__(self):
        Plugin.made += 1

    @abc.abstractmethod
    def run(self): ...


class Loud(Plugin, name="loud"):
    def run(self):
        return "LOUD"


class Louder(Loud, name="louder"):
    __slots__ = ("mark",)

    def run(self):
        self.mark = "!"
        return super().run() + self.mark


for name, kind in Plugin.known.items():
    print(name, kind().run(), Plugin.made, isinstance(kind(), Loud))
