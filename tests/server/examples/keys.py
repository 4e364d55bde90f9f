def hold(sim, client, keys, seconds=0.1):
    client.ui.update()
    for key in keys:
        client.ui.key_down(key)
    sim.advance(seconds)
    for key in keys:
        client.ui.key_up(key)
    sim.step(2)
