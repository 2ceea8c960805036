"""Mean adjusted Rand index of the defaults on a folder of labelled sets, for each task.

python quality.py FOLDER [--peers]
"""

import argparse
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import battery
import skms


def ours(task, X, hints, k):
    model = skms.SupervisedMeanShift(discover=task not in battery.CLOSED)
    pairs = skms.pair_constraints(len(X), hints.must_link, hints.cannot_link)
    return model.fit_predict(X, hints.y, constraints=pairs)


def measure(folder, methods):
    for name, X, truth in battery.load(folder):
        for task, method, run in methods:
            scores = []
            for hints in battery.draws(truth, task):
                try:
                    scores.append(battery.score(truth, hints, run(X, hints, truth.max() + 1)))
                except Exception as error:  # scores 0
                    print(f"{method} raised on {name} ({task}): {error!r:.80}", file=sys.stderr)
                    scores.append(0.0)
            for group in name.split(".")[0], "all":
                yield {"task": task, "method": method, "sets": group, "ari": np.mean(scores)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--peers", action="store_true", help="score the peers too; slow")
    args = parser.parse_args()
    methods = [(task, "skms", partial(ours, task)) for task in battery.TASKS]
    if args.peers:
        from quality_peers import PEERS

        methods += [(task, peer, run) for peer, (tasks, run) in PEERS.items() for task in tasks]
    table = pd.DataFrame(measure(args.folder, methods))
    print(table.pivot_table("ari", ["task", "method"], "sets").round(3).to_string())
