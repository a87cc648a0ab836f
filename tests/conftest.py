import pytest

import harness


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real detector files, which the repository does not hold."""
    if not harness.DATA.is_dir():
        pytest.skip(f"no real detector data in {harness.DATA}; set RINGFOLD_DATA")
    return harness.DATA


@pytest.fixture
def stack(tmp_path):
    """Twenty frames of 96 x 128, equal to harness.random_frames()."""
    return harness.write_stack(tmp_path / "stack.h5", harness.random_frames())


@pytest.fixture
def poni(tmp_path):
    """A geometry that fits `stack`."""
    return harness.write_poni(tmp_path / "stack.poni")
