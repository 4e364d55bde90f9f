def press(sim, client, keys, seconds):
    for key in keys:
        client.ui.key_down(key)
    sim.advance(seconds)
    for key in keys:
        client.ui.key_up(key)


def hold(sim, client, keys, seconds=0.1):
    client.ui.update()
    press(sim, client, keys, seconds)
    sim.step(2)
