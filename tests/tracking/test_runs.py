from ldkp.tracking import runs
from ldkp.tracking.runs import Tracker


def test_quick_steps_are_logged_together_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(runs, "CURVE_SECONDS", 600)
    run = Tracker.connect().start("curves", {})

    def steps():
        return [point.step for point in run.tracker.client.get_metric_history(run.id, "loss")]

    for step in range(5):
        run.log_curves({step: {"loss": 1 / (step + 1)}})
    run.tracker.outbox.close(0)
    assert steps() == [0]
    run.end("KILLED")
    assert steps() == list(range(5))
