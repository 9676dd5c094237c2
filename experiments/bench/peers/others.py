"""The peers of EM, selection and the matrix product, on standard normal numbers."""
import numpy as np

from timing import per_call, seconds


def em(_):
    """One iteration: the difference of two fits leaves out the start."""
    from sklearn.mixture import GaussianMixture

    x = np.random.default_rng(0).standard_normal((20_000, 64))

    def fit(iterations):
        model = GaussianMixture(32, tol=0, max_iter=iterations, init_params="random", random_state=0)
        return seconds(lambda: model.fit(x))

    return lambda: ((fit(5) - fit(2)) / 3, None)


def facility(_):
    """Lazy greedy. The similarity is the largest squared distance less the pair's, and computing it is timed too."""
    from apricot import FacilityLocationSelection

    x = np.random.default_rng(0).standard_normal((10_000, 32))

    def fit(rows, k):
        return seconds(lambda: FacilityLocationSelection(k, metric="euclidean", optimizer="lazy").fit(rows))

    fit(x[:50], 2)
    return lambda: (fit(x, 1000) - fit(x[:50], 2), None)  # apricot compiles anew for each fit


def product(_, dtype):
    import torch

    a, b, c = (torch.randn(shape, dtype=getattr(torch, dtype)) for shape in ((1000, 784), (784, 1000), (1000, 1000)))
    return per_call(lambda: [torch.mm(a, b, out=c) for _ in range(10)], 10)
