import os

# Read when SciPy is imported; without it, scikit-learn skips its array API check.
os.environ["SCIPY_ARRAY_API"] = "1"

import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import make_blobs

from skms._native import search

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=search.LEVELS)
def level(request):
    """Run a test with each instruction set that this processor has."""
    search.use_level(request.param)
    yield
    search.use_level(search.LEVELS[-1])


@pytest.fixture
def three_blobs():
    """Rows 0-99, 100-199 and 200-299, around (0, 0), (12, 0) and (0, 12)."""
    return make_blobs(300, centers=[[0, 0], [12, 0], [0, 12]], shuffle=False, random_state=0)
