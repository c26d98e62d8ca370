"""Every duration that the pool goes by, in seconds, apart from those in the config."""

from hostler_shared.backoff import Backoff
from hostler_shared.clock import DAY, HOUR, MINUTE
from hostler_shared.failures import Cause, failure_of

# EC2 may deny a new id, or show an old state, for up to five minutes.
CONSISTENCY = 5 * MINUTE
# It is usually a second or two. This is enough where being wrong costs a machine and not a job.
USUAL_LAG = 30.0
SURELY_BOOTING = 20.0  # after a launch
NEW_ID = 5.0  # well within a boot, so it costs no job anything

# Deadlines of passing states.
LAUNCH = 5 * MINUTE  # a launch of unknown outcome is repeated this long, then looked for
START = 2 * MINUTE
STOP = 5 * MINUTE
RESET = 10 * MINUTE  # AWS publishes no figure
RESET_ABANDONED = 15 * MINUTE  # a task may yet attach a new root, which must not be left behind
DETACH = 15 * MINUTE  # a warm volume comes free when its instance has finished shutting down
HANDOVER = HOUR  # configs go out at 3 a second, so this covers a burst of 10,000
DELIVERY = 35.0  # SSM gives up delivering a command after 30 s, and it is then sent again.
PROBE = MINUTE  # How long a command that only asks or tells something may run.
READY_COMMAND = 5 * MINUTE  # A wait for the agent is sent anew this often, whatever SSM says.
ORDERS = 45.0  # Nearly every runner has started by then, unless its agent has not seen its tags.
LAST_WORD = 2 * MINUTE  # For a machine past max_job_time to say that its job is younger.
LONGEST_WITNESS = 6 * HOUR  # Otherwise daily restarts would keep a frozen machine for good.
CANCELLED_SILENCE = 5 * MINUTE  # GitHub gives a cancelled job this long to clean up.
SILENT = MINUTE  # A machine that has not answered for this long is a concern.
JOB_GRACE = 2 * MINUTE  # on top of max_job_time, for the job's start to be reported

# How often to look.
SOON = 2.0
POLL = 10.0
SLOW_POLL = MINUTE
USUAL_STOP = 35.0
LONGEST_UNWATCHED = 3 * MINUTE  # a machine that is preparing; it may have failed early
SURVEY = MINUTE
SURVEY_PER_INSTANCE = 0.02  # a listing of 10,000 instances takes seconds of CPU
IMAGE_LOOKUP = 15 * MINUTE
HOUSEKEEPING = 10 * MINUTE

# Capacity.
_CAPACITY = failure_of(Cause.STOCKOUT).backoff
AVOID = _CAPACITY.longest_seconds  # an offering that was refused, while there are others
RETRY_LAST_OFFERING = _CAPACITY.first_seconds  # when there are none
RESET_PREFERRED_BY = 10.0  # a machine that is already paid for wins a close race
LAUNCH_GAP = 0.25  # After each launch call, so that a burst gathers into a few of them.
FIRST_BACKOFF = failure_of(Cause.BOOT_FAILURE).backoff.first_seconds
LONGEST_BACKOFF = failure_of(Cause.BOOT_FAILURE).backoff.longest_seconds
# An offering whose machines fail while others work. Each trial of it may delay a job.
OFFERING_REST = Backoff(MINUTE, 15 * MINUTE)
FAILURE_NEWS = 12 * MINUTE  # A failure is shown this long: longer than any pool's back-off.
WARY = DAY  # after a failed boot, boots are confirmed before a config is spent on them
SAMPLE_LIFE = DAY  # so that a source that was slow once is tried again
OLD_NEWS = 2.0  # samples and successes closer than this would only contend for the pool's row
