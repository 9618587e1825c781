"""Keyphrases of long scientific documents.

import ldkp
for prediction in ldkp.extract("papers/", top=5):
    print(prediction.id, [keyphrase.phrase for keyphrase in prediction.keyphrases])
"""

from typing import TYPE_CHECKING, Any

from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.errors import LdkpError

if TYPE_CHECKING:
    from ldkp.api import Benchmark, benchmark, extract, extract_text, match, read, score, train
    from ldkp.methods.models import Model, open_model

__all__ = [
    "Benchmark", "Document", "Keyphrase", "LdkpError", "Model", "Prediction", "Section",
    "benchmark", "extract", "extract_text", "match", "open_model", "read", "score", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most need none of what the API imports.
    if name in __all__:
        from ldkp import api

        return getattr(api, name)
    raise AttributeError(f"module 'ldkp' has no attribute {name!r}")
