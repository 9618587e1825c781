from typing import Annotated

from ldkp.experiment.checks import plan_build
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    Profile,
    configured,
    showing,
)
from ldkp.tasks import copy_output, create_splits, join_titles, tag_papers


@ldkp_flow("build", lambda papers, **_: f"build {short_name(papers)}")
def build_flow(
    papers: list[Location] = [],
    keyphrases: list[Location] = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("text_encoding", "random_seed")] = {},
    force: bool = False,
) -> str:
    """Build a corpus: map, clean, tag and split.

    Args:
        out: A folder or URL to copy the corpus to. Decisions in its review.csv are applied.
    """
    plan = plan_build(papers, keyphrases, out, configured(profile, settings, force))
    with tracked("build", plan):
        mapped = join_titles(papers, keyphrases, plan.destination.existing("review.csv"))
        return copy_output(create_splits(tag_papers(mapped)), "corpus")
