"""The templates of ldkp's pages."""

from typing import TYPE_CHECKING

from ldkp.report import wording

if TYPE_CHECKING:
    from jinja2 import Template


def template(file: str, **names: object) -> "Template":
    """`names` are known in the templates that it imports, too."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, **names}
    environment.filters["percent"] = wording.percent
    return environment.get_template(file)
