"""The parts of the manual that are written from the code. `python -m tests.docs.reference` brings them up to date."""

import pkgutil
import re
from pathlib import Path

import typer
from fastapi.openapi.utils import get_openapi

from findry.cli.app import app
from findry.cli.help import GROUPS
from findry.search.ranking.fusion import EVIDENCE
from findry.web.app import ROUTERS

DOCS = Path(__file__).parents[2] / "docs"
LIMITS = Path(__file__).with_name("limits.txt")
UNITS = {"kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "minutes": 60, "hours": 3600}
MARK = "<!-- The rest is written by: python -m tests.docs.reference -->\n"


def placeholder(argument):
    name = (argument.metavar or argument.name).upper().strip("[].") + "..." * (argument.nargs != 1)
    return name if argument.required else f"[{name}]"


def summary(text):
    return " ".join(text.split("\n\n")[0].split())


def command_lines(name, command):
    if hasattr(command, "commands"):
        for inner, each in command.commands.items():
            yield from command_lines(f"{name} {inner}", each)
        return
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [(each.secondary_opts or each.opts)[0] for each in command.params if each not in arguments]
    usage = " ".join([name, *map(placeholder, arguments), *(f"[{each}]" for each in options)])
    yield f"- `{usage}`: {summary(command.help)}\n"


def commands():
    left = {name: each for name, each in typer.main.get_command(app).commands.items() if not each.hidden}
    for heading, names in (*GROUPS.items(), ("Other commands", " ".join(left))):
        if lines := [line for name in names.split() if name in left for line in command_lines(name, left.pop(name))]:
            yield f"\n## {heading}\n\n"
            yield from lines


def routes():
    schema = get_openapi(title="Findry", version="0", routes=[each for router in ROUTERS for each in router.routes])
    yield "\n"
    for path, methods in schema["paths"].items():
        # The page says that these repeat the administrator's routes.
        if path.startswith("/api/my/source"):
            continue
        for method, route in methods.items():
            query = "&".join(f"{each['name']}=" for each in route.get("parameters", ()) if each["in"] == "query")
            request = f"{method.upper()} {path}{'?' * bool(query)}{query}"
            yield f"- `{request}`: {summary(route.get('description', route['summary']))}\n"


def evidence():
    yield "\n"
    yield from (f"- `{name}`: {each.meaning}\n" for name, each in sorted(EVIDENCE.items()))


def limits():
    """Fill in limits.txt, where `{module.CONSTANT}` or `{module.CONSTANT:unit}` stands for a figure."""

    def figure(match):
        value, unit = pkgutil.resolve_name(f"findry.{match[1]}:{match[2]}"), match[3]
        return f"{value / UNITS[unit]:,g} {unit}" if unit else f"{value:,.0f}"

    yield re.sub(r"\{([\w.]+)\.(\w+)(?::(\w+))?\}", figure, LIMITS.read_text())


GENERATED = {"commands.md": commands, "api.md": routes, "ranking.md": evidence, "limits.md": limits}


def up_to_date(name):
    """Return the page with its own opening, and the rest as the code now has it."""
    return (DOCS / name).read_text().partition(MARK)[0] + MARK + "".join(GENERATED[name]())


if __name__ == "__main__":
    for name in GENERATED:
        (DOCS / name).write_text(up_to_date(name))
