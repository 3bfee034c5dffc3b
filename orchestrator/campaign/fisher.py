"""Fisher's method: -Σ ln p over m independent tests has a gamma distribution of shape m."""

import math

SMALLEST = math.ulp(0.0)  # stands in for a p-value that has underflowed to zero


def surprise(*p_values: float) -> float:
    """-Σ ln p, which still points towards the region where the combined p-value is flat at zero."""
    if not all(0 <= p <= 1 for p in p_values):
        raise ValueError("a p-value lies between 0 and 1")
    return -sum(math.log(max(p, SMALLEST)) for p in p_values)


def fisher(*p_values: float) -> float:
    """The combined p-value."""
    total = surprise(*p_values)
    if not total:
        return 1.0
    terms = (k * math.log(total) - total - math.lgamma(k + 1) for k in range(len(p_values)))
    return min(sum(map(math.exp, terms)), 1.0)
