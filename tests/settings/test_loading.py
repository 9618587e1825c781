import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.cli.main import main
from ldkp.errors import LdkpError
from ldkp.settings.loading import profile_settings, read_overrides, setting_fields
from ldkp.settings.meanings import meanings


def settings_of(tmp_path, content, *pairs):
    (tmp_path / "s.yaml").write_bytes(content)
    return profile_settings("cpu", read_overrides(str(tmp_path / "s.yaml"), pairs))


def test_pairs_override_the_file_and_the_file_the_profile(tmp_path):
    (tmp_path / "s.yaml").write_text("seed: 1\nneural: {epochs: 2}\n")
    settings = profile_settings("paper", read_overrides(str(tmp_path / "s.yaml"), ["seed=7"]))
    assert (settings.seed, settings.neural.epochs) == (7, 2)
    assert (settings.engine, settings.neural.decoding) == ("pke", "argmax")


@pytest.mark.parametrize(
    "content",
    [
        b"limit:\n  train: 5\n",
        b"\xef\xbb\xbflimit:\r\n  train: 5\r\n\r\n",
        b"Limit:\n  Train: '5'\n",
        b"# mine\nlimit.train: 5",
        b'{"limit": {"train": 5}}',
        "limit.train: 5".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert settings_of(tmp_path, content).limit.train == 5


@pytest.mark.parametrize(
    ("content", "pair", "message"),
    [
        (b"", "sed=1", "unknown setting 'sed'. Did you mean seed"),
        (b"", "epochs=1", "Did you mean neural.epochs"),
        (b"", "seed", "expected KEY=VALUE"),
        (b"", "limit.train=0", "limit.train: Input should be greater than 0"),
        (b"", "encoding=klingon", "unknown encoding"),
        (b"seed: 1\n  limit: [", "seed=1", "s.yaml, line 2"),
        (b"- seed", "seed=1", "expected settings"),
        (b"seed: \xe9", "seed=1", "not a YAML file in UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, content, pair, message):
    with pytest.raises(LdkpError, match=message):
        settings_of(tmp_path, content, pair)


@given(st.text("0123456789.eE:_-abc", min_size=1))
def test_a_text_setting_stays_text(value):
    assert profile_settings("cpu", read_overrides(None, [f"store={value}"])).store == value


def test_a_profiles_values_are_not_the_users():
    settings = profile_settings("paper", {"neural.decoding": "argmax"})
    # Workers get their settings as a pickle.
    for each in (settings, pickle.loads(pickle.dumps(settings))):
        assert each.neural.set_by_user() == {"decoding": "argmax"}
        assert each.neural.scope == "first_window"


def test_every_setting_is_described():
    assert [key for key, _ in setting_fields() if not meanings()[key]] == []


def test_the_listing_is_a_file_that_config_reads(tmp_path, capsys):
    assert main(["settings", "--profile", "paper"]) == 0
    assert settings_of(tmp_path, capsys.readouterr().out.encode()) == profile_settings("paper")
