"""The one artifact that says how a run went: its result, its outputs, and what it left out."""

from dataclasses import dataclass, field
from typing import Literal

from ldkp.experiment.omissions import Omissions
from ldkp.text.markup import markdown

Kind = Literal["matches", "tagged papers", "corpus", "model", "predictions", "report"]
# Where each kind of output goes next, as a deployment and its field.
_NEXT: dict[Kind, str] = {
    "matches": "Put it in the field `mapped` of **tag**.",
    "tagged papers": "Put it in the field `tagged` of **split**.",
    "corpus": "Put it in `corpus` of **pipeline** or **benchmark**, or in `train` of **train**.",
    "model": "Put it in the field `models` of **benchmark**, or `model` of **batch**.",
    "predictions": "`ldkp score --predictions` reads it.",
    "report": "MLflow shows it too, under Artifacts.",
}
_LISTED = 100


@dataclass
class Summary:
    # One line, for the run's state.
    headline: str = ""
    # In Markdown.
    result: str = ""
    # On the alias `champion`.
    decisions: list[str] = field(default_factory=list)
    outputs: dict[str, tuple[Kind, str]] = field(default_factory=dict)

    def note(self, kind: Kind, location: str, title: str = "") -> None:
        """A later note of the same title, such as of its copy in `out`, replaces the earlier."""
        self.outputs[title or kind.capitalize()] = kind, location

    def line(self) -> str:
        last = [f"{title}: {place}" for title, (_, place) in self.outputs.items()][-1:]
        return " ".join(filter(None, [self.headline, *self.decisions, *last]))

    def as_markdown(self, mlflow: str | None, omissions: Omissions) -> str:
        outputs = "\n".join(
            f"- {markdown(title)}: {markdown(location)}  \n  {_NEXT[kind]}"
            for title, (kind, location) in reversed(self.outputs.items())
        )
        blocks = [markdown(self.headline), *map(markdown, self.decisions)]
        blocks += [f"[Open this run in MLflow]({mlflow})" if mlflow else "", self.result]
        blocks += ["### Outputs", outputs] * bool(outputs)
        blocks += ["### Left out", left_out(omissions) or "Nothing."]
        return "\n\n".join(filter(None, blocks))


def left_out(omissions: Omissions) -> str:
    lines = []
    for each in omissions.values():
        lines += ["", f"**{markdown(each.what[0].upper() + each.what[1:])}: {each.count:,}**", ""]
        lines += [f"- {markdown(name)}" for name in each.names[:_LISTED]]
        lines += ["- The rest are in MLflow's `left-out.json`."] * bool(each.names[_LISTED:])
    return "\n".join(lines)
