"""Writing a game's types for the browser SDK."""

import json
from collections.abc import Iterable

from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.values import composites, scalars
from thinkwheel_protocol.values.composites import Member, ValueType

from .surface import MARK, ClassSurface, Declarations, Surface, WorldSurface

# A Python name cannot hold a `$`, so these are safe from any game's.
_HEADER = f"""\
// {MARK}
/* eslint-disable */

import type * as $sdk from "thinkwheel";"""

_FOOTER = """\
/** Known only to the type checker: an entity's classes, and its rpcs' parameters and results. */
declare const $facts: unique symbol;

type $Facts = { kinds: object; rpcs: Record<string, [object, unknown]> };
type $Of<E extends $Entity, Fact extends keyof $Facts> = E[typeof $facts][Fact];
type $Rpc<E extends $Entity, K> = $Of<E, "rpcs">[K & string];
type $Arguments<P> = {} extends P ? [parameters?: P] : [parameters: P];
type $Unsubscribe = () => void;
type $Exactly<T> = [T][T extends unknown ? 0 : never];

interface $Entity extends Pick<$sdk.Entity, "id" | "className" | "alive" | "subscribe"> {
  readonly [$facts]: $Facts;
  isA<K extends keyof Classes>(kind: K): this is Classes[K];
  call<E extends $Entity, K extends keyof $Of<E, "rpcs">>(
    this: E,
    rpc: K,
    ...rest: [...$Arguments<$Rpc<E, K>[0]>, settings?: { timeout?: number }]
  ): Promise<$Rpc<E, K>[1]>;
  send<E extends $Entity, K extends keyof $Of<E, "rpcs">>(
    this: E,
    rpc: K,
    ...rest: $Arguments<$Rpc<E, K>[0]>
  ): void;
  interpolated<K extends $Field<this>>(field: K): this[K];
  readonly snapshot: () => Pick<this, "id" | "alive" | $Field<this>>;
}

type $Field<E> = Exclude<keyof E, keyof $Entity>;

interface $Entities extends Pick<$sdk.Entities, "size" | "has" | "subscribe">, Iterable<$Any> {
  get(id: number): $Any | undefined;
  of<K extends keyof Classes>(kind: K): readonly Classes[K][];
  readonly snapshot: () => readonly $Any[];
}

type $Any = Classes["Entity"];

interface $Client<World, Player> {
  readonly world: World;
  readonly player: Player;
  readonly entities: $Entities;
  provide(provider: Providers): $Unsubscribe;
  steer<P>(entity: { predict(parameters?: P): boolean }, sample: () => $Exactly<P>): $Unsubscribe;
  onSpawn<K extends keyof Classes = "Entity">(
    callback: (entity: Classes[K]) => unknown,
    kind?: K,
  ): $Unsubscribe;
  onChange<K extends keyof Classes = "Entity" | "World">(
    callback: (entity: Classes[K], before: { [F in $Field<Classes[K]>]?: unknown }) => unknown,
    kind?: K,
  ): $Unsubscribe;
  onDespawn<K extends keyof Classes = "Entity">(
    callback: (entity: Classes[K], departure: "died" | "left") => unknown,
    kind?: K,
  ): $Unsubscribe;
}

type $Typed<C, World, Player> = Omit<C, keyof $Client<World, Player>> & $Client<World, Player>;

function $typed(client: $sdk.Client, world: string): never {
  if (client.world.isA(world)) return client as never;
  throw new TypeError(`the client is in ${client.world.className}, not ${world}`);
}
"""

_MAP_METHODS = ("cellAt", "centerOf")

_RESERVED = """
    Classes Providers Exclude Iterable Omit Partial Pick Promise Readonly ReadonlyMap ReadonlySet
    Record TypeError Uint8Array Object any bigint boolean never number object string symbol
    undefined unknown void null true false case catch const debugger default delete do enum export
    extends function instanceof new super switch this throw typeof var let static interface
"""


class TypeScriptWriter:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._declared = Declarations(_RESERVED.split())
        self._names = {n: self._declared.claim(n) for n in (*surface.classes, *surface.interfaces)}

    def write(self) -> str:
        surface, names = self._surface, self._names
        clients = [self._client(world) for world in surface.worlds]
        classes = [self._class(cls) for cls in surface.classes.values()]
        interfaces = [self._interface(*item) for item in surface.interfaces.items()]
        index = _block("export interface Classes", (f"{n}: {names[n]};" for n in surface.classes))
        offers = [f"Partial<{names[name]}>" for name in surface.interfaces]
        grouped = _object(f"{name}?: Partial<{names[name]}>" for name in surface.interfaces)
        providers = f"export type Providers = {' | '.join([*offers, grouped])};"
        parts = [*self._declared.texts, *classes, index, *interfaces, providers, *clients]
        others = "".join(f' | "{name}"' for name in ("tileMap", *_MAP_METHODS) if surface.has_map)
        others += ' | "predict"' * any(cls.step for cls in surface.classes.values())
        footer = _FOOTER.replace("keyof $Entity>", f"keyof $Entity{others}>")  # they are no fields
        return "\n\n".join([_HEADER, *parts, footer])

    def _client(self, world: WorldSurface) -> str:
        name = self._declared.claim(f"{world.name}Client")
        for options_name, options in world.options.items():
            self._named_object(options, options_name, is_sent=True)
        player = self._names[world.player] + " | undefined" * world.admits_spectators
        typed = f"$Typed<C, {self._names[world.name]}, {player}>"
        return (
            f"export type {name}<C extends $sdk.Client = $sdk.Client> = {typed};\n"
            f"export const {name} = {{\n"
            "  /** The same client, typed. Throws if it is in a world of another class. */\n"
            f"  of: <C extends $sdk.Client>(client: C): {name}<C> => "
            f"$typed(client, {json.dumps(world.name)}),\n"
            "};"
        )

    def _class(self, cls: ClassSurface) -> str:
        fields = [f"readonly {name}: {self._type(field)};" for name, field in cls.fields.items()]
        if cls.has_map and "tileMap" not in cls.fields:
            fields.append(f"readonly tileMap: {self._names['TileMap']} | null;")
        if cls.is_map:
            fields += [f'{name}: $sdk.TileMap["{name}"];' for name in _MAP_METHODS]
        if cls.step:
            parameters = self._parameters(cls.step, is_sent=True)
            fields.append(f"predict(parameters?: {parameters}): boolean;")
        rpcs = [
            f"{name}: [{self._parameters(rpc, is_sent=True)}, {self._type(rpc.result)}];"
            for name, rpc in cls.rpcs.items()
        ]
        kinds = _object(f"{kind}: true" for kind in cls.kinds)
        facts = [f"kinds: {kinds};", *f"{_block('rpcs:', rpcs)};".splitlines()]
        lines = [*fields, *f"{_block('readonly [$facts]:', facts)};".splitlines()]
        return _block(f"export interface {self._names[cls.name]} extends $Entity", lines)

    def _interface(self, name: str, functions: dict[str, Signature]) -> str:
        lines = []
        for function, signature in functions.items():
            is_void = isinstance(signature.result, scalars.NoneType)
            result = "void" if is_void else self._type(signature.result, is_sent=True)
            parameters = self._parameters(signature, is_sent=False)
            # Optional, for a program that calls its own provider.
            given = f"parameters: {parameters}, asked?: $sdk.Asked"
            lines.append(f"{function}: ({given}) => {result} | Promise<{result}>;")
        return _block(f"export interface {self._names[name]}", lines)

    def _parameters(self, signature: Signature, *, is_sent: bool) -> str:
        return _object(
            self._member(parameter, is_sent, may_lack=True) for parameter in signature.parameters
        )

    def _member(self, member: Member, is_sent: bool, may_lack: bool) -> str:
        mark = "?" if may_lack and not member.required else ""
        return f"{member.name}{mark}: {self._type(member.type, is_sent=is_sent)}"

    def _type(self, value_type: ValueType, *, is_sent: bool = False) -> str:
        """As a client reads it, or as it may send it. An entity out of view reads as null."""

        def inner(part: ValueType) -> str:
            return self._type(part, is_sent=is_sent)

        def key(part: ValueType) -> str:  # one that is out of view is left out
            return self._names[part.name] if isinstance(part, scalars.EntityType) else inner(part)

        match value_type:
            case scalars.AnyType():
                return "unknown"
            case scalars.NoneType():
                return "null"
            case scalars.BoolType():
                return "boolean"
            case scalars.IntType(format="i64" | "u64"):
                return "bigint | number" if is_sent else "bigint"
            case scalars.IntType() | scalars.FloatType():
                return "number"
            case scalars.StrType():
                return "string"
            case scalars.BytesType():
                return "Uint8Array"
            case scalars.EnumType():
                return self._enum(value_type)
            case scalars.EntityType():
                return key(value_type) if is_sent else f"{key(value_type)} | null"
            case composites.OptionalType(item=item):
                return f"{key(item)} | null"
            case composites.ListType(item=item):
                return _array(inner(item))
            case composites.SetType(item=item):
                return f"ReadonlySet<{key(item)}>" + f" | {_array(key(item))}" * is_sent
            case composites.DictType(item=item):
                as_map = f"ReadonlyMap<{key(value_type.key)}, {inner(item)}>"
                may_be_object = is_sent and isinstance(value_type.key, scalars.StrType)
                return as_map + f" | Readonly<Record<string, {inner(item)}>>" * may_be_object
            case composites.TupleType(items=items):
                return f"readonly [{', '.join(map(inner, items))}]"
            case composites.StructType():
                differs = self._lines(value_type, is_sent) != self._lines(value_type, False)
                wanted = f"{value_type.name}Input" if differs else value_type.name
                return self._named_object(value_type, wanted, is_sent=is_sent)
            case composites.LayerType(item=item, by_name=by_name):
                layer = f"$sdk.TileLayer<{inner(item)}>"
                return f"ReadonlyMap<string, {layer}>" if by_name else layer
            case composites.ColumnType(format=format):
                return f"Readonly<globalThis.{_typed_array(format)}>"
            case composites.HandlerType():
                return "$sdk.FunctionHandler"

    def _named_object(self, struct: composites.StructType, wanted: str, *, is_sent: bool) -> str:
        lines = self._lines(struct, is_sent)
        return self._declared.declare(
            struct.python_class, wanted, lambda name: _block(f"export interface {name}", lines)
        )

    def _lines(self, struct: composites.StructType, is_sent: bool) -> list[str]:
        return [f"readonly {self._member(m, is_sent, may_lack=is_sent)};" for m in struct.members]

    def _enum(self, enum: scalars.EnumType) -> str:
        union = " | ".join(map(json.dumps, dict.fromkeys(enum.members.values()))) or "never"
        if enum.python_class is None:
            return union
        constants = [
            f"{name if name.isidentifier() else json.dumps(name)}: {json.dumps(value)},"
            for name, value in enum.members.items()
        ]

        def text_for(name: str) -> str:
            alias = f"export type {name} = {'number' if enum.flags else union};"
            return f"{_block(f'export const {name} =', constants)} as const;\n{alias}"

        return self._declared.declare(enum.python_class, enum.name, text_for)


def _typed_array(format: str) -> str:
    letter, bits = ("u", "8") if format == "bool" else (format[0], format[1:])
    kind = {"i": "Int", "u": "Uint", "f": "Float"}[letter]
    return f"{'Big' * (bits == '64' and letter != 'f')}{kind}{bits}Array"


def _array(item: str) -> str:
    return f"readonly {item}[]" if item.isidentifier() else f"readonly ({item})[]"


def _object(members: Iterable[str]) -> str:
    """With no members, it is a type that allows none: `{}` would allow any."""
    text = "; ".join(members)
    return f"{{ {text} }}" if text else "Record<string, never>"


def _block(head: str, lines: Iterable[str]) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"{head} {{\n{body}}}" if body else f"{head} {{}}"
