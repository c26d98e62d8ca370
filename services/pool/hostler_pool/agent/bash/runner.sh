# Running GitHub's runner for one job.

readonly VERSION_REFUSED=7

runner_config=
runner_status=

unpack_config() {
  runner_config=$(base64 -d <<<"$packed_config" | gzip -d | base64 -w0)
}

as_runner() {
  (cd "$RUNNER_DIR" && exec runuser -u "$RUNNER_USER" -- "$@" 3>&-)
}

# The config goes in the environment, since any user can read a command line.
run_runner() {
  runner_status=0
  ! $SCRATCH || export HOSTLER_SCRATCH=$SCRATCH_DIR
  ACTIONS_RUNNER_INPUT_JITCONFIG=$runner_config \
    ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE=1 \
    as_runner ./run.sh || runner_status=$?
}

runner_version() {
  as_runner bin/Runner.Listener --version || echo unknown
}

# A just-in-time runner never updates itself, so a baked one is refused sooner or later.
update_and_run_again() {
  local refused
  refused="GitHub no longer accepts runner $(runner_version)"
  log "$refused"
  retry fetch_runner || give_up "$refused, and no other could be fetched from $RUNNER_DOWNLOAD_URL"
  run_runner
  ((runner_status != VERSION_REFUSED)) || give_up "$refused, nor the latest, $(runner_version)"
}

serve_one_job() {
  step config "unpack the runner's config" unpack_config
  mark runner-started
  step config 'run the runner' run_runner
  if ((runner_status == VERSION_REFUSED)); then
    step runner_version 'update the runner' update_and_run_again
  fi
  outcome="exited $runner_status"
}
