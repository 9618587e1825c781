"""A checkup for a terminal, for the Prefect UI and for scripts."""

import json
import textwrap
from dataclasses import asdict

from ldkp.doctor.examination import Checkup
from ldkp.text.markup import markdown, markdown_table, terminal

_COLUMNS = 100


def verdict(checkup: Checkup) -> str:
    ability = "cannot" if checkup.named("failed") else "can"
    doubt = ", as far as it was checked" * (ability == "can" and bool(checkup.named("not checked")))
    said = [f"This machine {ability} do the work of the profile {checkup.profile}{doubt}."]
    for status, words in (("failed", "Failed"), ("warning", "See"), ("not checked", "Not checked")):
        if names := checkup.named(status):
            said.append(f"{words}: {', '.join(names)}.")
    return " ".join(said)


def as_text(checkup: Checkup) -> str:
    lines = []
    for name, finding in checkup.findings.items():
        head = f"{name:<11}{finding.status:<13}"
        lines += textwrap.wrap(
            terminal(finding.message),
            _COLUMNS,
            initial_indent=head,
            subsequent_indent=" " * len(head),
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "\n".join([*lines, "", verdict(checkup)])


def as_markdown(checkup: Checkup) -> str:
    rows = [
        (name, each.status if each.status == "ok" else f"**{each.status}**", markdown(each.message))
        for name, each in checkup.findings.items()
    ]
    return f"{verdict(checkup)}\n\n{markdown_table(('Check', 'Result', 'Finding'), rows, left=3)}"


def as_json(checkup: Checkup) -> str:
    written = json.dumps({"ok": not checkup.named("failed"), **asdict(checkup)})
    # JSON has no NaN, which a broken attention gives.
    return json.dumps(json.loads(written, parse_constant=lambda _: None))
