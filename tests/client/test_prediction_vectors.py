"""The Python SDK's run of tests/conformance/prediction.json."""

import json
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from tests.conformance.wire.notation import described_fields
from thinkwheel_client.prediction.interpreter import Interpreter, Run
from thinkwheel_protocol.wire.schema import FieldSchema

VECTORS = json.loads((Path(__file__).parents[1] / "conformance/prediction.json").read_text())


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_vector(case):
    fields = msgspec.convert(VECTORS["fields"], list[FieldSchema])
    schema = SimpleNamespace(fields=fields, step=SimpleNamespace(functions=[case["code"]]))
    interpreter, state = Interpreter(schema), dict(VECTORS["start"])
    errors = (ArithmeticError, LookupError, ValueError)
    with pytest.raises(errors) if case.get("raises") else nullcontext():
        interpreter.call(Run(None, None, state, None), 0, [])
    assert described_fields(state) == VECTORS["start"] | case.get("after", {})
