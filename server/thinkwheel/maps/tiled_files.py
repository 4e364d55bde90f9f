"""Tiled's files, as Structs. They follow its JSON format, and its XML is first given that shape."""

from json import detect_encoding
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msgspec import Meta, MsgspecError, Struct, convert, field, json

T = TypeVar("T")

MAX_BYTES = 256 * 1024 * 1024

Count = Annotated[int, Meta(ge=0, lt=2**28)]
Pixels = Annotated[int, Meta(gt=0, lt=2**16)]
Whole = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
Number = Annotated[float, Meta(gt=-1e12, lt=1e12)]
Gid = Annotated[int, Meta(ge=0, lt=2**32)]
Color = Annotated[str, Meta(pattern="^(#?([0-9a-fA-F]{2}){3,4})?$")]
Alignment = Literal[
    "unspecified", "topleft", "top", "topright", "left", "center", "right",
    "bottomleft", "bottom", "bottomright",
]  # fmt: skip


class Property(Struct):
    name: str
    type: str = "string"
    value: Any = ""


Properties = list[Property] | dict[str, Any]
"""Before Tiled 1.2, JSON had them by name."""


class Point(Struct):
    x: Number = 0
    y: Number = 0


class Text(Struct):
    text: str = ""


class Object(Struct):
    """What is None is left to its template."""

    id: Whole = 0
    x: Number = 0
    y: Number = 0
    template: str | None = None
    name: str | None = None
    type: str | None = None
    class_: str | None = field(default=None, name="class")  # Tiled 1.9's word for `type`
    width: Number | None = None
    height: Number | None = None
    rotation: Number | None = None
    visible: bool | None = None
    gid: Gid | None = None
    ellipse: bool | None = None
    point: bool | None = None
    polygon: list[Point] | None = None
    polyline: list[Point] | None = None
    text: Text | None = None
    properties: Properties = []


class Chunk(Struct):
    x: Whole = 0
    y: Whole = 0
    width: Count = 0
    height: Count = 0
    data: str | list[int] | None = None


class Layer(Chunk):
    type: Literal["tilelayer", "objectgroup", "imagelayer", "group"] = "tilelayer"
    name: str = ""
    visible: bool = True
    opacity: Annotated[float, Meta(ge=0, le=1)] = 1.0
    offsetx: Number = 0.0
    offsety: Number = 0.0
    tintcolor: Color = ""
    encoding: str = "csv"
    compression: str = ""
    chunks: list[Chunk] = []
    objects: list[Object] = []
    layers: "list[Layer]" = []
    properties: Properties = []


class Frame(Struct):
    tileid: Count
    duration: Count


class WithImage(Struct):
    image: str | None = None
    imagewidth: Count = 0
    imageheight: Count = 0


class Tile(WithImage):
    id: Count = 0
    type: str = ""
    class_: str = field(default="", name="class")
    x: Count = 0
    y: Count = 0
    width: Count = 0
    height: Count = 0
    animation: list[Frame] = []
    properties: Properties = []


class Tileset(WithImage):
    firstgid: Annotated[int, Meta(ge=1, lt=2**28)] = 1
    source: str | None = None
    name: str = ""
    tilewidth: Count = 0
    tileheight: Count = 0
    margin: Count = 0
    spacing: Count = 0
    tileoffset: Point = field(default_factory=Point)
    transparentcolor: Color = ""
    objectalignment: Alignment = "unspecified"
    tilerendersize: Literal["tile", "grid"] = "tile"
    fillmode: Literal["stretch", "preserve-aspect-fit"] = "stretch"
    tiles: list[Tile] | dict[Count, Tile] = []  # by id before Tiled 1.2, with the next beside it
    tileproperties: dict[Count, dict[str, Any]] = {}


class Template(Struct):
    object: Object
    tileset: Tileset | None = None


class Map(Struct):
    tilewidth: Pixels
    tileheight: Pixels
    width: Annotated[int, Meta(ge=0)] = 0
    height: Annotated[int, Meta(ge=0)] = 0
    orientation: str = "orthogonal"
    renderorder: Literal["right-down", "right-up", "left-down", "left-up"] = "right-down"
    infinite: bool = False
    backgroundcolor: Color = ""
    tilesets: list[Tileset] = []
    layers: list[Layer] = []
    properties: Properties = []


def read_file(file: Path, kind: type[T]) -> T:
    """A map, tileset or template, in either format. Raises ValueError, with the cause alone."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"it has more than {MAX_BYTES:,} bytes")
    data, wanted = file.read_bytes(), kind.__name__.lower()
    first = data[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]  # past any byte order mark
    try:
        if first == b"<":
            root = _parse_xml(data)
            found, plain = root.tag, _as_json(root)
        elif first == b"{":
            plain = json.decode(data.decode(detect_encoding(data)))
            found = plain.get("type", wanted)
        else:
            raise ValueError(f"it is not a {wanted} in Tiled's XML or JSON format")
        if found != wanted:
            raise ValueError(f"it holds a {found}, not a {wanted}")
        return convert(plain, kind, strict=False)
    except (expat.ExpatError, MsgspecError, UnicodeError, LookupError, RecursionError) as error:
        raise ValueError(f"it is not a valid {wanted}: {error}") from None


def _parse_xml(data: bytes) -> Element:
    def check_doctype(name: str, system: object, public: object, has_declarations: int) -> None:
        if has_declarations:  # a few lines of entities can expand to gigabytes
            raise ValueError("its DOCTYPE has declarations, which Tiled never writes")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = check_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(data, True)
    return builder.close()


def _as_json(element: Element) -> dict[str, Any]:
    """Numbers stay text, for `convert` to read."""
    plain: dict[str, Any] = dict(element.attrib)
    for child in element:
        match child.tag:
            case "layer" | "objectgroup" | "imagelayer" | "group":
                kind = "tilelayer" if child.tag == "layer" else child.tag
                plain.setdefault("layers", []).append(_as_json(child) | {"type": kind})
            case "tileset" | "object" if element.tag == "template":
                plain[child.tag] = _as_json(child)
            case "tileset" | "object" | "tile":
                plain.setdefault(child.tag + "s", []).append(_as_json(child))
            case "image":
                plain["image"] = child.get("source", "")
                plain["imagewidth"] = child.get("width", 0)
                plain["imageheight"] = child.get("height", 0)
                plain["transparentcolor"] = child.get("trans", "")
            case "data":
                plain |= child.attrib
                chunks = [each.attrib | {"data": _cells(each)} for each in child.iter("chunk")]
                plain |= {"chunks": chunks} if chunks else {"data": _cells(child)}
            case "properties":
                plain["properties"] = list(map(_property, child))
            case "tileoffset":
                plain["tileoffset"] = child.attrib
            case "animation":
                plain["animation"] = [frame.attrib for frame in child]
            case "ellipse" | "point":
                plain[child.tag] = True
            case "polygon" | "polyline":
                pairs = (pair.partition(",") for pair in child.get("points", "").split())
                plain[child.tag] = [{"x": x, "y": y} for x, _, y in pairs]
            case "text":
                plain["text"] = {"text": child.text or ""}
    if element.tag == "imagelayer":  # old versions placed these by the pixel
        plain |= {"x": 0, "y": 0}
    return plain


def _cells(element: Element) -> str:
    return ",".join(tile.get("gid", "0") for tile in element) or element.text or ""


def _property(element: Element) -> dict[str, Any]:
    name, kind = element.get("name"), element.get("type", "string")
    value: Any = element.get("value", element.text or "")
    if kind == "class":
        members = map(_property, element.iterfind("properties/property"))
        value = {member["name"]: member["value"] for member in members}
    elif cls := {"int": int, "object": int, "float": float, "bool": bool}.get(kind):
        try:
            value = convert(value or "0", cls, strict=False)
        except MsgspecError:
            raise ValueError(f"the {kind} property {name!r} has the value {value!r}") from None
    return {"name": name, "type": kind, "value": value}


def values_of(properties: Properties) -> dict[str, Any]:
    if isinstance(properties, dict):
        return properties
    return {each.name: _value_of(each) for each in properties}


def _value_of(each: Property) -> Any:
    if each.type == "color" and isinstance(each.value, str):
        return color_of(each.value) or ""
    return float(each.value) if each.type == "float" and type(each.value) is int else each.value


def color_of(color: str) -> str | None:
    """Tiled puts alpha first, and we put it last."""
    digits = color.removeprefix("#").lower()
    return f"#{digits[-6:]}{digits[:-6].replace('ff', '')}" if digits else None
