from tests.server.fleet import ring, town
from tests.support.cli import thinkwheel


def test_typescript_says_that_player_may_be_missing_only_where_it_may(tmp_path):
    def generated(game):
        assert thinkwheel("codegen", game.__name__, "--typescript", tmp_path / "game.ts").code == 0
        return (tmp_path / "game.ts").read_text()

    assert "$Typed<C, Ring, Player | undefined>" in generated(ring)
    assert "$Typed<C, Bank, Player>" in generated(town)
