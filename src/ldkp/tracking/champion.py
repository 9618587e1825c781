"""The alias `champion`: which version holds it, and the record of each decision."""

from collections.abc import Callable

from mlflow import MlflowClient

from ldkp.experiment.challenge import Challenge
from ldkp.methods.models import Model
from ldkp.tracking.registry import fetch_model

ALIAS = "champion"
# On a registered model: the version that ldkp last gave the alias. Any other holder is a user's.
_CROWNED = "ldkp.champion"
_DECISION, _WON = "champion.decision", "champion.won"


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
    kept = f"did not take the alias {ALIAS} from version {holder}"
    if is_users:
        own = f"had the alias {ALIAS} already" if holder == number else kept
        decision = f"{own}: a user made that version the champion"
    elif holder in (None, number):
        takes = True
        # An outage may have come between its win and the record of it.
        decision = version.tags.get(_WON, f"took the alias {ALIAS}: there was none to beat")
    elif (result := challenge(fetch_model(f"models:/{name}/{holder}"))) is None:
        decision = f"{kept}: there were no validation papers that neither had trained on"
    else:
        takes, figures = result.won, {"against": holder, **result.figures}
        decision = f"{kept.replace('did not take', 'took') if takes else kept}: {result}"
    if not is_wanted():
        return None
    if takes and _holder(client, name) != (holder, is_users):
        # Another training, or a user, moved the alias during the test.
        return consider(client, address, challenge, is_wanted)
    for key, value in figures.items():
        client.set_model_version_tag(name, number, f"champion.{key}", str(value))
    if takes:
        client.set_model_version_tag(name, number, _WON, decision)
        # Whichever of the two has the alias after an outage, it is not taken for a user's choice.
        client.set_registered_model_tag(name, _CROWNED, f"{holder},{number}")
        client.set_registered_model_alias(name, ALIAS, number)
        client.set_registered_model_tag(name, _CROWNED, number)
        client.delete_model_version_tag(name, number, _WON)
    about = f"{version.description or ''}\n\nThis version {decision}.".strip()
    client.update_model_version(name, number, about)
    client.set_model_version_tag(name, number, _DECISION, decision)
    return f"Version {number} of {name} {decision}."


def _holder(client: MlflowClient, name: str) -> tuple[str | None, bool]:
    """The version that has the alias, and whether a user gave it."""
    model = client.get_registered_model(name)
    holder = str(model.aliases[ALIAS]) if ALIAS in model.aliases else None
    return holder, holder not in (None, *model.tags.get(_CROWNED, "").split(","))
