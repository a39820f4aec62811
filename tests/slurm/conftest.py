import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("cluster")

from cluster import Cluster, obstacle  # noqa: E402


@pytest.fixture
def slurm(stoker):
    if reason := obstacle():
        (pytest.fail if os.environ.get("STOKER_NEEDS_SLURM") else pytest.skip)(reason)
    # Sockets lie in it, and pytest's folders have names that are too long for those.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        cluster = Cluster(Path(folder), stoker)
        try:
            cluster.log_in()
            yield cluster
        finally:
            cluster.end()
