"""An ldkp model as an MLflow pyfunc. MLflow copies this file into each logged model.

That copy must work with every later release, so it uses only the public names of `ldkp`.
"""

import json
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

import ldkp

# A server has its own workers.
_SETTINGS = {"workers": 1}
_KEYPHRASE = Object([Property("phrase", "string"), Property("score", "double")])
SIGNATURE = ModelSignature(
    Schema(
        [
            *(ColSpec("string", name, required=False) for name in ("title", "abstract", "text")),
            # A list of {heading, text}. As an array type, MLflow would refuse rows that lack it.
            ColSpec(AnyType(), "sections", required=False),
            ColSpec(AnyType(), "id", required=False),
        ]
    ),
    Schema(
        [
            ColSpec(Array(_KEYPHRASE), "keyphrases"),
            *(ColSpec("string", name, required=False) for name in ("error", "id")),
        ]
    ),
    # Zero leaves the number to the method, as `ldkp extract` does without --top.
    ParamSchema([ParamSpec("top", "long", 0)]),
)
EXAMPLE = pd.DataFrame(
    [{"title": "Keyphrases of long documents", "text": "Many keyphrases occur only in the body."}]
)


class KeyphraseModel(PythonModel):
    """Takes document rows, and returns a row of keyphrases for each."""

    def load_context(self, context: PythonModelContext) -> None:
        [folder] = context.artifacts.values()
        self._model = ldkp.open_model(folder)
        # Loads it, so that the first request does not wait.
        ldkp.extract_text("", model=self._model, settings=_SETTINGS)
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
        # Ids may repeat, or be missing from some rows.
        ids = [_text(record.pop("id", None)) for record in records]
        try:
            documents = list(ldkp.read(records))
        except ldkp.LdkpError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        with self._lock:
            found = ldkp.extract(documents, model=self._model, top=top or None, settings=_SETTINGS)
            answers = [(*_answer(each), id) for each, id in zip(found, ids, strict=True)]
        return pd.DataFrame(answers, model_input.index, ["keyphrases", "error", "id"], dtype=object)


def _text(id: Any) -> str | None:
    # pandas makes floats of a column of numbers that has a gap.
    return None if id is None else str(int(id) if isinstance(id, float) and id % 1 == 0 else id)


def _answer(prediction: ldkp.Prediction) -> tuple[list[dict[str, Any]], str | None]:
    phrases = [{"phrase": each.phrase, "score": each.score} for each in prediction.keyphrases]
    return phrases, prediction.error


set_model(KeyphraseModel())
