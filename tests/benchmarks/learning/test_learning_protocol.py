"""The benchmark's shortcut changes no result, and the default keeps its lead on a small slice."""

from efficiency import LANDSCAPES
from protocol import TARGET_F1, contender, steps, trials_to_target
from sklearn.metrics import f1_score


def test_checking_likely_mistakes_first_changes_nothing():
    landscape = LANDSCAPES["rough_edge"]
    probes, truth = landscape.test_set
    quick, plain = (contender("peer:burl+", landscape, False, 0) for _ in range(2))
    expected = next(used for used in steps(plain) if f1_score(truth, plain.predict(probes)) >= TARGET_F1)
    assert trials_to_target(quick) == expected


def test_the_default_needs_far_fewer_labels_than_the_best_peer():
    own, peer = (
        sum(trials_to_target(contender(name, LANDSCAPES[each], False, 0)) for each in ("blob", "borehole"))
        for name in ("auto", "peer:burl+")
    )
    assert own < 0.6 * peer
