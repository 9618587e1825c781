"""The report, its table of papers and the data card in Chromium: alone, and in MLflow's viewer."""

import os
import re
import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect, sync_playwright

from ldkp.experiment.checks import plan_benchmark
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.steps import running
from ldkp.platform.servers import address_of, listen, mlflow_server
from ldkp.report.data_card import card_html
from ldkp.tracking.login import USER, secret

pytestmark = pytest.mark.slow

LINK = "http://127.0.0.1:4200/runs/flow-run/1"
METHODS = ["yake", "tfidf", "kpminer", "topicrank", "positionrank"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The report of a benchmark on the sample, beside the sample's card."""
    store, folder = tmp_path_factory.mktemp("store"), tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LDKP_STORE", str(store))
        chosen = Configuration.of("demo", {"workers": 1})
        plan = plan_benchmark(["sample"], METHODS, [], ["sample"], [], str(folder), chosen)
        with running(plan) as experiment:
            passes = plan.passes(experiment.papers())
            rows = [experiment.describe(each, experiment.predict(each)) for each in passes]
            plan.destination.receive(experiment.report(experiment.score(rows), {"Prefect": LINK}))
    [statistics] = store.glob("*/*/statistics.json")
    (folder / "card.html").write_text(card_html(statistics.parent), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def artifacts(folder, tmp_path_factory):
    """The address of the files of a run that holds the folder."""
    home, listener = tmp_path_factory.mktemp("mlflow"), listen()
    address, database = address_of(listener), f"sqlite:///{home}/mlflow.db"
    client = MlflowClient(database)
    experiment = client.create_experiment("pages", (home / "artifacts").as_uri())
    run = client.create_run(experiment).info.run_id
    client.log_artifacts(run, str(folder))
    with mlflow_server(listener, database) as server:
        server.wait()
        yield f"{address}/#/experiments/{experiment}/runs/{run}/artifacts"


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        login = {"username": USER, "password": secret()}
        tab = browser.new_page(viewport={"width": 1200, "height": 1130}, http_credentials=login)
        tab.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        expect.set_options(timeout=60_000)
        yield tab
        browser.close()


def look_through(report):
    expect(report.get_by_text(re.compile(r"started 20.* UTC, with ldkp \d"))).to_be_visible()
    expect(report.get_by_text(re.compile(r"sample-test: 12 papers, fingerprint"))).to_be_visible()
    meaning = report.get_by_text("A paper's own keyphrases.")
    expect(meaning).to_be_hidden()
    report.get_by_text("What the terms mean").click()
    expect(meaning).to_be_visible()
    causes = ["Not in the text", "Matched only in part", "Ranked too low", "Not a candidate"]
    expect(report.locator(".causes thead th")).to_have_text(["Method", "Found", *causes])

    last = report.locator(".method").last
    last.locator("> summary").click()
    expect(last.locator(".case > summary b")).to_have_text(["Best"] * 3 + ["Worst"] * 3)
    last.locator(".case > summary").last.click()
    missed = last.locator(".case").last.locator("mark.missed").first
    expect(missed).to_be_visible()
    expect(missed).to_have_css("background-color", "rgb(255, 223, 176)")

    disputed = report.locator(".corpus > .case").first
    disputed.get_by_text(re.compile(" ahead$")).click()
    expect(disputed.locator(".text:visible")).to_have_count(2)
    expect(disputed.locator("mark.hit").first).to_be_visible()


def test_the_report_alone(tab, folder, tmp_path):
    tab.goto((folder / "report.html").as_uri())
    # Naming a folder in this variable keeps the screenshot, for the docs.
    tab.screenshot(path=Path(os.environ.get("LDKP_SCREENSHOTS", tmp_path), "report.png"))
    expect(tab.get_by_role("link")).to_have_text([LINK])
    look_through(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") == 1200


def test_the_report_in_mlflows_frame_has_no_dead_link(tab, artifacts):
    tab.goto(f"{artifacts}/report.html")
    frame = tab.frame_locator("iframe")
    look_through(frame)
    expect(frame.get_by_text(LINK)).to_be_visible()
    expect(frame.get_by_role("link")).to_have_count(0)


def test_mlflow_shows_the_papers_as_a_table(tab, artifacts):
    tab.goto(f"{artifacts}/papers.csv")
    expect(tab.get_by_text(re.compile(r"Previewing the first 6[01] rows"))).to_be_visible()
    expect(tab.get_by_role("columnheader", name="all/f1_at_5")).to_be_visible()
    expect(tab.get_by_role("cell", name="kpminer", exact=True)).to_have_count(12)


def test_mlflow_shows_the_card_with_its_plot(tab, artifacts):
    tab.goto(f"{artifacts}/card.html")
    frame = tab.frame_locator("iframe")
    expect(frame.get_by_role("row", name="Papers in the corpus 84")).to_be_visible()
    plot = frame.get_by_role("img", name="Fields of study by split")
    expect(plot).to_have_js_property("naturalWidth", 1000)
