from tests.support.screens import seated, texts
from thinkwheel.examples.pond import Dragonfly, Frog, Pond


def test_a_frog_hops_left_at_a_dragonfly_and_only_its_player_hears_the_gulp():
    sim, client, player = seated(Pond)
    other, heard, overheard = sim.join(), [], []
    client.on_sound(lambda name, *_: heard.append(name))
    other.on_sound(lambda name, *_: overheard.append(name))
    (frog,) = player.owned(Frog)
    for dragonfly in sim.world.entities.of(Dragonfly):
        dragonfly.despawn()
    sim.world.spawn(Dragonfly(x=frog.x - 100, y=frog.y)).clear_think()
    sim.step()
    assert [(voice.name, voice.pan) for voice in client.ui.take_voices()] == [("buzz.wav", -1)]

    client.ui.pointer_down(*client.ui.world_to_screen(frog.x - 100, frog.y))
    sim.step(2)
    look = client.ui.find("frog", frog.id)
    assert (look.props["animation"], look.props["flip_x"]) == ("hop", True)
    sim.advance(1)
    sim.click(client, "croak")
    assert "Dragonflies: 1" in texts(client)
    assert (heard, overheard) == (["gulp.wav", *overheard], ["splash.wav", "croak.wav"])
