# shellcheck shell=bash
# Where the agent keeps what it knows.

readonly ROOT=${HOSTLER_ROOT:-}
