"""How GitHub behaves when nothing is wrong, wherever that varies or is undocumented."""

from dataclasses import dataclass
from typing import Literal

from hostler_shared.clock import MINUTE, NEVER


@dataclass(slots=True)
class Settings:
    # Limits
    hourly_limit: int = 5_000  # for each installation, App or personal token
    points_per_minute: int = 900  # for each endpoint; a write costs 5, so 180 registrations
    concurrent_calls: int = 100
    limit_status: Literal[403, 429] = 403
    sends_retry_after: bool = True
    # The bucket that a registration's headers name. It spends `core` either way.
    registration_bucket: Literal["core", "actions_runner_registration"] = "core"
    # Whether registrations count as creating content, of which 80 a minute are allowed, and 500
    # an hour.
    registrations_are_content: bool = False

    # Runners
    config_bytes: int = 4_200
    config_valid_seconds: float = 5 * MINUTE  # until its runner connects
    idle_runner_seconds: float = NEVER  # after which GitHub removes a runner that had no job
    minimum_runner_version: str = "2.329.0"
    # Whether a config still works after GitHub has refused the runner version that first used it.
    config_survives_refusal: bool = True
    deleted_twice_status: Literal[204, 404] = 404  # for deleting a runner that has gone
    exact_name_filter: bool = False  # otherwise `?name=` also finds longer names
    random_assignment: bool = False  # otherwise the oldest job goes first
    lost_runner_seconds: float = 5 * MINUTE  # until GitHub gives up on a silent runner
    lost_job_conclusion: Literal["failure", "cancelled"] = "failure"

    # Runs
    step_seconds: float = 30.0  # how often a running job moves to its next step
    waiting_lag_seconds: float = 5.0  # how long a job that needs approval looks runnable
    jobs_update_run: bool = False  # otherwise a run reads the same until its status changes
    expired_job_conclusion: Literal["failure", "cancelled"] = (
        "cancelled"  # after a day in the queue
    )
    announces_copies: bool = False  # whether jobs that a partial re-run carries over send events
    forget_after_seconds: float = NEVER  # ended runs and deliveries, to keep a soak's memory flat

    # Webhooks and Apps
    event_status_lags: bool = False  # an `in_progress` event's job still has the status `queued`
    deliveries_newest_first: bool = True
    timeout_status_code: int = 0  # 0 escapes the log's `status=failure` filter
    installs_new_apps: bool = True  # otherwise someone must visit the App's installation page
