"""Getting an encoder's tokenizer, without importing torch."""

import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from ldkp.errors import LdkpError
from ldkp.methods.neural.subwords import TOKENIZER

# The encoder that is made on the spot, with a vocabulary from the training text.
TINY = "tiny"
_TINY_WORDS = 4000


def build_vocabulary(texts: Iterable[str], folder: Path) -> None:
    """WordPiece over the commonest words and single letters.

    The library's trainers break ties differently in each run, which would defeat the cache.
    """
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    counts = Counter(
        word
        for text in texts
        for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
    )
    words = [word for word, _ in counts.most_common(_TINY_WORDS)]
    letters = sorted(set("".join(words)))
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    pieces = dict.fromkeys([*special, *letters, *(f"##{letter}" for letter in letters), *words])
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(folder / TOKENIZER))


def silence_hub() -> None:
    """No telemetry and no progress bars, also where the library is used without the commands."""
    from huggingface_hub import constants, utils

    constants.HF_HUB_DISABLE_TELEMETRY = True
    utils.disable_progress_bars()


def fetch_vocabulary(encoder: str, folder: Path) -> None:
    """From a model's folder, or from the hub by its name."""
    from huggingface_hub import snapshot_download

    silence_hub()
    source = Path(encoder)
    try:
        if not source.is_dir():
            wanted = [
                "config.json",
                "tokenizer*",
                "special_tokens*",
                "vocab*",
                "merges*",
                "*.model",
            ]
            source = Path(snapshot_download(encoder, allow_patterns=wanted))
        if (source / TOKENIZER).is_file():
            shutil.copyfile(source / TOKENIZER, folder / TOKENIZER)
        else:
            # Older checkpoints, such as SciBERT's, hold only a list of pieces.
            from transformers import AutoTokenizer

            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    except (OSError, ValueError) as error:
        raise LdkpError(
            f"neural.encoder={encoder} is not a model's folder, and could not be downloaded as a "
            f"model from the Hugging Face hub: {error}"
        ) from error
