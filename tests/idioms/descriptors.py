class Positive:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __get__(self, instance, owner=None):
        return self if instance is None else getattr(instance, self.name)

    def __set__(self, instance, value):
        setattr(instance, self.name, abs(value))


class Counting(type):
    made = 0

    def __call__(cls, *arguments):
        Counting.made += 1
        return super().__call__(*arguments)


class Account(metaclass=Counting):
    balance = Positive()

    def __init__(self, balance):
        self.balance = balance

    @property
    def doubled(self):
        return 2 * self.balance

    def __add__(self, other):
        return Account(self.balance + other.balance)


total = Account(0)
for amount in (-1, 2):
    total += Account(amount)
    print(total.doubled, Counting.made)
