"""Takes in a member's request to create, claim, join or change a project."""

from typing import Annotated

from pydantic import AfterValidator, Field

from attestations.drafts import Markdown, Title, WebLink
from attestations.forms import DraftForm, text_field
from attestations.models import Case, ProjectRequest
from attestations.moderation.steps import case_by_id
from attestations.submissions.case_kind import UNDECIDED
from attestations.texts.filing import fingerprint_of, write_text
from attestations.vocabulary import Action, Kind
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, require
from kernelindex.writes import exclusive_write
from runs.manifests.fields import slugify
from runs.manifests.licences import normalise_spdx
from runs.refusals import Forbidden, InvalidFields
from runs.replies.base import ApiInput
from runs.site.models import Project, Source
from runs.site.projects.editing import project_errors
from runs.text.cleaning import clean_line

MAX_SLUG_LENGTH = 60


def _slug(text: str) -> str:
    if not 0 < len(text) <= MAX_SLUG_LENGTH or slugify(text) != text:
        raise ValueError(
            f"Use up to {MAX_SLUG_LENGTH} lower-case letters and digits, with single hyphens between them."
        )
    return text


def _repository(link: str) -> str:
    if not 0 < len(link) <= 500 or set(link) & set("?#"):
        raise ValueError("Give its address, such as https://github.com/OWNER/NAME.")
    return link


class ProjectDraft(ApiInput):
    slug: Annotated[str, AfterValidator(_slug)] = Field(description="A source's or a project's claims that one.")
    name: Title
    repository: Annotated[WebLink, AfterValidator(_repository)]
    license: Annotated[str, AfterValidator(lambda text: normalise_spdx(clean_line(text, 100)))]
    evidence: Markdown = Field(description="How a moderator can tell that you maintain it. Only moderators read it.")
    evidence_url: WebLink = ""


class ProjectForm(DraftForm):
    schema = ProjectDraft

    slug = text_field(
        "Short name", "For its address, and for --project. That of a source or project here claims it.", required=True
    )
    name = text_field("Name", required=True)
    repository = text_field("Repository", "Its revisions link to their commits there.", required=True, inputmode="url")
    license = text_field(
        "Licence", "Of the figures that it sends, as SPDX names it: CC-BY-4.0, MIT, Apache-2.0.", required=True
    )
    evidence = text_field(
        "How can a moderator tell that you maintain it?", "Only moderators read this.", rows=4, required=True
    )
    evidence_url = text_field(
        "Evidence link", "Such as an issue or a commit there that names your account here.", inputmode="url"
    )


def _waiting_request(member: User, slug: str) -> ProjectRequest | None:
    return ProjectRequest.objects.filter(
        slug=slug, case__state__in=UNDECIDED, case__contributions__author=member
    ).first()


def initial_request_data(member: User, slug: str) -> dict[str, str]:
    """Return the form's initial data: the member's waiting request, or the public project or source of that slug."""
    if (waiting := _waiting_request(member, slug)) and (text := waiting.case.lead.latest):
        return waiting.record() | {"evidence": text.body, "evidence_url": text.evidence_url}
    project = Project.objects.public().filter(slug=slug).first()
    source = project.source if project else Source.objects.filter(slug=slug, may_redistribute=True).first()
    if source:
        return {"slug": slug, "name": source.name, "repository": source.url, "license": source.licence_label or ""}
    return {"slug": slug}


@exclusive_write()
def request_project(member: User, draft: ProjectDraft) -> Case:
    """File the request and return its case. It replaces the member's waiting request for the same project, if any."""
    require(reload_user(member), Permission.CONTRIBUTE)
    if faults := project_errors(draft.slug, draft.license):
        raise InvalidFields(faults)
    request = _waiting_request(member, draft.slug) or ProjectRequest(case=Case.objects.create(kind=Kind.PROJECT))
    case = case_by_id(request.case_id)
    if not (case.state and case.lead.latest and case.lead.latest.fingerprint == fingerprint_of(draft)):
        request.slug = draft.slug
        request.name = draft.name
        request.repository = draft.repository
        request.licence = draft.license
        request.save()
        text = {"body": draft.evidence, "evidence_url": draft.evidence_url}
        write_text(case, Action.EDIT if case.state else Action.FILE, member, draft, text)
    return case_by_id(case.pk)


def require_maintainer(project: Project, user: User) -> None:
    if not project.maintainers.filter(user=user).exists():
        raise Forbidden(f"You do not maintain the project {project.slug}.", code="not_maintainer")
