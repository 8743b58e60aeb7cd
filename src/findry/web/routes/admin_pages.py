"""The administrator's pages, other than those for sources."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from findry.administration.fields import ticked
from findry.administration.judgments import GRADES, Judgment, grades_by_query
from findry.administration.overview import sources_of
from findry.administration.query_log import normalised
from findry.administration.settings import administration_settings
from findry.administration.suppressing import Suppressed, as_stored, page_alone, pages_below
from findry.errors import UsageError
from findry.search.results import Hit
from findry.web.failures import mistakes
from findry.web.roles import Administrator, own_view
from findry.web.routes import admin_api as api
from findry.web.visit import Form, Visit

router = APIRouter(prefix="/admin", include_in_schema=False)


def _page(visit: Visit, name: str, problems: list[str], **values: object) -> Response:
    return visit.page(f"admin/{name}.html", 400 if problems else 200, problem=" ".join(problems), **values)


@router.get("/why")
def why(visit: Administrator, target: api.Name = "", user: api.Name = "") -> Response:
    findings = None
    with mistakes() as problems:
        findings = api.why(visit, target, user) if target.strip() else None
    return _page(visit, "why", problems, target=target, user=user, findings=findings)


def _suppressions(
    visit: Visit, problems: list[str], posted: dict[str, str], done: Suppressed | None = None
) -> Response:
    entries, sources = api.list_suppressions(visit), sources_of(visit.workspace.settings, None)
    return _page(visit, "suppressions", problems, entries=entries, sources=sources, posted=posted, done=done)


@router.get("/suppressions")
def suppressions(visit: Administrator, target: str = "", source: str = "") -> Response:
    return _suppressions(visit, [], {"target": target, "source": source})


@router.post("/suppressions")
def suppress(visit: Administrator, posted: Form) -> Response:
    new = api.NewSuppression(posted.get("target", ""), posted.get("source", ""), "purge" in posted)
    with mistakes() as problems:
        if "reach" not in posted and (below := pages_below(own_view(visit), new.target, new.source)):
            return _page(visit, "suppressing", [], new=new, below=below)
        if posted.get("reach") == "page":
            new.target, new.source = as_stored(visit.workspace.settings, new.target, new.source)
            new.target = page_alone(new.target)
        return _suppressions(visit, [], {}, api.suppress(visit, new))
    return _suppressions(visit, problems, posted)


@router.get("/queries")
def queries(
    visit: Administrator, show: Literal["top", "without_results", "unclicked"] = "top", days: api.Days = 30
) -> Response:
    counts, settings = getattr(api.queries(visit, days), show), administration_settings(visit.workspace.settings)
    return _page(visit, "queries", [], counts=counts, show=show, days=min(days, settings.log_days), settings=settings)


def _curation(visit: Visit, problems: list[str], terms: str = "", word: str = "") -> Response:
    return _page(
        visit,
        "curation",
        problems,
        synonyms=api.list_synonyms(visit),
        bets=api.list_best_bets(visit),
        terms=terms,
        word=word,
    )


@router.get("/curation")
def curation(visit: Administrator, word: str = "") -> Response:
    return _curation(visit, [], word=word)


@router.post("/synonyms")
def add_synonyms(visit: Administrator, posted: Form) -> Response:
    with mistakes() as problems:
        api.add_synonyms(visit, api.Synonyms([posted.get("word", ""), *posted.get("terms", "").split(",")]))
        return visit.redirect(visit.url("/admin/curation"))
    return _curation(visit, problems, posted.get("terms", ""), posted.get("word", ""))


def _choices(visit: Visit, query: str, other_words: str) -> tuple[list[str], list[Hit]]:
    """The documents that can be pinned or judged for a query."""
    hits = []
    with mistakes() as problems:
        hits = own_view(visit).search(other_words or query).hits if query.strip() else []
    return problems, [each for each in hits if each.fetched]


@router.get("/best-bet")
def choose_best_bet(visit: Administrator, q: str = "", find: str = "") -> Response:
    problems, hits = _choices(visit, q, find)
    return _page(visit, "best_bet", problems, q=q, find=find, hits=hits)


@router.post("/best-bet")
def add_best_bet(visit: Administrator, q: str, source: str, id: str) -> Response:
    api.add_best_bet(visit, api.BestBet(q, source, id))
    return visit.redirect(visit.url("/admin/curation"))


@router.post("/delete/{kind}")
def delete(visit: Administrator, kind: Literal["suppression", "synonyms", "best-bet"], key: str) -> Response:
    {"suppression": api.lift, "synonyms": api.delete_synonyms, "best-bet": api.delete_best_bet}[kind](visit, key)
    return visit.redirect(visit.url("/admin/suppressions" if kind == "suppression" else "/admin/curation"))


@router.get("/judge")
def judging(visit: Administrator, q: str = "", find: str = "") -> Response:
    problems, hits = _choices(visit, q, find)
    given = {(each.source, each.id): each.grade for each in api.list_judgments(visit) if each.query == normalised(q)}
    return _page(visit, "judge", problems, q=q, find=find, hits=hits, given=given, grades=GRADES)


@router.post("/judge")
def judge(visit: Administrator, q: str, posted: Form) -> Response:
    grades = {str(grade): grade for grade in GRADES}
    given = [
        Judgment(
            q, posted.get(f"source.{place}", ""), posted[f"id.{place}"], grades.get(posted.get(f"grade.{place}", ""))
        )
        for place in ticked(posted, "id.")
    ]
    api.judge(visit, given)
    return visit.redirect(visit.url("/admin/quality"))


def _quality(visit: Visit, problems: list[str], clicks: bool, **outcome: object) -> Response:
    from findry.evaluation.tuning import is_tuned

    judged = grades_by_query(visit.workspace, view := own_view(visit), clicks=clicks)
    values = {"evaluation": None, "earlier": None, "tuned": None, "undone": False, "is_tuned": is_tuned(view)} | outcome
    return _page(visit, "quality", problems, judged=judged, clicks=clicks, **values)


@router.get("/quality")
def quality(visit: Administrator, clicks: bool = False, evaluate: bool = False) -> Response:
    evaluation = None
    with mistakes() as problems:
        evaluation = api.evaluate(visit, clicks) if evaluate else None
    return _quality(visit, problems, clicks, evaluation=evaluation)


@router.post("/quality")
def tune(visit: Administrator, clicks: bool = False, undo: bool = False) -> Response:
    with mistakes() as problems:
        if not undo:
            # Both are real searches, so that the figures are those that Evaluate gives.
            before, tuned = api.evaluate(visit, clicks), api.tune(visit, clicks)
            if not tuned.adopted:
                return _quality(visit, [], clicks, tuned=tuned, evaluation=before)
            earlier = {each.query: each.rank for each in before.queries}
            return _quality(visit, [], clicks, tuned=tuned, evaluation=api.evaluate(visit, clicks), earlier=earlier)
        try:
            api.undo_tuning(visit)
        except HTTPException as error:
            raise UsageError(error.detail) from None
    return _quality(visit, problems, clicks, undone=not problems)
