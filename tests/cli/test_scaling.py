"""`bench`, and the model of the farm on thousands of ranks."""

import json
import subprocess

import pytest

from harness import BUILD, environment, random_frames, ringfold, write_stack

EIGER_4M = {"items": 1e6, "item_seconds": 3e-3, "jitter": 0.1, "list_seconds": 1e-6, "serve_seconds": 3e-6}


def simulate(**scenario):
    """The model's clock is its own, so these tests time nothing."""
    words = [BUILD / "scaling_probe", "simulate", *(f"{name}={value}" for name, value in scenario.items())]
    return json.loads(subprocess.run(words, env=environment(), capture_output=True, check=True).stdout)


@pytest.mark.parametrize("slow_ranks", [0, 10])
def test_the_policy_keeps_1024_ranks_busy(slow_ranks):
    outcome = simulate(ranks=1024, slow_ranks=slow_ranks, slowdown=6, **EIGER_4M)
    assert 0.9 < outcome["ideal_seconds"] / outcome["seconds"] < 1


def test_the_model_charges_a_worker_for_looking_up_its_frames():
    plain = simulate(ranks=64, **EIGER_4M)["seconds"]
    assert simulate(ranks=64, look_up_item_seconds=3e-3, **EIGER_4M)["seconds"] == pytest.approx(
        2 * plain, 0.02
    )


def test_the_model_is_bound_by_its_slowest_shared_part():
    assert simulate(ranks=1024, item_bytes=4e6, bandwidth=1e11, **EIGER_4M)["seconds"] == pytest.approx(
        40, 0.01
    )
    assert simulate(ranks=1024, **EIGER_4M | {"list_seconds": 5e-5})["seconds"] == pytest.approx(50, 0.02)


def test_reissue_shortens_the_wait_for_a_very_slow_rank():
    scenario = {"ranks": 64, "items": 64 * 160, "item_seconds": 3e-3, "slow_ranks": 1, "slowdown": 50}
    one_slow_batch = 16 * 3e-3 * 50
    assert simulate(**scenario)["seconds"] == pytest.approx(one_slow_batch, 0.01)
    assert simulate(**scenario, reissue=0)["seconds"] == pytest.approx(2 * one_slow_batch, 0.01)


def test_bench_sweeps_stages_ranks_and_routes_and_cleans_up(tmp_path, poni):
    stack = write_stack(tmp_path / "stack.h5", random_frames(100))
    words = ["--poni", poni, "--seconds", 0.02, "-o", "bench.svg", "--report", "bench.json"]
    text = ringfold("bench", stack, *words, ranks=3, cwd=tmp_path).stdout
    assert text.count("What to change") == 1
    figures = json.loads((tmp_path / "bench.json").read_text())
    assert {"listing", "reading", "decoding", "integrating", "writing"} < set(figures["stages"])
    assert [trial["ranks"] for trial in figures["by_ranks"]] == [1, 2, 3]
    assert [trial["read"] for trial in figures["by_route"]] == ["pread", "mmap", "direct"]
    assert "ideal" in (tmp_path / "bench.svg").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"stack.h5", "stack.poni", "bench.svg", "bench.json"}


def test_bench_needs_neither_a_geometry_nor_mpirun(tmp_path):
    stack = write_stack(tmp_path / "stack.h5", random_frames(5), compression="gzip")
    run = ringfold("bench", stack, "--seconds", 0.02, "--scratch", tmp_path)
    assert "no --poni was given" in run.stderr
    assert "under mpirun" in run.stdout
