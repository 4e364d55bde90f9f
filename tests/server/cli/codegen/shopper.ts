// A client of the bazaar. `shop` runs against a real server; tsc must reject `mistakes`.

import { connect } from "thinkwheel";
import {
  BazaarClient,
  type BazaarJoinOptions,
  type Haggling,
  Motto,
  Rarity,
  type Stall,
} from "./bazaar_types.js";

export async function shop(url: string) {
  const options: BazaarJoinOptions = { nick: "Moss" };
  const miser: Haggling = { offer: ({ price }, asked) => !asked?.signal.aborted && price < 5 };
  const client = BazaarClient.of(await connect(url, { options, provide: [miser] }));
  client.provide({ Haggling: miser });

  const stall: Stall = client.entities.of("Forge")[0];
  const receipt = await stall.call("buy", { count: 2, place: { column: 9 } }, { timeout: 5 });
  stall.send("hire", { keeper: client.player });
  const agreed: boolean = await client.world.call("haggle", { price: 3 });
  const serial: bigint = stall.snapshot().serial;
  const heats: number[] = [];
  client.onSpawn((forge) => heats.push(forge.interpolated("heat")), "Forge");
  if (stall.isA("Forge")) heats.push(await stall.call("stoke"));

  const seen = {
    greeting: client.world.greeting,
    numbers: [receipt.total, receipt.place.row, Number(serial), ...heats],
    truths: [agreed, stall.keeper === client.player, stall.rarity === Rarity.RARE],
    stock: stall.stock.get(stall.place),
    mottos: [stall.motto, Motto["not a name"]],
  };
  await client.close();
  return seen;
}

export async function mistakes(client: BazaarClient, stall: Stall) {
  const place = { column: 1 };
  await stall.call("buy", { count: "2", place }); // wrong
  await stall.call("buy", { count: 2 }); // wrong
  await stall.call("buy"); // wrong
  await stall.call("buy", { count: 2, place, mode: "barter" }); // wrong
  await stall.call("buy", { count: 2, place, colour: 1 }); // wrong
  await stall.call("stoke"); // wrong
  await client.entities.of("Forge")[0].call("stoke", { hard: true }); // wrong
  await client.entities.of("Promise")[0].call("anything"); // wrong
  stall.send("hire", { keeper: stall }); // wrong
  console.log(client.entities.of("Ruin")[0].serial); // wrong
  client.entities.of("Stal"); // wrong
  client.provide({ offer: () => "no" }); // wrong
  console.log(stall.plcae); // wrong
  console.log(stall.secret_ledger); // wrong
  console.log(client.player.gold + 1); // wrong
  stall.serial = 1n; // wrong
}

export function survey(client: BazaarClient) {
  const level = client.world.tileMap;
  const isSolid: boolean | null | undefined = level?.solid.get(...level.cellAt(1, 2));
  const [square] = client.entities.of("Square");
  const depth: number | null | undefined = square.puddles?.get(0, 0); // wrong
  square.centerOf(3); // wrong
  square.snapshot().cellAt(1, 2); // wrong
  return [isSolid, depth, square.layers.get("Ground")?.columns];
}

export function count(client: BazaarClient) {
  const [pigeons] = client.entities.of("Pigeons");
  const ring: bigint | undefined = pigeons.rings?.[0];
  pigeons.x[0] = 1; // wrong
  return [ring, pigeons.x[pigeons.count - 1] + pigeons.ids.length, Array.from(pigeons.y)];
}

export function drive(client: BazaarClient, stall: Stall) {
  const [cart] = client.entities.of("Cart");
  const ran: boolean = cart.predict({ push: 1, gear: Rarity.RARE });
  const stop = client.steer(cart, () => ({ brake: true }));
  cart.predict({ push: "hard" }); // wrong
  cart.predict({ pull: 1 }); // wrong
  cart.interpolated("predict"); // wrong
  client.steer(cart, () => ({ brake: 1 })); // wrong
  client.steer(stall, () => ({})); // wrong
  stall.predict(); // wrong
  return [ran, stop];
}
