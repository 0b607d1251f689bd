"""A simulation whose arithmetic is in small methods and functions."""

from math import sqrt


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x=0.0, y=0.0):
        self.x, self.y = x, y

    def plus(self, other, scale=1.0):
        return Vector(self.x + other.x * scale, self.y + other.y * scale)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    def length(self):
        return sqrt(self.dot(self))


GRAVITY, UP = Vector(y=-9.8), Vector(y=1.0)


def clamp(value, low=0.0, high=1.0):
    return low if value < low else high if value > high else value


def reflect(velocity, normal):
    return velocity.plus(normal, -2 * velocity.dot(normal))


def advance(place, velocity, *, step):
    drag = clamp(velocity.length() * 0.01, high=0.2)
    velocity = velocity.plus(GRAVITY, step).plus(velocity, scale=-drag * step)
    if place.y < 0 and velocity.dot(UP) < 0:
        velocity = reflect(velocity, UP)
    return place.plus(velocity, step), velocity


def run():
    balls = [(Vector(0.0, 1.0 + n), Vector(n / 3)) for n in range(40)]
    for _ in range(500):
        balls = [advance(place, velocity, step=0.02) for place, velocity in balls]
    return sum(place.length() for place, _ in balls)
