import os
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere there is always a display"
)


@contextmanager
def demo(*arguments, **variables):
    """The lines that the command prints. Its browser is `echo`."""
    env = {name: text for name, text in os.environ.items() if not name.endswith("DISPLAY")}
    env |= {"BROWSER": "echo opened %s", **variables}
    command = [sys.executable, "-m", "thinkwheel", "demo", "--port=0", *arguments]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def page_url(process):
    return next(line for line in process.stdout if line.startswith("Play at")).split()[2]


def test_with_a_display_it_opens_the_page():
    with demo(DISPLAY=":none") as process:
        url = page_url(process)
        assert process.stdout.readline() == f"opened {url}\n"


def test_with_none_it_only_prints_the_address():
    with demo("meadow") as process:
        with build_opener(ProxyHandler({})).open(page_url(process)) as page:
            assert page.headers.get_content_type() == "text/html"
        process.terminate()
        assert "opened" not in process.stdout.read()
        assert process.wait() == 0
