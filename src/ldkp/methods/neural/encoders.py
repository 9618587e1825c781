"""Making, loading and saving the transformers model of a tagger."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from ldkp.errors import LdkpError
from ldkp.methods.neural.memory import lacks_memory
from ldkp.methods.neural.subwords import TINY, Subwords, silence_hub
from ldkp.methods.neural.windows import TAGS

if TYPE_CHECKING:
    from ldkp.settings.neural import NeuralSettings

log = logging.getLogger(__name__)

# The file that makes a model's folder a trained tagger's.
DESCRIPTION = "tagger.json"
_WEIGHTS = "model.safetensors"
LABELS = {"id2label": dict(enumerate(TAGS)), "label2id": {tag: n for n, tag in enumerate(TAGS)}}
CONVERTIBLE = ("bert", "roberta", "xlm-roberta")
_SHAPE = (
    "vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size",
    "hidden_act", "hidden_dropout_prob", "attention_probs_dropout_prob", "type_vocab_size",
    "layer_norm_eps", "pad_token_id", "id2label", "label2id",
)  # fmt: skip
# What the configurations of BERT and its kin, of ModernBERT and of DistilBERT call them.
_DROPOUTS = ("hidden_dropout_prob", "mlp_dropout", "dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")


def new_model(settings: NeuralSettings, subwords: Subwords) -> nn.Module:
    """The encoder that the settings name, with a head for the three tags."""
    options = LABELS | dict.fromkeys(_DROPOUTS, settings.dropout)
    options |= dict.fromkeys(_ATTENTION_DROPOUTS, settings.attention_dropout)
    if settings.encoder == TINY:
        config = transformers.BertConfig(
            vocab_size=subwords.vocabulary_size,
            hidden_size=64,
            num_hidden_layers=2,
            num_attention_heads=4,
            intermediate_size=128,
        )
        config.update(_known(config, options))
        model = transformers.BertForTokenClassification(config)
    else:
        model = load_model(settings.encoder, options)
    if not model.classifier.bias.any():
        # Nearly every word is O, and a new head need not spend its first steps on that.
        model.classifier.bias.data[0] = 3.5
    if settings.lengthen and model.config.model_type in CONVERTIBLE:
        log.info(f"Building a Longformer from {settings.encoder}")
        return to_longformer(model, settings.window_tokens, settings.attention_window)
    return model


def load_model(name: str, options: dict[str, Any] | None = None) -> nn.Module:
    """`options` change the configuration of a new tagger.

    transformers reads only tensors from an encoder's `.bin` file. A tagger's is not even opened.
    """
    is_tagger = Path(name, DESCRIPTION).exists()
    if is_tagger and not Path(name, _WEIGHTS).is_file():
        raise LdkpError(f"The tagger {name} could not be loaded: it has no file named {_WEIGHTS}")
    silence_hub()
    # Or a thread asks an outside service to convert `.bin` weights, and downloads them again.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    transformers.logging.disable_progress_bar()
    verbosity = transformers.logging.get_verbosity()
    # It would list the new head's weights as missing, which is the point of training.
    transformers.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        config.update(_known(config, options or {}))
        if is_tagger:
            # A configuration can name another file of weights.
            config.transformers_weights = _WEIGHTS
        model, report = transformers.AutoModelForTokenClassification.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=bool(options),
            output_loading_info=True,
        )
    except UnpicklingError as error:
        # PyTorch's own message explains how to run the file's code.
        raise LdkpError(
            f"The encoder {name} could not be loaded: its .bin file is damaged, or holds more "
            "than tensors."
        ) from error
    except (OSError, ValueError, EOFError, RuntimeError, SafetensorError) as error:
        if lacks_memory(error):
            raise
        raise LdkpError(f"The encoder {name} could not be loaded: {error}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    untrained = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    if lost := [key for key in untrained if not options or key.startswith(model.base_model_prefix)]:
        raise LdkpError(f"The encoder {name} lacks {len(lost)} of its weights, such as {min(lost)}")
    return model


def to_longformer(source: nn.Module, length: int, attention_window: int) -> nn.Module:
    """A Longformer from a BERT or RoBERTa, as its authors made theirs (Beltagy et al., 2020).

    The position embeddings repeat, and the global projections start from the local ones.
    """
    first = source.config.pad_token_id + 1
    shape = {name: getattr(source.config, name) for name in _SHAPE}
    config = transformers.LongformerConfig(
        **shape, attention_window=attention_window, max_position_embeddings=first + length
    )
    weights = source.base_model.state_dict()
    table = weights["embeddings.position_embeddings.weight"][-longest_input(source) :]
    repeated = table[torch.arange(length) % len(table)]
    weights["embeddings.position_embeddings.weight"] = nn.functional.pad(repeated, (0, 0, first, 0))
    model = transformers.LongformerForTokenClassification(config)
    names = model.base_model.state_dict()
    model.base_model.load_state_dict({name: weights[name.replace("_global", "")] for name in names})
    model.classifier.load_state_dict(source.classifier.state_dict())
    return model.train(source.training)


def longest_input(model: nn.Module) -> int:
    # RoBERTa and Longformer number their positions from after the padding's id.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return model.config.max_position_embeddings - (0 if padding is None else padding + 1)


def save_model(model: nn.Module, subwords: Subwords, folder: Path) -> None:
    """Write what `AutoModelForTokenClassification` and `AutoTokenizer` load."""
    tokenizer = subwords.tokenizer
    transformers.logging.disable_progress_bar()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        cls_token=tokenizer.id_to_token(subwords.first_id),
        sep_token=tokenizer.id_to_token(subwords.separator_id),
        pad_token=tokenizer.id_to_token(model.config.pad_token_id),
        model_max_length=longest_input(model),
    ).save_pretrained(folder)
    model.save_pretrained(folder)


def _known(config: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if hasattr(config, name)}
