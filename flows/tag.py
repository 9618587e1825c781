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
from ldkp.tasks import join_titles, tag_papers


@ldkp_flow("tag", lambda **_: "tag")
def tag_flow(
    mapped: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing()] = {},
    force: bool = False,
) -> str:
    """Tag each white-space token B, I or O, and sort keyphrases into present and absent.

    Args:
        mapped: The output of a map run, from that run's summary. Empty for the sample.
    """
    with tracked("tag", plan_step("tag", mapped, "", configured(profile, settings, force))):
        return tag_papers(open_output(mapped) if mapped else join_titles()).location
