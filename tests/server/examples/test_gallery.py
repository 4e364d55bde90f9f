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


def press(visitor, key, **modifiers):
    visitor.ui.key_down(key, **modifiers)
    visitor.ui.key_up(key)


def test_enter_orders_from_any_field_with_the_notes():
    sim = Simulation(Gallery)
    visitor = sim.join()
    for name, text in {"who": "Ada", "amount": "2", "secret": "x", "notes": "Soon"}.items():
        visitor.ui.select(visitor.ui.find(name))
        visitor.ui.type_text(text)
        press(visitor, "Enter", ctrl=name == "notes")
    sim.step()
    assert list(visitor.player.log[9:]) == [
        "Ada orders 3, with 0 secret letters",
        "Ada orders 2, with 0 secret letters",
        "Ada orders 2, with 1 secret letters",
        "Ada orders 2, with 1 secret letters",
        "Notes: Soon",
    ]


def test_quick_presses_of_an_arrow_all_count():
    sim = Simulation(Gallery)
    visitor = sim.join()
    visitor.ui.select(visitor.ui.find("volume"))
    for key in ["Home", *["ArrowRight"] * 5]:
        press(visitor, key)
        sim.advance(0.1)
        visitor.ui.update()
    assert visitor.player.volume == 0.5


def test_it_fits_the_width_of_a_small_phone():
    sim = Simulation(Gallery)
    visitor = sim.join()
    visitor.ui.resize(320, 568)
    for _ in ("the page", "its dialog"):
        boxes = [control.screen_box for control in visitor.ui.controls()]
        assert boxes and all(left >= 0 and right <= 320 for left, _, right, _ in boxes)
        visitor.ui.activate(visitor.ui.find("dialog"))
        sim.step()
