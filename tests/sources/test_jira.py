"""Jira, beyond the contract."""

import random

import pytest

from findry.access.viewers import ANONYMOUS, OWNER, Viewer
from findry.administration.doctor import examine
from findry.model import Contributor
from findry.sources.jira.markup import as_html
from findry.sources.kinds import recognise
from tests.sources.contract import NAME, SECRET, WORDS, found, sync
from tests.support.jira import TOKEN, Comment, Group, Issue, Jira, Level, Project, Role, Thing, User, may_read


@pytest.fixture(params=["cloud", "data-center"])
def jira(request, monkeypatch):
    monkeypatch.setenv(SECRET, TOKEN)
    with Jira(request.param) as jira:
        jira.ann, jira.bob = jira.add(User("ann")), jira.add(User("bob"))
        jira.hr = jira.add(Project("HR", ["applicationRole"]))
        yield jira


@pytest.fixture
def index(workspace, jira):
    def index(**options):
        options = jira.level_settings() | options
        [report] = workspace.index(jira.target, name=NAME, options=jira.options | {"token": f"env:{SECRET}"} | options)
        assert (report.problem, dict(report.failures)) == ("", {})
        return report

    return index


def viewer(user):
    return Viewer.signed_in(user.name, f"user:{user.name}@example.org")


def test_everyone_finds_what_jira_shows_them_as_permissions_change(workspace, jira, index):
    chance, jira.page_size = random.Random(3), 3
    for user in (User("cy"), User("dee"), User("customer", is_licensed=False), User("gone", is_active=False)):
        jira.add(user)
    groups = [jira.add(Group(name, chance.sample(jira.users, 3))) for name in ("Law & Tax", "Ops/Night")]
    by_field = ["reporter", "assignee", "projectLead", "userCustomField", "sd.customer.portal.only"]
    levels = [jira.add(Level(name)) for name in ("Staff", "Board")]
    projects = [jira.hr, jira.add(Project("IT", lead=jira.bob))]
    for project in projects:
        project.roles = [Role("Developers", [chance.choice(jira.users), chance.choice(groups)])]
    issues = [jira.add(Issue(str(number), projects[number % 2], "albatross")) for number in range(8)]

    def shuffle(issue):
        [role], (reporter, assignee, approver) = issue.project.roles, chance.sample(jira.users, 3)
        issue.change(reporter=reporter, assignee=assignee, approvers=[approver], level=chance.choice([None, *levels]))
        issue.restricted_to = role if jira.is_cloud and chance.random() < 0.2 else None
        issue.comments = [Comment("Agreed")] * 3 + [Comment("albatross", None, chance.choice([role, *groups]))]

    for turn in range(3):
        for issue in chance.sample(issues, 3) if turn else issues:
            shuffle(issue)
        for project in projects:
            project.browsers = chance.sample([*groups, *project.roles, *by_field, jira.ann, "applicationRole"], 5)
        for level in levels:
            level.members = chance.sample([*groups, *by_field, jira.bob], 3)
        groups[0].members = chance.sample(jira.users, 3)
        index()
        for user in jira.users:
            hits = workspace.search("albatross", viewer=viewer(user), limit=50, collapse=False).hits
            expected = {f"issue/{each.id}" for each in issues if may_read(user, each)}
            comments = ((each, each.comments[-1]) for each in issues)
            expected |= {f"issue/{it.id}/comment/{last.id}" for it, last in comments if may_read(user, it, last)}
            assert {hit.id for hit in hits} == expected, user.name
    assert found(workspace, "albatross", viewer=ANONYMOUS) == [0]


def test_an_issue_has_its_comments_status_people_links_and_attachments(workspace, jira, index):
    lawyers = jira.add(Group("Lawyers", [jira.ann]))
    secret = jira.add(Issue("Dragonfly takeover", jira.hr, level=jira.add(Level("Board", [jira.ann]))))
    mention = f"accountid:712020:{jira.bob.id}" if jira.is_cloud else "bob"
    issue = jira.add(Issue("Leave", jira.hr, f"Ask [~{mention}].", jira.ann, jira.bob, blocks=[secret]))
    issue.comments = [Comment("An albatross", jira.bob), Comment("See [^advice.txt]", jira.ann, lawyers)]
    issue.attachments = [(Thing("plan 1.txt"), "barracuda"), (Thing("advice.txt"), "cormorant"), (Thing("a.log"), "x")]
    assert index(exclude=["*.log"]).excluded == 1
    assert found(workspace, *WORDS, "dragonfly", "advice", viewer=viewer(jira.bob)) == [1, 1, 0, 0, 0]
    assert found(workspace, "cormorant", "dragonfly", viewer=viewer(jira.ann)) == [1, 1]
    [hit] = workspace.search('albatross status:"in progress" assignee:bob project:hr').hits
    document = workspace.view(OWNER).document(NAME, hit.id)
    assert (hit.title, document.text.splitlines()[0]) == (f"{issue.key}: Leave", "Ask Bob.")
    assert Contributor("Ann", "ann@example.org", "author") in document.people
    assert (document.date, hit.type) == (17 * 10**8, "issue")
    assert [each.type for each in workspace.search("advice type:comment").hits] == ["comment"]
    issue.comments[0].visible_to = lawyers
    issue.change()
    sync(workspace)
    assert [found(workspace, "albatross", viewer=viewer(each)) for each in (jira.ann, jira.bob)] == [[1], [0]]


def test_a_linked_issue_is_named_only_while_all_readers_may_see_it(workspace, jira, index):
    board = jira.add(Level("Board", [jira.ann]))
    plain, secret = jira.add(Issue("Plain", jira.hr)), jira.add(Issue("Secret", jira.hr, "barracuda", level=board))
    foreign = jira.add(Issue("Foreign", jira.add(Project("MERGER", [jira.ann]))))
    issue = jira.add(Issue("Leave", jira.hr, "albatross", blocks=[plain, secret, foreign]))
    secret.blocks = [issue]

    def named_by(one):
        text = workspace.view(OWNER).document(NAME, f"issue/{one.id}").text
        return [each for each in jira.issues if f"blocks {each.key}" in text]

    index()
    assert (named_by(issue), named_by(secret)) == ([plain], [issue])
    assert found(workspace, "merger", viewer=viewer(jira.bob)) == [0]
    plain.change(level=board)
    sync(workspace)
    assert named_by(issue) == []


def test_a_sign_in_page_is_not_taken_for_an_attachment(workspace, jira, index):
    jira.add(Issue("Leave", jira.hr, attachments=[(Thing("plan.txt"), "albatross")]))
    jira.downloads_need_session = True
    [report] = workspace.index(jira.target, name=NAME, options=jira.options | {"token": f"env:{SECRET}"})
    assert "sign-in" in str(dict(report.failures))
    assert found(workspace, "password") == [0]
    jira.downloads_need_session = False
    sync(workspace)
    assert found(workspace, "albatross", "password") == [1, 0]


@pytest.mark.parametrize("jira", ["data-center"], indirect=True)
def test_groups_beyond_the_picker_s_limit_are_found_by_their_names(workspace, jira, index):
    jira.picker_limit = 3
    groups = [jira.add(Group(name, [jira.ann])) for name in ("a", "ab", "abc", "ba", "hr-1", "hr-2", "Zürich")]
    for group in groups:
        jira.add(Issue("Leave", jira.add(Project(f"P{group.id}", [group])), "albatross"))
    assert "only 3 of its 8 groups" in " ".join(index().notes)
    assert workspace.search("albatross", viewer=viewer(jira.ann), collapse=False).total == len(groups)


def test_a_new_permission_scheme_reads_no_issue_again_and_applies_while_the_search_is_down(workspace, jira, index):
    jira.add(Issue("Leave", jira.hr, "albatross"))
    index()
    jira.hr.browsers, jira.faults = [jira.ann], {r"/search(/jql)?\?jql": 502}
    assert sync(workspace).failures
    assert [found(workspace, "albatross", viewer=viewer(each)) for each in (jira.ann, jira.bob)] == [[1], [0]]
    jira.faults = {}
    jira.forget_requests()
    assert sync(workspace).queued == 0
    assert ["updated >=" in each.query["jql"] for each in jira.asked("jql=") if each.query["fields"] != "id"] == [True]


def test_what_jira_refuses_to_tell_admits_nobody_and_doctor_names_it(workspace, jira, index):
    jira.add(Issue("Leave", jira.hr, "albatross", level=jira.add(Level("Staff", [jira.ann]))))
    index()
    for pattern in ("/applicationrole", "/permissionscheme", "jql=", *["level/member"] * jira.is_cloud):
        jira.faults = {pattern: 403}
        sync(workspace)
        assert found(workspace, "albatross", viewer=viewer(jira.ann)) == [0], pattern
        [section] = examine(workspace, NAME)
        assert "403" in " ".join(each.detail for each in section.checks) or "Not read" in section.checks[0].detail
        jira.faults = {}
        sync(workspace)
        assert found(workspace, "albatross", viewer=viewer(jira.ann)) == [1], pattern


@pytest.mark.parametrize("jira", ["data-center"], indirect=True)
def test_a_security_level_that_jira_does_not_list_admits_only_those_whom_the_owner_names(workspace, jira, index):
    jira.hr.roles = [Role("Developers", [jira.ann])]
    jira.add(Issue("Leave", jira.hr, "albatross", level=(level := jira.add(Level("Staff", jira.hr.roles)))))
    assert f"{level.id} (Staff)" in " ".join(index(security_levels={}).notes)
    assert found(workspace, "albatross", viewer=viewer(jira.ann)) == [0]
    index()
    assert [found(workspace, "albatross", viewer=viewer(each)) for each in (jira.ann, jira.bob)] == [[1], [0]]


@pytest.mark.parametrize(
    ("markup", "html"),
    [
        ("h1. Plan\n* *one*\n* a_b_c 2*3*4", "<h2>Plan</h2><ul><li>one</li><li>a_b_c 2*3*4</li></ul>"),
        (
            "||A||B||\n|[x|http://a.example]|2|",
            '<table><tr><th>A</th><th>B</th></tr><tr><td><a href="http://a.example">x</a></td><td>2</td></tr></table>',
        ),
        ("{code:java}a < *b*{code}{color:red}<i>{color}", "<pre>a &lt; *b*</pre><p>&lt;i&gt;</p>"),
        ("Hi [~ann]! See!  !a b.png|width=3! [x|javascript:y]", "<p>Hi ANN! See!   [x|javascript:y]</p>"),
        ("{noformat}never closed", "<pre>never closed</pre>"),
    ],
)
def test_markup_keeps_its_structure_and_stays_text(markup, html):
    assert as_html(markup, str.upper) == html


@pytest.mark.parametrize(
    ("typed", "target"),
    [
        ("https://acme.atlassian.net/jira", "jira+https://acme.atlassian.net"),
        ("https://acme.atlassian.net/browse/hr-12?x=1", "jira+https://acme.atlassian.net/projects/HR"),
        (
            "https://acme.atlassian.net/jira/software/c/projects/HR/boards/1",
            "jira+https://acme.atlassian.net/projects/HR",
        ),
        ("jira+https://example.org/jira/secure/Dashboard.jspa", "jira+https://example.org/jira"),
        ("jira+https://example.org/jira/projects/HR/issues", "jira+https://example.org/jira/projects/HR"),
    ],
)
def test_an_address_from_the_browser_stands_for_the_site_or_the_project(typed, target):
    kind, settings = recognise(typed)
    assert (kind, settings.target, recognise(target)[1].target) == ("jira", target, target)
