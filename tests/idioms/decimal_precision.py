import decimal
from decimal import Decimal

decimal.getcontext().prec = 5
for divisor in (3, 7):
    with decimal.localcontext() as context:
        context.prec = 2
        print(Decimal(1) / divisor)
    print(Decimal(1) / divisor)
