from typing import Any

from fsspec.core import url_to_fs

from ldkp.flows.map import map_flow
from ldkp.flows.split import split_flow
from ldkp.flows.tag import tag_flow
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination
from ldkp.stages.sources import absolute
from ldkp.tasks.checks import CORPUS_FILE, ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import short_name


@ldkp_flow("ldkp-build", lambda papers, **_: f"build {short_name(papers)}")
def build_flow(
    papers: list[str] = [],
    keyphrases: list[str] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> str:
    """Build a corpus: map, clean, tag and split.

    Args:
        papers: S2ORC or doc2json files, folders, globs or URLs. Empty for the synthetic sample.
        keyphrases: KP20k, OAGKX or your own keyphrase records. Empty for the synthetic sample.
        out: A folder or URL to copy the corpus to. Decisions in its review.csv are applied.
    """
    sample = not papers and not keyphrases
    name = f"build {short_name(papers)}"
    with flow_context("build", name, profile, settings, sample=sample) as context:
        return build(context.passed_on(), papers, keyphrases, out)


def build(shared: dict[str, Any], papers: list[str], keyphrases: list[str], out: str) -> str:
    review = ""
    if out:
        check_destination(out, CORPUS_FILE)
        earlier = f"{absolute(out)}/review.csv"
        review = earlier if url_to_fs(earlier)[0].exists(earlier) else ""
    return split_flow(
        tag_flow(map_flow(papers, keyphrases, review, **shared), **shared), out, **shared
    )
