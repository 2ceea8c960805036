"""The stopwatch of every benchmark."""

from time import perf_counter


def best_time(call):
    """Return the least of two to six runs, or the time of one that takes over 30 s."""
    times = []
    while len(times) < 2 or (len(times) < 6 and sum(times) < 1):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
        if times[0] > 30:
            break
    return min(times)
