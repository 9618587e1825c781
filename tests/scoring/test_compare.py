import pytest

from ldkp.cli.main import main
from ldkp.tracking.store import experiment_id, tracking_client

GOOD, POOR = ["sparse graphs", "zebra"], ["sparse graphs", "word"]


@pytest.fixture
def benchmark(scored, monkeypatch, request):
    """Logs scores as a flow does, in an experiment of the test's own. Returns the parent's id."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    client = tracking_client()
    experiment = experiment_id(client)

    def start(name, parent, **tags):
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        id = client.create_run(experiment, tags=tags, run_name=name).info.run_id
        client.set_terminated(id)
        return id

    def log(name, methods, parent=None, corpora=(("toy", 20),), **settings):
        parent = start(name, parent)
        for corpus, papers in corpora:
            for result in scored(methods, corpus, papers, **settings)[1]:
                tags = {"ldkp.stage": "evaluate", "method": result.method, "corpus": corpus}
                id = start(result.method, parent, **tags)
                client.log_metric(id, "documents", papers)
                client.log_artifacts(id, str(result.output.path()), "scores")
        return parent

    return log


@pytest.fixture
def compare(capsys):
    def run(*arguments, code=0):
        assert main(["compare", *arguments]) == code
        printed = capsys.readouterr()
        assert not (code and printed.out)
        return printed.err if code else printed.out

    return run


def test_a_parent_stands_for_its_methods_at_any_depth(benchmark, compare):
    sweep = benchmark("sweep", {})
    benchmark("trial", {"tfidf": POOR, "yake": GOOD}, parent=sweep)
    lines = compare("sweep").splitlines()
    assert [line.split()[:2] for line in lines[2:4]] == [["yake", "*80.0"], ["tfidf", "40.0"]]
    assert " ".join(lines[-1].split()) == "yake tfidf +40.0 [40.0, 40.0] <0.001 <0.001 yes"
    assert compare(sweep) == compare(sweep[:8]) == compare("trial", "yake") == compare("sweep")


def test_runs_of_one_method_are_told_apart(benchmark, compare):
    benchmark("Ann's 100%", {"yake": POOR, "tfidf": POOR})
    second = benchmark("new", {"yake": GOOD})
    printed = compare("Ann's 100%", second, "--method", "yake", "--score", "absent/recall_at_5")
    assert "tfidf" not in printed
    assert f"yake ({second[:8]})  yake (Ann's 100%)" in printed
    assert "+100.0" in printed
    assert "2 runs match 'yake'" in compare("yake", code=1)


@pytest.mark.parametrize("other", [{"protocol": "padded"}, {"corpora": [("toy", 19)]}])
def test_other_data_or_another_protocol_is_not_ranked(benchmark, compare, other):
    benchmark("one", {"yake": GOOD})
    benchmark("two", {"tfidf": POOR}, **other)
    assert "cannot be ranked" in compare("one", "two", code=1)


def test_each_corpus_has_its_own_table(benchmark, compare):
    benchmark("both", {"yake": GOOD}, corpora=[("toy", 20), ("tiny", 3)])
    benchmark("one", {"tfidf": POOR})
    assert "tiny: 3 papers" in compare("both")
    assert "--corpus" in compare("both", "one", code=1)
    assert "+40.0" in compare("both", "one", "--corpus", "toy")


def test_mistakes_are_named_and_runs_are_listed(benchmark, compare):
    assert "No scored runs" in compare()
    parent = benchmark("one", {"yake": GOOD})
    benchmark("empty", {})
    assert parent[:8] in compare()
    assert "no run is called 'on_'" in compare("on_", code=1)
    assert "no finished scores" in compare("empty", code=1)
    assert "present/f1_at_10" in compare("one", "--score", "f1", code=1)
    assert "yake on toy" in compare("one", "--method", "kea", code=1)
