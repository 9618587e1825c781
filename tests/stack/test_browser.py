"""The product as its users meet it: in the two UIs, in headless Chromium."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from ldkp.tracking.login import USER, secret
from tests.stack.harness import until, up

pytestmark = pytest.mark.slow

OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page(tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LDKP_HOME", str(tmp_path / "home"))
            # What the user types when the browser asks, as it does for MLflow.
            typed = {"username": USER, "password": secret()}
        page = browser.new_page(viewport={"width": 1400, "height": 900}, http_credentials=typed)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        expect.set_options(timeout=60_000)
        yield page
        browser.close()


def test_the_pipeline_from_the_prefect_ui_to_mlflows_compare_view(page, tmp_path):
    # Naming a folder in this variable keeps the screenshots, for the docs.
    shots = Path(os.environ.get("LDKP_SCREENSHOTS", tmp_path))

    def shoot(name):
        page.wait_for_timeout(3000)
        page.screenshot(path=shots / f"{name}.png")

    with up(tmp_path / "home") as stack:
        page.goto(f"{stack.prefect_url}/deployments")
        page.locator("input[type=password]").fill(stack.login)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="pipeline", exact=True).click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        expect(page.get_by_text("By default, every method.")).to_be_visible()
        shoot("prefect-form")
        page.get_by_role("button", name="Submit").click()
        until(stack.prefect.read_flow_runs)
        # An open page would poll the server all through the run.
        page.goto("about:blank")

        [pipeline] = [run for run in stack.prefect.read_flow_runs() if run.work_pool_name == "cpu"]
        state = stack.ended(pipeline)
        assert state.is_completed(), state.message
        training, predicting = stack.sent_by(pipeline)
        assert predicting.name == "predict longformer on sample-test"
        page.goto(f"{stack.prefect_url}/runs/flow-run/{training.id}")
        expect(page.get_by_text("train longformer on sample-large-train").first).to_be_visible()
        expect(page.get_by_text(re.compile(r"Worker 'gpu-worker-\d+' submitting"))).to_be_visible()
        shoot("prefect-training")

        page.goto(f"{stack.prefect_url}/runs/flow-run/{pipeline.id}")
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("The results table").first).to_be_visible()
        shoot("prefect-run")

        parent = stack.tracked(pipeline)[-1]
        page.goto(f"{stack.mlflow_url}/#/experiments/{parent.info.experiment_id}/runs")
        name = page.get_by_role("gridcell").filter(has_text="pipeline sample")
        name.get_by_role("button").first.click()
        for method in ("ranker", "longformer"):
            link = page.get_by_role("link", name=method, exact=True)
            page.get_by_role("row").filter(has=link).get_by_role("checkbox").first.check()
        shoot("mlflow-runs")
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
        for text in ("all/f1_at_5", "ranker", "longformer"):
            expect(page.get_by_text(text, exact=True).first).to_be_visible()
        for close in page.get_by_role(
            "button", name=re.compile("^Close( assistant)?$", re.I)
        ).all():
            close.click()
        shoot("mlflow-compare")
