import math
import uuid

import pytest
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import given
from hypothesis import strategies as st

from ldkp.stages import Stage, outages
from ldkp.stages.outages import Outbox, outlast
from ldkp.stages.store import Store


@pytest.fixture(autouse=True, scope="module")
def quick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outages, "PAUSE_SECONDS", 0.001)
        yield


def outbox():
    return Outbox("The server", lambda error: math.inf if error.args == ("down",) else 0)


@given(st.lists(st.tuples(st.sampled_from(["send", "post"]), st.integers(0, 3), st.booleans())))
def test_calls_arrive_once_and_in_order_whatever_the_outages(calls):
    box, arrived = outbox(), []

    def call(number, failures, refused):
        def make():
            if next(failures, None) is not None:
                raise ConnectionError("down")
            if refused:
                raise ValueError("refused")
            arrived.append(number)

        return make

    for number, (how, failures, refused) in enumerate(calls):
        getattr(box, how)("a call", call(number, iter(range(failures)), refused))
    box.close(60)
    assert arrived == [number for number, (_, _, refused) in enumerate(calls) if not refused]


def test_a_server_that_never_comes_back_is_given_up_after_two_calls(caplog):
    def down():
        raise ConnectionError("down")

    box = outbox()
    for _ in range(5):
        box.send("a call", down)
    box.close(0.05)
    assert [record.getMessage() for record in caplog.records] == [
        "The server failed to take a call (ConnectionError). Work goes on.",
        "The server did not get a call (ConnectionError).",
        "The server is not back, and has not got the end of this run.",
    ]


def test_a_call_that_never_gets_through_costs_no_other():
    def too_large():
        raise ConnectionError("down")

    box, arrived = outbox(), []
    box.send("a model", too_large)
    box.send("a state", lambda: arrived.append("state"))
    box.close(0)
    assert arrived == ["state"]


def test_a_finished_stage_waits_for_a_store_that_is_away(monkeypatch):
    store = Store(f"memory://{uuid.uuid4().hex}")
    earlier = store.run(Stage("earlier", lambda folder: {}, {}))
    read, refusals = MemoryFileSystem.cat_file, []

    def cat_file(files, *arguments, **named):
        if refusals:
            raise refusals.pop()
        return read(files, *arguments, **named)

    def train(folder, data):
        refusals.extend([ConnectionError()] * 3)
        return {"steps": 1}

    monkeypatch.setattr(MemoryFileSystem, "cat_file", cat_file)
    assert store.run(Stage("train", train, {"data": earlier}, patience=60)).counts == {"steps": 1}


def test_outlasting_ends_at_its_limit_and_at_an_error_that_cannot_pass():
    def fail(errors):
        if errors:
            raise errors.pop(0)
        return "done"

    def run(errors, seconds):
        return outlast(lambda: fail(errors), "Down", seconds, lambda e: isinstance(e, OSError))

    assert run([OSError()] * 3, 60) == "done"
    with pytest.raises(ValueError):
        run([OSError(), ValueError()], 60)
    with pytest.raises(OSError):
        run([OSError()], 0)
