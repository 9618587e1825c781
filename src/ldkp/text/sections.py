"""One name for each common section."""

import re
from functools import lru_cache

# "3.2.", "IV.", "A." or "1)", also with the spaces that a tokeniser adds.
_NUMBER = re.compile(
    r"^(?:(?:section|chapter)\s+(?=\d)|\d+(?:\s?\.\s?\d+)*(?:\s?[.):]+\s*|\s+|$)"
    r"|(?:[ivx]+|[a-h])(?:\.\d+)*\s?[.)]\s+|[ivx]+\s+(?!/))+"
)
_OPENINGS = {
    "introduction": r"(?:general )?introduction$|introduction(?: and| &|:|,)"
    r"|(?:background|motivation) and introduction|motivations?$",
    "related work": r"(?:background and |other |comparison (?:with|to) )?"
    r"(?:related|previous|prior|earlier) (?:works?|research|studies|literature)"
    r"|literature (?:review|survey)|review of (?:the )?literature|state of the art$",
    "conclusion": r"(?:(?:summary|discussions?) (?:and|&) )?(?:conclusions?|concluding)\b"
    r"|(?:final|closing) remarks|summary(?:$| and (?:future|outlook))|future work and conclusion",
    "results": r"(?:(?:experimental|numerical|simulation|empirical|computational|main) )?results?"
    r"(?:$| and| &)|(?:experiments?|evaluation) and results|findings$"
    r"|(?:numerical |computational )?experiments$|(?:experimental |empirical )?evaluation$",
    "methodology": r"(?:(?:materials?|patients|subjects|data) (?:and|&) |research |proposed |our "
    r"|the proposed |experimental )?(?:methods?|methodology|approach)(?:$| and materials?)"
    r"|experimental(?: procedures?| section| set-?up| design|$)",
    "analysis": r"(?:(?:data|error|performance|statistical|experimental) )?analys[ie]s"
    r"(?:$| and discussion| of (?:the )?results)",
}
_STANDARD = {name: re.compile(opening) for name, opening in _OPENINGS.items()}


@lru_cache(maxsize=4096)
def standard_section(heading: str) -> str:
    """A name in `_OPENINGS`, or else the heading itself, lower-cased and unnumbered."""
    # A nested heading is "Parent::Child", and its parent says what kind of section it is.
    levels = [_plain(level) for level in heading.split("::")]
    for level in levels:
        for name, opening in _STANDARD.items():
            if opening.match(level):
                return name
    return levels[-1]


def _plain(heading: str) -> str:
    return _NUMBER.sub("", " ".join(heading.lower().split())).strip(" .:")
