"""Landscapes kept out of all tuning. Run them to report on a finished design, never to choose one."""

import numpy as np
from landscape import Landscape, noise, rotate, stretch


def four_wells(u):
    """Himmelblau's function: four separate minima."""
    x, y = stretch(u, (-5, 5), (-5, 5))
    return -((x**2 + y - 11) ** 2) - (x + y**2 - 7) ** 2


def resonance(u):
    """The amplitude of a driven, damped oscillator, measured with 2% scatter."""
    frequency, damping, drive = stretch(u, (0.3, 2), (0.03, 0.4), (0.3, 1.5))
    return drive / np.hypot(1 - frequency**2, 2 * damping * frequency) * (1 + 0.02 * noise(u))


def epidemic(u):
    """The peak of an outbreak, which is zero below the threshold. Five of twelve parameters matter."""
    contacts, risk, days, immune, tracing = stretch(
        u[:, [1, 4, 6, 9, 10]], (4, 14), (0.03, 0.06), (4, 8), (0, 0.6), (0, 0.15)
    )
    growth = np.maximum(contacts * risk * days * (1 - immune) * (1 - tracing), 1)
    return (1 - immune) * (1 - (1 + np.log(growth)) / growth)


def banana(u):
    """A bent valley of good fits, rotated."""
    a, b, c, d = rotate(u, 3)
    return -(((b - 1.2 * a**2 + 0.15) / 0.16) ** 2) - (a / 0.6) ** 2 - (c / 0.5) ** 2 - 0.5 * d


def launcher(u):
    """Far enough and low enough, by speed, angle, number of boosters and shape."""
    speed, angle = stretch(u[:, :2], (20, 50), (0.2, 1.3))
    speed = speed * (1 + 0.12 * u[:, 2])
    drag = 1 + np.array([4e-4, 1e-4, 7e-4])[u[:, 3].astype(int)] * speed**2
    distance, height = speed**2 * np.sin(2 * angle) / 9.8, (speed * np.sin(angle)) ** 2 / 19.6
    return np.array([distance / drag / 70 - 1, 1 - height / np.sqrt(drag) / 35])


def narrow_window(u):
    """A rare yield: the middle product of two reactions in a row, less a cost of heating."""
    heat, time, catalyst = stretch(u, (0, 3), (0.1, 4), (0.2, 2))
    make, spoil = catalyst * np.exp(heat - 1), 0.03 * np.exp(1.6 * heat) * (1 + catalyst**2)
    return (1 - np.exp(-make * time)) * np.exp(-spoil * time) - 0.04 * time - 0.08 * catalyst


HELD_OUT = [
    Landscape("four_wells", 2, four_wells, share=0.14),
    Landscape("resonance", 3, resonance, share=0.22),
    Landscape("epidemic", 12, epidemic, share=0.25),
    Landscape("banana", 4, banana, share=0.12),
    Landscape("launcher", 4, launcher, integers={2: 3}, choices={3: 3}),
    Landscape("narrow_window", 3, narrow_window, share=0.0045),
]
