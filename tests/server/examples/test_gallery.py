from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, ui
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


def test_the_form_as_the_first_release_saved_it_still_orders():
    sim = Simulation(Gallery)
    visitor = sim.join()
    [me] = sim.world.players.values()
    order = FunctionHandler.of(me.order, name="Ada", amount=3, secret="")
    me.show("gallery", ui.Button("Order", name="order", on_click=order))
    sim.step()
    visitor.ui.activate(visitor.ui.find("order"))
    sim.step()
    assert visitor.player.log[-1] == "Ada orders 3, with 0 secret letters"


def test_a_client_of_the_first_release_is_shown_all_of_it():
    sim = Simulation(Gallery)
    client = RawClient(sim).join(name=sim.world.name, features=[])
    sim.step(2)
    [visitor] = sim.world.players.values()
    visitor.open_dialog()
    sim.step(2)
    assert client.goodbye is None and "Clear the log?" in repr(client.events)


def test_a_card_is_where_the_first_releases_manual_looks_for_one():
    tree = Simulation(Gallery).join().ui
    tree.resize(1024, 720)
    tree.update()
    card = tree.find("click").parent.parent
    left, top, right, bottom = card.screen_box
    assert left < 30 < right and top < 100 < bottom
