from typing import Annotated

from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import Changes, Profile, from_form, showing
from ldkp.tasks import check_machine


@ldkp_flow("doctor", lambda **_: "doctor")
def doctor_flow(
    profile: Profile = "auto", settings: Annotated[Changes, showing("encoder")] = {}
) -> None:
    """Check that this pool can do the work, and how fast. The findings are under Artifacts.

    Args:
        profile: The profile to check for. auto is gpu or cpu by the hardware. gpu fails
            without a GPU.
    """
    # Not `tracked`, which needs the very store and MLflow that are in question.
    check_machine(profile, from_form(settings)).insist()
