import made_up
import matplotlib
import numpy as np
import pandas as pd
import pytest

import orchestrator
from orchestrator.errors import UserError


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return orchestrator.open_campaign(str(made_up.ball_with_crashes(tmp_path_factory.mktemp("ball")).root))


def test_trials_are_a_data_frame_in_which_a_failure_has_no_outcome(campaign):
    trials = campaign.trials()
    assert list(trials) == ["state", "velocity", "angle", "mass_ratio", "y", "success", "cause"]
    assert list(trials.index) == list(range(1, 91)) and trials.y.dtype == float
    assert (trials.success.isna() == (trials.velocity > 6.4)).all()
    assert trials[trials.success].y.min() > 0 > trials[~trials.success].y.max()


def test_points_may_come_in_any_shape(campaign):
    columns = {"mass_ratio": [100, 2], "velocity": [4.7, 6.9], "angle": [45, 12]}
    frame = pd.DataFrame(columns)
    expected = campaign.predict(frame)
    assert expected[0] > 0.9 and expected[1] < 0.1
    for points in (columns, frame.to_dict("records"), frame[["velocity", "angle", "mass_ratio"]].to_numpy()):
        assert campaign.predict(points) == pytest.approx(expected)
    assert campaign.predict(frame.iloc[0]) == pytest.approx(expected[:1])
    assert list(campaign.failure_probability(frame) > 0.5) == [False, True]


def test_a_map_is_in_the_users_units_and_leaves_their_style_alone(campaign):
    style = dict(matplotlib.rcParams)
    figure = campaign.map("mass_ratio", "velocity")
    axes = figure.axes[0]
    assert (axes.get_xscale(), axes.get_xlim(), axes.get_ylabel()) == ("log", (1, 1e4), "velocity (km/s)")
    trials = campaign.trials()
    drawn = np.sort(np.concatenate([line.get_xdata() for line in axes.lines]))
    assert drawn == pytest.approx(np.sort(trials.mass_ratio))
    assert figure._repr_png_().startswith(b"\x89PNG") and dict(matplotlib.rcParams) == style


def test_a_slice_passes_through_the_given_values(campaign):
    def highest(angle):
        return (
            campaign.map("velocity", at={"angle": angle, "mass_ratio": 100})
            .axes[0]
            .lines[0]
            .get_ydata()
            .max()
        )

    assert highest(45) > 0.9 and highest(11) < 0.1


def test_figures_save_in_three_formats(tmp_path):
    campaign = orchestrator.open_campaign(made_up.interval(tmp_path).root)
    saved = campaign.save_figures(tmp_path / "paper")
    starts = {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<?xml"}
    assert {path.name for path in saved} == {name + kind for name in campaign.figures() for kind in starts}
    assert all(path.read_bytes().startswith(starts[path.suffix]) for path in saved)
    assert b"/Type3" not in (tmp_path / "paper" / "map.pdf").read_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.map("velocty"), "Did you mean 'velocity'"),
        (lambda c: c.map("angle", "angle"), "once"),
        (lambda c: c.map("angle", at={"velocity": 99}), "outside"),
        (lambda c: c.figure("timeline"), "no figure 'timeline'"),
        (lambda c: c.save_figures("unused", "gif"), "cannot save"),
        (lambda c: c.predict([{"angle": 3}]), "velocity"),
        (lambda c: orchestrator.open_campaign(c.root / "elsewhere"), "does not exist"),
    ],
)
def test_mistakes_are_explained(campaign, call, message):
    with pytest.raises(UserError, match=message):
        call(campaign)


def test_a_campaign_that_has_not_started_has_no_trials(study):
    campaign = orchestrator.open_campaign(study.write().folder.campaign_file)
    assert campaign.trials().empty and "x" in campaign.trials() and campaign.figures() == {}
