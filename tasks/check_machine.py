import logging
import socket
from typing import Any

from ldkp.doctor.examination import Checkup
from ldkp.doctor.sheets import as_markdown, verdict
from ldkp.platform.checkup import check_up
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.display import show_markdown
from ldkp.platform.watch import current_watch
from ldkp.text.markup import markdown

log = logging.getLogger(__name__)


@ldkp_task(lambda **_: f"check {socket.gethostname()}")
def check_machine(profile: str, overrides: dict[str, Any]) -> Checkup:
    """Run the doctor's checks on this worker, and show the findings on the flow run's page."""
    watch = current_watch()
    pool = watch.run.work_pool_name if watch else None
    checkup = check_up(profile, overrides, pool)
    place = socket.gethostname() + (f", of the pool {pool}" if pool else "")
    show_markdown("doctor", markdown(f"Findings on {place}"), as_markdown(checkup))
    for name in checkup.named("warning"):
        log.warning(f"{name}: {checkup.findings[name].message}")
    log.info(verdict(checkup))
    return checkup
