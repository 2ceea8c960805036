"""What more labels, held-out rows, confidence and grid search are worth, on labelled sets.

python model_selection.py FOLDER [labels] [held_out] [search]
"""

import sys
import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, ParameterGrid

import battery
from skms import PartialLabelKFold, SupervisedMeanShift

SEARCH_ROWS = 1500  # of each set, since the searches make 15,000 fits


def hints_of(truth, task, per_class=None, seed=0):
    return battery.reveal(truth, task, np.random.default_rng(seed), per_class)


def accuracy(X, truth, hints, **settings):
    return battery.score(truth, hints, SupervisedMeanShift(**settings).fit_predict(X, hints.y))


def labels(sets):
    for per_class in 0, 1, 3, 10, 30:
        scores = [
            accuracy(
                X, truth, hints_of(truth, "open-all" if per_class else "none", per_class, seed)
            )
            for _, X, truth in sets
            for seed in range(battery.DRAWS)
        ]
        print(f"{per_class:2} labels per class, discover=True: {np.mean(scores):.3f}", flush=True)


def held_out(sets):
    """Fit four fifths of the rows, and predict the rest."""
    for task in "none", "three":
        fitted, predicted, confidence, wrong = [], [], [], []
        for _, X, truth in sets:
            train = np.random.default_rng(0).random(len(X)) < 0.8
            hints, test = hints_of(truth[train], task), ~train & (truth >= 0)
            model = SupervisedMeanShift().fit(X[train], hints.y)
            guess = model.predict(X[test])
            fitted.append(battery.score(truth[train], hints, model.labels_))
            predicted.append(adjusted_rand_score(truth[test], guess))
            if task == "three":
                confidence.append(model.predict_proba(X[test]).max(axis=1))
                wrong.append(guess != truth[test])
        print(f"{task}: labels_ {np.mean(fitted):.3f}, predict {np.mean(predicted):.3f}")
    errors = np.concatenate(wrong)[np.concatenate(confidence).argsort()]
    tenth = errors[: len(errors) // 10]
    print(f"error: {errors.mean():.3f}; least confident tenth {tenth.mean():.3f}", flush=True)


def search(sets):
    """Search seven bandwidths around the global estimate, and three values of supervision."""
    for name, task in (
        ("10 labels per class", "open-all"),
        ("in half of them", "open"),
        ("none", "none"),
    ):
        picked, best = [], []
        for _, all_rows, all_truth in sets:
            rows = np.random.default_rng(0).permutation(len(all_rows))[:SEARCH_ROWS]
            X, truth = all_rows[rows], all_truth[rows]
            middle = SupervisedMeanShift("global", supervision=0).fit(X).bandwidth_
            grid = {"bandwidth": middle * 2.0 ** np.arange(-3, 4), "supervision": [0.3, 1, 10]}
            hints = hints_of(truth, task, 10)
            scores = [accuracy(X, truth, hints, **settings) for settings in ParameterGrid(grid)]
            found = GridSearchCV(
                SupervisedMeanShift(), grid, cv=PartialLabelKFold(), refit=False, n_jobs=-1
            )
            found.fit(X, None if task == "none" else hints.y)
            picked.append(scores[found.best_index_])
            best.append(max(scores))
        print(f"{name}: picked {np.mean(picked):.3f}, best {np.mean(best):.3f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = list(battery.load(sys.argv[1]))
    for part in labels, held_out, search:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sets)
