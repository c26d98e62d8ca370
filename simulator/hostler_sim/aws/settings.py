"""How the account behaves where AWS promises nothing. Each default is the awkward reading."""

from dataclasses import dataclass, field


@dataclass
class Settings:
    # How long new ids are unknown to every call, and state changes are missing from listings.
    listing_lag_seconds: float = 2.0
    # The part of a launch or start that is spent `pending`; the guest boots in the rest.
    pending_share: float = 0.5
    # The part of a root replacement after which its task ends; the guest boots in the rest.
    reset_task_share: float = 0.85
    spot_root_replacement: bool = False
    spot_price_share: float = 0.5

    # A client token is new again when the request names other zones.
    zonal_client_tokens: bool = True
    # Whether an instance shows its fleet's client token, rather than one that EC2 made up.
    instances_show_fleet_token: bool = False
    fleets_draw_launch_tokens: bool = True
    # Replaces an operation's request bucket: size, and refill per second.
    buckets: dict[str, tuple[float, float]] = field(default_factory=dict)

    # Until a command is delivered, its invocation does not exist.
    command_delivery_seconds: float = 0.5
    # Leave times and empty output out of GetCommandInvocation.
    sparse_invocations: bool = True

    order_poll_seconds: float = 0.5
    finish_tag_delay_seconds: float = 0.5
    runner_download_seconds: float = 5.0

    validate_replies: bool = False
    keep_job_records: bool = True
