import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import swarmfit
from swarmfit.compiled import kernel

CALLER_SOURCE = """
from swarmfit.compiled import callee, kernel

@kernel
def run_kernel():
    return callee.get_value()
"""
CALLEE_TEMPLATE = """
from swarmfit.compiled import inlined

@inlined
def get_value():
    return {value}
"""


def test_kernel_is_recompiled_when_an_inlined_function_in_another_file_changes(tmp_path):
    package_directory = tmp_path / "swarmfit"
    (package_directory / "compiled").mkdir(parents=True)
    for name in ("__init__.py", "compiled/__init__.py", "compiled/disk_cache.py"):
        shutil.copy(Path(swarmfit.__file__).parent / name, package_directory / name)
    (package_directory / "caller.py").write_text(CALLER_SOURCE)
    command = [sys.executable, "-c", "from swarmfit.caller import run_kernel; print(run_kernel())"]
    for value in (1, 22):
        (package_directory / "compiled/callee.py").write_text(CALLEE_TEMPLATE.format(value=value))
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
    cache_files = list(package_directory.rglob("*.nbc"))
    assert len(cache_files) == 2


def build_kernel():
    """Return a new dispatcher of one kernel, as each process that starts has."""

    @kernel
    def add_one(value):
        return value + 1

    return add_one


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_truncated_cache_file_is_recompiled_and_replaced(tmp_path, monkeypatch, suffix, kept_fraction):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    build_kernel()(1)
    [path] = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, int(kept_fraction * path.stat().st_size))
    for expected_hit_count in (0, 1):
        add_one = build_kernel()
        assert add_one(1) == 2
        assert add_one.stats.cache_hits.total() == expected_hit_count


def test_kernel_runs_when_its_cache_cannot_be_written(tmp_path, monkeypatch):
    def fail_to_write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", fail_to_write)
    assert build_kernel()(1) == 2
