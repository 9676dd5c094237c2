"""Models that users write themselves, in PyTorch and JAX. A step is a fresh batch, the loss, its gradients and Adam, in float32.

PyTorch gets its own fused attention, norms and LSTM; JAX gets its preferred image layout. All start from equal weights, so their losses agree.
"""
import os
import time

import numpy as np
from safetensors.numpy import save_file

STEPS = {"transformer": 3, "unet": 3, "lstm": 10, "critic": 20}


def transformer(o, p, tokens, targets):
    """Causal, 4 layers of width 128 with 4 heads; 16 sequences of 128 tokens out of 256."""
    h = p("embedding", 256, 128)[tokens] + p("position", 128, 128)
    for i in range(4):
        qkv = dense(p, f"{i}.qkv", o.layer_norm(h, *affine(p, f"{i}.norm1", 128)), 384).reshape(16, 128, 3, 4, 32)
        h = h + dense(p, f"{i}.out", o.attend(qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2]).reshape(16, 128, 128), 128)
        h = h + dense(p, f"{i}.down", o.gelu(dense(p, f"{i}.up", o.layer_norm(h, *affine(p, f"{i}.norm2", 128)), 512)), 128)
    logits = dense(p, "head", o.layer_norm(h, *affine(p, "norm", 128)), 256)
    return o.cross_entropy(logits.reshape(-1, 256), targets.reshape(-1))


def unet(o, p, x, noise, t):
    """The flow-matching loss on 32 images of 28x28, with 32 channels and 64 at half size."""
    def conv(name, h, out, size=3, stride=1):
        return o.conv(h, p(name + ".w", out, o.channels(h), size, size), p(name + ".b", out), stride)

    def activated(name, h):
        return o.silu(o.group_norm(h, 8, *affine(p, name, o.channels(h))))

    def block(name, h, out):
        y = conv(name + ".conv1", activated(name + ".norm1", h), out) + o.per_channel(dense(p, name + ".time", time_code, out))
        y = conv(name + ".conv2", activated(name + ".norm2", y), out)
        return y + (h if o.channels(h) == out else conv(name + ".skip", h, out, size=1))

    time_code = o.silu(dense(p, "time", o.sin(dense(p, "phase", t, 64)), 64))
    x, noise, t = o.image(x), o.image(noise), t.reshape(-1, 1, 1, 1)
    skip = block("top", conv("in", t * x + (1 - t) * noise, 32), 32)
    h = block("middle", conv("down", skip, 64, stride=2), 64)
    h = block("up", o.join(o.upsample(h), skip), 32)
    return ((conv("out", activated("norm", h), 1) - (x - noise)) ** 2).mean()


def lstm(o, p, x):
    """Predicts the next of 100 vectors of 32 numbers with 128 units; 32 sequences."""
    h = o.lstm(x[:-1], p("w", 512, 32), p("u", 512, 128), p("b", 512))
    return ((dense(p, "head", h, 32) - x[1:]) ** 2).mean()


def critic(o, p, real, fake, mix):
    """A 64-256-256-1 Wasserstein critic with its gradient penalty, a second derivative; batch 256."""
    f = lambda x: dense(p, "3", o.tanh(dense(p, "2", o.tanh(dense(p, "1", x, 256)), 256)), 1)
    slope = o.gradient(lambda x: f(x).sum(), mix * real + (1 - mix) * fake)
    return f(fake).mean() - f(real).mean() + 10 * (((slope * slope).sum(1) ** 0.5 - 1) ** 2).mean()


def dense(p, name, x, out):
    return x @ p(name + ".w", x.shape[-1], out) + p(name + ".b", out)


def affine(p, name, width):
    return 1 + p(name + ".scale", width), p(name + ".shift", width)


def batch(name, rng):
    normal = lambda *shape: rng.standard_normal(shape, dtype="float32")
    uniform = lambda *shape: rng.random(shape, dtype="float32")
    return {
        "transformer": lambda: tuple(rng.integers(256, size=(2, 16, 128))),
        "unet": lambda: (uniform(32, 28, 28), normal(32, 28, 28), uniform(32, 1)),
        "lstm": lambda: (normal(101, 32, 32),),
        "critic": lambda: (normal(256, 64) + 1, normal(256, 64), uniform(256, 1)),
    }[name]()


def torch_operations():
    import torch
    import torch.nn.functional as F

    class Operations:
        sin, tanh, gelu, silu, cross_entropy, group_norm = torch.sin, torch.tanh, F.gelu, F.silu, F.cross_entropy, F.group_norm
        layer_norm = lambda x, scale, shift: F.layer_norm(x, x.shape[-1:], scale, shift)
        attend = lambda *qkv: F.scaled_dot_product_attention(*(a.transpose(1, 2) for a in qkv), is_causal=True).transpose(1, 2)
        image, channels, per_channel = lambda x: x[:, None], lambda x: x.shape[1], lambda x: x[:, :, None, None]
        conv = lambda x, w, b, stride: F.conv2d(x, w, b, stride, w.shape[-1] // 2)
        upsample, join = lambda x: F.interpolate(x, scale_factor=2), lambda *xs: torch.cat(xs, 1)
        gradient = lambda f, x: torch.func.grad(f)(x)

        def lstm(x, w, u, b):
            zero = x.new_zeros(1, x.shape[1], u.shape[1])
            return torch.lstm(x, (zero, zero), (w, u, b, torch.zeros_like(b)), True, 1, 0.0, True, False, False)[0]

    return Operations


def jax_operations():
    import jax
    import jax.numpy as jnp

    def standard(x, axes):
        return (x - x.mean(axes, keepdims=True)) * jax.lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)

    class Operations:
        sin, tanh, silu, gelu = jnp.sin, jnp.tanh, jax.nn.silu, lambda x: jax.nn.gelu(x, approximate=False)
        cross_entropy = lambda logits, y: -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()
        layer_norm = lambda x, scale, shift: standard(x, -1) * scale + shift
        group_norm = lambda x, n, scale, shift: standard(x.reshape(*x.shape[:3], n, -1), (1, 2, 4)).reshape(x.shape) * scale + shift
        attend = lambda *qkv: jax.nn.dot_product_attention(*qkv, is_causal=True)
        image, channels, per_channel = lambda x: x[..., None], lambda x: x.shape[3], lambda x: x[:, None, None]
        upsample, join = lambda x: x.repeat(2, 1).repeat(2, 2), lambda *xs: jnp.concatenate(xs, 3)
        gradient = lambda f, x: jax.grad(f)(x)

        def conv(x, w, b, stride):
            pad = [(w.shape[-1] // 2,) * 2] * 2
            return jax.lax.conv_general_dilated(x, w.transpose(2, 3, 1, 0), (stride,) * 2, pad, dimension_numbers=("NHWC", "HWIO", "NHWC")) + b

        def lstm(x, w, u, b):
            def cell(state, drive):
                i, f, g, out = jnp.split(drive + state[0] @ u.T, 4, 1)
                c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
                h = jax.nn.sigmoid(out) * jnp.tanh(c)
                return (h, c), h

            zero = jnp.zeros((x.shape[1], u.shape[1]))
            return jax.lax.scan(cell, (zero, zero), x @ w.T + b)[1]

    return Operations


def initial(name, *shape):
    """A weight depends on its name alone, so each peer can draw it when the model first asks."""
    return 0.05 * np.random.default_rng(list(name.encode())).standard_normal(shape, dtype="float32")


def torch_round(model, weights, batches, compiled):
    import torch

    batches, o = [tuple(map(torch.tensor, b)) for b in batches], torch_operations()
    with torch.no_grad():
        model(o, lambda name, *shape: torch.tensor(weights.setdefault(name, initial(name, *shape))), *batches[0])
    p = {name: torch.tensor(w, requires_grad=True) for name, w in weights.items()}
    loss = lambda *b: model(o, lambda name, *_: p[name], *b)
    loss = torch.compile(loss, dynamic=False) if compiled else loss
    adam = torch.optim.Adam(p.values(), lr=1e-3, fused=True)

    def run():
        for b in batches:
            adam.zero_grad()
            value = loss(*b)
            value.backward()
            adam.step()
        return value.item()

    return run


def jax_round(model, weights, batches):
    import jax
    import jax.numpy as jnp

    o, each = jax_operations(), jax.tree.map
    jax.eval_shape(lambda *b: model(o, lambda name, *shape: jnp.asarray(weights.setdefault(name, initial(name, *shape))), *b), *batches[0])
    loss = jax.value_and_grad(lambda p, *b: model(o, lambda name, *_: p[name], *b))

    def step(state, b):
        p, m, v, t = state
        value, g = loss(p, *b)
        m, v = each(lambda a, g: 0.9 * a + 0.1 * g, m, g), each(lambda a, g: 0.999 * a + 0.001 * g * g, v, g)
        return (each(lambda w, a, b: w - 1e-3 * a / (1 - 0.9**t) / (jnp.sqrt(b / (1 - 0.999**t)) + 1e-8), p, m, v), m, v, t + 1), value

    p, batches, step = each(jnp.asarray, weights), each(jnp.asarray, batches), jax.jit(step, donate_argnums=0)
    state = (p, each(jnp.zeros_like, p), each(jnp.zeros_like, p), jnp.float32(1))

    def run():
        nonlocal state
        for b in batches:
            state, value = step(state, b)
        return float(value)

    return run


PEERS = {"torch": lambda *a: torch_round(*a, compiled=False), "torch.compile": lambda *a: torch_round(*a, compiled=True), "jax": jax_round}


def training(peer, name):
    """The weights and batches also go to a file, for reef."""
    rng, weights = np.random.default_rng(0), {}
    batches = [batch(name, rng) for _ in range(STEPS[name])]
    run = PEERS[peer](globals()[name], weights, batches)
    inputs = {f"batch.{i}.{j}": a.astype("float32") for i, b in enumerate(batches) for j, a in enumerate(b)}
    turned = {name + ".T": w.T.copy() for name, w in weights.items() if w.ndim == 2}
    save_file(weights | turned | inputs, os.environ["REEF_BENCH_START"])

    def timed():
        start, loss = time.perf_counter(), run()
        return (time.perf_counter() - start) / len(batches), loss

    return timed
