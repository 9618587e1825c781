from typing import Annotated

from ldkp.experiment.checks import plan_step
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    Profile,
    configured,
    showing,
)
from ldkp.stages import open_output
from ldkp.tasks import copy_output, create_splits, join_titles, tag_papers


@ldkp_flow("split", lambda **_: "split")
def split_flow(
    tagged: Location = "",
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("random_seed")] = {},
    force: bool = False,
) -> str:
    """Split tagged papers into train (small, medium, large), validation and test, with a card.

    Args:
        tagged: The output of a tag run, from that run's summary. Empty for the sample.
        out: A folder or URL to copy the corpus to.
    """
    with tracked("split", plan_step("split", tagged, out, configured(profile, settings, force))):
        papers = open_output(tagged) if tagged else tag_papers(join_titles())
        return copy_output(create_splits(papers), "corpus")
