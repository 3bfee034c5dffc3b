"""Stop at a stated quality, and compare the learner's estimates with the truth.

python tests/benchmarks/cost/stopping.py --landscapes held-out --seeds 3 --out recordings.jsonl

Each campaign is recorded once, with what the learner could see after each batch. The estimates and the
stopping rule are worked out from the recording, so a change to them needs no new campaigns.
"""

from dataclasses import asdict
from functools import partial

import numpy as np
from harness import Player, add_landscapes, f1, named_landscapes, once, parser, seeds

from orchestrator.learning.quality import Signs, assessed, is_reached

BATCH = 8


def record(landscape, mode, seed, quality, cap, beyond):
    player, steps, needed, stopped = Player(landscape, mode == "graded", seed), [], None, None
    probes, truth = landscape.test_set
    while player.runs < cap and not (needed and stopped and player.runs >= beyond * needed):
        player.step(BATCH if player.runs < 160 else 2 * BATCH)
        signs = player.learner._assessor.signs()
        if signs:
            true_f1 = f1(truth, player.predict(probes))
            steps.append({"trials": player.runs, "f1": round(float(true_f1), 4), "signs": asdict(signs)})
            needed = needed or (player.runs if true_f1 >= quality else None)
            stopped = stopped or player.learner.reached(quality)
    return {"volume": truth.mean(), "steps": steps}


def judge(run, quality):
    """The trials needed, the trials used and the true F1 at the stop. None for what never came."""
    needed = next((step["trials"] for step in run["steps"] if step["f1"] >= quality), None)
    stop = next((step for step in run["steps"] if is_reached(Signs(**step["signs"]), quality)), None)
    return needed, stop and stop["trials"], stop and stop["f1"]


def report(runs, quality):
    verdicts = [judge(run, quality) for run in runs]
    stops = [verdict for verdict in verdicts if verdict[1]]
    good = [true_f1 >= quality - 0.02 for *_, true_f1 in stops]
    ratios = [used / needed if needed else 0 for needed, used, _ in stops]
    both = sum(ok and ratio <= 2 for ok, ratio in zip(good, ratios, strict=True))
    print(
        f"  {len(runs)} campaigns, {len(stops)} stopped; true F1 >= {quality - 0.02:.2f}: {sum(good)}; within twice "
        f"the trials needed: {sum(r <= 2 for r in ratios)}; both: {both}; median used/needed "
        f"{np.median([r for r in ratios if r]):.2f}; lowest F1 {min(stop[2] for stop in stops):.3f}"
    )
    rows = [
        (assessed(Signs(**step["signs"])), step["f1"], run["volume"])
        for run, (_, used, _) in zip(runs, verdicts, strict=True)
        for step in run["steps"]
        if step["trials"] <= (used or np.inf)
    ]
    print(
        f"  {len(rows)} assessments up to the stop; interval holds F1: "
        f"{np.mean([a.quality_low <= true <= a.quality_high for a, true, _ in rows]):.0%}, volume: "
        f"{np.mean([a.volume_low <= true <= a.volume_high for a, _, true in rows]):.0%}; median error in F1 "
        f"{np.median([abs(a.quality - true) for a, true, _ in rows]):.3f}, in volume "
        f"{np.median([abs(a.volume / true - 1) for a, _, true in rows]):.1%}"
    )


def main():
    made = parser(__doc__)
    made.add_argument("--quality", type=float, default=0.95)
    made.add_argument("--cap", type=int, default=400, help="the most trials")
    made.add_argument(
        "--beyond", type=float, default=0, help="record at least this many times the trials needed"
    )
    add_landscapes(made)
    given = made.parse_args()
    everything = []
    for mode in given.modes:
        print(f"{mode}: trials needed, trials used and true F1 at the stop, by seed")
        runs = []
        for landscape in named_landscapes(given.landscapes):
            found = [
                once(
                    given.out,
                    {"landscape": landscape.name, "mode": mode, "seed": seed},
                    partial(record, landscape, mode, seed, given.quality, given.cap, given.beyond),
                )
                for seed in seeds(given)
            ]
            print(f"  {landscape.name:18}", *(judge(run, given.quality) for run in found), flush=True)
            runs += found
        report(runs, given.quality)
        everything += runs
    print("all:")
    report(everything, given.quality)


if __name__ == "__main__":
    main()
