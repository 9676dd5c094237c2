"""A peer is a function that does one round of its work. It returns the seconds for one unit of it, and a loss if reef's must equal that."""
import time


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def per_call(work, units=1):
    """Makes a peer of work."""
    return lambda: (seconds(work) / units, None)
