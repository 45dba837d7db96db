from kernelindex.accounts.models import ApiKey, SetupLink, User
from kernelindex.jobs.models import Job
from kernelindex.writes import SiteState
