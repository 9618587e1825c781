"""An ldkp model as an MLflow pyfunc. MLflow copies this file into each logged model."""

import json
from dataclasses import replace
from threading import Lock
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types.schema import (
    AnyType,
    Array,
    ColSpec,
    Object,
    ParamSchema,
    ParamSpec,
    Property,
    Schema,
)

from ldkp.corpus.keyword_line import remove_keyword_line
from ldkp.documents import Prediction
from ldkp.errors import LdkpError
from ldkp.extractors.extraction import Extraction
from ldkp.extractors.prediction import cached_extractor
from ldkp.readers.document_rows import row_documents
from ldkp.readers.row import Row
from ldkp.settings.root import Settings

_KEYPHRASE = Object([Property("phrase", "string"), Property("score", "double")])
SIGNATURE = ModelSignature(
    Schema(
        [
            *(ColSpec("string", name, required=False) for name in ("title", "abstract", "text")),
            # A list of {heading, text}. As an array type, MLflow would refuse rows that lack it.
            ColSpec(AnyType(), "sections", required=False),
        ]
    ),
    Schema([ColSpec(Array(_KEYPHRASE), "keyphrases"), ColSpec("string", "error", required=False)]),
    # Zero leaves the number to the method, as `ldkp extract` does without --top.
    ParamSchema([ParamSpec("top", "long", 0)]),
)
EXAMPLE = pd.DataFrame(
    [{"title": "Keyphrases of long documents", "text": "Many keyphrases occur only in the body."}]
)


class KeyphraseModel(PythonModel):
    """Takes document rows, and returns a row of keyphrases for each."""

    def load_context(self, context: PythonModelContext) -> None:
        # A server has its own workers.
        settings = Settings(workers=1)
        [folder] = context.artifacts.values()
        self._extraction = Extraction.of(None, folder, None, settings)
        cached_extractor(self._extraction.contestant, settings)
        # Requests arrive on several threads, and extractors share their caches.
        self._lock = Lock()

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        top = (params or {}).get("top", 0)
        if top < 0:
            raise MlflowException.invalid_parameter_value("`top` must not be negative")
        # Through JSON, so that arrays are lists and missing values None, as in a file. MLflow has
        # dropped unknown columns, and with the last of them the rows: one empty row is refused.
        records = json.loads(model_input.to_json(orient="records")) or [{}]
        rows = (Row("input", line, values) for line, values in enumerate(records, 1))
        try:
            documents = [remove_keyword_line(each)[0] for _, each in row_documents(rows, "row")]
        except LdkpError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        with self._lock:
            pairs = replace(self._extraction, top=top or None).run(documents)
            answers = [_answer(prediction) for _, prediction in pairs]
        return pd.DataFrame(answers, model_input.index, ["keyphrases", "error"], dtype=object)


def _answer(prediction: Prediction) -> tuple[list[dict[str, Any]], str | None]:
    phrases = [{"phrase": each.phrase, "score": each.score} for each in prediction.keyphrases]
    return phrases, prediction.error


set_model(KeyphraseModel())
