"""What a form sends, what the server accepts, and how its errors read."""

import asyncio

import httpx
import pytest
from prefect import get_client
from prefect.utilities.names import generate_slug
from prefect.utilities.schema_tools import validate
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from ldkp.errors import LdkpError
from ldkp.flows.benchmark import benchmark_flow
from ldkp.flows.evaluate import evaluate_flow
from ldkp.platform.deploying import flows
from ldkp.platform.forms import FIELDS, configured, from_form
from ldkp.platform.naming import is_generated
from ldkp.platform.prefect_app import insisting
from ldkp.platform.wording import in_a_form, with_its_field
from ldkp.settings.loading import setting_fields
from ldkp.settings.root import Settings


def refusals(flow, **parameters):
    return validate(parameters, flow.parameters.model_dump_for_openapi())


def test_a_field_a_pair_and_a_key_say_the_same():
    forms = [
        {"epochs": 2, "other": ["Neural.Title_Context = false", ""]},
        {"neural": {"epochs": 2, "title_context": False, "encoder": "profile"}},
        {"neural.epochs": "2", "other": "neural.title_context=false"},
    ]
    first, *rest = (configured("gpu", form, False).settings for form in forms)
    assert rest == [first, first]
    assert (first.neural.epochs, first.neural.title_context) == (2, False)
    assert from_form({}) == {}
    with pytest.raises(LdkpError, match=r"neural\.epochs is given twice"):
        from_form({"epochs": 2, "other": ["neural.epochs=3"]})


def test_no_field_hides_a_setting_and_each_stands_for_one():
    assert not FIELDS.keys() & Settings.model_fields.keys()
    assert {key for key, _, _ in FIELDS.values()} <= dict(setting_fields()).keys()


@pytest.mark.parametrize("flow", flows(), ids=lambda flow: flow.name)
def test_the_server_takes_every_setting_by_its_key_and_no_secret_in_any_field(flow):
    assert not refusals(flow, settings=Settings().model_dump(mode="json"))
    secret = "https://t0ken@example.org/a"
    for settings in (
        {"store": secret},
        {"neural": {"encoder": secret}},
        {"other": [f"a={secret}"]},
    ):
        assert refusals(flow, settings=settings)
    for name in flow.parameters.properties:
        assert refusals(flow, **{name: secret}) and refusals(flow, **{name: [secret]}), name


@pytest.mark.parametrize(
    ("location", "is_refused"),
    [
        ("s3://key:secret@bucket/a", True),
        ("https://example.org/a?token=1", True),
        ("zip://a.txt::https://t0ken@example.org/a.zip", True),
        ("https://example.org/@me/a.jsonl", False),
        ("ftp://anonymous@example.org/a", False),
        ("data/what?=.jsonl", False),
        ("models:/ldkp-ranker@champion", False),
        ("ldkp3k/small@main", False),
    ],
)
def test_the_server_refuses_just_what_the_flow_would(location, is_refused):
    assert bool(refusals(benchmark_flow, corpus=[location])) == is_refused


def test_a_row_of_predictions_holds_no_secret_either():
    row = {"label": "a", "method": "yake", "corpus": "s3://b/c", "predictions": "s3://b/p"}
    assert not refusals(evaluate_flow, predicted=[row])
    assert refusals(evaluate_flow, predicted=[row | {"train": "s3://key:secret@b/t"}])


@pytest.mark.parametrize(
    "given", [{"out": "s3://key:t0ken@b/o"}, {"settings": {"other": ["store=s3://key:t0ken@b/o"]}}]
)
def test_a_secret_that_got_past_the_server_is_erased(prefect_server, given):
    state = benchmark_flow(**given, return_state=True)
    assert state.is_failed() and "revoke" in state.message
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(state.state_details.flow_run_id)
    assert "t0ken" not in run.model_dump_json(exclude={"state": {"data"}})


def test_a_name_that_someone_typed_is_told_from_a_generated_one():
    generated = [generate_slug(2) for _ in range(300)] + ["Handmade-Horse", "Sleek-Bichir"]
    assert [name for name in generated if not is_generated(name)] == []
    typed = ["my-run", "first-try", "ranker-v2", "Small-corpus", "Nus-Test", "seed 3"]
    assert [name for name in typed if is_generated(name)] == []


def test_messages_name_fields_and_no_flags():
    form = {"corpus": ["a.jsonl"], "methods": ["kea"], "models": [], "train": ["data/b"]}
    form |= {"settings": {"other": ["epochs"]}, "profile": "cpu"}
    said = {
        "data/b: no such file": "Field train: data/b: no such file",
        "/here/a.jsonl, line 3: no title": "Field corpus: /here/a.jsonl, line 3: no title",
        "kea needs training papers: give --train CORPUS or --model DIR": (
            "Field methods: kea needs training papers: give the field train or the field models"
        ),
        "--set epochs: expected KEY=VALUE": "Field settings, Other: epochs: expected KEY=VALUE",
        "unknown setting 'x'.": "Field settings: unknown setting 'x'.",
        "No GPU. Use --profile cpu, or run with --set device=cpu.": (
            "No GPU. Use cpu in the field profile, or run with device=cpu under settings, Other."
        ),
    }
    assert {message: with_its_field(message, form) for message in said} == said
    for kept in ("Run `ldkp train --method kea`.", "a--train.pdf: damaged"):
        assert in_a_form(kept, form) == kept


def test_a_write_that_met_another_is_made_again():
    bodies = []

    async def write(request):
        bodies.append(await request.body())
        return Response("made", 201 if bodies[2:] else 503)

    async def post():
        app = insisting(Starlette(routes=[Route("/", write, methods=["POST"])]))
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.post("http://127.0.0.1/", content=b"run")

    assert (asyncio.run(post()).status_code, bodies) == (201, [b"run"] * 3)
