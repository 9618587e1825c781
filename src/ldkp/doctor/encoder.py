"""Whether a training can get its encoder. Nothing is downloaded."""

from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url
from huggingface_hub import try_to_load_from_cache as cached

from ldkp.doctor.findings import PATIENCE_SECONDS, Finding, gist, promptly
from ldkp.doctor.storage import try_folder
from ldkp.errors import LdkpError
from ldkp.methods.neural.encoders import LABELS, load_model
from ldkp.methods.neural.subwords import TINY, Subwords, fetch_vocabulary, silence_hub

ENCODER_REMEDY = "Check HF_ENDPOINT and the proxy, or set neural.encoder to a downloaded folder."
_WHOLE = ("model.safetensors", "pytorch_model.bin")
_WEIGHTS = (*_WHOLE, *(f"{name}.index.json" for name in _WHOLE))
_VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt")


def check_encoder(name: str) -> Finding:
    if name == TINY:
        return Finding("ok", f"{name} is made on the spot.")
    if Path(name).is_dir():
        with TemporaryDirectory() as folder:
            fetch_vocabulary(name, Path(folder))
            Subwords(Path(folder))
        load_model(name, LABELS)
        return Finding("ok", f"{name} loads.")
    silence_hub()
    try:
        parts = (["config.json"], _WEIGHTS, _VOCABULARIES)
        if all(any(isinstance(cached(name, file), str) for file in part) for part in parts):
            return Finding("ok", f"{name} is in {constants.HF_HUB_CACHE}.")
    except errors.HFValidationError:
        raise LdkpError(
            f"{name} is neither a folder on this machine nor a model's name. Check neural.encoder."
        ) from None
    promptly(lambda: _find_weights(name), constants.ENDPOINT, ENCODER_REMEDY)
    free = try_folder(Path(constants.HF_HUB_CACHE), "HF_HOME")
    place = f"{constants.HF_HUB_CACHE}, where {free:,.1f} GB are free"
    return Finding("ok", f"{name} is at {constants.ENDPOINT}, and can be downloaded to {place}.")


def _find_weights(name: str) -> None:
    if constants.HF_HUB_OFFLINE:
        raise LdkpError(
            f"{name} is not in {constants.HF_HUB_CACHE}, and HF_HUB_OFFLINE forbids its download. "
            "Unset that, or set neural.encoder to a downloaded folder."
        )
    for file in _WEIGHTS:
        try:
            get_hf_file_metadata(hf_hub_url(name, file), timeout=PATIENCE_SECONDS)
            return
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            if status != 404:
                raise LdkpError(
                    f"{constants.ENDPOINT} answers {status} for {name}. Check neural.encoder, "
                    "HF_ENDPOINT, and HF_TOKEN if the model is private."
                ) from error
        except Exception as error:
            raise LdkpError(
                f"{constants.ENDPOINT} does not answer ({gist(error)}). {ENCODER_REMEDY}"
            ) from error
    raise LdkpError(
        f"{name} is neither a folder on this machine nor a model with PyTorch weights at "
        f"{constants.ENDPOINT}. Check neural.encoder."
    )
