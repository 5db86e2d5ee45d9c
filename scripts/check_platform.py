"""Stops `make` where the dependencies have no wheels, before pip tries to compile them.

It runs on whatever Python the user has, so it keeps to old syntax.
"""

import platform
import sys

OLDEST, NEWEST = (3, 11), (3, 14)


def refusal(python, system, machine):
    if system == "Darwin" and machine == "x86_64":
        return (
            "numba has no wheels for Intel Macs. Use `docker compose up --build`. "
            "On Apple silicon, use an arm64 Python: this one is for Intel."
        )
    if not OLDEST <= python <= NEWEST:
        oldest, newest, found = (".".join(map(str, one)) for one in (OLDEST, NEWEST, python))
        return (
            f"Tagwright's dependencies have wheels for Python {oldest} to {newest}, and this is "
            f"{found}. Name another, as in `make run PYTHON=python{newest}`, "
            "or use `docker compose up --build`."
        )
    return None


if __name__ == "__main__":
    sys.exit(refusal(sys.version_info[:2], platform.system(), platform.machine()))
