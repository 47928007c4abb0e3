# shellcheck shell=bash

# with_progress COMMAND...: runs a build, and says every ten seconds how far Ninja has come. The rest
# of its output is shown only if it fails.
with_progress() {
  local log status=0
  log=$(mktemp)
  # Ninja's default is two jobs more than there are cores, which only costs memory.
  CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} NINJA_STATUS='[%f/%t] ' \
    "$@" 2>&1 | show_steps 3>"$log" || status=$?
  ((status == 0)) || cat "$log" >&2
  rm "$log"
  return $status
}

show_steps() {
  local line shown=0
  SECONDS=0
  while IFS= read -r line; do
    if ! [[ $line =~ ^\ *\[([0-9]+)/([0-9]+)\] ]]; then
      echo "$line" >&3
    elif ((SECONDS >= shown + 10)); then
      shown=$SECONDS
      printf '  %d of %d steps after %d:%02d\n' "${BASH_REMATCH[@]:1}" $((shown / 60)) $((shown % 60))
    fi
  done
}
