"""Prints the reference values of pytorch_test.go: python pytorch.py > pytorch.json"""

import json
import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations

torch.set_default_dtype(torch.float64)


class Model(nn.Module):
    """Applies f(layer, x). The names of its tensors start with m."""

    def __init__(self, layer, f=lambda m, x: m(x)):
        super().__init__()
        self.m, self.f = layer, f

    def forward(self, x):
        return self.f(self.m, x)


def angles(t, width, base):
    return t[..., None] * base ** (-torch.arange(0, width, 2) / width)


def sinusoidal(t, width):
    a = angles(t, width, 10000)
    return torch.cat([a.sin(), a.cos()], -1)


def rotary_attention(m, x):
    def turn(v):
        z = torch.complex(*v.chunk(2, -1)) * torch.exp(1j * angles(torch.arange(x.shape[1]), m.head_dim, 100))
        return torch.cat([z.real, z.imag], -1)

    parts = F.linear(x, m.in_proj_weight, m.in_proj_bias).chunk(3, -1)
    q, k, v = (p.unflatten(-1, (m.num_heads, -1)).transpose(1, 2) for p in parts)
    y = F.scaled_dot_product_attention(turn(q), turn(k), v, is_causal=True)
    return m.out_proj(y.transpose(1, 2).flatten(2))


def norm(channels):
    return nn.GroupNorm(math.gcd(8, channels), channels)


class Block(nn.Module):
    def __init__(self, a, b, condition):
        super().__init__()
        self.norm1, self.conv1 = norm(a), nn.Conv2d(a, b, 3, padding=1)
        self.norm2, self.conv2 = norm(b), nn.Conv2d(b, b, 3, padding=1)
        self.condition = nn.Linear(condition, 2 * b)
        self.skip = nn.Conv2d(a, b, 1) if a != b else nn.Identity()

    def forward(self, x, c):
        scale, shift = self.condition(c)[..., None, None].chunk(2, 1)
        y = self.norm2(self.conv1(F.silu(self.norm1(x)))) * (1 + scale) + shift
        return self.skip(x) + self.conv2(F.silu(y))


class UNet(nn.Module):
    """Has two levels."""

    def __init__(self, channels, a, b, condition):
        super().__init__()
        self.input, self.norm, self.output = nn.Conv2d(channels, a, 3, padding=1), norm(a), nn.Conv2d(a, channels, 3, padding=1)
        top = dict(down=Block(a, a, condition), shrink=nn.Conv2d(a, b, 3, 2, 1), up=Block(a + b, a, condition))
        bottom = dict(down=Block(b, b, condition), up=Block(b, b, condition))
        self.levels = nn.ModuleList([nn.ModuleDict(top), nn.ModuleDict(bottom)])

    def forward(self, x, c):
        top, bottom = self.levels
        skip = top.down(self.input(x), c)
        y = F.interpolate(bottom.up(bottom.down(top.shrink(skip), c), c), scale_factor=2)
        y = torch.cat([skip, y[..., : x.shape[2], : x.shape[3]]], 1)
        return self.output(F.silu(self.norm(top.up(y, c))))


def attention(f):
    return Model(nn.MultiheadAttention(8, 2, batch_first=True), f)


def lstm_state(m, x):
    _, (h, c) = m(x, (x[None, :, 0], x[None, :, 1]))
    return torch.cat([h[0], c[0]], 1)


padding = torch.tensor([[False, False, True], [False, False, False]])
later = torch.ones(3, 3).triu(1).bool()
labels = torch.tensor([2, -100, 0, 2])

# Each is a model, and the shape of its input.
cases = {
    "Linear": (Model(nn.Linear(3, 3)), [2, 3]),
    "Linear, no bias": (Model(nn.Linear(3, 2, bias=False)), [2, 3]),
    "Embedding": (Model(nn.Embedding(3, 3), lambda m, x: x * m(torch.tensor([2, 0]))), [2, 3]),
    "Conv1d": (Model(nn.Conv1d(2, 3, 3, stride=2, padding=2, dilation=2)), [2, 2, 5]),
    "Conv2d": (Model(nn.Conv2d(2, 2, 2)), [1, 2, 3, 3]),
    "Conv2d, groups": (Model(nn.Conv2d(4, 2, (1, 2), groups=2)), [1, 4, 2, 3]),
    "ConvTranspose2d": (Model(nn.ConvTranspose2d(2, 1, 2, stride=2)), [1, 2, 2, 2]),
    "Upsample": (Model(nn.Upsample(scale_factor=(2, 3))), [1, 1, 2, 2]),
    "LayerNorm": (Model(nn.LayerNorm(3)), [2, 3]),
    "BatchNorm": (Model(nn.BatchNorm1d(3).eval()), [2, 3]),
    "RMSNorm": (Model(nn.RMSNorm(3), lambda m, x: m(4 * x)), [2, 2, 3]),
    "GroupNorm": (Model(nn.GroupNorm(2, 4)), [2, 4, 2]),
    "Sinusoidal": (Model(None, lambda _, x: sinusoidal(x, 6)), [3]),
    "attention, padded": (attention(lambda m, x: m(x, x, x, key_padding_mask=padding)[0]), [2, 3, 8]),
    "attention, cross": (attention(lambda m, x: m(x[:, :1], x[:, 1:], x[:, 1:])[0]), [1, 3, 8]),
    "attention, rotary": (attention(rotary_attention), [1, 3, 8]),
    "transformer, causal": (
        Model(nn.TransformerEncoderLayer(4, 2, 5, 0, "gelu", batch_first=True, norm_first=True), lambda m, x: m(x, later)),
        [2, 3, 4],
    ),
    "transformer, post-norm": (Model(nn.TransformerEncoderLayer(4, 2, 4, 0, batch_first=True)), [1, 3, 4]),
    "LSTM, state": (Model(nn.LSTM(2, 2, batch_first=True), lstm_state), [2, 3, 2]),
    "LSTM, two layers": (Model(nn.LSTM(3, 2, 2, batch_first=True), lambda m, x: m(x)[0]), [2, 3, 3]),
    "GRU, bidirectional": (Model(nn.GRU(3, 2, batch_first=True, bidirectional=True), lambda m, x: m(x)[0]), [2, 3, 3]),
    "spectral Linear": (Model(parametrizations.spectral_norm(nn.Linear(3, 3))), [2, 3]),
    "spectral Conv2d": (Model(nn.utils.spectral_norm(nn.Conv2d(2, 3, 2)).eval()), [1, 2, 2, 3]),
    "spectral ConvTranspose2d": (Model(parametrizations.spectral_norm(nn.ConvTranspose2d(2, 3, 2))), [1, 2, 1, 2]),
    "UNet": (Model(UNet(1, 2, 4, 3), lambda m, x: m(x, x.flatten(1)[:, :3])), [2, 1, 3, 4]),
    "cross entropy": (Model(None, lambda _, x: F.cross_entropy(x, labels, label_smoothing=0.1)), [4, 3]),
}


def wave(shape, phase):
    i = torch.arange(math.prod(shape), dtype=torch.float64)
    return torch.sin(phase + i + i * i / 7).reshape(shape)


def weights(model, phase):
    state = sorted(model.state_dict().items())
    return {key: wave(t.shape, phase + i) + 2 * key.endswith("running_var") for i, (key, t) in enumerate(state)}


def rounded(t):
    return [float(f"{v:.12g}") for v in t.flatten().tolist()]


def reference(model, shape):
    model.load_state_dict(weights(model, 0))
    x = wave(shape, 0.5).requires_grad_()
    y = model(x)
    (y * wave(y.shape, 0.25)).sum().backward()
    slopes = [sum((p.grad * weights(model, phase)[key]).sum() for key, p in model.named_parameters()) for phase in (100, 200, 300)]
    return {
        "Tensors": {key: list(t.shape) for key, t in model.state_dict().items()},
        "Input": shape,
        "Output": rounded(y),
        "InputGradient": rounded(x.grad),
        "Slopes": rounded(torch.tensor(slopes)),
    }


if __name__ == "__main__":
    print("{\n" + ",\n".join(f'"{name}": {json.dumps(reference(*case))}' for name, case in cases.items()) + "\n}")
