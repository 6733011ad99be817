"""The settings under which ``--ray local`` starts a head that talks to no other machine."""

import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphgym_mdgram.environment import environment

LOCAL = "local"
"""The address for which Ray starts a cluster of its own."""


@contextmanager
def private_head() -> Iterator[None]:
    """Enter this before Ray is imported, since it reads some of its settings then."""
    with tempfile.TemporaryDirectory() as home:
        # Even with reports off, a head asks cloud metadata services where it runs. Only this file
        # in its home folder stops that.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),  # workers still find `pip install --user`
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # a head may report that reports are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the loopback address, on any system
        }
        with environment(settings):
            yield
