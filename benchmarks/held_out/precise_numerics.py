"""mpmath integrates, finds roots and solves equations to forty digits."""

import mpmath
from mpmath import mp

mp.dps = 40


def run():
    areas = [mp.quad(lambda x: mp.exp(-x * x) * mp.cos(n * x), [0, 2]) for n in range(4)]
    roots = mp.polyroots([1, -3, 0, 7, 2, -5, 1])
    solution = mp.lu_solve(mp.hilbert(14), mp.ones(14, 1))
    values = [mp.gamma(mp.mpf(n) / 7) + mp.besselj(2, n) for n in range(1, 60)]
    return mpmath.nstr([*areas, *roots, *solution, *values], 30)
