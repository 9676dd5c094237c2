"""A step of a small Glow in PyTorch: two levels of four steps, 64 channels wide, on 64 images of 28 x 28."""
import math

import torch
from torch import nn
from torch.nn import functional as F

from timing import per_call


def glow(_):
    def zero_conv(inputs, outputs):
        conv = nn.Conv2d(inputs, outputs, 3, padding=1)
        nn.init.zeros_(conv.weight)
        nn.init.zeros_(conv.bias)
        return conv

    class Step(nn.Module):
        def __init__(self, c):
            super().__init__()
            self.bias, self.log_scale = nn.Parameter(torch.zeros(c, 1, 1)), nn.Parameter(torch.zeros(c, 1, 1))
            self.mix = nn.Parameter(torch.linalg.qr(torch.randn(c, c))[0].contiguous())
            self.net = nn.Sequential(nn.Conv2d(c // 2, 64, 3, padding=1), nn.ReLU(), nn.Conv2d(64, 64, 1), nn.ReLU(), zero_conv(64, c))

        def forward(self, x):
            per_pixel = self.log_scale.sum() + torch.linalg.slogdet(self.mix)[1]
            a, b = F.conv2d((x + self.bias) * self.log_scale.exp(), self.mix[:, :, None, None]).chunk(2, 1)
            shift, raw = self.net(a).chunk(2, 1)
            log_det = per_pixel * x.shape[2] * x.shape[3] + F.logsigmoid(raw + 2).sum((1, 2, 3))
            return torch.cat([a, (b + shift) * torch.sigmoid(raw + 2)], 1), log_det

    def log_normal(z, mean, log_std):
        return (-0.5 * math.log(2 * math.pi) - log_std - 0.5 * ((z - mean) * (-log_std).exp()) ** 2).sum((1, 2, 3))

    first, second = (nn.ModuleList(Step(c) for _ in range(4)) for c in (4, 8))
    prior = zero_conv(2, 4)
    adam = torch.optim.Adam(nn.ModuleList([first, second, prior]).parameters(), 1e-3, fused=True)

    def step():
        x, total = torch.rand(64, 1, 28, 28) - 0.5, 0
        for level in (first, second):
            x = F.pixel_unshuffle(x, 2)
            for layer in level:
                x, log_det = layer(x)
                total = total + log_det
            if level is first:
                x, z = x.chunk(2, 1)
                total = total + log_normal(z, *prior(x).chunk(2, 1))
        adam.zero_grad()
        (-(total + log_normal(x, 0, torch.zeros(1))).mean() / 784).backward()
        adam.step()

    return per_call(lambda: [step() for _ in range(3)], 3)
