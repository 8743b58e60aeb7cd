"""Whatever happened on the way, a finished sync gives what a clean one gives."""

import random

import pytest

from findry import Workspace
from findry.access.viewers import OWNER
from findry.index.engines.embedded.writer import EmbeddedWriter
from findry.store import database
from findry.sync import publisher
from tests.support.folders import ids

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord"]


class Crash(BaseException):
    pass


def change(folder, chance):
    for _ in range(6):
        name = f"{chance.choice('ab')}/{chance.randrange(5)}.html"
        links = (
            f'<a href="../{chance.choice("ab")}/{chance.randrange(5)}.html">{word}</a>'
            for word in chance.sample(WORDS, 2)
        )
        if chance.random() < 0.3:
            (folder / name).unlink(missing_ok=True)
        else:
            folder.write(
                name, f"<p>{name} {chance.choice(WORDS)} {' '.join(links)}", chance.choice([0o644, 0o644, 0o600])
            )
    (folder / "a").chmod(chance.choice([0o755, 0o755, 0o700]))


def matches(workspace):
    return {
        (word, str(viewer)): sorted(ids(workspace.search(word, viewer=viewer, limit=50, collapse=False)))
        for word in WORDS
        for viewer in (OWNER, "nobody")
    }


@pytest.mark.parametrize("seed", range(3))
def test_edits_and_crashes_at_any_step_end_as_a_clean_sync_does(folder, workspace, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    folder.write("a/kept.txt", "kept")
    workspace.index(folder)
    steps = [
        (EmbeddedWriter, "add"),
        (EmbeddedWriter, "commit"),
        (publisher, "analyse"),
        (publisher, "advance_generation"),
    ]
    for owner, name in [*steps, (database, "batches")]:
        change(folder, chance)
        with monkeypatch.context() as patched:
            patched.setattr(owner, name, lambda *_, **__: (_ for _ in ()).throw(Crash()))
            try:  # noqa: SIM105
                workspace.sync()
            except Crash:
                pass
        change(folder, chance)
        workspace.sync()
        with Workspace(tmp_path / f"clean-{name}") as clean:
            clean.index(folder)
            assert matches(workspace) == matches(clean)


def test_a_restriction_holds_from_the_moment_it_is_seen_even_if_the_sync_dies(folder, workspace, monkeypatch):
    folder.write("target.html", "<p>plain page")
    page = folder.write("secret.html", '<p>merger <a href="target.html">takeover</a>')
    gone = folder.write("gone.txt", "withdrawn offer")
    workspace.index(folder)
    assert workspace.search("takeover", viewer="nobody").total == 2
    page.chmod(0o600)
    gone.unlink()
    monkeypatch.setattr(publisher, "make_durable", lambda *_: (_ for _ in ()).throw(Crash()))
    with pytest.raises(Crash):
        workspace.sync()
    assert [workspace.search(word, viewer="nobody").total for word in ("merger", "takeover", "withdrawn", "plain")] == [
        0,
        0,
        0,
        1,
    ]
    assert workspace.search("withdrawn").total == 0


def test_a_widening_waits_until_the_current_content_is_stored(folder, workspace):
    file = folder.write("report.txt", "secret draft", mode=0o600)
    workspace.index(folder)
    file.write_text("public edition")
    file.chmod(0o644)
    workspace.sync(permissions_only=True)
    assert workspace.search("secret", viewer="nobody").total == 0
    workspace.sync()
    assert [workspace.search(word, viewer="nobody").total for word in ("secret", "public")] == [0, 1]
