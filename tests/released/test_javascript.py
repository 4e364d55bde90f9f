"""What has been released of the JavaScript API is still there, and takes the same arguments."""

import pytest

from tests.browser.conftest import node  # noqa: F401
from tests.released.javascript import REFERENCE, parse, pinned, reference, surface


@pytest.mark.usefixtures("node")
def test_nothing_that_was_released_has_gone_or_changed():
    today = surface()
    broken = [
        n for n, then in pinned().items() if n not in today or not then.still_works_as(today[n])
    ]
    assert broken == []


@pytest.mark.usefixtures("node")
def test_every_public_name_is_pinned_and_in_the_reference():
    advice = "run: python -m tests.released.javascript"
    assert surface() == pinned(), advice
    assert REFERENCE.read_text() == reference(), advice


@pytest.mark.usefixtures("node")
def test_the_declarations_know_the_keys_of_every_options_object():
    """Under `@type`, tsc declares `props = {}` as `{}`. It takes `@param` to keep the keys."""
    optional = {"props?", "options?", "settings?"}
    takers = {n: it for n, it in surface().items() if optional & set(it.parameters or ())}
    assert "thinkwheel/browser:ui.Chart" in takers
    assert [n for n, it in takers.items() if not it.options] == ["thinkwheel/browser:ui.Node"]


@pytest.mark.parametrize(
    ("now", "works"),
    [
        ("f(x?, settings?, more?) {signal, timeout}", True),
        ("f", False),
        ("f(a)", False),
        ("f(a, options) {timeout}", False),
        ("f(a, options?) {signal}", False),
    ],
)
def test_only_an_optional_addition_is_no_break(now, works):
    _, then = parse("f(a, options?) {timeout}")
    assert then.still_works_as(parse(now)[1]) is works
