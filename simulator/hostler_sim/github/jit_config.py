"""Just-in-time runner configs that are built like real ones, so that they compress as badly."""

import base64
import json

from hostler_sim.github.context import Context

# The parts of a 2,048-bit RSA key, in bytes. Random bytes stand in: real keys are slow to make.
_KEY_PARTS = {"d": 256, "dp": 128, "dq": 128, "inverseQ": 128, "modulus": 256, "p": 128, "q": 128}
_TWICE_ENCODED = (4 / 3) ** 2


def make_config(context: Context, runner_id: int, name: str, scope: str) -> str:
    """A config of about `settings.config_bytes`; the key and names alone take some 3,800."""
    rng = context.rng
    key = {part: _encode(rng.randbytes(size)) for part, size in _KEY_PARTS.items()}
    runner = {
        "AgentId": str(runner_id),
        "AgentName": name,
        "DisableUpdate": "True",
        "Ephemeral": "True",
        "ServerUrl": "https://pipelines.actions.githubusercontent.com/",
        "GitHubUrl": f"https://github.com/{scope}",
        "WorkFolder": "_work",
    }
    credentials = {
        "scheme": "OAuth",
        "data": {
            "clientId": context.guid(),
            "authorizationUrl": "https://tokenghub.actions.githubusercontent.com/_apis/oauth2/token",
        },
    }
    files: dict[str, object] = {
        ".runner": runner,
        ".credentials": credentials,
        ".credentials_rsaparams": key | {"exponent": "AQAB"},
    }
    missing = round((context.settings.config_bytes - len(_pack(files))) / _TWICE_ENCODED)
    if missing > 0:
        runner["ServerUrl"] += base64.urlsafe_b64encode(rng.randbytes(missing)).decode()[:missing]
    return _pack(files)


def _pack(files: dict[str, object]) -> str:
    return _encode_json({name: _encode_json(content) for name, content in files.items()})


def _encode_json(content: object) -> str:
    return _encode(json.dumps(content, separators=(",", ":")).encode())


def _encode(content: bytes) -> str:
    return base64.b64encode(content).decode()
