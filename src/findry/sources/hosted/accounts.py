"""Who a service's accounts are when they sign in to Findry."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from findry.access.rules import reader_principal
from findry.errors import SourceError
from findry.extract.decoding import decode
from findry.sources.protocol import Members
from findry.sources.remarks import Remarks

_ID_COLUMNS = ("userid", "accountid", "atlassianid", "userkey", "username")
_ADDRESS_COLUMNS = ("email", "emailaddress")
_UNLINKED = "Accounts without a known address of their own, whose owners find nothing"


class Account(NamedTuple):
    principal: str
    name: str
    address: str
    login: str = ""
    """Only if people sign in to Findry under the same name."""


def link_accounts(accounts: Sequence[Account], remarks: Remarks, advice: str = "") -> Iterator[Members]:
    """Match active accounts to people. Some services let people type any address, so a shared one proves nothing."""
    claims = Counter(each.address.lower() for each in accounts)
    for each in accounts:
        names = [each.address] if "@" in each.address and claims[each.address.lower()] == 1 else []
        names += [each.login] if each.login else []
        if not names:
            remarks.add(f"{_UNLINKED} {advice}".strip(), each.name or each.principal)
        yield Members(each.principal, tuple(reader_principal(f"user:{name}") for name in names))


class Addresses:
    """Accounts' mail addresses. What the owner's `accounts_file` says goes before what the service does."""

    def __init__(self, path: str = "") -> None:
        self._listed = _read_addresses(path) if path else {}

    def of(self, user_id: str, login: str | None, own: str | None) -> str:
        given = self._listed.get(user_id) or self._listed.get(login or "") or own or ""
        return given.strip().lower() if "@" in given else ""


def _read_addresses(path: str) -> dict[str, str]:
    """Read each account's address from an export of users, even after a spreadsheet has saved it."""
    try:
        text = decode(Path(path).read_bytes())
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        heading, *rows = [*filter(None, table)] or [[]]
    except OSError as error:
        raise SourceError(f"accounts_file {path} cannot be read: {error.strerror}.") from None
    except csv.Error as error:
        raise SourceError(f"accounts_file {path} is not a CSV file: {error}.") from None
    names = [re.sub(r"[\W_]", "", each).lower() for each in heading]
    columns = [
        next((names.index(each) for each in kind if each in names), -1) for kind in (_ID_COLUMNS, _ADDRESS_COLUMNS)
    ]
    if -1 in columns:
        raise SourceError(f"accounts_file {path} needs a first row that names the columns `User id` and `email`.")
    return {row[columns[0]].strip(): row[columns[1]] for row in rows if len(row) > max(columns)}
