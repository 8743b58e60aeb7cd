"""What the attributes of people and groups mean, in Active Directory, OpenLDAP, 389 and FreeIPA."""

import time
from collections.abc import Iterator

from findry.access.posix import group_principal, user_principal
from findry.access.rules import reader_principal
from findry.access.windows import parse_sid
from findry.extract.dates import WINDOWS_EPOCH
from findry.identity.claims import StaffMember
from findry.identity.ldap_connection import LdapEntry

_SIDS_AS_TEXT = ("sambaSID", "ipaNTSecurityIdentifier")
_STANDING = ("userAccountControl", "accountExpires", "nsAccountLock", "pwdAccountLockedTime", "shadowExpire")
_ADDRESSES = ("mail", "userPrincipalName", "proxyAddresses")
_NAME, _UNIT = ("displayName", "cn"), ("department", "ou", "departmentNumber")
_PLACE, _PHONE = ("physicalDeliveryOfficeName", "l"), ("telephoneNumber", "mobile")
_LASTING_IDS = ("objectGUID", "entryUUID", "nsUniqueId")

OF_PEOPLE = (*_STANDING, *_ADDRESSES, *_LASTING_IDS, *_SIDS_AS_TEXT, "objectSid", "uidNumber", "gidNumber")
OF_GROUPS = ("sAMAccountName", "cn", "gidNumber", *_SIDS_AS_TEXT)
OF_STAFF = (*_STANDING, *_ADDRESSES, *_NAME, *_UNIT, *_PLACE, *_PHONE, "title")

# Everyone, Authenticated Users and Network, which Windows gives to whoever opens a share.
_WELL_KNOWN_SIDS = ("S-1-1-0", "S-1-5-11", "S-1-5-2")
_ACCOUNT_DISABLED = 0x2
_LOCKED_FOR_GOOD = "000001010000Z"


def lasting_id(person: LdapEntry) -> str:
    return next((each.hex() for each in person.raw(*_LASTING_IDS)), person.dn)


def addresses(person: LdapEntry) -> tuple[str, ...]:
    aliases = [each[5:] for each in person.texts("proxyAddresses") if each.lower().startswith("smtp:")]
    found = (*person.texts("mail", "userPrincipalName"), *aliases)
    return tuple(dict.fromkeys(each.strip().lower() for each in found if "@" in each))


def is_disabled(person: LdapEntry) -> bool:
    now = time.time()
    return bool(
        int(person.text("userAccountControl") or 0) & _ACCOUNT_DISABLED
        or 0 < int(person.text("accountExpires") or 0) / 10**7 < now - WINDOWS_EPOCH
        or 0 < int(person.text("shadowExpire") or 0) * 86_400 < now
        or person.text("nsAccountLock").lower() == "true"
        or person.text("pwdAccountLockedTime") == _LOCKED_FOR_GOOD
    )


def person_principals(person: LdapEntry, logins: list[str]) -> Iterator[str]:
    yield from _named("user", [*logins, *addresses(person)])
    yield from (user_principal(int(each)) for each in person.texts("uidNumber"))
    yield from (group_principal(int(each)) for each in person.texts("gidNumber"))
    if sids := [*map(parse_sid, person.raw("objectSid")), *person.texts(*_SIDS_AS_TEXT)]:
        yield from (f"sid:{each}" for each in (*sids, *_WELL_KNOWN_SIDS))


def group_principals(group: LdapEntry) -> Iterator[str]:
    yield from _named("group", group.texts("sAMAccountName") or group.texts("cn"))
    yield from (group_principal(int(each)) for each in group.texts("gidNumber"))
    yield from (f"sid:{each}" for each in group.texts(*_SIDS_AS_TEXT))


def _named(kind: str, names: list[str]) -> Iterator[str]:
    """Yield principals for these names, also in lower case.

    Directories ignore case, so readers may name `HR` as `hr`.
    """
    return (reader_principal(f"{kind}:{each}") for name in names for each in (name, name.lower()))


def staff_member(person: LdapEntry, login: str) -> StaffMember:
    return StaffMember(
        login=login,
        name=person.text(*_NAME) or login,
        addresses=addresses(person),
        unit=person.text(*_UNIT),
        place=person.text(*_PLACE),
        title=person.text("title"),
        phone=person.text(*_PHONE),
    )
