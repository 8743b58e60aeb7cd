"""The reference for commands, routes, evidence, limits and settings is that of the code."""

import pkgutil
import re
import tomllib

import pytest
from msgspec.structs import fields

from findry import limits
from findry.settings import Settings, SourceEntry, convert
from findry.sources.kinds import kind_names, source_type
from tests.docs.reference import DOCS, GENERATED, LIMITS, up_to_date

TABLES = {
    "server": "administration.server_settings:ServerSettings",
    "sign_in": "identity.settings:SignInSettings",
    "sign_in.oidc": "identity.settings:ProviderSettings",
    "directory": "identity.settings:DirectorySettings",
    "administration": "administration.settings:AdministrationSettings",
    "administration.alerts": "administration.settings:AlertSettings",
    "backups": "administration.backups:BackupSettings",
    "meaning": "search.meaning.settings:MeaningSettings",
    "answers": "answers.settings:AnswerSettings",
    "people": "search.people.lists:PeopleSettings",
    "federation.NAME": "federation.endpoints:Endpoint",
    "cluster": "sync.cluster.settings:ClusterSettings",
}
# Each kind's page refers to that of web sites for these.
CONNECTION = {"connections", "delay", "timeout", "ca_file", "proxy", "proxy_password"}


def table_type(table):
    return pkgutil.resolve_name(f"findry.{TABLES[table]}")


def linked_text(index, name):
    """Return the text of the pages that a table's row for this name links to."""
    [row] = [line for line in (DOCS / index).read_text().splitlines() if f"`{name}`" in line.partition(" | ")[0]]
    return "".join((DOCS / path).read_text() for path in re.findall(r"\]\(([^)#]+)", row))


def check_keys(text, type_, apart=()):
    """Every key is named, and a default that a table gives as a number or a truth value is the real one."""
    keys = [each for each in fields(type_) if each.name not in apart]
    assert [each.name for each in keys if not re.search(rf"[`.]{each.name}[`\].]|\b{each.name} = ", text)] == []
    for each in keys:
        stated = re.findall(rf"^\| `{each.name}` \| `?(true|false|[\d.,]+)`? \|", text, re.MULTILINE)
        values = [tomllib.loads(f"value = {value.replace(',', '')}")["value"] for value in stated]
        assert not values or each.default in values, each.name


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_page_is_up_to_date(name):
    assert (DOCS / name).read_text() == up_to_date(name), "Run: python -m tests.docs.reference"


def test_every_shared_limit_is_on_the_page():
    shared = {name for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)} - {"MEGABYTE"}
    assert shared <= set(re.findall(r"\{limits\.(\w+)", LIMITS.read_text()))


@pytest.mark.parametrize("table", TABLES)
def test_a_table_s_page_has_its_keys_and_defaults(table):
    check_keys(linked_text("settings.md", f"[{table}]"), table_type(table))


@pytest.mark.parametrize("kind", kind_names())
def test_a_kind_s_page_has_its_keys_and_defaults(kind):
    shared = {"target", "exclude", *(CONNECTION if kind != "web" else ())}
    check_keys(linked_text("sources.md", kind), source_type(kind).settings_type, shared)


def test_the_shared_keys_of_sources_have_their_defaults():
    check_keys((DOCS / "sources.md").read_text(), SourceEntry)


@pytest.mark.parametrize("page", sorted(DOCS.rglob("*.md")), ids=lambda page: page.name)
def test_the_examples_of_settings_are_accepted(page):
    for example in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL):
        if "project" not in (tables := tomllib.loads(example)):
            convert(tables, Settings, page.name)
            for name in tables.keys() & TABLES.keys():
                convert(tables[name], table_type(name), name)
