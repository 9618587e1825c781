"""Keeping users' text as text in terminals, Markdown, LaTeX and spreadsheets."""

import re
from collections.abc import Iterable, Sequence
from operator import call

_LINE_BREAKS = re.compile(r"[\t\n\v\f\r\x85\u2028\u2029]+")
# Control characters, the marks that reverse the direction of writing, and halves of characters.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Beside markup: what GitHub's dialect would turn into a link, and what opens a list item.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= |$)", re.I)
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # A row may not start with [ or *, which the \\ before it would take for its own.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def terminal(text: str) -> str:
    """One line that cannot move the cursor, set colours or reorder what follows it."""
    return _UNPRINTABLE.sub("\ufffd", _LINE_BREAKS.sub(" ", text))


def terminal_lines(text: str) -> str:
    """As `terminal`, for text that keeps its lines."""
    return "\n".join(map(terminal, text.split("\n")))


def terminal_json(line: str) -> str:
    """The same JSON value, with escapes for the control characters that JSON lets stand."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def markdown(text: str) -> str:
    """One line that Markdown shows as it stands, also inside a table."""
    return _MARKDOWN.sub(r"\\\g<0>", terminal(text).strip())


def latex(text: str) -> str:
    """One line that LaTeX prints as it stands, also inside a table."""
    return "".join(_LATEX.get(character, character) for character in terminal(text))


def spreadsheet(text: str) -> str:
    """A CSV cell's value that spreadsheets do not run as a formula. `csv` does the quoting."""
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if formula else text


def from_spreadsheet(cell: str) -> str:
    """The text that `spreadsheet` made a cell of."""
    return cell[1:] if spreadsheet(cell[1:]) == cell else cell


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """A table of cells that are already Markdown. The first `left` columns are text."""
    rule = ["---" if column < left else "---:" for column in range(len(header))]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def terminal_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """Aligned columns of plain cells. The first `left` columns are text, the rest figures."""
    lines = [[terminal(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if column < left else str.rjust for column in range(len(header))]
    padded = (map(call, pads, line, widths) for line in lines)
    return "".join("  ".join(cells).rstrip() + "\n" for cells in padded)
