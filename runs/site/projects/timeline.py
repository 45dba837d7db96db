"""Judges a revision against its main branch on its machine, for pages, alerts and `submit` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from runs.replies.differences import ChangedWork, SuiteDifference
from runs.replies.listings import RunSummary
from runs.replies.values import Caution
from runs.scoring.differences import SuiteFigure, changed_work, difference
from runs.site.batches import batches
from runs.site.catalog.summaries import ROWS, Listing
from runs.site.models import Baseline, ChangePoint, ProjectRevision
from runs.site.projects.baselines import Level
from runs.site.projects.stored_figures import StoredFigures, with_steps

HISTORY = 16  # how many earlier revisions the noise is learnt from

Levels = dict[str, Level]  # by a series' work key
Suite = Mapping[str, SuiteFigure]


class Verdict(NamedTuple):
    difference: SuiteDifference
    before: Levels
    after: Levels  # only of the stored runs of a main branch


class Timeline:
    """One project's revisions on one machine. It caches what it reads, so use it for one request or write only."""

    def __init__(self, source_id: int, machine: str) -> None:
        self.stored = StoredFigures(source_id, machine)

    def judge(self, new: ProjectRevision, unpublished: Suite | None = None) -> Verdict:
        """Judge a revision, with any `unpublished` figures added, against the baselines that its main branch left."""
        earlier = self._earlier(new)
        levels = levels_after(earlier[0]) if earlier else {}
        figures, points = self.stored.at(new)
        after = figures | dict(unpublished or {})
        # A run that is held or retracted has been sent, so its series is not missing.
        sent = self.stored.sent_at(new)
        expected = {
            work: one for work, one in levels.items() if work in after or (one.is_expected and work not in sent)
        }
        steps = self.stored.steps(earlier)
        before = self.stored.of_runs({work: level.current.run_id for work, level in expected.items()}, steps)
        found = difference(before, after)
        found.allows_missing = new.allows_missing
        found.is_accepted = bool(new.accepted_at) and _is_no_worse(self.stored.as_accepted(new, steps), after, found)
        found.failed = [one for one in found.failed if levels[one.series].is_expected]
        if not new.is_main:
            return Verdict(found, levels, {})

        accepted = {work: level.accepted.run_id for work, level in expected.items() if level.slow and work in after}
        baselines = self.stored.of_runs(accepted, steps)
        standing = self._still_slower(levels, before, baselines, after, found)
        found.still_slower = sorted(standing.values(), key=lambda one: -one.ratio)
        if found.is_accepted:
            gone = {
                work: Level(one.group_id, one.slow or one.baseline, is_expected=False) for work, one in levels.items()
            }
            return Verdict(found, levels, gone | {work: Level(group, (at,)) for work, (group, at) in points.items()})

        moved = dict(levels)
        slower, faster = {one.series: one for one in found.slower}, {one.series for one in found.faster}
        for work, (group_id, point) in points.items():
            if (level := levels.get(work)) is None or level.group_id != group_id:
                moved[work] = Level(group_id, (point,))
            elif work in slower:
                moved[work] = level.after_slowdown(point, new.name, slower[work].confidence)
            elif work in standing:
                moved[work] = level.staying_slow(point, has_moved=work in faster)
            elif work in faster and not level.slow:
                moved[work] = level.after_speedup(point)
            else:
                moved[work] = level.after_no_change(point)
        moved |= {one.series: replace(levels[one.series], is_expected=False) for one in found.missing}
        moved |= {one.series: replace(levels[one.series], is_broken=True) for one in found.broken}
        return Verdict(found, levels, moved)

    def compare(self, old: ProjectRevision, new: ProjectRevision) -> SuiteDifference:
        """Return how one revision's figures differ from another's, with the noise of the history before `new`."""
        steps = self.stored.steps(self._earlier(new))
        before = with_steps(self.stored.at(old)[0], steps)
        return difference(before, self.stored.at(new)[0])

    def _earlier(self, new: ProjectRevision) -> list[int]:
        """Return the ids of main's last revisions before this one, or before its branch left, latest first."""
        main = new.on_its_machine.main().standing().newest_first()
        earlier = main.before(new.dated_at, new.pk) if new.is_main else main.filter(dated_at__lte=new.branched_at)
        return list(earlier.values_list("pk", flat=True)[:HISTORY])

    def _still_slower(
        self, levels: Levels, before: Suite, baselines: Suite, after: Suite, found: SuiteDifference
    ) -> dict[str, ChangedWork]:
        """Return the earlier slowdowns that stand: still significant, or not yet half mended."""
        if not baselines:
            return {}
        significant = {one.series for one in difference({**before, **baselines}, after).slower}
        newly, standing = {one.series for one in found.slower}, {}
        for work, was in baselines.items():
            level, now = levels[work], after[work]
            if work in newly or not now.is_comparable_with(was):
                continue
            if work in significant or level.is_nearer_slow(now.cost):
                standing[work] = changed_work(work, was, now, level.confidence, since=level.slow_since)
        return standing


def _is_no_worse(accepted: Suite, now: Suite, found: SuiteDifference) -> bool:
    """Return whether a revision's figures are, within noise, those that a maintainer saw and accepted."""
    since = difference(accepted, now)
    has_unseen = any(one.series not in accepted or not accepted[one.series].ends for one in found.slower)
    return not (since.slower or since.failed or since.other_setup or has_unseen)


def levels_after(revision_id: int) -> Levels:
    stored = Baseline.objects.filter(revision=revision_id).values_list("levels", flat=True).first() or {}
    return {work: Level.of(level) for work, level in stored.items()}


def with_cautions(found: SuiteDifference) -> SuiteDifference:
    """Set the cautions on each slowdown and speedup, and return the difference. Call this before showing it."""
    for changed in batches([*found.slower, *found.still_slower, *found.faster], 200):
        for one, cautions in zip(changed, cautions_of_changes(changed), strict=True):
            one.cautions = cautions
    return found


def cautions_of_changes(changes: Sequence[ChangedWork | ChangePoint]) -> list[list[Caution]]:
    """Return, for each change, the distinct cautions of its old and new runs."""
    pairs = [[pk for pk in (one.old_run_id, one.new_run_id) if pk] for one in changes]
    rows = ROWS.filter(uuid__in=[pk for pair in pairs for pk in pair])
    cautions = {run.id: run.cautions for run in Listing(row.group_id for row in rows).runs(RunSummary, rows)}
    return [list({str(one): one for pk in pair for one in cautions.get(pk, ())}.values()) for pair in pairs]
