"""The stopwatch of every benchmark."""

from time import perf_counter

import numpy as np


def seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start


def best_time(call):
    """Return the least of two to six runs, or the time of one that takes over 30 s."""
    times = [seconds(call)]
    while times[0] <= 30 and (len(times) < 2 or (len(times) < 6 and sum(times) < 1)):
        times.append(seconds(call))
    return min(times)


def in_turns(calls, n_rounds):
    """Return the times of each round of the calls, so that a drift in speed touches all alike."""
    return np.array([[seconds(call) for call in calls] for _ in range(n_rounds)])
