import sys

import pytest

from tests.support.cli import commands, thinkwheel

SERVE = commands()["serve"]
SAMPLES = {
    "THINKWHEEL_ORIGIN": "https://a.example",
    "THINKWHEEL_PUBLIC_URL": "?worker=a",
    "THINKWHEEL_LIMIT": "worlds=7",
    "THINKWHEEL_ADMIN_TOKEN": "7" * 16,
}


@pytest.fixture
def parse(monkeypatch):
    def parse(*arguments, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"THINKWHEEL_{name}", value)
            return SERVE.parse_args(["game.py", *arguments])

    return parse


def test_every_option_has_a_variable_that_does_what_it_does(parse):
    options = [action for action in SERVE._actions if action.option_strings]
    assert [*SERVE.variables.values()] == options[1:]  # all but --help
    for variable, action in SERVE.variables.items():
        flag, sample = action.option_strings[-1], SAMPLES.get(variable, "7")
        value = next((c for c in action.choices or () if c != action.default), sample)
        given, text = ([flag], "true") if action.nargs == 0 else ([flag, value], value)
        assert parse(**{variable.removeprefix("THINKWHEEL_"): text}) == parse(*given) != parse()


def test_the_command_line_wins_even_with_the_default_value(parse):
    assert parse("--port", "8765", PORT="1").port == 8765
    assert parse("--limit", "worlds=1", LIMIT="worlds=2").limit == [("worlds", 1)]


def test_a_repeated_option_is_a_list(parse):
    origins = parse(ORIGIN="https://a.example, https://b.example").origin
    assert origins == ["https://a.example", "https://b.example"]
    assert parse().origin == []


def test_empty_and_off_are_as_unset(parse):
    assert parse(PORT="", HOST=" \r", DEV="0") == parse(DEV="False") == parse()


def test_a_log_level_may_be_in_capitals(parse):
    assert parse(LOG_LEVEL="DEBUG").log_level == "debug"


@pytest.mark.parametrize(
    ("name", "value"), [("PORT", "x"), ("LOG_LEVEL", "loud"), ("DEV", "2"), ("LIMIT", "worlds")]
)
def test_a_bad_value_names_its_variable(parse, capsys, name, value):
    with pytest.raises(SystemExit):
        parse(**{name: value})
    assert f"error: THINKWHEEL_{name}: " in capsys.readouterr().err


def test_a_misspelt_variable_gets_a_warning_and_a_strangers_does_not(parse, capsys):
    parse(STROE="saves.db", ORIGINS="x", TOKEN="x", SERVICE_HOST="x", PORT_8765_TCP="x")
    assert capsys.readouterr().err.splitlines() == [
        "thinkwheel: THINKWHEEL_ORIGINS has no effect; did you mean THINKWHEEL_ORIGIN?",
        "thinkwheel: THINKWHEEL_STROE has no effect; did you mean THINKWHEEL_STORE?",
    ]


def test_no_command_takes_an_abbreviation():
    assert not any(parser.allow_abbrev for parser in commands().values())
    assert thinkwheel("--vers").code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "loadtest"),
        ("serve g --work 2", "there is no option --work; did you mean '--workers'?"),
        ("serve g --prot=1", "there is no option --prot; did you mean '--port'?"),
        ("serve g h", "unexpected arguments: h"),
        ("serve g --port 65536", "from 0 to 65535"),
        ("serve g --workers 1.5", "a whole number from 1 to 256"),
        ("serve g --lease-seconds inf", "from 3.0 to"),
        ("serve g --limit x=1", "the limits are message_bytes, "),
        ("serve g --limit message-bytes=1", "did you mean 'message_bytes'?"),
        ("serve g --limit worlds=1.5", "a whole number as in worlds=1000"),
        ("serve g --limit connections=0", "above 0"),
        ("serve g --origin example.com", "https://"),
        ("serve g --public-url a.example.com", "such as wss://"),
        ("serve g --store=", "empty text"),
        ("serve g --dev --workers 2", "leave out --workers"),
        ("demo --key key.pem", "--key needs --cert"),
        ("codegen g", "say what to write"),
    ],
)
def test_wrong_arguments_exit_with_2_and_say_why(arguments, cause, monkeypatch):
    monkeypatch.setattr("logging.basicConfig", lambda **settings: None)
    outcome = thinkwheel(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_metrics_without_the_extra_give_its_install_line(monkeypatch):
    monkeypatch.setattr("logging.basicConfig", lambda **settings: None)
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    line = "thinkwheel: --metrics needs the metrics extra: pip install 'thinkwheel[metrics]'\n"
    assert thinkwheel("demo", "--port=0", "--metrics") == (1, "", line)
