"""Entry point of a compute process.

The supervisor writes the arguments of `ComputeProcess` to standard input as one line of JSON, then keeps the pipe open.
"""

import gc
import json
import logging
import os
import sys
import threading

from swarmfit.server.logs import configure_logging


def _exit_with_supervisor() -> None:
    """Exit this process when standard input closes, which means that the supervisor is gone."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def main() -> None:
    configure_logging()
    arguments = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    gc.disable()  # Collections would take a fifth of the import time.
    try:
        # These imports take seconds, so they follow the thread that exits if the supervisor dies meanwhile.
        from swarmfit.server.execution.workers.worker import ComputeProcess
        from swarmfit.server.hook_registration import register_hooks

        gc.freeze()
        gc.enable()
        register_hooks()
        ComputeProcess(**arguments).run()
    except Exception:
        logging.exception("The compute process failed.")
    os._exit(1)  # A normal exit would wait for the threads of a running fit.


if __name__ == "__main__":
    main()
