from importlib.util import find_spec

import numpy as np
import services

from orchestrator import Learner


def simulate(point):
    return {"grade": 0.3 - np.hypot(point["x"] - 0.5, point["y"] - 0.5)}


def test_the_learner_steers_libensemble(tmp_path, monkeypatch):
    services.require(find_spec("libensemble"), "libEnsemble is not installed")
    from gest_api.vocs import VOCS
    from libensemble import Ensemble
    from libensemble.alloc_funcs.start_only_persistent import only_persistent_gens
    from libensemble.specs import AllocSpecs, ExitCriteria, GenSpecs, LibeSpecs, SimSpecs

    monkeypatch.chdir(tmp_path)
    bounds = {"x": [0.0, 1.0], "y": [0.0, 1.0]}
    vocs, learner = VOCS(variables=bounds, observables=["grade"]), Learner(bounds, success="grade > 0")
    history, _, status = Ensemble(
        libE_specs=LibeSpecs(
            comms="threads", nworkers=2, gen_on_manager=True, final_gen_send=True, disable_log_files=True
        ),
        sim_specs=SimSpecs(simulator=simulate, vocs=vocs),
        gen_specs=GenSpecs(generator=learner, vocs=vocs, batch_size=4),
        alloc_specs=AllocSpecs(alloc_f=only_persistent_gens),
        exit_criteria=ExitCriteria(sim_max=32),
    ).run()

    ended = history[history["sim_ended"]]
    assert status == 0 and len(set(ended["_id"])) == len(ended) == 32
    # Results steered it: without them, it would have gone on as it began.
    unsteered = [point["x"] for point in Learner(bounds, success="grade > 0").suggest(32)]
    assert list(ended["x"][:4]) == unsteered[:4] and list(ended["x"]) != unsteered
    points = np.random.default_rng(0).random((2000, 2))
    truth = simulate({"x": points[:, 0], "y": points[:, 1]})["grade"] > 0
    assert np.mean((learner.predict(points) > 0.5) == truth) > 0.95
