"""The alias `champion`: which version holds it, and the record of each decision."""

from collections.abc import Callable

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from ldkp.experiment.challenge import Challenge
from ldkp.methods.models import Model
from ldkp.tracking.registry import fetch_model

ALIAS = "champion"
# On a registered model: the version that ldkp last gave the alias. Any other holder is a user's.
_CROWNED = "ldkp.champion"
_DECISION = "champion.decision"


def consider(
    client: MlflowClient,
    address: str,
    challenge: Callable[[Model], Challenge | None],
    is_wanted: Callable[[], bool],
) -> str | None:
    """Decide, once, whether a version takes the alias. Gives the decision if it was made now."""
    name, _, number = address.removeprefix("models:/").rpartition("/")
    version = client.get_model_version(name, number)
    if _DECISION in version.tags:
        return None
    holder, is_users = _holder(client, name)
    takes, figures = False, {}
    if holder in (None, number):
        takes, decision = True, "is the champion: there was none to beat"
    elif is_users:
        decision = f"does not replace version {holder}, which a user made the champion"
    elif (result := challenge(fetch_model(f"models:/{name}/{holder}"))) is None:
        decision = (
            f"does not replace version {holder}: there are no validation papers that neither "
            "has trained on"
        )
    else:
        takes, figures = result.won, {"holder": holder, **result.figures}
        decision = f"{'replaces' if takes else 'does not replace'} version {holder}: {result}"
    if not is_wanted():
        return None
    if takes and _holder(client, name) != (holder, is_users):
        # Another training, or a user, moved the alias during the test.
        return consider(client, address, challenge, is_wanted)
    if takes:
        client.set_registered_model_alias(name, ALIAS, number)
        client.set_registered_model_tag(name, _CROWNED, number)
    _record(client, version, decision, figures)
    return f"Version {number} {decision}."


def _holder(client: MlflowClient, name: str) -> tuple[str | None, bool]:
    """The version that has the alias, and whether a user gave it."""
    model = client.get_registered_model(name)
    holder = str(model.aliases[ALIAS]) if ALIAS in model.aliases else None
    return holder, holder not in (None, model.tags.get(_CROWNED))


def _record(
    client: MlflowClient, version: ModelVersion, decision: str, figures: dict[str, object]
) -> None:
    name, number = version.name, version.version
    about = f"{version.description or ''}\n\nThis version {decision}.".strip()
    client.update_model_version(name, number, about)
    for key, value in figures.items():
        client.set_model_version_tag(name, number, f"champion.{key}", str(value))
    client.set_model_version_tag(name, number, _DECISION, decision)
