"""Getting an encoder's tokenizer without torch, and cutting a document's words with it."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.neural.windows import TAGS, UNLABELLED, Tokens
from ldkp.text.words import WORD

TOKENIZER = "tokenizer.json"
# What a tokenizer on the hub may be made of.
_FILES = ["config.json", "tokenizer*", "special_tokens*", "vocab*", "merges*", "*.model"]
SCOPES = ("abstract", "first_window", "whole")
_LABELS = bytes.maketrans(TAGS.encode(), bytes(range(len(TAGS))))
# The encoder that is made on the spot, with a vocabulary from the training text.
TINY = "tiny"
_TINY_WORDS = 4000


class Subwords:
    """Encodes each word alone, after a space as in running text, and remembers the result.

    No offset has to be traced back to a word, so the mapping is the same for WordPiece, byte-level
    BPE and SentencePiece.
    """

    def __init__(self, folder: Path) -> None:
        try:
            self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception as error:  # The library raises nothing more specific.
            raise LdkpError(f"{folder / TOKENIZER} could not be read: {error}") from error
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        # A paper that mentions "[SEP]" or "<pad>" means the text.
        self.tokenizer.encode_special_tokens = True
        frame = self.tokenizer.encode("").ids
        if len(frame) != 2:
            raise LdkpError(
                "neural.encoder must be an encoder whose tokenizer puts one token before a text "
                "and one after it, as those of BERT and RoBERTa do."
            )
        self.first_id, self.separator_id = frame
        self.vocabulary_size: int = self.tokenizer.get_vocab_size()
        self._pieces = lru_cache(maxsize=1 << 18)(self._cut)

    def tokens(self, document: Document, tags: str | None = None) -> Tokens:
        """`tags` has a letter for each word of `document.text`. Without it, all are O."""
        pieces = list(map(self._pieces, document.text.split()))
        ids, anchors = zip(*pieces, strict=True) if pieces else ((), ())
        ends = np.cumsum([0, *map(len, ids)])
        labels = np.full(ends[-1], UNLABELLED, np.int8)
        letters = (tags or "O" * len(ids)).encode().translate(_LABELS)
        labels[ends[:-1] + np.array(anchors, int)] = np.frombuffer(letters, np.int8)
        # Plain text has no title, and its first line stands in.
        title = document.title or document.text.lstrip().partition("\n")[0]
        flat = np.fromiter(chain.from_iterable(ids), np.int32, ends[-1])
        return Tokens(flat, labels, int(ends[len(title.split())]))

    def _cut(self, word: str) -> tuple[Sequence[int], int]:
        """A word's sub-words, and which one has the label: that of its first letter or digit."""
        # Lone surrogates, which PDF mathematics leaves behind, cannot reach the tokenizer.
        text = " " + word.encode(errors="replace").decode()
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        if not encoding.ids:
            # The normaliser deleted the word, which still needs a place for its tag.
            return [self.separator_id], 0
        letter = WORD.search(text)
        return encoding.ids, (letter and encoding.char_to_token(letter.start())) or 0


def within_scope(document: Document, scope: str) -> tuple[Document, int | None]:
    """What `neural.scope` leaves of a document, and how many windows of that are read."""
    if scope == "abstract" and document.abstract:
        return replace(document, sections=()), None
    # Where no abstract is marked, the first window holds whatever serves as one.
    return document, None if scope == "whole" else 1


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
            source = Path(snapshot_download(encoder, allow_patterns=_FILES))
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
