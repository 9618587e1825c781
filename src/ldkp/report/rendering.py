"""The report's page, from its templates."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256

from ldkp.report import cases, plots, publication, tables
from ldkp.report.chapters import Chapter
from ldkp.report.provenance import Provenance
from ldkp.report.templates import template
from ldkp.scoring.measures import CUTS, GROUPS
from ldkp.scoring.shortlists import CUT

# The page stays under 5 MB. This leaves room for its style, and for what it says of the run.
MOST_BYTES = 4_800_000
# A link in a sandboxed frame, such as MLflow's, leads nowhere. Its address stays, to be copied.
_UNLINK = 'if (self !== top) for (const a of [...document.links]) a.removeAttribute("href")'


def findings(chapters: Sequence[Chapter], paper_files: Sequence[str]) -> str:
    """The page without the run, with as many papers as fit."""
    modules = {"cases": cases, "plots": plots, "publication": publication, "tables": tables}
    page = template("findings.html", CUT=CUT, CUTS=CUTS, GROUPS=GROUPS, **modules)
    for shown in range(cases.MOST_PAPERS, -1, -1):
        html = page.render(chapters=chapters, paper_files=paper_files, shown=shown)
        if len(html.encode()) <= MOST_BYTES:
            break
    return html


def signed(findings: str, provenance: Provenance) -> str:
    checksum = b64encode(sha256(_UNLINK.encode()).digest()).decode()
    page = template("report.html")
    return page.render(findings=findings, run=provenance, script=_UNLINK, checksum=checksum)
