"""A peer is a function that does one round of its work, and returns the seconds for one unit of it."""
import time


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def per_call(work, units=1):
    """Makes a peer of work. It runs once first, so compilation is not timed."""
    work()
    return lambda: seconds(work) / units
