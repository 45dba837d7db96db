"""Following topics, and sending each follower one digest mail of their news."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby
from operator import attrgetter

from django.conf import settings
from django.core import signing
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from attestations.models import Case, Decision, Follow
from attestations.vocabulary import Action, Kind
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import needs_verification
from kernelindex.jobs.mail import queue_mail
from kernelindex.jobs.models import Job, JobState
from kernelindex.jobs.tasks import keep_lease, queue_job
from kernelindex.writes import exclusive_write
from runs.refusals import Forbidden, LimitReached, NotFound, Withdrawn
from runs.site.news.topics import TOPICS, News, Topic, news_of

MAX_FOLLOWS = 200
BETWEEN_DIGESTS = timedelta(days=1)  # but a slowdown, or a dispute of a project's run, does not wait
ITEMS_SHOWN = 10  # of each kind, for each thing that is followed
_SALT = "unsubscribe"


def topic_of(kind: str, name: str) -> Topic:
    if kind not in TOPICS:
        raise NotFound(f"What can be followed is one of: {', '.join(TOPICS)}.")
    return TOPICS[kind](name)


@exclusive_write()
def follow(member: User, kind: str, name: str, site: str) -> None:
    name = topic_of(kind, name).name
    if needs_verification(reload_user(member)):
        raise Forbidden("Verify your e-mail address first: follow the link we sent.", code="email_not_verified")
    if member.follows.exclude(kind=kind, name=name).count() >= MAX_FOLLOWS:
        raise LimitReached(f"You follow {MAX_FOLLOWS} things. Unfollow one first.")
    member.follows.get_or_create(kind=kind, name=name, defaults={"site": site})


def follow_own_project(case: Case, decision: Decision, site_address: str, **signal: object) -> None:
    """Make a member follow a project when their request to maintain it is approved. Receives `case_decided`."""
    if case.kind == Kind.PROJECT and decision.action == Action.APPROVE and (member := case.lead.author):
        member.follows.get_or_create(kind="project", name=case.project_request.slug, defaults={"site": site_address})


def subscriber(token: str) -> User:
    """Return the user whom an unsubscribe token was signed for, or raise NotFound."""
    with suppress(signing.BadSignature, User.DoesNotExist):
        return User.objects.get(pk=signing.Signer(salt=_SALT).unsign(token))
    raise NotFound("This link is cut short, or its account is deleted. You can also unfollow from your account.")


def queue_digests(delay: timedelta | None = None) -> None:
    """Queue the digest job, unless nobody follows anything or a waiting job is due soon enough."""
    in_time = Job.objects.filter(
        kind="digests", state=JobState.WAITING, due_at__lte=timezone.now() + (delay or timedelta())
    )
    if Follow.objects.exists() and not in_time.exists():
        queue_job("digests", {}, delay=delay)


def send_digests() -> None:
    """Mail each member whose news is due or urgent, and queue the job again for those who have to wait."""
    with exclusive_write():  # news is dated under this lock, so none from before now is still to commit
        now = timezone.now()

    @cache
    def news_for(kind: str, name: str, since: datetime) -> tuple[str, list[News]]:
        with suppress(NotFound, Withdrawn):
            topic = topic_of(kind, name)
            return topic.title, news_of(topic, ITEMS_SHOWN, (since, now))
        return "", []

    waits = []
    for member, own in groupby(Follow.objects.select_related("user").order_by("user", "pk"), attrgetter("user")):
        keep_lease()
        found = [(one, *news_for(one.kind, one.name, one.told_until)) for one in own]
        kinds = {(one.kind, item.kind) for one, _, items in found for item in items}
        is_urgent = ("project", "dispute") in kinds or any(kind == "slowdown" for _, kind in kinds)
        due = max((one.mailed_at + BETWEEN_DIGESTS for one, *_ in found if one.mailed_at), default=now)
        if kinds and (is_urgent or due <= now):
            _send(member, found, now)
        elif kinds:
            waits.append(due - now)
    if waits:
        queue_digests(min(waits))


@exclusive_write()
def _send(member: User, found: Sequence[tuple[Follow, str, list[News]]], now: datetime) -> None:
    """Queue one member's digest, and record that they have been told the news up to `now`."""
    follows = member.follows.filter(pk__in=[one.pk for one, *_ in found])
    if list(follows.values_list("told_until", flat=True)) != [one.told_until for one, *_ in found]:
        queue_digests()  # they have unfollowed meanwhile, or another worker has told them some of it
        return
    follows.update(told_until=now, mailed_at=now)
    told: dict[str, News] = {}
    sections = []
    for one, title, items in found:
        if new := [told.setdefault(item.id, item) for item in items if item.id not in told]:
            is_cut = max(Counter(item.kind for item in items).values()) == ITEMS_SHOWN
            sections.append(
                {"title": title, "news": new, "feed": is_cut and reverse(f"{one.kind}_news", args=[one.name])}
            )
    first = min(told.values(), key=lambda item: (item.kind != "slowdown", item.kind != "dispute"))
    site = settings.SITE_URL or found[-1][0].site
    leave = site + reverse("unsubscribe", args=[signing.Signer(salt=_SALT).sign(str(member.pk))])
    body = render_to_string(
        "attestations/follows/digest_mail.txt", {"sections": sections, "site": site, "leave": leave}
    )
    more = f", and {len(told) - 1} more" if len(told) > 1 else ""
    queue_mail(member.email, f"[KernelIndex] {first.title}{more}", body, member, unsubscribe=leave)
