"""A stand-in for your simulator: how far a ball flies through air."""

import math
import sys
from pathlib import Path

GRAVITY = 9.81  # m/s²
DRAG = 0.005  # 1/m
STEP = 1e-3  # s


def distance(speed: float, angle: float) -> float:
    x = y = 0.0
    vx, vy = speed * math.cos(math.radians(angle)), speed * math.sin(math.radians(angle))
    while y >= 0:
        braking = DRAG * math.hypot(vx, vy)
        vx, vy = vx - braking * vx * STEP, vy - (braking * vy + GRAVITY) * STEP
        x, y = x + vx * STEP, y + vy * STEP
    return x


if __name__ == "__main__":
    deck = dict(line.replace(" ", "").split("=") for line in Path(sys.argv[1]).read_text().splitlines())
    print("distance =", distance(float(deck["speed"]), float(deck["angle"])))
