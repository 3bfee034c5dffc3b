"""What an imager counts: ions that take an electron from the hydrogen exosphere and fly straight to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .roelof import Array, harmonics, ion_flux

EARTH_RADIUS_CM = 6.371e8
EXOBASE = 1.08  # lines of sight run between these two distances from the Earth's centre
OUTER_EDGE = 10.0


def hydrogen_density(distance: Array) -> Array:
    """Per cm³: a fit to Rairden et al. (1986)."""
    density: Array = np.exp(10.692 - 4.4431 * np.log(np.maximum(distance / EXOBASE, 1)) ** 0.715831)
    return density


def cross_section(energy_kev: float) -> float:
    """Charge exchange of H⁺ on H, in cm² (Lindsay and Stebbings 2005)."""
    return (
        1e-16 * (4.15 - 0.531 * math.log(energy_kev)) ** 2 * math.pow(1 - math.exp(-67.3 / energy_kev), 4.5)
    )


@dataclass(frozen=True)
class Camera:
    distance: float = 8.0
    latitude: float = 60.0
    longitude: float = 0.0
    field: float = 120.0
    energy_kev: float = 30.0
    sensitivity: float = 1.5
    background: float = 1.0
    steps: int = 64

    def __post_init__(self) -> None:
        if not self.distance > EXOBASE:
            raise ValueError(f"the camera's distance must be above {EXOBASE} Earth radii")
        for name in ("field", "energy_kev", "sensitivity", "background", "steps"):
            if not getattr(self, name) > 0:
                raise ValueError(f"the camera's {name} must be above 0")

    def sight_lines(self, rows: int, columns: int) -> tuple[Array, Array]:
        """The camera's position, and a unit vector for each pixel, equally spaced in angle."""
        lat, lon = math.radians(self.latitude), math.radians(self.longitude)
        out = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
        right = np.array([-math.sin(lon), math.cos(lon), 0])
        up = np.cross(out, right)
        row, column = np.indices((rows, columns))[..., None]
        pitch = math.radians(self.field) / columns
        aside = pitch * ((column - (columns - 1) / 2) * right + ((rows - 1) / 2 - row) * up)
        angle = np.linalg.norm(aside, axis=-1, keepdims=True)
        return self.distance * out, np.sinc(angle / math.pi) * aside - np.cos(angle) * out


class View:
    """All of an image that does not depend on the ring current, worked out once."""

    def __init__(self, camera: Camera, rows: int, columns: int) -> None:
        origin, direction = camera.sight_lines(rows, columns)
        closest = -direction @ origin
        miss_squared = camera.distance**2 - closest**2
        half_chord = np.sqrt(np.maximum(OUTER_EDGE**2 - miss_squared, 0))
        blocked = (miss_squared < EXOBASE**2) & (closest > 0)
        near = np.maximum(closest - half_chord, 0)
        far = closest + np.where(blocked, -np.sqrt(np.maximum(EXOBASE**2 - miss_squared, 0)), half_chord)
        far = np.maximum(far, near)

        # Steps are shortest at the lowest point, where hydrogen is densest.
        lowest, scale = np.clip(closest, near, far)[..., None], 0.5
        start, end = (
            np.arcsinh((near[..., None] - lowest) / scale),
            np.arcsinh((far[..., None] - lowest) / scale),
        )
        stretch = start + (end - start) * (np.arange(camera.steps) + 0.5) / camera.steps
        length = scale * np.cosh(stretch) * (end - start) / camera.steps * EARTH_RADIUS_CM
        place = origin + (lowest + scale * np.sinh(stretch))[..., None] * direction[:, :, None]

        distance = np.linalg.norm(place, axis=-1)
        self.shell = (distance**3 / np.maximum(distance**2 - place[..., 2] ** 2, 1e-9)).ravel()
        self.waves = harmonics(np.arctan2(place[..., 1], place[..., 0]).ravel())
        self.weight = (
            camera.sensitivity * cross_section(camera.energy_kev) * hydrogen_density(distance) * length
        )
        self.background = camera.background

    def counts(self, ring: Mapping[str, float]) -> Array:
        """The expected counts in each pixel."""
        flux = ion_flux(ring, self.shell, self.waves).reshape(self.weight.shape)
        image: Array = np.einsum("rcs,rcs->rc", self.weight, flux) + self.background
        return image
