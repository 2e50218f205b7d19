"""The example's network in PyTorch, and a training loop that drives its dense layers' inputs towards zero."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH = 128
ZEROS = (0.87, 0.88, 0.80)
"""The share of zeros to aim for at the input of each dense layer."""


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 8, 5), nn.Conv2d(8, 16, 5)
        self.dense1, self.dense2, self.dense3 = nn.Linear(256, 128), nn.Linear(128, 64), nn.Linear(64, 10)

    def stages(self, images: Tensor) -> list[Tensor]:
        """The input of each dense layer, then the scores."""
        x = functional.max_pool2d(self.conv1(images).relu(), 2)
        features = functional.max_pool2d(self.conv2(x).relu(), 2).flatten(1)
        wide = self.dense1(features).relu()
        narrow = self.dense2(wide).relu()
        return [features, wide, narrow, self.dense3(narrow)]

    def forward(self, images: Tensor) -> Tensor:
        return self.stages(images)[-1]


def distort(images: Tensor, strength: float) -> Tensor:
    """Turns, stretches and moves each image a little."""
    jitter = (2 * torch.rand(len(images), 2, 3) - 1) * torch.tensor([0.12, 0.17, 0.12]) * strength
    grid = functional.affine_grid(torch.eye(2, 3) + jitter, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def density(activations: Tensor) -> Tensor:
    """A smooth stand-in for the share that is not zero. Unlike an L1 penalty, shrinking every value leaves it alone."""
    return (activations.mean(1).square() / (activations.square().mean(1) + 1e-8)).mean()


def zeros(stages: list[Tensor]) -> Tensor:
    return torch.stack([(stage == 0).float().mean() for stage in stages])


def train(images: Tensor, labels: Tensor, *, epochs: int, held_out: int = 3000) -> Digits:
    """`images` are (N, 1, 28, 28), from 0 to 1. The last `held_out` of them only measure progress."""
    torch.manual_seed(0)
    model = Digits().to(memory_format=torch.channels_last)
    count = len(images) - held_out
    steps = epochs * (count // BATCH)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.15)
    penalty = torch.zeros(len(ZEROS))
    for epoch in range(epochs):
        for batch in torch.randperm(count)[: count - count % BATCH].view(-1, BATCH):
            progress = schedule.last_epoch / steps
            *hidden, scores = model.stages(distort(images[batch], min(1, 3.3 - 3 * progress)))
            loss = functional.cross_entropy(scores, labels[batch], label_smoothing=0.05)
            optimiser.zero_grad()
            (loss + penalty @ torch.stack([density(stage) for stage in hidden])).backward()
            optimiser.step()
            schedule.step()
            # Each layer's penalty grows until it has its share of zeros, which rises over the first half.
            wanted = torch.tensor(ZEROS) * min(1, 0.5 + progress)
            penalty = (penalty + 0.01 * (wanted - zeros(hidden))).clamp(min=0)
            # With no positive bias, blank paper stays zero in every channel of the first feature map.
            model.conv1.bias.data.clamp_(max=0)
        with torch.no_grad():
            *hidden, scores = model.stages(images[count:])
        accuracy = (scores.argmax(1) == labels[count:]).float().mean()
        shares = ", ".join(f"{share:.1%}" for share in zeros(hidden))
        print(f"epoch {epoch + 1}/{epochs}: {accuracy:.2%} of held-out images right; zeros {shares}", flush=True)
    return model.eval()
