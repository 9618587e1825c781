"""The product as its users meet it: in the two UIs, in headless Chromium."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from prefect.client.schemas.actions import WorkPoolUpdate

from ldkp.platform.deploying import definitions
from tests.stack.harness import environment, ldkp, until, up

pytestmark = pytest.mark.slow

OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
SCREEN = {"width": 1400, "height": 900}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with up(tmp_path_factory.mktemp("browser") / "home") as stack:
        yield stack


@pytest.fixture(scope="module")
def page(stack):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        # What the user types when the browser asks, as it does for MLflow.
        typed = dict(zip(("username", "password"), stack.login.split(":"), strict=True))
        page = browser.new_page(viewport=SCREEN, http_credentials=typed)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.goto(f"{stack.prefect_url}/deployments")
        page.locator("input[type=password]").fill(stack.login)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="pipeline", exact=True)).to_be_visible()
        page.goto(f"{stack.mlflow_url}/#/experiments")
        page.get_by_role("button", name=re.compile("^Close( assistant)?$", re.I)).first.click()
        yield page
        browser.close()


@pytest.fixture
def shoot(page, tmp_path):
    """Naming a folder in LDKP_SCREENSHOTS keeps the screenshots, for the docs."""

    def take(name):
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(os.environ.get("LDKP_SCREENSHOTS", tmp_path), f"{name}.png"))

    return take


def open_form(page, stack, name):
    [id] = [each.id for each in stack.prefect.read_deployments() if each.name == name]
    page.goto(f"{stack.prefect_url}/deployments/deployment/{id}/run")
    expect(page.get_by_text("Changes to the profile.")).to_be_visible()


def submit(page, stack):
    """Gives the run that the form has made."""
    with page.expect_response(re.compile("create_flow_run")) as answer:
        page.get_by_role("button", name="Submit").click()
    assert answer.value.status == 201, answer.value.text()
    return stack.prefect.read_flow_run(answer.value.json()["id"])


def sees(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def test_each_form_fits_two_screens(page, stack):
    for definition in definitions():
        open_form(page, stack, definition["name"])
        top = page.get_by_text("Parameters", exact=True).bounding_box()["y"]
        bottom = page.get_by_text("Enforce Parameter Schema").bounding_box()["y"]
        assert bottom - top < 2 * SCREEN["height"], definition["name"]


def test_a_form_sends_what_it_shows_and_its_errors_name_the_field(page, stack):
    open_form(page, stack, "batch")
    page.get_by_label("model (Optional)").fill("https://t0ken@example.org/model")
    page.get_by_role("button", name="Submit").click()
    sees(page, "a URL must not hold a password or a token")
    assert not stack.prefect.read_flow_runs()

    page.get_by_label("model (Optional)").fill("models:/nobodys@champion")
    page.locator("input[name=name]").fill("my first try")
    page.get_by_label("Text encoding (Optional)").fill("cp1252")
    page.get_by_role("button", name="Add item").last.click()
    page.locator("textarea").last.fill("workers=1")
    expect(page.get_by_text("a URL must not hold")).to_have_count(0)
    run = submit(page, stack)
    assert run.parameters["settings"] == {"text_encoding": "cp1252", "other": ["workers=1"]}
    assert stack.ended(run).is_failed()
    page.goto(f"{stack.prefect_url}/runs/flow-run/{run.id}?tab=Details")
    sees(page, "my first try")
    sees(page, "Field model: models:/nobodys@champion")


def test_the_pipeline_from_its_form_to_mlflows_compare_view(page, stack, shoot):
    open_form(page, stack, "pipeline")
    shoot("prefect-form")
    pipeline = submit(page, stack)
    # An open page would poll the server all through the run.
    page.goto("about:blank")
    state = stack.ended(pipeline)
    assert state.is_completed(), state.message
    training, predicting = stack.sent_by(pipeline)
    assert predicting.name == "predict longformer on sample-test"
    page.goto(f"{stack.prefect_url}/runs/flow-run/{training.id}")
    sees(page, "train longformer on sample-large-train")
    sees(page, re.compile(r"Worker 'gpu-worker-\d+' submitting"))

    page.goto(f"{stack.prefect_url}/runs/flow-run/{pipeline.id}")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("summary", exact=True).click()
    sees(page, re.compile(r"^Best on sample-test: ranker, with F1@5 \d"))
    model = page.get_by_role("listitem").filter(has_text="Model of longformer")
    expect(model).to_contain_text("models:/ldkp-longformer-sample/1")
    expect(model).to_contain_text("the field models of benchmark")
    results = page.get_by_role("table").filter(has_text="sample-test F1@5").first
    expect(results.get_by_role("row").nth(1)).to_contain_text("Ranker")
    sees(page, "Rows of the build's input")
    shoot("prefect-run")

    page.goto(page.get_by_role("link", name="Open this run in MLflow").get_attribute("href"))
    sees(page, "_F1/at_5")
    page.get_by_role("link", name="Runs", exact=True).first.click()
    name = page.get_by_role("link", name=re.compile(r"^ranker \d+\.\d · pipeline sample"))
    expect(name).to_be_visible()
    sees(page, "sample-test")
    page.get_by_role("gridcell").filter(has=name).get_by_role("button").first.click()
    for method in ("ranker", "longformer"):
        link = page.get_by_role("link", name=method, exact=True)
        page.get_by_role("row").filter(has=link).get_by_role("checkbox").first.check()
    shoot("mlflow-runs")
    page.get_by_role("button", name="Compare", exact=True).click()
    sees(page, "Comparing 2 Runs")
    for text in (
        "_F1/at_5",
        "neural.epochs",
        "corpus.matching",
        "data.test",
        "model.fingerprint",
    ):
        sees(page, re.compile(f"^{re.escape(text)}$"))
    assert not page.get_by_text(re.compile("^(workers|store|pool\\..*)$")).count()
    page.get_by_role("switch", name="Parameters - Show diff only").click()
    expect(page.get_by_text("corpus.matching")).to_have_count(0)
    for section in ("Visualizations", "Run details"):
        page.get_by_role("button", name=section).click()
    shoot("mlflow-compare")


def test_a_version_leads_to_its_runs_and_scores_and_back(page, stack, write_papers):
    env, train = environment(stack.home), write_papers("train", range(8))
    ldkp(env, "train", "--method", "kea", "--train", train, "--out", stack.home / "kea")
    test = write_papers("held-out", range(8, 12))
    ldkp(env, "benchmark", "--corpus", test, "--model", "models:/ldkp-kea@champion")
    version = f"{stack.mlflow_url}/#/models/ldkp-kea/versions/1"
    for link, texts in (
        ("Its Prefect run", ["train kea on train"]),
        ("Its training and data", ["train kea", "data.training"]),
        ("Its scores", ["all/f1_at_5", "held-out", "ldkp-kea"]),
    ):
        page.goto(version)
        sees(page, "This version took the alias champion")
        page.goto(page.get_by_role("link", name=link).get_attribute("href"))
        for text in texts:
            sees(page, text)
    assert not page.get_by_text("Not registered").count()
    page.get_by_role("link", name="kea", exact=True).first.click()
    sees(page, "models:/ldkp-kea/1")
    model = page.get_by_role("link", name="ldkp-kea", exact=True).first
    expect(model).to_have_attribute("href", re.compile("/models/m-"))


def test_twenty_submissions_to_a_busy_server_all_succeed(page, stack):
    stack.prefect.update_work_pool("gpu", WorkPoolUpdate(is_paused=True))
    # They write to the server for as long as they wait for that pool.
    busy = [stack.start("benchmark", {"seed": n}, methods=["longformer", "yake"]) for n in (1, 2)]
    until(lambda: all(map(stack.sent_by, busy)))
    for _ in range(20):
        open_form(page, stack, "train")
        assert submit(page, stack).state.is_scheduled()
