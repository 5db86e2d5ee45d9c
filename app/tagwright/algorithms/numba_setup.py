"""Settings that numba must have before it meets the first kernel, on machines that need them."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import llvmlite.binding
from numba.core.config import reload_config


def set_up_numba() -> None:
    """The settings are variables, so that child processes have them too."""
    _avoid_missing_instructions()
    _copy_read_only_cache()
    reload_config()


def _avoid_missing_instructions() -> None:
    """A virtual machine on an Apple M4 reports SVE2 without SVE, and can run neither."""
    with suppress(RuntimeError):  # LLVM cannot read every processor's features.
        features = llvmlite.binding.get_host_cpu_features()
        if features.get("sve2") and not features.get("sve"):
            os.environ.setdefault("NUMBA_CPU_NAME", "generic")


def _copy_read_only_cache() -> None:
    """numba will not even read a cache that it cannot write to, such as a read-only image's."""
    cache = os.environ.get("NUMBA_CACHE_DIR")
    if cache and Path(cache).is_dir() and not os.access(cache, os.W_OK):
        # Hidden, since the temporary folder may be a new store's own, which must look empty.
        private = tempfile.mkdtemp(prefix=".tagwright-kernels-")
        atexit.register(shutil.rmtree, private, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(shutil.copytree(cache, Path(private, "cache")))
