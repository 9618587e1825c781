"""Take runs from a process pool. When it is stopped, they save their checkpoints first."""

import argparse

from ldkp.errors import LdkpError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pool", required=True, help="cpu or gpu; made if the server lacks it")
    parser.add_argument(
        "--limit", metavar="N", type=int, help="runs at once (default: 1 for gpu, else any number)"
    )
    parser.add_argument("--name", help="in the Prefect UI")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.platform.servers import configured_prefect, connect_prefect
    from ldkp.tracking.addresses import live_addresses

    if arguments.limit is not None and arguments.limit < 1:
        raise LdkpError("--limit must be at least 1")
    if not (configured_prefect() or live_addresses()):
        raise LdkpError("a worker needs a server: set PREFECT_API_URL, or start `ldkp up`")
    with connect_prefect() as wait:
        from ldkp.platform.deploying import POOLS
        from ldkp.platform.worker import work

        wait()
        work(arguments.pool, arguments.limit or POOLS.get(arguments.pool), arguments.name)
