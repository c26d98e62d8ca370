"""Every duration that the scaler goes by, in seconds, apart from those in the config."""

from hostler_shared.backoff import Backoff
from hostler_shared.clock import HOUR, MINUTE
from hostler_shared.job_order import REQUEUE_SECONDS

# Runners. Most take a job, and say so by webhook, before they cost a single call to GitHub.
FIRST_CHECK = MINUTE
STARTING_CHECK = 30.0
IDLE_CHECK = 15 * MINUTE  # sooner if a job stays queued beside it
BUSY_CHECK = 15 * MINUTE
LEASE_CHECK = 15.0  # in case a lease event is lost
LONGEST_LEASE_CHECK = 5 * MINUTE
REFUSED_REGISTRATION = MINUTE
BLOCKED = MINUTE  # Of failed registrations. After it a scope keeps one runner, and no machine.
UNKNOWN_POOL = 5 * MINUTE  # another service may not have read the new config yet
HANDOVER_PAUSES = (1.0, 2.0, 4.0, 8.0, 8.0)  # the config exists only in memory meanwhile
LISTING_LIFE = 15.0
DISPLACEMENT = MINUTE  # for an idle runner's machine to make room

# Jobs.
PATIENCE = 45.0  # an idle runner takes a job in a second or two; longer is suspect
RAMP_WINDOW = 5 * MINUTE  # held jobs that start within it earn their run more runners
REST_LAG = 30.0  # the API can trail a webhook by 20 s
REQUEUE = REQUEUE_SECONDS
MISSING = 10 * MINUTE  # of 404s, before a job is taken to have been deleted
HELD_CHECK = 5 * MINUTE
JOB_CHECK = HOUR  # the last net, under webhooks and the reconciler
LOOKUP = 10.0  # a replacement waits this long at most for GitHub to say what became of a job
LOOKUP_LIFE = 5.0  # one answer serves all the jobs of a run
PASSED_OVER_PAUSE = 15.0
LONGEST_PASSED_OVER_PAUSE = 5 * MINUTE
PASSED_OVER = Backoff(2 * PASSED_OVER_PAUSE, LONGEST_PASSED_OVER_PAUSE)
# A job that was closed by inference is asked after again: often at first, then at JOB_CHECK.
SECOND_THOUGHTS = 2 * HOUR
LONGEST_QUEUE = 24 * HOUR  # GitHub ends a job that has been queued this long.
INTERRUPTION_NEWS = 3 * MINUTE  # EC2 may name the cause after GitHub has failed the job
FAIL_FAST = MINUTE  # for a failed job to take the rest of its matrix down
RUN_END_CHECK = MINUTE

HOUSEKEEPING = 10 * MINUTE
FORGOTTEN_JOB = 36 * 24 * HOUR  # GitHub ends every run within 35 days
