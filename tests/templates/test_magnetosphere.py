import io
import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from scipy.integrate import quad

from job_templates.magnetosphere.ena import camera, invert, roelof
from job_templates.magnetosphere.ena.camera import Camera, View
from job_templates.magnetosphere.ena.synthesise import RING
from orchestrator.campaign.rule import Rule

BUNDLED = invert.CAMPAIGN_FOLDER / "synthetic-image.csv"
TRUTH = {name: RING[name] for name in ("L1", "k1", "phi1")}


def flux(shell, longitude):
    return roelof.ion_flux(RING, np.asarray(shell), roelof.harmonics(np.asarray(longitude)))


def test_published_values():
    assert camera.hydrogen_density(np.array(3.0)) == pytest.approx(483, rel=2e-3)
    assert camera.cross_section(30) * 1e16 == pytest.approx(3.32, rel=2e-3)


def test_the_three_pieces_of_the_radial_profile():
    L1, d1, L2, d2, L0 = (RING[name] for name in ("L1", "delta1", "L2", "delta2", "L0"))
    expected = [
        (2.5 - L1) ** 2 / (2 * d1**2),
        (5 - L1 - d1**2 / L0) / L0 + d1**2 / (2 * L0**2),
        (8 - L2) ** 2 / (2 * d2**2) + (L2 - L1) / L0 + (d2**2 - d1**2) / (2 * L0**2),
    ]
    assert -np.log(flux([2.5, 5, 8], np.zeros(3)) / flux(L1, 0)) == pytest.approx(expected)


@pytest.mark.parametrize("pixel", [(8, 10), (9, 9), (12, 6), (5, 12)])
def test_a_pixel_is_the_integral_along_its_line_of_sight(pixel):
    imager = Camera()
    origin, directions = imager.sight_lines(20, 20)
    along = np.linspace(0, 20, 200_001)
    distance = np.linalg.norm(origin + along[:, None] * directions[pixel], axis=1)
    end = along[np.argmax((distance < 1.08) | (distance > 10))]

    def emission(s):
        x, y, z = origin + s * directions[pixel]
        r = np.sqrt(x * x + y * y + z * z)
        return camera.hydrogen_density(r) * flux(r / np.cos(np.arcsin(z / r)) ** 2, np.arctan2(y, x))

    expected = quad(emission, 0, end, limit=200, epsrel=1e-5)[0] * 6.371e8 * camera.cross_section(30)
    counts = View(imager, 20, 20).counts(RING)[pixel] - imager.background
    assert counts == pytest.approx(imager.sensitivity * expected, rel=0.01, abs=0.005)


def test_from_above_noon_dusk_is_on_the_right_and_midnight_at_the_top():
    view = View(Camera(), 20, 20)
    dusk, midnight = (view.counts(RING | {"phi1": phi, "k1": 3, "k2": 0}) for phi in (90, 180))
    assert dusk[:, 10:].sum() > 2 * dusk[:, :10].sum()
    assert midnight[:10].sum() > 2 * midnight[10:].sum()


def test_a_noiseless_image_gives_back_the_other_seven_parameters():
    view, ring = View(Camera(), 16, 24), RING | {"phi2": 70, "J0": 1e7}
    found = invert.invert(view.counts(ring), view, TRUTH)
    assert found["misfit"] < 1e-3
    found["fitted_phi2"] %= 180
    for name in ring.keys() - TRUTH.keys():
        assert found[f"fitted_{name}"] == pytest.approx(ring[name], rel=0.05)


def test_the_bundled_image_is_synthetic_and_says_so():
    command = [sys.executable, "-m", "job_templates.magnetosphere.ena.synthesise"]
    made = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert BUNDLED.read_text().startswith("# SYNTHETIC")
    expected = View(Camera(), 20, 20).counts(RING)
    for image in (invert.read_image(BUNDLED), np.loadtxt(io.StringIO(made), delimiter=",")):
        assert np.mean((image - expected) ** 2 / expected) == pytest.approx(1, abs=0.25)


def test_only_ring_currents_near_the_true_one_fit():
    image, view = invert.read_image(BUNDLED), View(Camera(), 20, 20)
    image[3, 4] = np.nan
    rule = Rule(tomllib.loads((invert.CAMPAIGN_FOLDER / "campaign.toml").read_text())["goal"]["success"])
    assert rule.holds(invert.invert(image, view, TRUTH))
    for wrong in ({"L1": 5}, {"k1": 0}, {"phi1": 260}):
        assert not rule.holds(invert.invert(image, view, TRUTH | wrong))


def run(folder, image, deck="[set]\nL1 = 3.5"):
    (folder / "deck.toml").write_text(deck)
    command = [sys.executable, "-m", invert.__name__, "deck.toml", "--image", image]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_users_own_image_and_camera(tmp_path):
    view = View(Camera(distance=12, latitude=80, longitude=200, field=60), 12, 15)
    np.save(tmp_path / "mine.npy", np.random.default_rng(3).poisson(view.counts(RING | {"phi1": 220})))
    deck = "[set]\nL1 = 3.5\n[camera]\ndistance = 12\nlatitude = 80\nlongitude = 200\nfield = 60"
    assert run(tmp_path, tmp_path / "mine.npy", deck).returncode == 0
    assert json.loads((tmp_path / "result.json").read_text())["fitted_phi1"] == pytest.approx(220, abs=10)


@pytest.mark.parametrize(
    "text",
    ["1,2\n3,4", "#DIV/0!,2,3,4\n" + "1,2,3,4\n" * 4, "1,5;2;3;4\n" * 4, "1,2,3,-4\n" * 4, "0,0,0,0\n" * 4],
)
def test_what_is_not_an_image_is_refused(tmp_path, text):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(ValueError, match=r"4 rows|could not convert|must be counts"):
        invert.read_image(tmp_path / "mine.csv")


@pytest.mark.parametrize(
    "row", ["1,2,3,4\n", "1;2;3;4;\r\n", "1\t2\t3\t4\n \n", " 1  2 3 4\n", '"1","2",3,4\n']
)
def test_images_as_spreadsheets_save_them(tmp_path, row):
    (tmp_path / "mine.csv").write_text(row * 5, encoding="utf-8-sig")
    assert invert.read_image(tmp_path / "mine.csv").tolist() == [[1, 2, 3, 4]] * 5


def test_a_misspelt_parameter_is_not_silently_fitted(tmp_path):
    ended = run(tmp_path, BUNDLED, "[set]\nl1 = 3.5")
    assert ended.returncode == 1 and ended.stderr.startswith("deck.toml: l1 is unknown")
