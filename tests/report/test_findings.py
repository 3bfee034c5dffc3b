"""What the report says, against shapes whose truth is known."""

import math
from collections import Counter

import numpy as np
import pytest
from made_up import UNIT, cli, made_up

from orchestrator.report import listings, usage
from orchestrator.report.atlas import Atlas
from orchestrator.report.regions import find_regions
from orchestrator.report.relief import relief
from orchestrator.report.results import Results
from orchestrator.store.records import Attempt, Trial
from orchestrator.text import percent, show


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("interval", [0.5]),
        ("two_discs", [math.pi * 0.2**2, math.pi * 0.14**2]),
        ("ball_with_crashes", [4 / 3 * math.pi * 0.33**3]),
        (
            "categories",
            [(9 + 6 + 12 + 11) / (3 * 39)],
        ),  # lengths of speed, of the 39 allowed for each material
        ("no_success", []),
    ],
)
def test_volume_and_separate_regions(findings_of, name, shares):
    findings = findings_of(name)
    assert [region.share for region in findings.regions] == pytest.approx(shares, rel=0.1)
    found = findings.results.assessment
    assert bool(found) == bool(shares)
    if found:
        assert found.volume_low <= found.volume <= found.volume_high
        assert found.volume == pytest.approx(sum(shares), rel=0.1)
    assert all(region.successes for region in findings.regions)


@pytest.mark.parametrize(
    ("dims", "inside", "count"),
    [
        (2, lambda p: abs(np.hypot(*(p - 0.5).T) - 0.4) < 0.02, 1),  # a thin ring
        (2, lambda p: abs(np.hypot(*(p - 0.5).T) - 0.25) > 0.02, 2),  # all but that ring
        (2, lambda p: (abs(p % (1 / 3) - 1 / 6) < 0.1).all(1), 9),
        (8, lambda p: abs(p[:, 0] - 0.5) > 0.1, 2),
    ],
)
def test_regions_of_awkward_shapes_are_counted(tmp_path, dims, inside, count):
    study = made_up(tmp_path, {f"p{n}": UNIT for n in range(dims)}, lambda p0, **_: p0 - 0.5, 10)
    atlas = Atlas(Results.read(study.folder), samples=1 << 14)
    atlas.chance = lambda points: 1.0 * inside(points)
    assert len(find_regions(atlas)) == count


def test_a_mean_over_hidden_parameters_is_flat_where_the_truth_is_and_keeps_its_edges(tmp_path):
    study = made_up(tmp_path, {f"p{n}": UNIT for n in range(8)}, lambda p0, **_: p0 - 0.5, 10)
    atlas = Atlas(Results.read(study.folder), samples=1 << 14)
    atlas.chance = lambda points: 1.0 * ((points[:, 0] > 0.5) & (points[:, 2:].mean(1) > 0.5))
    means = atlas.projection(atlas.scales[:2], 64).success
    assert means[:30].max() < 0.02 and means[34:] == pytest.approx(0.5, abs=0.05)


def test_the_gaps_between_small_integers_on_a_log_scale_are_not_forbidden(tmp_path):
    parameters = {"n": {"low": 1, "high": 200, "integer": True, "log": True}, "a": UNIT, "b": UNIT}
    atlas = Atlas(Results.read(made_up(tmp_path, parameters, lambda a, **_: a - 0.5, 10).folder))
    assert not np.isnan(atlas.projection(atlas.scales[:2], 64).success).any()


def test_the_schedulers_assessment_serves_only_until_the_results_change(tmp_path):
    study = made_up(tmp_path, {"a": UNIT, "b": UNIT}, lambda a, b: a * b - 0.3, 20).write(0, learner={})
    cli("run", study.root)
    results = Results.read(study.folder)
    stored = results.assessment
    assert "learner" not in vars(results) and stored == results.learner.assess()
    cli("exclude", study.root, 1, 2, 3)
    results = Results.read(study.folder)
    assert stored != results.assessment == results.learner.assess()


def test_the_parameters_that_matter_are_found_in_order(findings_of):
    atlas = findings_of("ten_parameters").atlas
    assert list(np.argsort(-atlas.influence)[:3]) == [3, 7, 8]
    assert [scale.name for scale in atlas.relevant] == ["p3", "p7", "p8"]


def test_extents_are_in_the_users_units(findings_of):
    findings = findings_of("interval")
    low, _, high, unit = listings.extent(findings.atlas.scales[0], findings.regions[0].points).split()
    assert (float(low), float(high), unit) == (
        pytest.approx(10, rel=0.15),
        pytest.approx(1000, rel=0.15),
        "kg",
    )
    findings = findings_of("categories")
    assert listings.extent(findings.atlas.scales[2], findings.regions[0].points) == "basalt, ice"


def test_crashes_and_constraints_show_where_they_are(findings_of):
    atlas = findings_of("ball_with_crashes").atlas
    risky = atlas.projection(atlas.scales[:1], 20).failure > 0.5
    assert risky[-2:].all() and not risky[:15].any()
    assert atlas.risky_along == atlas.leading(1) == atlas.scales[:1]
    atlas = findings_of("categories").atlas
    forbidden = np.isnan(atlas.slice(atlas.scales[:2], 10).success)
    assert np.argwhere(forbidden).tolist() == [[9, 3]]


def test_the_surface_is_closed_faces_outwards_and_lies_on_the_boundary(findings_of):
    surface = findings_of("ball_with_crashes").surface
    outwards = surface.vertices - (0.42, 0.5, 0.5)
    assert np.linalg.norm(outwards, axis=1) == pytest.approx(0.33, abs=0.03)
    edges = Counter((face[n - 1], face[n]) for face in surface.faces.tolist() for n in range(4))
    assert all(edges[b, a] == count for (a, b), count in edges.items())
    a, b, c, d = surface.vertices[surface.faces.T]
    assert (np.sum(np.cross(c - a, d - b) * outwards[surface.faces[:, 0]], axis=1) > 0).all()


def test_a_contour_finds_a_sharp_boundary_between_nodes():
    points = np.linspace(0, 1, 11)[:, None]
    heights = relief(1.0 * (points[:, 0] > 0.32), points, lambda at: 1.0 * (at[:, 0] > 0.32), [0])
    assert np.interp(0, heights[3:5], points[3:5, 0]) == pytest.approx(0.32, abs=0.002)


def test_progress_ends_at_todays_map(findings_of):
    findings = findings_of("two_discs")
    first, *_, earlier, last = findings.milestones
    assert (last.trials, last.assessment) == (120, findings.results.assessment)
    assert first.trials < 30 and abs(earlier.assessment.volume - last.assessment.volume) < 0.02
    assert 0 < earlier.changed < 0.02


def test_core_hours_and_lanes():
    def attempt(trial, start, end, cause):
        return Attempt("", trial, 1, "job", "host", 4, True, 3600 * start, end and 3600 * end, cause)

    attempts = [attempt(1, 1, 3, "preempted"), attempt(2, 2, 5, "crashed"), attempt(1, 3, 4, "completed")]
    trials = [
        Trial(1, "completed", {}, "", success=True),
        Trial(2, "failed", {}, ""),
        Trial(3, "running", {}, ""),
    ]
    spans = usage.find_spans([*attempts, attempt(3, 6, None, None)], trials, last_heard=3600 * 6.5)
    assert [(s.lane, s.kind) for s in spans] == [
        (0, "interrupted"),
        (1, "failed"),
        (0, "success"),
        (0, "running"),
    ]
    assert usage.by_cause(spans) == [
        ("crashed", 1, 12),
        ("preempted", 1, 8),
        ("completed", 1, 4),
        ("running", 1, 2),
    ]


def test_numbers_as_people_write_them():
    assert [percent(share) for share in (0, 0.00004, 0.031, 0.5, 0.9996, 1)] == [
        *("0%", "0.004%", "3.1%", "50%", "99.960%", "100%")
    ]
    assert [show(value, 3) for value in (999.9, 12345.6, 2.5e-7, 1e30, True)] == [
        *("1000", "12300", "2.5e-7", "1e30", "true")
    ]
