"""Behaviour that GitHub and AWS leave undocumented. Each seed picks some awkward variants."""

from hostler_sim.chaos.stage import Stage

_SHARE = 0.15  # This share of seeds takes any one variant.
_GITHUB: dict[str, list[object]] = {
    "limit_status": [429],
    "sends_retry_after": [False],
    "registration_bucket": ["actions_runner_registration"],
    "registrations_are_content": [True],
    "config_bytes": [4_400],
    "config_survives_refusal": [False],
    "deleted_twice_status": [204],
    "exact_name_filter": [True],
    "random_assignment": [True],
    "lost_runner_seconds": [60.0],
    "lost_job_conclusion": ["cancelled"],
    "waiting_lag_seconds": [20.0],
    "jobs_update_run": [True],
    "announces_copies": [True],
    "event_status_lags": [True],
    "deliveries_newest_first": [False],
    "timeout_status_code": [504],
}
_AWS: dict[str, list[object]] = {
    "listing_lag_seconds": [0.0, 20.0],
    "zonal_client_tokens": [False],
    "instances_show_fleet_token": [True],
    "command_delivery_seconds": [5.0],
    "missing_templates_unauthorized": [True],
    "parameter_tag_delay_seconds": [3.0],
    "metadata_tag_delay_seconds": [5.0, 45.0],
    "pending_tags_lost": [True],
    "fleet_stockout_code": ["UnfulfillableCapacity"],
    "new_root_inherits_deletion": [True],
    "reset_limit": [2],
    "pending_during_reset": [True],
    "ssm_online_seconds": [60.0],
    "undelivered_details": ["InProgress", "Pending"],
    "spaced_status_details": [True],
}


def choose_readings(stage: Stage) -> None:
    rng = stage.rng
    for settings, readings in ((stage.github.settings, _GITHUB), (stage.aws.settings, _AWS)):
        chosen = {name: rng.choice(of) for name, of in readings.items() if rng.random() < _SHARE}
        stage.change(settings, **chosen)
