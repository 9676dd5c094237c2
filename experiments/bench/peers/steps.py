"""The training steps in PyTorch and JAX. A step takes a fresh batch in float32, runs forward and backward, and updates with Adam."""
import functools

import numpy as np

from timing import per_call

BANDWIDTHS = (2, 5, 10, 20, 40, 80)


def initial(family, size, rng):
    if family == "gmm":
        shapes = [(size, size), (size, size), (size,), (size,)]
        return [np.eye(size)] + [rng.normal(size=s) * 0.3 for s in shapes]
    dims = [10, 64, 256, 256, size] if family == "gmmn" else [size, 1024, 32, 1024, size]
    return [p for i, o in zip(dims, dims[1:]) for p in (rng.normal(size=(i, o)) / i**0.5, np.zeros(o))]


def objective(family, xp, nn, logsumexp):
    """The loss, written once for both array libraries."""

    def mlp(p, h, act):
        for w, b in zip(p[:-2:2], p[1:-2:2]):
            h = act(h @ w + b)
        return h @ p[-2] + p[-1]

    def kernel_mean(a, b):
        d = (a * a).sum(1)[:, None] + (b * b).sum(1)[None] - 2 * (a @ b.T)
        return sum(xp.exp(d * (-0.5 / s)) for s in BANDWIDTHS).mean()

    def gmm(p, x, _):
        u, mu, raw, scale, eta = p
        z, m = x @ u, mu @ u
        d = nn.softplus(raw) * nn.softplus(scale)[:, None]
        bias = 0.5 * (xp.log(d) - d * m * m).sum(1) + eta - logsumexp(eta, 0)
        return -logsumexp(z @ (d * m).T - 0.5 * ((z * z) @ d.T) + bias, 1).mean()

    def gmmn(p, x, noise):
        y = nn.sigmoid(mlp(p, noise, nn.relu))
        return xp.sqrt(kernel_mean(x, x) + kernel_mean(y, y) - 2 * kernel_mean(x, y))

    def ae(p, x, _):
        logits = mlp(p, x, nn.sigmoid)
        return (nn.softplus(logits) - x * logits).sum(1).mean()

    return {"gmm": gmm, "gmmn": gmmn, "ae": ae}[family]


def torch_round(family, params, xs, noises, compiled):
    import torch

    p = [torch.tensor(a, dtype=torch.float32, requires_grad=True) for a in params]
    xs, noises = torch.tensor(xs), torch.tensor(noises)
    loss = objective(family, torch, torch.nn.functional, torch.logsumexp)
    loss = torch.compile(loss, dynamic=False) if compiled else loss
    adam = torch.optim.Adam(p, lr=1e-3, fused=True)

    def run():
        for x, noise in zip(xs, noises):
            adam.zero_grad()
            value = loss(p, x, noise)
            value.backward()
            with torch.no_grad():
                if family == "gmm":
                    a = p[0].T @ p[0].grad
                    p[0].grad = p[0] @ (0.5 * (a - a.T))
                adam.step()
                if family == "gmm":
                    q, r = torch.linalg.qr(p[0])
                    p[0].copy_(q * r.diagonal().sign())
        return value.item()

    return run


def jax_round(family, params, xs, noises, scanned):
    import jax
    import jax.numpy as jnp

    loss = jax.value_and_grad(objective(family, jnp, jax.nn, jax.nn.logsumexp))

    def step(state, batch):
        p, m, v, t = state
        value, g = loss(p, *batch)
        if family == "gmm":
            a = p[0].T @ g[0]
            g[0] = p[0] @ (0.5 * (a - a.T))
        m = [0.9 * a + 0.1 * b for a, b in zip(m, g)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g)]
        rate = 1e-3 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        p = [w - rate * a / (jnp.sqrt(b) + 1e-8) for w, a, b in zip(p, m, v)]
        if family == "gmm":
            q, r = jnp.linalg.qr(p[0])
            p[0] = q * jnp.sign(jnp.diagonal(r))
        return (p, m, v, t + 1), value

    p = [jnp.asarray(a, jnp.float32) for a in params]
    state = (p, [jnp.zeros_like(a) for a in p], [jnp.zeros_like(a) for a in p], jnp.float32(1))
    data = (jnp.asarray(xs), jnp.asarray(noises))
    batches = list(zip(*data))
    whole = jax.jit(lambda s, d: jax.lax.scan(step, s, d), donate_argnums=0)
    single = jax.jit(step, donate_argnums=0)

    def run():
        nonlocal state
        if scanned:
            state, values = whole(state, data)
            return float(values[-1])
        for batch in batches:
            state, value = single(state, batch)
        return float(value)

    return run


PEERS = {
    "torch": functools.partial(torch_round, compiled=False),
    "torch.compile": functools.partial(torch_round, compiled=True),
    "jax": functools.partial(jax_round, scanned=False),
    "jax-scan": functools.partial(jax_round, scanned=True),
}


def training(peer, family, size, batch, steps):
    """gmm is a U D U^T mixture with K = D and a QR retraction; gmmn is 10-64-256-256-size; ae is size-1024-32-1024-size."""
    rng = np.random.default_rng(0)
    draw = rng.standard_normal if family == "gmm" else rng.random
    xs = draw((steps, batch, size), dtype=np.float32)
    if family != "gmm":
        xs *= rng.random(xs.shape) < 0.2  # as sparse as handwritten digits
    noises = rng.random((steps, batch, 10), dtype=np.float32) * 2 - 1
    params = initial(family, size, rng)
    return per_call(PEERS[peer](family, params, xs, noises), steps)
