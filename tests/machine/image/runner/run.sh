#!/bin/bash
# A stand-in for GitHub's runner, with the same processes, files and output. Like the real script,
# this one exits with 0 whatever becomes of the listener.
bin/Runner.Listener run
exit 0
