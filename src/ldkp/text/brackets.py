"""Undoing the codes that CoreNLP writes for brackets."""

import re

_BRACKETS = {"lrb": "(", "rrb": ")", "lsb": "[", "rsb": "]", "lcb": "{", "rcb": "}"}
_BRACKET_CODE = re.compile(r"-([lrLR][rscRSC][bB])-")


def undo_bracket_codes(text: str) -> str:
    """Turn `-LRB-`, `-rsb-` and the like back into brackets."""
    if "b-" not in text and "B-" not in text:
        return text
    return _BRACKET_CODE.sub(lambda code: _BRACKETS[code[1].lower()], text)
