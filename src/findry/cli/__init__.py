"""The command line: a thin front on `findry.Workspace`. Commands import what they need, so that each starts fast."""

import gc
import os
import signal
import sys
import threading

from findry.errors import FindryError, UsageError


def main() -> None:
    # Findry's arrays are small; a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    try:
        if _command(sys.argv[1:]) in (["index"], ["rebuild"]) and threading.active_count() == 1:
            from findry.sync.spawning import start_ahead
            from findry.sync.worker import serve

            start_ahead(serve)
        from findry.cli.app import app

        app(prog_name="findry")
    except FindryError as error:
        print(f"findry: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BaseException as error:
        from findry.store.error_messages import explain

        if (message := explain(error)) is None:
            raise
        sys.exit(f"findry: {message}")
    finally:
        # Python now waits for any thread that is still fetching. Another Ctrl-C simply ends that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Nothing is left to collect that the end of the process does not free.
        gc.freeze()


def _command(arguments: list[str]) -> list[str]:
    """Guess the command without the parser, so that workers are forked before it loads and are ready sooner."""
    return arguments[2:3] if arguments[:1] in (["-w"], ["--workspace"]) else arguments[:1]
