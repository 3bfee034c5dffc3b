"""The Gaussian process and its look-ahead, against brute force."""

import numpy as np
import pytest
from scipy.special import ndtr

from orchestrator.learning.cube import Layout
from orchestrator.learning.models.kernel import Amplitudes, Basis, Family, Kernel
from orchestrator.learning.models.process import Evidence, Inference, Process, Settings
from orchestrator.learning.models.subset import telling_rows
from orchestrator.learning.models.warp import Warp
from orchestrator.learning.strategies.lookahead import Lookahead

LAYOUT = Layout(np.array([0, 1, 2, 2]), np.array([True, True, False, False]))
FEATURES, PROBES = np.split(np.random.default_rng(0).random((20, 4)) - 0.5, [8])
VALUES = np.sin(5 * FEATURES[:, 0]) + FEATURES[:, 1]


def kernel(smooth=True, oblique=0):
    family = Family("test", Amplitudes(0, -1, -1, -2, -1, 0, -4), Amplitudes(*[2] * 7), smooth=smooth)
    theta = np.append(Kernel(family, LAYOUT).theta, np.zeros(4 * oblique))
    return Kernel(family, LAYOUT, theta + np.random.default_rng(1).normal(0, 0.3, len(theta)))


@pytest.mark.parametrize(("smooth", "oblique"), [(True, 0), (False, 2)])
@pytest.mark.parametrize("shape", [None, "log", "mirrored log", "asinh"])
def test_the_gradient_matches_finite_differences(smooth, oblique, shape):
    evidence = Evidence(FEATURES, VALUES, np.zeros(8)) if shape else Evidence.of_labels(FEATURES, VALUES > 0)
    start, warp = kernel(smooth, oblique), shape and Warp.suited_to(shape, VALUES).softened(0.5)

    def solved(move):
        settings = Settings(
            Kernel(start.family, LAYOUT, start.theta + move[:-1]), warp and warp.softened(move[-1])
        )
        state = Inference(evidence, settings)
        state.converge(tolerance=1e-9)
        return state.log_likelihood() + settings.kernel.log_prior()[0], state.gradient(settings)

    moves = 1e-4 * np.eye(len(start.theta) + 1)
    expected = [(solved(move)[0] - solved(-move)[0]) / 2e-4 for move in moves]
    assert solved(0 * moves[0])[1] == pytest.approx(expected, abs=2e-3)


def test_labels_give_the_posterior_that_rejection_sampling_does():
    prior, rng = kernel(), np.random.default_rng(0)
    covariance = prior.among(Basis(np.vstack([FEATURES, PROBES]), LAYOUT))[0]
    draws = rng.multivariate_normal(np.zeros(20), covariance, 400_000) > 0
    kept = draws[(draws[:, :8] == (VALUES > 0)).all(1)]
    process = Process(Evidence.of_labels(FEATURES, VALUES > 0), Settings(prior))
    assert ndtr(process.at(PROBES).z) == pytest.approx(kept[:, 8:].mean(0), abs=0.05)
    assert process.log_posterior - prior.log_prior()[0] == pytest.approx(np.log(len(kept) / 4e5), abs=0.1)


def test_the_gain_is_the_expected_fall_in_doubt():
    process = Process(
        Evidence(FEATURES, VALUES, np.zeros(8)), Settings(kernel(), Warp.suited_to("plain", VALUES))
    )
    at, noise = process.at(PROBES), process.kernel.noise
    results, expected = np.random.default_rng(0).normal(size=(20_000, 1)), []
    for shift in at.covariance(at) / np.sqrt(at.variance + noise)[:, None]:
        expected.append(
            ndtr((at.mean + results * shift) / np.sqrt(at.variance + noise - shift**2)).var(0).sum()
        )
    assert Lookahead(process, PROBES, PROBES[:0], np.ones(12)).gains() == pytest.approx(expected, rel=0.25)


def test_a_trial_in_flight_counts_as_an_earlier_pick_does():
    process = Process(Evidence.of_labels(FEATURES, VALUES > 0), Settings(kernel()))
    picked, running = (Lookahead(process, PROBES, PROBES[:count], np.ones(12)) for count in (0, 1))
    before = picked.gains()
    picked.expect_result(0)
    assert running.gains() == pytest.approx(picked.gains())
    assert running.gains()[0] < 0.7 * before[0]


def test_a_subset_keeps_a_rare_outcome_and_covers_the_space():
    features = np.random.default_rng(0).random((2000, 2))
    holds = np.linalg.norm(features - 0.3, axis=1) < 0.05
    rows = telling_rows(features, holds, 100)
    assert len(rows) == 100 and holds[rows].sum() == holds.sum()
    assert np.histogram2d(*features[rows].T, bins=4)[0].all()
