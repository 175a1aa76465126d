"""The `intentscout` command."""

import atexit
import gc
import json
import sys
from argparse import Namespace

from intentscout.arguments import build_parser
from intentscout.errors import CommandError


def main() -> None:
    arguments = build_parser().parse_args()
    # The rest is imported only now, so that --help answers at once.
    from intentscout.display import note

    # Spares the exit a last search for cycles among all that was imported.
    atexit.register(gc.freeze)
    try:
        _run(arguments)
    except (CommandError, OSError) as error:
        note(f"Error: {error}", "red")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: Namespace) -> None:
    from pydantic import ValidationError

    from app.logs import configure_logging
    from app.settings import ENV_PREFIX, Settings
    from intentscout import discovering, reviewing
    from intentscout.connect import connect

    try:
        settings = Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise CommandError(f"{ENV_PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
    if arguments.command in ("serve", "worker"):
        from intentscout.serve import ping, serve, work

        configure_logging("INFO")
        if arguments.command == "serve":
            return serve(settings, arguments.host, arguments.port)
        return ping(settings) if arguments.ping else work(settings)

    configure_logging("CRITICAL")
    discovering.check_files(getattr(arguments, "files", []), getattr(arguments, "out", None))
    with connect(settings, arguments) as client:
        result = (discovering.COMMANDS | reviewing.COMMANDS)[arguments.command](client, arguments)
    if arguments.json:
        print(json.dumps(result.document, indent=2))
    else:
        result.show()
