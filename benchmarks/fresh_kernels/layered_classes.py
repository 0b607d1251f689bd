"""Constructors, properties and `super()` through a hierarchy with a mixin."""


class Item:
    def __init__(self, price, quantity=1):
        self._price = price
        self.quantity = quantity

    @property
    def price(self):
        return self._price

    def total(self):
        return self.price * self.quantity

    @staticmethod
    def share(amount, percent):
        return amount * percent // 100


class Taxed:
    def total(self):
        net = super().total()
        return net + self.share(net, 20)


class Discounted(Item):
    def __init__(self, price, percent, **options):
        super().__init__(price, **options)
        self.percent = percent

    @property
    def price(self):
        return self._price - self.share(self._price, self.percent)


class Offer(Taxed, Discounted):
    @classmethod
    def by_the_dozen(cls, price):
        return cls(price, 15, quantity=12)


def run():
    total = 0
    for price in range(12_000):
        basket = Item(price), Discounted(price, 5), Offer.by_the_dozen(price)
        for item in basket:
            total += item.total()
    return total
