"""An issue as one page: its description, links and open comments, with its status and people as fields."""

from collections.abc import Sequence
from html import escape

from findry.extract.dates import parse_date
from findry.sources.content import Content
from findry.sources.jira.accounts import Accounts
from findry.sources.jira.markup import as_html
from findry.sources.jira.replies import Comment, Fields, Named

FIELDS = (
    "summary,description,environment,updated,reporter,assignee,status,issuetype,priority,resolution,project,parent,"
    "labels,components,fixVersions,issuelinks,comment"
)
_HTML = "text/html; charset=utf-8"


def issue_page(key: str, fields: Fields, linked: Sequence[str], base: str, accounts: Accounts) -> Content:
    """`linked` has the ids of the other issues that may be named."""
    comments = [each for each in fields.comment.comments if each.visibility is None]
    values: dict[str, Sequence[Named | None]] = {
        "status": [fields.status],
        "issuetype": [fields.issuetype],
        "priority": [fields.priority],
        "resolution": [fields.resolution],
        "component": fields.components,
        "version": fields.fix_versions,
    }
    named = {name: [each.name for each in several if each] for name, several in values.items()}
    named |= {"label": fields.labels, "project": [fields.project.key, fields.project.name] if fields.project else []}
    for name, user in (("assignee", fields.assignee), ("reporter", fields.reporter)):
        named[name] = [user.display_name] if user else []
    shown = ("status", "resolution", "assignee", "reporter")
    state = "; ".join(f"{name.title()}: {named[name][0]}" for name in shown if named[name])
    # A linked issue is named by its key alone, since this one is not read again when its summary changes.
    related = "".join(
        f'<li>{escape(relation)} <a href="{escape(f"{base}/browse/{other.key}")}">{escape(other.key)}</a></li>'
        for relation, other in fields.related
        if other.id in linked
    )
    html = [as_html(text or "", accounts.name_of) for text in (fields.description, fields.environment)]
    html += [f"<p>{escape(state)}</p>", related and f"<h2>Links</h2><ul>{related}</ul>"]
    html += ["<h2>Comments</h2>" if comments else "", *(_comment(each, accounts) for each in comments)]
    people = accounts.contributors(fields.reporter, "author") + accounts.contributors(fields.assignee, "editor")
    people += [it for each in comments for it in accounts.contributors(each.author, "reviewer")]
    return Content(
        body=f"<!doctype html><body><main>{''.join(html)}</main>".encode(),
        media_type=_HTML,
        type="issue",
        title=f"{key}: {fields.summary}",
        date=parse_date(fields.updated),
        people=tuple(dict.fromkeys(people)),
        fields={name: each for name, each in named.items() if each},
    )


def comment_page(key: str, fields: Fields, comment: Comment, accounts: Accounts) -> Content:
    """A restricted comment has other readers than its issue, and so is a document of its own."""
    return Content(
        body=f"<!doctype html><body><main>{_comment(comment, accounts)}</main>".encode(),
        media_type=_HTML,
        type="comment",
        title=f"Comment on {key}: {fields.summary}",
        date=parse_date(comment.updated),
        people=tuple(accounts.contributors(comment.author, "author")),
    )


def _comment(comment: Comment, accounts: Accounts) -> str:
    author = comment.author.display_name if comment.author else "Anonymous"
    return f"<p><b>{escape(author)}, {escape(comment.updated[:10])}</b></p>{as_html(comment.body, accounts.name_of)}"
