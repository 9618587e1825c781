"""Settings for the neural tagger."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ldkp.settings.base import Group, Profiles


class NeuralSettings(Group):
    """Settings for the neural tagger."""

    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """A Hugging Face model's name or folder, or `tiny` for a small untrained Longformer."""
    lengthen: bool = True
    """Turn a BERT or RoBERTa encoder into a Longformer. Other kinds always run as they are."""
    attention_window: int = Field(512, ge=2, le=16384, multiple_of=2)
    """The width of the sliding attention of a Longformer that is made here."""
    window_tokens: int = Field(512, ge=32, le=65536)
    """Sub-words that the encoder reads at once, within its own limit."""
    overlap: float = Field(0.125, ge=0, le=0.5)
    """The share of a window that the next one reads again."""
    title_context: bool = True
    """Start every window with the title, which has global attention in a Longformer."""
    scope: Literal["whole", "first_window", "abstract"] = "whole"
    """How much of each paper is read. A trained model keeps its own, unless you set this."""
    tags: Literal["stemmed", "literal"] = "stemmed"
    """Tag keyphrases by their stems, or literally. `literal` keeps a corpus's published tags."""
    decoding: Literal["ranked", "argmax"] = "ranked"
    """Rank all spans by pooled probability, or return the spans of the likeliest tags. A trained
    model keeps its own, unless you set this."""

    epochs: PositiveInt = 3
    """Passes over the training papers."""
    max_steps: PositiveInt | None = None
    """At most this many optimiser steps. The learning rate decays over the steps taken."""
    tokens_per_paper: PositiveInt | None = 768
    """A paper's mean budget in an epoch: its first window, and others by lot. None is all."""
    step_tokens: PositiveInt = 4096
    """Sub-words in one optimiser step, over all processes."""
    learning_rate: PositiveFloat = 1.5e-4
    """AdamW's highest learning rate."""
    warmup: float = Field(0.06, ge=0, le=1)
    """The share of steps over which the learning rate rises. It then falls to zero."""
    weight_decay: float = Field(0.01, ge=0, le=1)
    """AdamW's weight decay, on matrices only."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout on hidden states."""
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on attention weights. On a CPU it rules out the fused kernel."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` computes in bf16 where the hardware has instructions for it."""

    validations: PositiveInt = 3
    """How many times, evenly spaced, training scores the validation papers to keep the best."""
    validation_papers: PositiveInt = 200
    """At most this many validation papers choose the checkpoint and fit the decoding."""
    validation_windows: PositiveInt | None = 1
    """Windows of each validation paper that choose the checkpoint. None is all."""

    batch_tokens: PositiveInt = 2048
    """Sub-words, with padding, that a device holds at once. It is halved if memory runs out.
    Unless you set it, prediction takes 2,048 on a CPU and 16,384 on a GPU."""
    gradient_checkpointing: bool = False
    """Compute each layer again in the backward pass, which trades time for memory."""
    checkpoint_minutes: float = Field(5, ge=0)
    """The time between the checkpoints that a killed run resumes from."""
    processes: PositiveInt = 1
    """Training processes on each node, one for each GPU."""
    nodes: PositiveInt = 1
    """Machines that train together through torchrun. They share the store and `$LDKP_HOME`."""
    rendezvous: str | None = Field(None, pattern=r"^[\w.-]+:\d{1,5}$")
    """HOST:PORT at which the other nodes reach this one."""

    @model_validator(mode="after")
    def _nodes_can_meet(self) -> Self:
        if self.nodes > 1 and not self.rendezvous:
            raise ValueError("neural.nodes above 1 needs neural.rendezvous, as HOST:PORT")
        return self


# What a model saves, and predicts with unless the user sets others.
REMEMBERED = ("scope", "decoding")
_BASE = {
    "encoder": "allenai/longformer-base-4096",
    "window_tokens": 4096,
    "tokens_per_paper": None,
    "step_tokens": 32768,
    "batch_tokens": 16384,
    "learning_rate": 4e-5,
    "attention_dropout": 0.1,
    "validations": 12,
    "validation_papers": 1000,
    "validation_windows": None,
    "checkpoint_minutes": 15,
}
PROFILES: Profiles = {
    "demo": {
        "encoder": "tiny",
        "attention_window": 32,
        "window_tokens": 256,
        "epochs": 3,
        "tokens_per_paper": None,
        "step_tokens": 1024,
        "learning_rate": 3e-3,
        "precision": "fp32",
        "validation_windows": None,
    },
    "gpu": _BASE | {"overlap": 0.0625},
    "paper": _BASE
    | {"title_context": False, "scope": "first_window", "tags": "literal", "decoding": "argmax"},
}
