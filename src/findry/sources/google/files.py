"""The content of Drive's files: downloads, exports of Docs, Sheets and Slides, and comments."""

import io
import re
import zipfile
from html import escape
from typing import NamedTuple

from msgspec import field

from findry.errors import SourceError
from findry.extract.dates import parse_date
from findry.model import Contributor, Role
from findry.sources.content import Content, LocalFile
from findry.sources.google.api import Page, Reply, pages
from findry.sources.hosted.rest import Api, Declined, gone_or_withheld, segment
from findry.sources.protocol import Gone

NATIVE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
_COMMENT_PARTS = re.compile(r"(xl|ppt)/(threadedComments/|comments|persons/|commentAuthors|authors)")
_FIRST_COMMENT = b"[a]"
_ABOUT = (
    "name,mimeType,modifiedTime,copyRequiresWriterPermission,downloadRestrictions,"
    "owners(displayName,emailAddress),lastModifyingUser(displayName,emailAddress)"
)
_REMARK = "content,modifiedTime,author(displayName)"


class _Export(NamedTuple):
    media_type: str
    extension: str


_TEXT = _Export("text/plain", "txt")
# The second of each is for a file over Google's limit of 10 MB on exports, which pictures soon reach.
# A Doc is not taken as Word's format, which holds comments and suggestions that mere viewers may not see.
EXPORTS = {
    f"{NATIVE}document": (_Export("text/markdown", "md"), _TEXT),
    f"{NATIVE}spreadsheet": (_Export(f"{_OFFICE}spreadsheetml.sheet", "xlsx"), _Export("text/csv", "csv")),
    f"{NATIVE}presentation": (_Export(f"{_OFFICE}presentationml.presentation", "pptx"), _TEXT),
    f"{NATIVE}drawing": (_Export("application/pdf", "pdf"),),
}
_TYPES = {f"{NATIVE}document": "gdoc", f"{NATIVE}spreadsheet": "gsheet", f"{NATIVE}presentation": "gslides"}


class _Person(Reply, kw_only=True):
    display_name: str = ""
    email_address: str = ""

    def as_contributor(self, role: Role) -> list[Contributor]:
        is_known = self.display_name or self.email_address
        return [Contributor(self.display_name, self.email_address.lower(), role)] if is_known else []


class _Restriction(Reply, kw_only=True):
    restricted_for_readers: bool = False


class _Restrictions(Reply, kw_only=True):
    effective_download_restriction_with_context: _Restriction = field(default_factory=_Restriction)
    """It includes those of a shared drive, and rules against data loss."""


class _About(Reply, kw_only=True):
    name: str
    mime_type: str
    modified_time: str = ""
    owners: list[_Person] = []
    last_modifying_user: _Person | None = None
    copy_requires_writer_permission: bool = False
    download_restrictions: _Restrictions = field(default_factory=_Restrictions)

    @property
    def is_view_only(self) -> bool:
        restriction = self.download_restrictions.effective_download_restriction_with_context
        return self.copy_requires_writer_permission or restriction.restricted_for_readers


class _Remark(Reply, kw_only=True):
    content: str = ""
    modified_time: str = ""
    author: _Person | None = None


class _Quotation(Reply, kw_only=True):
    value: str = ""


class _Comment(_Remark, kw_only=True):
    quoted_file_content: _Quotation | None = None
    replies: list[_Remark] = []


class _Comments(Page, kw_only=True):
    comments: list[_Comment] = []


def open_file(api: Api, file_id: str) -> Content | Gone:
    name = ""
    try:
        about = _about(api, file_id)
        name = about.name
        if exports := EXPORTS.get(about.mime_type):
            body, extension = _export(api, file_id, exports)
            name = f"{name}.{extension}"
        else:
            body = api.download(api.url(f"files/{segment(file_id)}", {"alt": "media", "supportsAllDrives": "true"}))
    except SourceError as error:
        return gone_or_withheld(name, error)
    people = [it for each in about.owners for it in each.as_contributor("author")]
    if (editor := about.last_modifying_user) and editor not in about.owners:
        people += editor.as_contributor("editor")
    title, date = about.name if exports else "", parse_date(about.modified_time)
    return Content(
        body=body,
        name=name.replace("/", "\N{DIVISION SLASH}"),
        type=_TYPES.get(about.mime_type, ""),
        title=title,
        date=date,
        people=tuple(people),
        is_view_only=about.is_view_only,
    )


def read_comments(api: Api, file_id: str) -> list[_Comment]:
    query = {"pageSize": "100", "fields": f"nextPageToken,comments({_REMARK},quotedFileContent,replies({_REMARK}))"}
    return [
        each for page in pages(api, f"files/{segment(file_id)}/comments", _Comments, query) for each in page.comments
    ]


def open_comments(api: Api, file_id: str) -> Content | Gone:
    try:
        name, comments = _about(api, file_id).name, read_comments(api, file_id)
    except SourceError as error:
        return gone_or_withheld("", error)
    html, people = ["<!doctype html><body>"], list[Contributor]()
    for comment in comments:
        if quoted := comment.quoted_file_content:
            html.append(f"<blockquote>{escape(quoted.value)}</blockquote>")
        for each in (comment, *comment.replies):
            author = each.author or _Person()
            if each.content:  # Resolving a comment is a reply without text.
                html.append(f"<p><b>{escape(author.display_name)}:</b> {escape(each.content)}</p>")
                people += author.as_contributor("reviewer")
    return Content(
        body="".join(html).encode(),
        media_type="text/html; charset=utf-8",
        type="comment",
        title=f"Comments on {name}",
        date=parse_date(max((each.modified_time for each in comments), default="")),
        people=tuple(dict.fromkeys(people)),
    )


def _about(api: Api, file_id: str) -> _About:
    return api.get(api.url(f"files/{segment(file_id)}", {"fields": _ABOUT, "supportsAllDrives": "true"}), _About)


def _export(api: Api, file_id: str, exports: tuple[_Export, ...]) -> tuple[bytes | LocalFile, str]:
    (media_type, extension), *plainer = exports
    try:
        body = api.download(api.url(f"files/{segment(file_id)}/export", {"mimeType": media_type}))
    except Declined as error:
        if error.explanation == "exportSizeLimitExceeded" and plainer:
            return _export(api, file_id, tuple(plainer))
        raise
    # Those who may only view the original do not see its comments.
    if media_type.startswith(_OFFICE):
        return _office_without_comments(Content(body=body)), extension
    if media_type == _TEXT.media_type:
        return _text_without_comments(Content(body=body)), extension
    return body, extension


def _text_without_comments(export: Content) -> bytes:
    """Cut off the comments. Google marks their places with [a], [b] and so on, and lists them under the text."""
    try:
        with export.open() as stream:
            text = b"\n".join(stream.read().splitlines())
    finally:
        export.discard()
    mark, line = text.find(_FIRST_COMMENT), b"\n" + _FIRST_COMMENT
    # A mark can start a line too, as it does for a comment on a picture. The list may also lack its first mark.
    if (end := text.find(line, max(mark, 0))) < 0 and (end := text.find(line)) < 0:
        return text
    marks = set(re.findall(rb"\n(\[[a-z]{1,3}\])", text[end:]))
    return re.sub(rb"\[[a-z]{1,3}\]", lambda found: b"" if found[0] in marks else found[0], text[:end])


def _office_without_comments(export: Content) -> bytes:
    copy = io.BytesIO()
    try:
        with export.open() as stream, zipfile.ZipFile(stream) as whole, zipfile.ZipFile(copy, "w") as kept:
            for member in whole.infolist():
                if not _COMMENT_PARTS.match(member.filename):
                    kept.writestr(member, whole.read(member))
    except zipfile.BadZipFile:
        raise SourceError("Google's export of it is damaged") from None
    finally:
        export.discard()
    return copy.getvalue()
