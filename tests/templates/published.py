"""Published results that the templates are checked against."""


def critical_radius(e, mu):
    """Circumbinary orbits are stable beyond this (Holman and Wiegert 1999, AJ 117, 621)."""
    return 1.60 + 5.10 * e - 2.22 * e**2 + 4.12 * mu - 4.27 * e * mu - 5.09 * mu**2 + 4.61 * e**2 * mu**2
