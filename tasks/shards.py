from ldkp.platform.declaring import ldkp_task
from ldkp.platform.shards import SHARD_TASKS, Work
from ldkp.stages import Output


@ldkp_task(lambda work: work.title)
def predict_shard(work: Work) -> list[Output]:
    """Predict one shard's keyphrases, with every method of a pass."""
    return work.run()


@ldkp_task(lambda work: work.title)
def prepare_shard(work: Work) -> list[Output]:
    """One shard's part of any other step: scanning, tagging, fingerprinting or counting."""
    return work.run()


SHARD_TASKS.update({"predict": predict_shard, "": prepare_shard})
