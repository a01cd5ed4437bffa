import os
import subprocess
import sys

import numba
import numpy as np

from swarmfit.compiled.simd_float32 import LANE_COUNT, allocate_aligned, load, pack_into_lanes, store
from swarmfit.compiled.simd_math import exp, log

ORACLE_TEST_FILES = [
    "tests/learning/families/network/test_objective.py",
    "tests/learning/families/neighbours/test_validation.py",
]


def apply_vector_function(function, values):
    @numba.njit
    def apply_in_place(array):
        for start in range(0, len(array), LANE_COUNT):
            store(array, (start,), function(load(array, (start,))))
        return array

    return apply_in_place(values.copy())


def test_exp_matches_numpy_over_its_whole_domain():
    values = np.linspace(-87, 87, 100 * LANE_COUNT, dtype=np.float32)
    expected = np.exp(values.astype(float))
    np.testing.assert_allclose(apply_vector_function(exp, values), expected, rtol=1e-6)


def test_log_matches_numpy():
    values = np.geomspace(1e-3, 1e6, 100 * LANE_COUNT, dtype=np.float32)
    expected = np.log(values.astype(float))
    np.testing.assert_allclose(apply_vector_function(log, values), expected, rtol=3e-7, atol=2e-7)


def test_pack_into_lanes_stores_one_row_per_lane_and_pads_the_last_block():
    rows = np.arange((LANE_COUNT + 3) * 2).reshape(-1, 2)
    unpacked_rows = pack_into_lanes(rows, fill=-1).transpose(0, 2, 1).reshape(-1, 2)
    padding_rows = [[-1, -1]] * (LANE_COUNT - 3)
    assert unpacked_rows.tolist() == rows.tolist() + padding_rows


def test_allocate_aligned_aligns_to_a_cache_line():
    assert {allocate_aligned((size,)).ctypes.data % 64 for size in range(1, 50)} == {0}


def test_kernels_are_correct_on_a_cpu_without_wide_vectors(tmp_path):
    """Rerun the tests that have "oracle" in their name, with the kernels compiled for a generic CPU."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-k", "oracle", *ORACLE_TEST_FILES]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
