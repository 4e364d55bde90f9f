import argparse

import pytest

from thinkwheel.cli import serve
from thinkwheel.cli.environment import Parser


@pytest.fixture
def parser():
    commands = Parser().add_subparsers()
    serve.register(commands.add_parser)
    return commands.choices["serve"]


@pytest.fixture
def parse(parser, monkeypatch):
    def parse(*arguments, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"THINKWHEEL_{name}", value)
            return parser.parse_args(["game.py", *arguments])

    return parse


def test_every_option_has_a_variable_that_does_what_it_does(parser, parse):
    options = [a for a in parser._actions if a.option_strings and a.default != argparse.SUPPRESS]
    assert len(options) > 8
    for action in options:
        flag = action.option_strings[-1]
        value = next((c for c in action.choices or () if c != action.default), "7")
        given, text = ([flag], "true") if action.nargs == 0 else ([flag, value], value)
        variable = flag.removeprefix("--").replace("-", "_").upper()
        assert parse(**{variable: text}) == parse(*given) != parse()


def test_the_command_line_wins_even_with_the_default_value(parse):
    assert parse("--port", "8765", PORT="1").port == 8765
    assert parse("--limit", "worlds=1", LIMIT="worlds=2").limit == ["worlds=1"]


def test_a_repeated_option_is_a_list(parse):
    origins = parse(ORIGIN="https://a.example, https://b.example").origin
    assert origins == ["https://a.example", "https://b.example"]
    assert parse().origin == []


def test_empty_and_off_are_as_unset(parse):
    assert parse(PORT="", HOST=" \r", DEV="0") == parse(DEV="False") == parse()


@pytest.mark.parametrize(("name", "value"), [("PORT", "x"), ("LOG_LEVEL", "loud"), ("DEV", "2")])
def test_a_bad_value_names_its_variable(parse, capsys, name, value):
    with pytest.raises(SystemExit):
        parse(**{name: value})
    assert f"error: THINKWHEEL_{name}: " in capsys.readouterr().err
