"""A seeded company: what its viewers may read, and then secrets that are made to interfere with it."""

import io
import json
import os
import random
import zipfile

from findry.access.viewers import OWNER
from findry.administration import judgments, suppressing
from findry.search import curation
from tests.support.confluence import TOKEN
from tests.support.mail import compose
from tests.support.office import lines, pdf
from tests.support.server import PASSWORD, configure
from tests.support.tenant import STAFF

WORDS = "brine chalk halite shale kick valve pump casing harbour budget survey turbine ledger permit cable".split()  # noqa: SIM905
NAMES = ["Ann Lee", "Tim Thomas", "Cy Ode", "Mina Okafor"]
ALIASES = ["Lee, Ann", "Ann B. Lee", "A. Lee", "Tom Thomas", "T. Thomas", "Dr Cy Ode", "Sam Spy"]
SECRETS = [["takeover", "brines", "halide", "valvex"], ["layoffs", "chalks", "shalt", "pumpkin"]]
"""For each edition of the secrets. Most lie one letter from a readable word."""
SITE, OUTSIDE = "https://intranet.example/", "https://partner.example/deal"
HIDDEN = [
    ("share", "secret0.html"),
    ("share", "secret-record0"),
    ("share", "acme-salary"),
    ("share", "bridge@example.org"),
    ("share", "closed/plan.txt"),
    ("share", "secret.zip"),
    ("vault", "record0"),
]
READABLE = [("share", "page0.html"), ("share", "record0"), ("share", "acme"), ("share", "first@example.org")]
_EVE = {"readers": ["eve"]}
_WRITTEN = 1_700_000_000


class Company:
    """ann is an ordinary user, and adam an administrator. eve reads the secrets."""

    def __init__(self, workspace, folder, seed, wiki, tenant):
        self.workspace, self._folder, self.seed, self._wiki = workspace, folder, seed, wiki
        draw = random.Random(seed)
        self._texts = [_prose(draw, WORDS, 12) for _ in range(6)]
        self._records = [
            _record(draw, f"record{n}", WORDS, NAMES, url=f"{SITE}{n}", status=draw.choice(["open", "closed"]))
            | ({"readers": [draw.choice(["ann", "adam", "everyone"])]} if n > 5 else {})
            for n in range(12)
        ]
        self._records[0]["links"] = [{"url": OUTSIDE, "text": "partner brine deal"}]
        self._records[1]["text"] += " The blow out preventer (BOP) was tested."
        self._records.append(_record(draw, "acme", WORDS, NAMES, title="Acme Drilling", part_of="acme"))
        self._customers = [_record(draw, "c1", WORDS, NAMES, title="Acme Drilling")]
        for n, text in enumerate(self._texts):
            links = f'<a href="page{(n + 1) % 6}.html">{draw.choice(WORDS)}</a> <a href="secret0.html">annex</a>'
            self._write(f"page{n}.html", _page(_phrase(draw, WORDS), text, links))
        self._write("survey.pdf", pdf(lines("The cable survey")))
        self._write("cut.pdf", b"%PDF-1.4 cut short")
        self._letters = [_prose(draw, WORDS, 3) for _ in range(2)]
        self._write_mail()
        self._write(
            "reply.eml", bytes(_letter("reply", "Brine valve", "Agreed.", 2, in_reply_to="<first@example.org>"))
        )
        self._write_records([], [])
        self._eve, self._pages = (wiki.user("eve"), tenant.user("eve")), []
        self._space = wiki.space("HR", wiki.group("Staff", wiki.user("ann"), self._eve[0]))
        wiki.add(self._space, "Brine handbook", f"<p>{_prose(draw, WORDS, 3)}</p>")
        tenant.user("ann")
        self._library = tenant.web("/sites/hr", {STAFF: "read"}).documents
        self._library.add("valve.txt", _prose(draw, WORDS, 3))
        self._set_up(tenant)
        # A change of Bcc stores a message anew, and ties go by the order of storing. So it comes last from the start.
        self._write_mail(bcc="nobody@example.org")
        self._sync("share")

    def _set_up(self, tenant):
        workspace, path = self.workspace, self._folder.path
        (path / "vault").mkdir()
        accounts = workspace.directory.accounts
        for name in ("ann", "adam", "eve"):
            addresses = [f"{name}@example.org", f"{name}@contoso.example"]
            accounts.add(name, PASSWORD, addresses=addresses, administrator=name == "adam")
        token, secret = (
            self._folder.write(*each, 0o600) for each in (("token", TOKEN), ("secret", tenant.certificate))
        )
        wiki = {"kind": "confluence", "target": self._wiki.target, **self._wiki.options, "token": f"file:{token}"}
        cloud = {"kind": "microsoft365", "target": tenant.target, **tenant.options, "certificate": f"file:{secret}"}
        public = {name: {"kind": "folder", "target": str(path / name), "public": True} for name in ("share", "crm")}
        workspace.configure(public | {"wiki": wiki, "cloud": cloud | {"onedrive": False}})
        configure(
            workspace,
            people={"entities": {"customers": {"source": "crm"}}},
            # An incident would say how full the disk is, which other programs change.
            administration={"roots": [str(path)], "log_days": 0, "alerts": {"disk_percent": 100}},
        )
        self._sync()
        judgments.judge(workspace, workspace.view(OWNER), [judgments.Judgment("brine", "share", "record0", 2)])

    def name_the_vault(self):
        """An administrator knows the names of all shared sources, though not what is in them."""
        self.workspace.configure({"vault": {"kind": "folder", "target": str(self._folder / "vault"), **_EVE}})
        self._sync("vault")

    def hide(self, edition):
        """Adds the secrets, or changes all their text."""
        draw, own = random.Random(f"{self.seed} {edition}"), SECRETS[edition]
        words, names = [*WORDS, *own * 3], NAMES + ALIASES
        for n, text in enumerate(self._texts):
            links = "".join(f'<a href="page{draw.randrange(6)}.html">{_phrase(draw, words)}</a> ' for _ in range(4))
            links += f'<a href="{OUTSIDE}">{own[0]} terms</a> <a href="{OUTSIDE}/{own[0]}">brine {own[0]}</a>'
            self._write(f"secret{n}.html", _page(_phrase(draw, words), f"{text} {own[n % 4]}", links), 0o600)
        self._write("copy.html", (self._folder / f"share/page{edition}.html").read_bytes(), 0o600)
        self._write("halves.txt", " ".join(self._texts[edition : edition + 2]), 0o600)
        self._write("german.txt", f"Die Pumpen und Turbinen im Hafen sind nicht mehr zu retten. {own[0]}. " * 5, 0o600)
        self._write("secret.pdf", f"%PDF-1.4 {own[0]}", 0o600)
        self._write("slides.pdf", pdf(lines(f"Brine {own[0]}")), 0o600)
        self._write("secret.zip", _zipped(f"brine {own[0]}.txt", _prose(draw, words, 3)), 0o600)
        self._write("closed/plan.txt", _prose(draw, words, 3))
        (self._folder / "share/closed").chmod(0o700)
        quotes = "".join(f"> {each}\n" for each in self._letters)
        both = {"references": "<first@example.org> <second@example.org>", "in_reply_to": "<second@example.org>"}
        bridge = _letter("bridge", "Re: Brine valve", quotes + _prose(draw, words, 2), 5, sender="spy", **both)
        self._write("bridge.eml", bytes(bridge), 0o600)
        self._write("twin.eml", bytes(_letter("first", f"Brine {own[0]}", own[1], 1, sender="spy")), 0o600)
        self._write_mail(bcc=f"Sam Spy <{own[0]}@example.org>")
        records = [
            _record(draw, f"secret-record{n}", words, names, type="memo", status=own[0], codename=own[n % 4], **_EVE)
            for n in range(12)
        ]
        records[0]["text"] += f" The brine {own[0]} plan (BTP). Our big {own[0]} offer plan (BOP). Acme Drilling."
        records[1] |= {"url": f"{SITE}1", "links": [{"url": f"{SITE}2", "text": own[0]}, {"id": "record3"}]}
        records[2] |= {"url": OUTSIDE, "canonical": f"{SITE}3"}
        records[3] |= {"title": self._records[4]["title"], "text": self._records[4]["text"]}
        records.append(_record(draw, "acme-salary", words, names, title="Acme Drilling", part_of="acme", **_EVE))
        self._write_records(records, [_record(draw, "c2", words, names, title=f"{own[0]} Brine", **_EVE)])
        self._write("same-id.jsonl", _lines([_record(draw, "record0", words, names)]), 0o600)
        for source in ("vault", "diary"):
            self._folder.write(
                f"{source}/all.jsonl", _lines([_record(draw, f"record{n}", words, names) for n in (0, 1)])
            )
        self._hide_in_the_cloud(draw, words)
        if not edition:
            diary = {"kind": "folder", "target": str(self._folder / "diary"), "private_to": "eve", "added_by": "eve"}
            self.workspace.configure({"diary": diary})
        self._sync()
        if not edition:
            view = self.workspace.view(OWNER)
            curation.add_best_bet(self.workspace, view, "brine", *HIDDEN[0], "takeover news")
            judgments.judge(self.workspace, view, [judgments.Judgment(q, *HIDDEN[0], 2) for q in ("brine", "takeover")])
            suppressing.suppress(self.workspace, OWNER, "secret5.html")

    def _hide_in_the_cloud(self, draw, words):
        for remove, page in zip((self._wiki.remove, self._library.remove), self._pages, strict=False):
            remove(page)
        page = self._wiki.add(self._space, _phrase(draw, words), f"<p>{_prose(draw, words, 4)}</p>")
        file = self._library.add(f"{_phrase(draw, words)}.txt", _prose(draw, words, 4))
        page.restricted_to, file.grants = [self._eve[0]], {self._eve[1]: "read"}
        self._pages = [page, file]

    def _write_mail(self, **headers):
        files = {"notes.txt": b"Harbour survey notes."}
        self._write("first.eml", bytes(_letter("first", "Brine valve", self._letters[0], 0, files=files)))
        # Not the first, since ann sent that and so may see its blind copies.
        second = _letter("second", "Ledger", self._letters[1], 3, sender="mina", to="cy", **headers)
        self._write("second.eml", bytes(second))

    def _write_records(self, secrets, customers):
        self._write("records.jsonl", _lines([*secrets[:6], *self._records, *secrets[6:]]))
        self._write("../crm/customers.jsonl", _lines([*customers, *self._customers]))

    def _write(self, name, content, mode=0o644):
        os.utime(self._folder.write(os.path.normpath(f"share/{name}"), content, mode), (_WRITTEN, _WRITTEN))

    def _sync(self, name=None):
        assert not (problems := [each.problem for each in self.workspace.sync(name) if each.problem]), problems


def _phrase(draw, words):
    return " ".join(draw.sample(words, 2))


def _prose(draw, words, sentences):
    return " ".join(f"The {_phrase(draw, words)} was in the {_phrase(draw, words)}." for _ in range(sentences))


def _page(title, text, links):
    return f"<!doctype html><title>{title}</title><main><h1>{title}</h1><p>{text}</p><p>{links}</p></main>"


def _record(draw, key, words, names, **more):
    # In secrets, any name may come with anyone's address.
    number = names.index if names is NAMES else lambda _: draw.randrange(len(names))
    authors = [{"name": name, "email": f"m{number(name)}@example.org"} for name in draw.sample(names, 2)]
    text = f"{_prose(draw, words, 3)} {draw.choice(names)} met Acme Drilling."
    date = f"20{draw.randrange(10, 25)}-0{draw.randrange(1, 10)}-01"
    return {"id": key, "title": _phrase(draw, words), "text": text, "authors": authors, "date": date} | more


def _letter(key, subject, body, hour, **more):
    letter = compose(body, subject, hour=hour, message_id=f"<{key}@example.org>", **more)
    if letter.is_multipart():
        letter.set_boundary("between")
    return letter


def _lines(records):
    return "".join(json.dumps(each) + "\n" for each in records)


def _zipped(name, text):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return packed.getvalue()
