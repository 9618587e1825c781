"""Encoders that are published only as `pytorch_model.bin`."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers
from safetensors.torch import save_file

from ldkp.errors import LdkpError
from ldkp.methods.neural.encoders import DESCRIPTION, LABELS, load_model

PICKLE = "pytorch_model.bin"


@pytest.fixture
def published(tmp_path):
    """A folder, and the weights in it."""
    shape = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=20, num_hidden_layers=1, **shape, **LABELS)
    config.save_pretrained(folder := tmp_path / "encoder")
    weights = transformers.BertForTokenClassification(config).state_dict()
    torch.save(weights, folder / PICKLE)
    return folder, weights


def test_a_folder_loads(published):
    folder, weights = published
    torch.testing.assert_close(load_model(str(folder), LABELS).state_dict(), weights)


def test_a_pickle_that_holds_code_is_refused(published, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder, weights = published
    torch.save(weights | {"more": Code()}, folder / PICKLE)
    with pytest.raises(LdkpError, match="holds more than tensors"):
        load_model(str(folder), LABELS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("size", [0, 500])
def test_a_file_that_was_cut_short_is_refused(published, size):
    folder, _ = published
    os.truncate(folder / PICKLE, size)
    with pytest.raises(LdkpError, match="could not be loaded"):
        load_model(str(folder), LABELS)


def test_a_taggers_folder_opens_no_pickle(published, monkeypatch):
    folder, weights = published
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    (folder / DESCRIPTION).write_text("{}")
    for options in (None, LABELS):
        with pytest.raises(LdkpError, match=r"no file named model\.safetensors"):
            load_model(str(folder), options)
    save_file(weights, folder / "model.safetensors")
    (folder / PICKLE).rename(folder / "adapter_model.bin")
    config = json.loads((folder / "config.json").read_text())
    config["transformers_weights"] = "adapter_model.bin"
    (folder / "config.json").write_text(json.dumps(config))
    torch.testing.assert_close(load_model(str(folder)).state_dict(), weights)


def test_the_hub_is_asked_for_the_weights_once_and_for_no_conversion(published, tmp_path):
    folder, asked = published[0], []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            found = "/resolve/" in self.path and file.is_file()
            content = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            if not found:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return content

        def do_GET(self):
            asked.append(self.path)
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    code = "from ldkp.methods.neural.encoders import *; load_model('lab/encoder', LABELS)"
    own = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "DIS"))}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
        try:
            own["HF_HOME"] = str(tmp_path / "cache")
            subprocess.run([sys.executable, "-c", code], env=own, check=True)
        finally:
            hub.shutdown()
    # A conversion would follow the download, and begin by asking about the model.
    assert asked.index(f"/lab/encoder/resolve/main/{PICKLE}") == len(asked) - 1
