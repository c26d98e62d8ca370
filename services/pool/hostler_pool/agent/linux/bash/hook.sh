# Keeping forbidden jobs off the runner. User data has this part only if the pool forbids any.

readonly HOOK_FILE=$ROOT/usr/local/libexec/hostler-job-started.sh
readonly HOOK_VARIABLE=ACTIONS_RUNNER_HOOK_JOB_STARTED

# The next three run in the hook, as the runner's user, before a job's first step.
is_among() {
  local pattern
  for pattern; do
    [[ ${GITHUB_REPOSITORY,,} != @($pattern) ]] || return 0
  done
  return 1
}

is_allowed() {
  is_among "${ALLOWED[@]}" && ! is_among "${EXCLUDED[@]}" &&
    { $PUBLIC || jq -e '.repository.private == true' "$GITHUB_EVENT_PATH" >/dev/null; }
}

# After a hook that fails or ends, the worker would go on to the steps with `if: always()`.
end_job() {
  set +e
  echo "::error::Hostler does not allow $GITHUB_REPOSITORY on this runner. Change runs-on."
  # The worker sends its log in batches.
  sleep 3
  pkill -KILL -x Runner.Worker || kill -KILL "$PPID"
  # Whatever reads the job's output must not be kept waiting for it.
  exec &>/dev/null
  while true; do
    sleep 60
  done
}

# The runner takes one hook, and its .env outranks its environment. So any other hook is taken out
# of there, and run after ours.
install_hook() {
  local line other='' dotenv=$RUNNER_DIR/.env
  read_environment
  for line in "${etc_environment[@]}" "${job_environment[@]}" "$(grep -s "^$HOOK_VARIABLE=" "$dotenv" | tail -n 1)"; do
    [[ $line != "$HOOK_VARIABLE="* ]] || other=${line#*=}
  done
  [[ ! -e $dotenv ]] || sed -i "/^$HOOK_VARIABLE=/d" "$dotenv"
  {
    declare -p ALLOWED EXCLUDED PUBLIC
    declare -f is_among is_allowed end_job
    echo 'is_allowed || end_job'
    [[ ! $other ]] || printf 'exec bash -e %q\n' "$other"
  } | install -D -m 755 /dev/stdin "$HOOK_FILE"
}

guard_runner() {
  once hook install_hook
  job_environment+=("$HOOK_VARIABLE=$HOOK_FILE")
}

$PUBLIC || wants_jq=true
before_ready+=(guard_runner)
