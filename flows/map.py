from dataclasses import replace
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
from ldkp.tasks import join_titles


@ldkp_flow("map", lambda papers, **_: f"map {short_name(papers)}")
def map_flow(
    papers: list[Location] = [],
    keyphrases: list[Location] = [],
    review: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("text_encoding")] = {},
    force: bool = False,
) -> str:
    """Join keyphrase records to full texts by title, and clean both.

    Args:
        review: A review.csv in which you have decided ambiguous matches.
    """
    plan = plan_build(papers, keyphrases, "", configured(profile, settings, force))
    with tracked("map", replace(plan, name="map")):
        return join_titles(papers, keyphrases, review).location
