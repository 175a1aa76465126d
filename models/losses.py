"""USNID's losses (Zhang et al., 2023), as functions of unit vectors."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(first: Tensor, second: Tensor, groups: Tensor, temperature: float) -> Tensor:
    """Pulls each view towards the other views of its group, and away from the rest.

    With a group for each row this is equation 3; with labels as groups, 11; with a mix of both, 13.
    Shapes: views (rows, width), groups (rows,).
    """
    views, groups = torch.cat([first, second]), groups.repeat(2)
    logits = (views @ views.T / temperature).fill_diagonal_(-1e4)
    positives = (groups[:, None] == groups).fill_diagonal_(False).float()
    return functional.cross_entropy(logits, positives / positives.sum(dim=1, keepdim=True))


def centroid_loss(views: Tensor, centroids: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Cross-entropy (equation 10), with the centroids as the classifier. Rows whose target is -1 add nothing."""
    total = functional.cross_entropy(views @ centroids.T / temperature, targets, ignore_index=-1, reduction="sum")
    return total / (targets >= 0).sum().clamp(min=1)
