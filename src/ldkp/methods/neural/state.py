"""The state that a killed training resumes from, in one file that is replaced whole."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ldkp.errors import check_format
from ldkp.files import replacing

CHECKPOINT = "checkpoint.safetensors"
FORMAT = 1


@dataclass
class State:
    """The learning rate, the data order and dropout's random numbers all follow from `step`."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    step: int = 0
    # A validation that a stop cut short is done again.
    awaits_validation: bool = False
    best_step: int = 0
    best_score: float = -1.0
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def position(self) -> tuple[int, bool]:
        """Tells the states of one training apart."""
        return self.step, self.awaits_validation

    def validated(self, score: float) -> None:
        """Keep the weights if they are the best. A tie goes to those that have trained longer."""
        self.awaits_validation = False
        if score >= self.best_score:
            self.best_step, self.best_score = self.step, score
            weights = self.model.state_dict().items()
            self.best_weights = {name: tensor.to("cpu", copy=True) for name, tensor in weights}

    def save(self, folder: Path) -> None:
        groups = {"model": self.model.state_dict(), "best": self.best_weights}
        groups |= self.optimizer.state_dict()["state"]
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        progress = {"format": FORMAT, "at": [self.step, self.best_step, self.best_score]}
        progress["awaits_validation"] = self.awaits_validation
        with replacing(folder / CHECKPOINT, folder / f".{CHECKPOINT}") as partial:
            save_file(tensors, partial, {"progress": json.dumps(progress)})

    def restore(self, folder: Path) -> None:
        path = folder / CHECKPOINT
        if not path.exists():
            return
        with safe_open(path, "pt") as file:
            progress = json.loads(file.metadata()["progress"])
        check_format(progress["format"], FORMAT, str(path))
        self.step, self.best_step, self.best_score = progress["at"]
        self.awaits_validation = progress.get("awaits_validation", False)
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in load_file(path).items():
            group, name = key.split("/")
            groups[group][name] = tensor.clone()
        self.model.load_state_dict(groups.pop("model"))
        self.best_weights = groups.pop("best", {})
        moments = {int(number): members for number, members in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
