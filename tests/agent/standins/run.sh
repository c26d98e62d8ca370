#!/bin/bash
# GitHub's runner, and the listener that reports its version. Notes what it was given.
version=$(<bin/version)
[[ $* != --version ]] || { echo "$version" && exit; }

printf '%s\t' "$version" "$USER" "$*" "$ACTIONS_RUNNER_INPUT_JITCONFIG" \
  "$(<"$HOSTLER_ROOT/run/hostler/phase")" "${HOSTLER_SCRATCH:-}" >>"$WORLD/runs"
echo >>"$WORLD/runs"
if [[ -e $WORLD/refused/$version ]]; then
  echo "Runner version v$version is deprecated and cannot receive messages."
  exit $((ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE == 1 ? 7 : 0))
fi
exit "$(<"$WORLD/runner-status")"
