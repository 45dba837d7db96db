"""What programs rely on, and the ways in which a change could break them."""

import re
from argparse import ArgumentParser
from pathlib import Path

from django.core.management import get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

from kernelindex.management.running import OWN_APPS
from runs.cli.main import COMMANDS, parser_for
from tests.support.pages import routes

ROOT = Path(__file__).resolve().parents[2]
_CEILINGS, _FLOORS = ("maximum", "maxLength", "maxItems"), ("minimum", "minLength", "minItems")


def openapi():
    return SchemaGenerator().get_schema(public=True)


def names():
    """Every command, option, setting and address."""
    found = {
        f"route {re.sub(r'{.*?}', '…', path)}" for _, path in routes() if not path.startswith(("/admin/", "/accounts/"))
    }
    parsers = {name: parser_for(name) for name in COMMANDS}
    for name, app in get_commands().items():
        if app in OWN_APPS and name not in parsers:
            parsers[name] = ArgumentParser(add_help=False)
            load_command_class(app, name).add_arguments(parsers[name])
    for name, parser in parsers.items():
        options = re.findall(r"--[\w-]+", parser.format_usage())
        found |= {f"command {name}", *(f"option {name} {option}" for option in options)}
    source = "".join(
        path.read_text(encoding="utf-8")
        for path in (*ROOT.glob("kernelindex/*.py"), *ROOT.glob("runs/cli/*.py"), ROOT / "runs/home.py")
    )
    return sorted(found | {f"setting {name}" for name in re.findall(r'(?:environ\.get|_setting)\("(\w+)"', source)})


def _fields(schema, document, place, into, required=True, seen=()):
    """Flattens a schema: for each place, what it may hold."""
    if reference := schema.get("$ref"):
        target = document["components"]["schemas"][reference.rpartition("/")[2]]
        return into if reference in seen else _fields(target, document, place, into, required, (*seen, reference))
    field = into.setdefault(place, {"types": set(), "values": set(), "limits": {}, "required": required})
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        _fields(choice, document, place, into, required, seen)
    kind = schema.get("type", [])
    field["types"] |= {kind} if isinstance(kind, str) else set(kind)
    field["values"] |= set(schema.get("enum", ()))
    field["limits"] = {name: schema[name] for name in (*_CEILINGS, *_FLOORS, "pattern") if name in schema} | field[
        "limits"
    ]
    for name, inner in schema.get("properties", {}).items():
        _fields(inner, document, f"{place}.{name}", into, name in schema.get("required", ()), seen)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            _fields(inner, document, f"{place}.*", into, False, seen)
    return into


def _sides(document):
    """What requests may hold, and what replies do."""
    requests, replies = {}, {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            _fields({}, document, route, requests, False)
            for item in operation.get("parameters", ()):
                _fields(item["schema"], document, f"{route}.?{item['name']}", requests, item.get("required", False))
            for kind, body in operation.get("requestBody", {}).get("content", {}).items():
                _fields(body["schema"], document, f"{route}.{kind}", requests, False)
            for status, reply in operation["responses"].items():
                for kind, body in reply.get("content", {"none": {}}).items():
                    _fields(body.get("schema", {}), document, f"{route} {status} {kind}", replies)
    return requests, replies


def _is_tighter(name, old, new):
    return new != old and (old is None or name == "pattern" or (new < old if name in _CEILINGS else new > old))


def breaking_changes(released, current):
    """A reply may gain fields and values. A request may gain optional fields."""
    (old_requests, old_replies), (requests, replies) = _sides(released), _sides(current)
    found = [f"{place} is gone" for place in (old_requests | old_replies).keys() - (requests | replies).keys()]
    for place, new in requests.items():
        old = old_requests.get(place)
        if new["required"] and not (old and old["required"]) and place.rpartition(".")[0] in old_requests:
            found.append(f"{place} is now required")
        if old and (
            old["types"] - new["types"]
            or (new["values"] and not (old["values"] and old["values"] <= new["values"]))
            or any(_is_tighter(name, old["limits"].get(name), limit) for name, limit in new["limits"].items())
        ):
            found.append(f"{place} accepts less")
    for place in replies.keys() & old_replies.keys():
        old, new = old_replies[place], replies[place]
        if (
            (old["types"] and new["types"] - old["types"])
            or old["required"] > new["required"]
            or old["values"] - new["values"]
        ):
            found.append(f"{place} holds something else")
    return sorted(found)
