"""Entra, Microsoft Graph and SharePoint's REST API on loopback, as their references describe them."""

import datetime
import ipaddress
import json
import time
from collections import defaultdict
from functools import cache
from urllib.parse import quote, urlencode

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import OctKey, RSAKey
from joserfc.jws import JWSRegistry

from tests.support.cloud import Service, as_json, slice_of
from tests.support.site import Reply, redirect
from tests.support.tenant import (
    EVERYONE,
    LEVELS,
    STAFF,
    Group,
    OwnersOf,
    SiteGroup,
    Tenant,
    User,
    everything_in,
    grants_on,
    may_read,
    new_id,
)

TENANT, CLIENT_ID, CLIENT_SECRET = "contoso.onmicrosoft.example", new_id(), "app-Secret~of-the-tests"
WHEN = "2024-05-06T07:08:09Z"


@cache
def key_pair(name):
    """A private key and its certificate for 127.0.0.1, in PEM."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(host, False).sign(key, hashes.SHA256()).public_bytes(pem)
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()) + certificate
    ).decode()


def error(status, code):
    return as_json({"error": {"code": code, "message": "See the reference."}}, status)


def selected(request, entry, always=("id",)):
    """Only what was asked for, so that a field that is read but not selected is missed."""
    wanted = {each.partition("/")[0] for each in request.query.get("$select", "").split(",") if each}
    return {
        key: value
        for key, value in entry.items()
        if not wanted or "*" in wanted or key in {*wanted, *always} or key[0] == "@"
    }


def by_id(things, wanted):
    return next((each for each in things if each.id == wanted), None)


class Microsoft(Service, Tenant):
    def __init__(self, folder):
        Service.__init__(self)
        Tenant.__init__(self)
        self.page_size, self.awkward = 100, False
        self.graph_roles = {"User.Read.All", "GroupMember.Read.All", "Sites.Read.All", "Mail.Read"}
        self.sharepoint_roles = {"Sites.FullControl.All"}
        self.tokens, self.snapshots = {}, {}
        """Clear them to make every token, or every delta link, expire."""
        self.issued = 0
        self.is_busy = False
        """Whether every change log has an entry, even where nothing that the tests can see has changed."""
        self.certificate = key_pair("app")
        (pem := folder / "loopback.pem").write_text(key_pair("loopback"))
        login = {
            r"/([^/]+)/v2.0/.well-known/openid-configuration": self._discover,
            r"/[^/]+/oauth2/v2.0/token": self._token,
        }
        self.login = self.start(login, certificate=pem)
        mailbox = r"/v1.0/users/([^/]+)"
        graph = {
            r"/v1.0/users": self._users,
            r"/v1.0/groups": self._groups,
            r"/v1.0/groups/([^/]+)/(transitiveMembers|owners)": self._members,
            r"/v1.0/sites/getAllSites": lambda request: self._sites(request, None),
            r"/v1.0/sites/127.0.0.1:(/.+)": self._site_at,
            r"/v1.0/sites/([^/]+)": lambda request, site: self._site(self._web(site)),
            r"/v1.0/sites/([^/]+)/sites": lambda request, site: self._sites(request, self._web(site)),
            r"/v1.0/sites/([^/]+)/drives": self._drives,
            r"/v1.0/sites/([^/]+)/pages(?:/([^/]+))?/microsoft.graph.sitePage": self._pages,
            r"/v1.0/drives/b!([^/]+)/root/delta": self._drive_delta,
            r"/v1.0/drives/b!([^/]+)/items/([^/]+)(/content)?": self._file,
            mailbox + r"/mailFolders(?:/([^/]+)/childFolders)?": self._folders,
            mailbox + r"/mailFolders/(deleteditems|junkemail)": self._known_folder,
            mailbox + r"/mailFolders/([^/]+)/messages/delta": self._mail_delta,
            mailbox + r"/messages(?:/([^/]+)(/(?:\$|%24)value)?)?": self._messages,
        }
        self.graph = self.start(graph | self.further_routes(), self._admit_to_graph)
        api, library = r"(.*)/_api/web/", r"lists\(guid'([^']+)'\)"
        sharepoint = {
            r"/_layouts/15/download.aspx": self._download,
            r"(.*)/_api/site": self._collection,
            r"(.*)/_api/site/getchanges": self._changes,
            r"(.*)/_api/web": lambda request, path: selected(request, {"NoCrawl": self._at(path)[0].no_crawl}),
            api + r"GetFileById\('([^']+)'\)/ListItemAllFields/GetUserEffectivePermissions\(@user\)": self._mask,
            api + "siteusers": self._site_users,
            api + "sitegroups": self._site_groups,
            api + "lists": self._lists,
            api + library: self._library,
            api + library + "/items": self._rows,
            api + f"(?:{library}/)?" + r"(?:items\((\d+)\)/)?roleassignments": self._assignments,
        }
        self.sharepoint = self.start(sharepoint, self._admit_to_sharepoint)
        self.target = f"m365:{TENANT}"
        self.options = {"client_id": CLIENT_ID, "graph_url": self.graph.origin, "login_url": self.login.origin}
        self.options |= {"ca_file": str(pem), "proxy": "none", "daily_units": 10**9}

    def further_routes(self):
        return {}

    # Entra

    def _discover(self, request, tenant):
        if tenant != TENANT:
            return as_json({"error": "invalid_tenant", "error_description": "AADSTS90002: Tenant not found."}, 400)
        ends = {
            "authorization_endpoint": "oauth2/v2.0/authorize",
            "token_endpoint": "oauth2/v2.0/token",
            "issuer": "v2.0",
        }
        return {name: self.login.url(f"/{TENANT}/{end}") for name, end in ends.items()}

    def _token(self, request):
        form = request.form
        assert (request.method, form["grant_type"]) == ("POST", "client_credentials")
        if form["client_id"] != CLIENT_ID or not (
            form.get("client_secret") == CLIENT_SECRET or self._is_signed(request)
        ):
            problem = "AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"
            return as_json({"error": "invalid_client", "error_description": problem}, 401)
        self.issued += 1
        audience = form["scope"].removesuffix("/.default")
        roles = self.graph_roles if audience == self.graph.origin else self.sharepoint_roles
        claims = {
            "aud": audience,
            "roles": sorted(roles),
            "uti": self.issued,
            "appidacr": 1 + ("client_assertion" in form),
        }
        self.tokens[token := jwt.encode({"alg": "HS256"}, claims, OctKey.import_key("k" * 32))] = claims
        return {"token_type": "Bearer", "expires_in": 3599, "access_token": token}

    def _is_signed(self, request):
        key = RSAKey.import_key(x509.load_pem_x509_certificate(self.certificate.encode()).public_key())
        registry = JWSRegistry(algorithms=["PS256"], strict_check_header=False)
        registry.max_header_length = 8192
        # The default clock drops the fraction of a second, which an assertion's times have.
        expected = jwt.JWTClaimsRegistry(time.time, aud={"essential": True, "value": self.login.url(request.path)})
        try:
            expected.validate(jwt.decode(request.form.get("client_assertion", ""), key, registry=registry).claims)
        except (JoseError, ValueError):
            return False
        return True

    def _claims(self, request, site):
        claims = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return claims if claims and claims["aud"] == site.origin else None

    # Graph

    def _admit_to_graph(self, request):
        if not (claims := self._claims(request, self.graph)):
            return error(401, "InvalidAuthenticationToken")
        _, _, kind, *rest = request.path.split("/")
        needed = {"users": "Mail.Read" if rest else "User.Read.All", "groups": "GroupMember.Read.All"}
        return None if needed.get(kind, "Sites.Read.All") in claims["roles"] else error(403, "accessDenied")

    def _page(self, request, entries, site=None, link="@odata.nextLink", **query):
        page, following = slice_of(entries, request.query.get("$skiptoken"), self.page_size, self.awkward)
        reply = {"value": [selected(request, each, () if site else ("id",)) for each in page]}
        if following:
            query = urlencode(request.query | query | {"$skiptoken": following})
            reply[link] = (site or self.graph).url(f"{request.path}?{query}")
        return reply

    def _delta(self, request, now, gone, changed=lambda before, after: after):
        """`now` has the entries by id. A link names a snapshot, and gives what differs from it."""
        since, state = request.query.get("token"), request.query.get("state") or new_id()
        if since and since not in self.snapshots:
            return error(410, "resyncChangesApplyDifferences")
        before, now = self.snapshots.get(since, {}), self.snapshots.setdefault(state, now)
        changes = [changed(before.get(key), each) for key, each in now.items() if before.get(key) != each]
        reply = self._page(request, changes + [gone(key) for key in before if key not in now], state=state)
        if "@odata.nextLink" not in reply:
            query = urlencode({"$select": request.query["$select"], "token": state})
            reply["@odata.deltaLink"] = self.graph.url(f"{request.path}?{query}")
        return reply

    def _users(self, request):
        entries = [
            {"id": each.id, "userPrincipalName": each.login, "mail": each.mail, "accountEnabled": each.enabled}
            | {"userType": ("Guest" if each.guest else "Member") if each.has_type else None}
            | {"assignedLicenses": [] if each.guest else [{"skuId": CLIENT_ID}]}
            for each in self.users
        ]
        return self._page(request, entries)

    def _groups(self, request):
        wanted = request.query.get("$filter")
        found = [each for each in self.groups if wanted in (None, f"mail eq '{each.name}@contoso.example'")]
        return self._page(request, [{"id": each.id} for each in found])

    def _members(self, request, group_id, relation):
        if not (group := by_id(self.groups, group_id)):
            return error(404, "Request_ResourceNotFound")
        found = group.owners if relation == "owners" else everything_in(group)
        kinds = {User: "#microsoft.graph.user", Group: "#microsoft.graph.group"}
        return self._page(request, [{"@odata.type": kinds[type(each)], "id": each.id} for each in found])

    def _web(self, site_id):
        return by_id(self.webs, site_id.split(",")[2])

    def _site(self, web):
        site_id, url = f"127.0.0.1,{web.top.id},{web.id}", self.sharepoint.url(quote(web.name))
        return {"id": site_id, "webUrl": url, "isPersonalSite": web.name.startswith("/personal/")}

    def _sites(self, request, parent):
        return self._page(request, [self._site(web) for web in self.webs if web.parent is parent])

    def _site_at(self, request, path):
        return next((self._site(web) for web in self.webs if web.name == path), error(404, "itemNotFound"))

    def _drives(self, request, site_id):
        return self._page(request, [{"id": f"b!{self._web(site_id).documents.id}"}])

    def _described(self, node):
        author = {"displayName": node.author.name.title(), "email": node.author.mail} if node.author else {}
        about = {
            "name": node.name,
            "eTag": f'"{{{node.unique_id.upper()}}},{node.revision}"',
            "lastModifiedDateTime": WHEN,
        }
        return about | {"createdBy": {"user": author}, "lastModifiedBy": {"user": {"displayName": "System Account"}}}

    def _publication(self, node):
        return {"level": "checkout" if node.is_draft else "published", "versionId": f"1.{int(node.is_draft)}"}

    def _drive_delta(self, request, drive_id):
        """As the reference warns, a change of permissions, or of a folder above, does not show."""
        library = by_id([web.documents for web in self.webs], drive_id)
        now = {"root": {"id": "root", "root": {}, "folder": {}}}
        for node in library.nodes:
            ids = {"listId": library.id, "listItemId": str(node.number), "listItemUniqueId": node.unique_id}
            facet = {"folder" if node.text is None else "file": {}}
            now[node.id] = {"id": node.id, "sharepointIds": ids, **facet, **self._described(node)}
        return self._delta(request, now, lambda key: {"id": key, "deleted": {"state": "deleted"}})

    def _file(self, request, drive_id, item_id, content):
        if not (node := by_id(by_id([web.documents for web in self.webs], drive_id).nodes, item_id)):
            return error(404, "itemNotFound")
        if content:
            return redirect(self.sharepoint.url(f"/_layouts/15/download.aspx?tempauth={node.id}"))
        [web] = [web for web in self.webs if web.documents.id == drive_id]
        ids = {"siteUrl": self._site(web)["webUrl"], "listItemUniqueId": node.unique_id}
        about = {"id": node.id, "publication": self._publication(node), "sharepointIds": ids}
        return selected(request, about | self._described(node))

    def _pages(self, request, site_id, page_id):
        nodes = {node.unique_id: node for node in self._web(site_id).pages.nodes if node.text}
        if not page_id:
            return self._page(request, [{"id": key, **self._described(node)} for key, node in nodes.items()])
        if not (node := nodes.get(page_id)):
            return error(404, "itemNotFound")
        page = {"id": page_id, "title": node.name.removesuffix(".aspx"), **self._described(node)}
        page["description"] = "About sabbaticals" if node.is_corrupt else None
        page["publishingState"] = self._publication(node)
        if request.query.get("$expand") == "canvasLayout":
            if node.is_corrupt:
                return error(400, "invalidRequest")
            text = {"@odata.type": "#microsoft.graph.textWebPart", "innerHtml": f"<p>{node.text}</p>"}
            processed = {"searchablePlainTexts": [{"key": "title", "value": "Quick <links>"}], "links": None}
            aside = {"@odata.type": "#microsoft.graph.standardWebPart", "data": {"serverProcessedContent": processed}}
            sections = [{"columns": [{"webparts": [text]}, {"id": "2"}]}]
            page["canvasLayout"] = {"horizontalSections": sections, "verticalSection": {"webparts": [aside]}}
        return page

    # Exchange

    def _folders(self, request, user_id, parent_id):
        if (folders := by_id(self.users, user_id).folders) is None:
            return error(404, "MailboxNotEnabledForRESTAPI")
        inside = defaultdict(list)
        for path, folder in folders.items():
            inside[path.rpartition("/")[0]].append(folder)
        entries = [
            {
                "id": each.id,
                "displayName": each.name.rpartition("/")[2],
                "childFolderCount": len(inside.get(each.name, ())),
            }
            for each in inside[by_id(folders.values(), parent_id).name if parent_id else ""]
        ]
        searches = [{"@odata.type": "#microsoft.graph.mailSearchFolder", "id": "unread", "childFolderCount": 0}]
        return self._page(request, entries + searches)

    def _known_folder(self, request, user_id, name):
        return {"id": by_id(self.users, user_id).folders["Junk Email" if name == "junkemail" else "Deleted Items"].id}

    def _message(self, request, folder, message):
        key = message.id + ("=" if 'IdType="ImmutableId"' in request.headers.get("Prefer", "") else f"/{folder.id}=")
        link = f"https://outlook.example/owa/?ItemID={message.id}&subject={quote(message.name)}"
        state = {"isDraft": False, "isRead": message.is_read, "changeKey": f"{folder.id}{message.is_read}"}
        return {"id": key, "subject": message.name, "webLink": link, **state}

    def _mail_delta(self, request, user_id, folder_id):
        folder = by_id(by_id(self.users, user_id).folders.values(), folder_id)
        now = {entry["id"]: entry for entry in (self._message(request, folder, each) for each in folder.messages)}

        def changed(before, after):
            return {"id": after["id"], "isRead": after["isRead"]} if before and self.awkward else after

        return self._delta(request, now, lambda key: {"id": key, "@removed": {"reason": "deleted"}}, changed)

    def _messages(self, request, user_id, message_id, mime):
        if (user := by_id(self.users, user_id)).folders is None:
            return error(404, "MailboxNotEnabledForRESTAPI")
        found = [
            (self._message(request, folder, each), each) for folder in user.folders.values() for each in folder.messages
        ]
        if not message_id:
            return self._page(request, [entry for entry, _ in found])
        for entry, message in found:
            if entry["id"] == message_id:
                head = f"From: Cy <cy@else.example>\r\nTo: {user.mail}\r\nSubject: {message.name}\r\n"
                head += f"Message-ID: <{message.id}@else.example>"
                return (
                    Reply(f"{head}\r\n\r\n{message.text}", media_type="text/plain")
                    if mime
                    else selected(request, entry)
                )
        return error(404, "ErrorItemNotFound")

    # SharePoint

    def _admit_to_sharepoint(self, request):
        if request.path.startswith("/_layouts/"):
            return None
        if not (claims := self._claims(request, self.sharepoint)) or claims["appidacr"] != 2:
            return Reply("Unsupported app only token.", 401)
        if not request.headers["Accept"].startswith("application/json"):
            return Reply("<feed/>", media_type="application/atom+xml")
        if "Sites.FullControl.All" not in claims["roles"] or self._at(request.path.split("/_api/")[0])[0].top.is_closed:
            return as_json({"odata.error": {"code": "-2147024891, System.UnauthorizedAccessException"}}, 401)
        return None

    def _download(self, request):
        node = by_id([node for web in self.webs for node in web.documents.nodes], request.query["tempauth"])
        return Reply(node.text, media_type="application/octet-stream")

    def _rest_page(self, request, entries):
        return self._page(request, entries, self.sharepoint, "odata.nextLink")

    def _at(self, path, list_id=None):
        web = next(web for web in self.webs if web.name == path)
        return web, by_id([web.documents, web.pages], list_id)

    def _collection(self, request, path):
        top = self._at(path)[0].top
        self.snapshots[token := f"1;1;{new_id()}"] = self._state(top)
        return {
            "CurrentChangeToken": {"StringValue": token},
            "IsRestrictContentOrgWideSearchPolicyEnforcedOnSite": not top.discoverable,
            "IsRestrictedAccessControlPolicyEnforcedOnSite": top.restricted_to is not None,
            "RestrictedAccessControlGroupsEnforcedOnSite": [each.id for each in top.restricted_to or ()],
            "ShareByEmailEnabled": top.admits_guests,
        }

    def _state(self, top):
        """All that the collection's change log would notice. The members of Entra's groups are no part of it."""
        return repr([web for web in self.webs if web.top is top])

    def _changes(self, request, path):
        query = json.loads(request.body)["query"]
        assert request.method == "POST" and query["Item"] and query["RoleAssignmentDelete"]
        if (then := self.snapshots.get(query["ChangeTokenStart"]["StringValue"])) is None:
            return as_json({"odata.error": {"code": "-2146233086, System.ArgumentOutOfRangeException"}}, 400)
        return {"value": [{"ChangeType": 2}] * (self.is_busy or then != self._state(self._at(path)[0].top))}

    def _numbers(self, path):
        """Everyone whom the site collection has ever named."""
        top = self._at(path)[0].top
        named = [*top.numbers, *top.administrators, "SHAREPOINT\\system"]
        for web in (web for web in self.webs if web.top is top):
            for each in (web, web.documents, web.pages, *web.documents.nodes, *web.pages.nodes):
                named += each.grants or ()
        for who in named + [member for each in named if isinstance(each, SiteGroup) for member in each.members]:
            top.numbers.setdefault(who, len(top.numbers) + 1)
        return top.numbers

    def _login(self, who):
        if isinstance(who, User):
            return f"i:0#.f|membership|{who.login.lower()}"
        if isinstance(who, OwnersOf):
            return f"c:0o.c|federateddirectoryclaimprovider|{who.group.id}_o"
        if isinstance(who, Group):
            return f"c:0o.c|federateddirectoryclaimprovider|{who.id}" if who.owners else f"c:0t.c|tenant|{who.id}"
        return {STAFF: f"c:0-.f|rolemanager|spo-grid-all-users/{CLIENT_ID}", EVERYONE: "c:0(.s|true"}.get(who, who)

    def _site_users(self, request, path):
        entries = [
            {"Id": number, "LoginName": self._login(who), "IsSiteAdmin": who in self._at(path)[0].top.administrators}
            | {"Title": getattr(who, "name", None)}
            | {"AadObjectId": {"NameId": who.id} if isinstance(who, User) and not who.guest else None}
            for who, number in self._numbers(path).items()
            if not isinstance(who, SiteGroup)
        ]
        return self._rest_page(request, entries)

    def _site_groups(self, request, path):
        assert request.query["$expand"] == "Users"
        numbers = self._numbers(path)
        groups = [who for who in numbers if isinstance(who, SiteGroup)]
        entries = [
            {"Id": numbers[who], "Title": who.name, "Users": [{"Id": numbers[each]} for each in who.members]}
            for who in groups
        ]
        return self._rest_page(request, entries)

    def _lists(self, request, path):
        assert request.query["$filter"] == "BaseTemplate eq 119"
        return self._rest_page(request, [{"Id": self._at(path)[0].pages.id}])

    def _library(self, request, path, list_id):
        library = self._at(path, list_id)[1]
        about = {
            "DraftVersionVisibility": ["readers", "editors", "approvers"].index(library.drafts_for),
            "EnableModeration": library.drafts_for == "approvers",
            "ReadSecurity": 1 + library.own_items_only,
            "BaseTemplate": library.template,
            "Hidden": library.hidden,
            "NoCrawl": library.no_crawl,
            "RootFolder": {"ServerRelativeUrl": f"{path}/{library.name}"},
        }
        return selected(request, about)

    def _rows(self, request, path, list_id):
        library = self._at(path, list_id)[1]
        moderated = library.drafts_for == "approvers"
        entries = [
            {"Id": node.number, "UniqueId": node.unique_id, "FileRef": f"{path}/{library.name}/{node.path}"}
            | {"HasUniqueRoleAssignments": node.grants is not None}
            | {"OData__UIVersionString": f"{node.revision}.{int(node.is_draft and not moderated)}"}
            | {"OData__ModerationStatus": 2 * (node.is_draft and moderated)}
            for node in library.nodes
        ]
        return self._rest_page(request, entries)

    def _mask(self, request, path, unique_id):
        web = self._at(path)[0]
        [user] = [each for each in self.users if request.query["@user"] == f"'i:0#.f|membership|{each.login}'"]
        [place] = [(it, node) for it in (web.documents, web.pages) for node in it.nodes if node.unique_id == unique_id]
        return {"High": "176", "Low": str(LEVELS["read" if may_read(user, web, *place) else "limited"])}

    def _assignments(self, request, path, list_id, number):
        assert request.query["$expand"] == "RoleDefinitionBindings"
        web, library = self._at(path, list_id)
        node = number and next(node for node in library.nodes if node.number == int(number))
        numbers = self._numbers(path)
        entries = [
            {
                "PrincipalId": numbers[who],
                "RoleDefinitionBindings": [{"BasePermissions": {"High": "176", "Low": str(LEVELS[level])}}],
            }
            for who, level in grants_on(web, library or web, node).items()
        ]
        return self._rest_page(request, entries)
