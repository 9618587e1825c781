"""What a report says of the run that made it."""

from importlib.metadata import version

import ldkp
from ldkp.corpora.preparation import open_prepared
from ldkp.experiment.checks import plan_benchmark
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.steps import running
from ldkp.report.provenance import Provenance, Setup
from ldkp.settings.loading import profile_settings
from tests.scoring.reading import Page


def test_a_rerun_signs_a_new_page_over_the_same_findings(write_papers, tmp_path):
    common = {"store": str(tmp_path / "store"), "workers": 1}
    model = ldkp.train("kpminer", write_papers("other", range(20, 23)), settings=common)
    test, train = write_papers("held", range(3)), write_papers("seen", range(5, 10))

    def report(links):
        chosen = Configuration.of("cpu", common | {"seed": 0, "classical.tfidf.longest": 2})
        plan = plan_benchmark([test], ["tfidf"], [model.output.location], [train], [], "", chosen)
        with running(plan) as experiment:
            passes = plan.passes(experiment.papers())
            rows = [experiment.describe(each, experiment.predict(each)) for each in passes]
            return experiment.report(experiment.score(rows), links), rows[0][0]

    address = "127.0.0.1:5000/#/runs/1?workflowType=machine_learning"
    first, row = report({"MLflow <i>": f"http://ldkp:hunter2@{address}"})
    text = Page.of(first).text
    for expected in (
        "benchmark held, started 20",
        f"UTC, with ldkp {version('ldkp')}",
        "Profile cpu, with classical.tfidf.longest=2 workers=1",
        f"seen: 5 papers, fingerprint {open_prepared(row.train).fingerprint}",
        f"held: 3 papers, fingerprint {open_prepared(row.corpus).fingerprint}",
        f"kpminer: {model.output.location}, fingerprint {model.fingerprint}",
        f"MLflow <i>http://{address}",
    ):
        assert expected in text
    assert "hunter2" not in first.path("report.html").read_text(encoding="utf-8")

    second, _ = report({"Prefect": "http://127.0.0.1:4200/runs/2"})
    assert "runs/2" in Page.of(second).text and "MLflow <i>" not in Page.of(second).text
    assert (first.reused, second.reused) == (False, True)
    files = [
        {p.name: p.read_bytes() for p in each.path().glob("[!.]*")} for each in (first, second)
    ]
    assert [name for name in files[0] if files[0][name] != files[1][name]] == ["report.html"]


def test_the_settings_of_a_sweeps_point_and_no_login():
    overrides = {"store": "simplecache::s3://key:hunter2@bucket/store?token=hunter2"}
    overrides["neural.epochs"] = profile_settings("cpu").neural.epochs
    setup = Setup("auto", overrides, profile_settings("cpu", overrides))
    params = {"kea seed=0": {"seed": 0}, "kea seed=1": {"seed": 1, "protocol": "ldkp"}}
    run = Provenance.of("sweep", 86_400, {}, setup, params, {}, {})
    assert run.changes == [
        f"neural.epochs={overrides['neural.epochs']}",
        "store=simplecache::s3://bucket/store",
    ]
    assert run.own_changes == {"kea seed=1": ["seed=1"]}
    assert run.started == "1970-01-02 00:00:00 UTC"
