"""The list of commands in `findry --help`: in groups, with the everyday ones first."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Everyday commands": "serve index search ask sync status why",
    "Finding more": "experts people coverage entities brief everywhere forensics mcp",
    "Sources": "doctor exposure go-live remove suppress purge embed rebuild",
    "People and access": "sign-in-link user token assistant investigation audit-log",
    "Running a server": "service backup restore alerts cluster worker",
    "Measuring and tuning": "evaluate tune audit judgments draw-topics pool run export-collection",
}


class GroupedCommands(TyperGroup):
    def format_commands(self, context: Any, formatter: Any) -> None:
        left = {name: each for name, each in self.commands.items() if not each.hidden}
        width = max(map(len, left))
        for heading, names in (*GROUPS.items(), ("Other commands", " ".join(left))):
            if listed := [(name, left.pop(name)) for name in names.split() if name in left]:
                with formatter.section(heading):
                    formatter.write_dl([(name.ljust(width), each.get_short_help_str(200)) for name, each in listed])
