"""Cases, what people contributed in them, and the log of decisions."""

from attestations.models.cases import Case
from attestations.models.decisions import Decision
from attestations.models.projects import Follow, ProjectRequest
from attestations.models.sets import PreviewedRun, SetPreview, SetProposal
from attestations.models.submissions import Change, MemberSource, Submission, Upload
from attestations.models.texts import Contribution, ContributionText, Message
