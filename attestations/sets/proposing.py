"""Takes in a member's set, or their change to one that is waiting."""

from uuid import UUID

from django.db.models import Q

from attestations.models import Case, SetProposal, Submission
from attestations.moderation.steps import case_by_id, no_such_case, take_step, transition_for
from attestations.sets.contents import entries_in, manifest_of
from attestations.sets.drafts import MAX_RUNS, SetDraft
from attestations.sets.entries import keepable
from attestations.sets.previews import queue_preview
from attestations.submissions.case_kind import UNDECIDED
from attestations.texts.filing import fingerprint_of, write_text
from attestations.vocabulary import Action, Kind, State
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.writes import exclusive_write
from runs.refusals import Conflict, InvalidFields, NotFound, Refusal
from runs.site.batches import batches
from runs.site.models import ResultSet, Run
from runs.site.sets.collected import CollectedRun, collect_by_digest
from runs.site.sets.publishing import free_slug, is_unchanged, new_set
from runs.site.surveys.stored_runs import stored_run

MAX_NEW_TIMINGS = 100  # from surveys; storing each one takes a tenth of a second under the write lock


def own_proposal(owner: User, case_id: int) -> SetProposal:
    if found := SetProposal.objects.filter(case=case_id, case__contributions__author=owner).first():
        return found
    raise no_such_case()


def own_set(owner: User, slug: str) -> ResultSet:
    if found := owner.result_sets.filter(slug=slug, versions__isnull=False).first():
        return found
    raise NotFound("You have no published set of this name.")


def own_uploads(owner: User) -> list[Submission]:
    """Return the owner's submissions that a set can be made from, newest first."""
    return list(owner.submissions.standing().filter(is_retraction=False, case__isnull=False).order_by("-pk"))


@exclusive_write()
def propose(owner: User, draft: SetDraft, case_id: int | None = None, version: int | None = None) -> SetProposal:
    """File a set for review. With `case_id`, edit that one: `version` is then the case's when the edit began."""
    require(reload_user(owner), Permission.CONTRIBUTE)
    is_edit = case_id is not None
    sent = SetProposal.objects.filter(
        case__contributions__author=owner, case__contributions__latest__fingerprint=fingerprint_of(draft)
    )
    is_live = (
        Q(case__is_open=True)
        | Q(case__state=State.APPROVED, version__is_newest=True)
        | Q(case__state=State.APPROVED, version=None)
    )
    if repeated := sent.filter(is_live, **({"case": case_id} if is_edit else {})).first():
        return repeated  # a double click, or a retried request
    proposal = _edited(owner, case_id or 0, version, draft) if is_edit else _new(owner, draft)
    uploads = _cases_of(owner, draft.uploads)
    proposal.details, proposal.runs = draft.details, _digests_of(draft.runs)
    proposal.kept, proposal.is_blind = _kept(proposal.result_set, draft.keep), draft.blind
    proposal.systems = [one.model_dump() for one in draft.systems]
    proposal.save()
    proposal.uploads.set(uploads)
    listed = collect_by_digest(proposal.runs)
    _check_entries(proposal, listed)
    manifest = manifest_of(proposal, listed)
    if not 0 < len(manifest.spec.runs) <= MAX_RUNS:
        raise InvalidFields(
            {"runs": f"A set has from 1 to {MAX_RUNS:,} runs, and this has {len(manifest.spec.runs):,}."}
        )
    if is_unchanged(proposal.result_set, manifest):
        raise Refusal("This would change nothing: the newest version says the same.")
    write_text(
        proposal.case, Action.EDIT if is_edit else Action.FILE, owner, draft, {"body": draft.description or draft.title}
    )
    for upload in uploads:
        if upload.state in UNDECIDED:  # a new version of its case, so that whoever approves it has seen this set
            take_step(upload, transition_for(upload, Action.RECHECK), None)
    queue_preview(proposal)
    return proposal


def _kept(result_set: ResultSet, ids: list[str]) -> list[str]:
    last = result_set.versions.last() if ids else None
    known = keepable(last) if last else {}
    if unknown := [one for one in ids if one not in known]:
        raise InvalidFields({"keep": f"The set’s last version has no entry {unknown[0]}."})
    return ids


def _check_entries(proposal: SetProposal, listed: list[CollectedRun]) -> None:
    for one in entries_in(proposal, listed)[0]:
        if repeated := one.repeated:
            said = f"{one.name} has two runs of level {one.setup.level}’s problem {repeated[0]}, and an entry has one."
            raise InvalidFields({"runs": f"{said} Take one out, or give each evaluation as an upload of its own."})


def _new(owner: User, draft: SetDraft) -> SetProposal:
    result_set = own_set(owner, draft.version_of) if draft.version_of else new_set(draft.title, owner)
    if waiting := result_set.proposals.filter(case__state__in=UNDECIDED).first():
        raise Conflict(
            f"Its next version is waiting already, as case {waiting.case_id}. Edit that one.", code="another_case_open"
        )
    return SetProposal(case=Case.objects.create(kind=Kind.SET), result_set=result_set)


def _edited(owner: User, case_id: int, version: int | None, draft: SetDraft) -> SetProposal:
    """Return the proposal to edit, or raise a Refusal. An unpublished set's slug follows its new title."""
    proposal = own_proposal(owner, case_id)
    proposal.case = case = case_by_id(case_id)
    transition_for(case, Action.EDIT)
    if version is not None and case.decisions.filter(action=Action.EDIT, version__gt=version).exists():
        message = "You changed this set elsewhere after you began this edit, so nothing was saved yet."
        raise Conflict(message + " Send it again to replace that change.", code="version_conflict")
    if draft.title != proposal.details["title"] and not proposal.result_set.versions.exists():
        proposal.result_set.slug = free_slug(draft.title, proposal.result_set.slug)
        proposal.result_set.save()
    return proposal


def _cases_of(owner: User, ids: list[UUID]) -> list[Case]:
    usable = {upload.uuid: upload.case_id for upload in own_uploads(owner)} if ids else {}
    if unknown := [one for one in ids if one not in usable]:
        raise InvalidFields(
            {"uploads": f"{unknown[0]} is not an upload of yours that is published or waiting for review."}
        )
    return [case_by_id(case_id) for case_id in dict.fromkeys(usable[one] for one in ids) if case_id]


def _digests_of(references: list[str]) -> list[str]:
    """Resolve run ids and digests to distinct digests, storing any survey timing that is not a run yet."""
    found = {}
    for some in batches(set(references)):
        named = Q(digest__in=some) | Q(uuid__in=[one for one in some if not one.startswith("sha256:")])
        for uuid, digest in Run.objects.public().filter(named).values_list("uuid", "digest"):
            found[str(uuid)] = found[digest] = digest
    others = [one for one in dict.fromkeys(references) if one not in found]
    if len(others) > MAX_NEW_TIMINGS:
        limit = f"A version can add at most {MAX_NEW_TIMINGS} timings of surveys."
        raise InvalidFields(
            {"runs": f"{len(others):,} of these are not public runs here, such as {others[0]}. {limit}"}
        )
    for one in others:
        try:
            found[one] = stored_run(one if one.startswith("sha256:") else UUID(one)).digest
        except Refusal as refusal:
            raise InvalidFields({"runs": f"{one}: {refusal.message}"}) from None
    return list(dict.fromkeys(found[one] for one in references))
