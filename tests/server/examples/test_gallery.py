from thinkwheel.examples.gallery import Gallery
from thinkwheel.testing import Simulation


def test_the_toggles_are_as_they_were_left_after_a_reload():
    sim, key = Simulation(Gallery), "one tab, loaded twice"
    before = sim.join(guest_key=key)
    for name in ("armed", "fast"):
        before.ui.activate(before.ui.find(name))
    sim.step()

    after = sim.join(guest_key=key)
    assert after.player_id == before.player_id
    assert after.ui.find("launch").enabled
    names = ("armed", "slow", "steady", "fast")
    assert [name for name in names if after.ui.find(name).value] == ["armed", "fast"]
