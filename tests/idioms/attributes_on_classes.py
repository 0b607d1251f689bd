class Config:
    pass


class Singleton:
    _instance = None

    def __new__(cls):
        if cls._instance is None:
            cls._instance = super().__new__(cls)
            cls._instance.uses = 0
        return cls._instance


class Record(dict):
    __getattr__ = dict.__getitem__
    __setattr__ = dict.__setitem__


Config.rounds, record = 0, Record(total=0)
for number in range(3):
    Config.rounds += 1
    Singleton().uses += 1
    record.total += number
    print(Config.rounds, Singleton().uses, record)
