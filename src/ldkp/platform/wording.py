"""ldkp's messages, for someone who filled in a form and has no command line."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ldkp.platform.forms import FIELDS, OTHER

# A flag, with the value that follows it. A whole command that a message quotes stays as it is.
_FLAG = re.compile(
    r"`(?:ldkp|prefect) [^`]*`|`?(?<![\w/-])--(?:"
    r"(?:set (?P<pair>[\w.]+=[\w-]+)|(?P<key>engine|encoding)(?: (?P<value>pke|cp1252|utf-16))?)"
    r"|(?P<field>train|model|method|papers|keyphrases|profile)"
    r"(?: (?:CORPUS|DIR)|(?P<choice> cpu| sgrank))?"
    r")\b`?"
)


def in_a_form(message: str, parameters: Mapping[str, Any]) -> str:
    """With the form's fields in place of the command line's flags."""

    def field(found: re.Match[str]) -> str:
        if name := found["field"]:
            name = f"{name}s" if f"{name}s" in parameters else name
            return (
                f"{found['choice'][1:]} in the field {name}"
                if found["choice"]
                else f"the field {name}"
            )
        if found["value"] or found["pair"]:
            pair = found["pair"] or f"{found['key']}={found['value']}"
            return f"{pair} under settings, Other"
        return f"the setting {found['key']}" if found["key"] else found[0]

    return _FLAG.sub(field, message)


def with_its_field(message: str, parameters: Mapping[str, Any]) -> str:
    """An error begins with the field whose value it is about."""
    message = message.removeprefix("--set ")
    for name, value in _texts(parameters):
        if re.search(
            rf"(^|[ /'\"]){re.escape(value)}([:,'\"/]| (?!from)|$)", message.partition(". ")[0]
        ):
            return f"Field {name}: {in_a_form(message, parameters)}"
    place = "Field settings: " if re.match("(unknown |the )?setting ", message) else ""
    return place + in_a_form(message, parameters)


def _texts(parameters: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            inner = {key: each for key, each in value.items() if key in (*FIELDS, OTHER)}
            for key, text in _texts(inner):
                yield f"{name}, {key.replace('_', ' ').capitalize()}", text
        elif name not in ("profile", "size"):
            values = value if isinstance(value, list) else [value]
            yield from ((name, each) for each in values if each and isinstance(each, str))
