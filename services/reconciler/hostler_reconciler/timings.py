"""How soon the reconciler looks at what, in seconds. A short budget stretches most of these."""

from hostler_shared.backoff import Backoff
from hostler_shared.clock import HOUR, MINUTE

# A run. Each look at one with a job in progress costs a call, since the job's steps keep changing.
NEW_RUN = 8.0  # its first jobs are announced within seconds of each other
AFTER_JOB = 25.0  # jobs that needed it are queued now; the wait lets one look cover several
FIRST_STAGE = 10.0  # a job that is queued later than this after its run's first needed another
ACTIVE_RUN = 90.0  # for when the hint was lost too
SUSPECT_RUN = 20.0  # it has no live job on record, or the last look at it found a missed event
IDLE_RUN = 10 * MINUTE  # it has been waiting for hours: for approval, or for ever
IDLE_RUN_AFTER = 6 * HOUR
SUSPECT_FOR = 10 * MINUTE
RUN_STATUS = 2 * MINUTE  # before asking after a run that its repository's listing does not show
RUN_MEMORY = HOUR  # of an ended run, which a stale listing may still call active
RUN_GONE = 3 * MINUTE  # of nothing but 404s, before a run counts as deleted
IN_FLIGHT = 4.0  # a change this recent is probably on its way by webhook

# A repository's latest runs. A look that finds no change is free, but for one after each token.
SUSPECT_REPOSITORY = 15.0  # it has lately had a run of which no webhook told
BUSY_REPOSITORY = 35.0
QUIET_REPOSITORY = 90.0  # With one retry, a failure is a concern within two minutes.
BUSY_FOR = HOUR
PER_QUIET_REPOSITORY = 0.5  # with hundreds, this pace decides instead

# Its older runs, in case one is run again. A token's ETags rarely last until the next look.
OLD_RUNS = 90.0
PER_OLD_RUNS = 4.0  # for each repository, as above
OLD_RUNS_FACTORS = {"queued": 1, "in_progress": 3, "waiting": 3}  # a re-run begins as queued

DISCOVERY = 2 * MINUTE
HOOKS = 15 * MINUTE  # between attempts to find a delivery log that can be read
DELIVERIES = 30.0
DELIVERY_AGE = 10 * MINUTE  # rows can lag by minutes; polling has found anything older

# The scaler's record.
RECORD_BUSY = 15.0
RECORD_QUIET = 30.0
RECORD_OVERLAP = 10.0  # for slow commits, and clocks that differ
RECORD_WHOLE = 15 * MINUTE

# Between polls of a run that answers 404, which is no failure.
MISSING_RUN = Backoff(5.0, 2 * MINUTE)
# A poll that met a rate limit waits this much longer than asked, so that other calls go first.
GIVE_WAY = 10.0

HEALTH_CHECK = 10.0  # Between checks of the broker, the clock and the repositories' names.
CLOCK_TOLERANCE = 2 * MINUTE  # AWS refuses calls from a clock that is five minutes out.

TICK = 2.0  # looks that fall due within this of each other start together

# A standby takes over when the lead expires, so a killed replica's work lies still this long.
LEAD = 18.0
LEAD_RENEWAL = 6.0
