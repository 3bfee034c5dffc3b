"""Hold some of the ring current's parameters, fit the others to an image, and write result.json."""

import argparse
import json
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.ndimage import laplace
from scipy.optimize import least_squares

from .camera import Camera, View
from .roelof import LIMITS, Array

CAMPAIGN_FOLDER = Path(__file__).parent.parent
FIRST_GUESS = {
    "J0": 1.0,
    "k1": 0.5,
    "phi1": 180.0,
    "k2": 0.3,
    "L1": 4.0,
    "delta1": 0.7,
    "L2": 7.0,
    "delta2": 1.5,
    "L0": 2.0,
}
PHI2_GUESSES = (45.0, 135.0)  # from a single guess, the fit can settle with the second harmonic at zero


def read_image(path: Path) -> Array:
    """Counts, top row first. A pixel that is `nan` is left out of the fit."""
    image: Array
    if path.suffix.lower() == ".npy":
        image = np.load(path).astype(float)
    else:
        # Only "# " starts a comment, or a spreadsheet's #DIV/0! would silently take its row away.
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if not line.startswith("# ")]
        rows = [row for line in lines if (row := line.rstrip(",; \t"))]
        delimiter = next((mark for mark in ";\t," if mark in "".join(rows)), None)
        image = np.loadtxt(rows, delimiter=delimiter, comments=None, quotechar='"', ndmin=2)
    if image.ndim != 2 or min(image.shape) < 4:
        raise ValueError(
            f"an image needs at least 4 rows and 4 columns, and this has the shape {image.shape}"
        )
    if (image < 0).any() or np.isinf(image).any() or not (image > 0).any():
        raise ValueError(
            "pixels must be counts: finite, not negative, and not all zero. Mark bad pixels `nan`"
        )
    return image


def roughness(model: Array, image: Array) -> float:
    """How much `model` bends from pixel to pixel, over how much the image does with its noise."""
    bends = np.stack([laplace(model), laplace(image)])
    model_bend, image_bend = np.linalg.norm(bends[:, np.isfinite(bends[1])], axis=1)
    return float(model_bend / image_bend)


def invert(image: Array, view: View, held: Mapping[str, float]) -> dict[str, float]:
    """The best fit's misfit and roughness, and the fitted parameters."""
    free = [name for name in LIMITS if name not in held]
    seen = np.isfinite(image)

    def ring(values: Array) -> dict[str, float]:
        return dict(zip(free, map(float, values), strict=True)) | dict(held)

    def residuals(values: Array) -> Array:
        model = view.counts(ring(values))[seen]
        weighted: Array = (image[seen] - model) / np.sqrt(model)
        return weighted

    def fit(phi2: float) -> Array:
        guess = FIRST_GUESS | {"phi2": phi2}
        guess["J0"] = image[seen].sum() / (view.counts(guess | dict(held)) - view.background)[seen].sum()
        start = np.array([guess[name] for name in free])
        bounds = np.transpose([LIMITS[name] for name in free])
        return np.asarray(least_squares(residuals, start, bounds=bounds, x_scale=start, ftol=1e-3).x)

    fits = [fit(phi2) for phi2 in PHI2_GUESSES] if free else [np.empty(0)]
    misfit, best = min(
        ((np.mean(residuals(values) ** 2), ring(values)) for values in fits), key=lambda pair: pair[0]
    )
    fitted = {f"fitted_{name}": best[name] for name in free}
    return {"misfit": float(misfit), "roughness": roughness(view.counts(best), image), **fitted}


def read_deck(path: Path) -> tuple[Camera, dict[str, float]]:
    deck = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    held = deck.pop("set", {})
    camera = Camera(**deck.pop("camera", {}))
    if unknown := [*deck, *(name for name in held if name not in LIMITS)]:
        raise ValueError(f"{unknown[0]} is unknown. There is [camera], and [set] with {', '.join(LIMITS)}")
    return camera, held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deck", type=Path)
    parser.add_argument(
        "--image", type=Path, required=True, help="absolute, or relative to the campaign folder"
    )
    given = parser.parse_args()
    try:
        camera, held = read_deck(given.deck)
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"{given.deck}: {error}")
    try:
        image = read_image(CAMPAIGN_FOLDER / given.image)
    except (OSError, ValueError) as error:
        sys.exit(f"{given.image} is not a grid of counts (.npy, or text with one row a line): {error}")
    Path("result.json").write_text(json.dumps(invert(image, View(camera, *image.shape), held)))


if __name__ == "__main__":
    main()
