# Sourced by the other scripts: finds or installs Java, and keeps .venv in step with the project.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { printf '%s\n' "$*" >&2; }

java_is_at_least() {
  local major
  major=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p') || return 1
  [ "${major:-0}" -ge "$1" ]
}

# Keeps the user's Java if Spark runs on it. Otherwise looks where our installs put one, for 25 before 17.
find_java() {
  local oldest home
  java_is_at_least 17 && return
  for oldest in 25 17; do
    for home in "$venv/java/lib/jvm" /usr/lib/jvm/*; do
      JAVA_HOME=$home java_is_at_least "$oldest" && export JAVA_HOME=$home && return
    done
  done
  return 1
}

apt_install() {
  local as_root=()
  command -v apt-get >/dev/null || return 1
  [ "$(id -u)" = 0 ] || as_root=(sudo -n)
  say "Installing $1 with apt-get"
  "${as_root[@]}" apt-get update -qq >&2 && "${as_root[@]}" apt-get install -qq -y "$1" >&2
}

install_java() {
  local conda
  for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null; then
      say "Installing Java 25 from conda-forge into $venv/java"
      "$conda" create -q -y -p "$venv/java" --override-channels -c conda-forge openjdk=25 >&2 && return
    fi
  done
  # Older releases of Debian and Ubuntu have no Java 25.
  apt_install openjdk-25-jre-headless || apt_install openjdk-17-jre-headless
}

ensure_java() {
  find_java || { install_java && find_java; } && return
  local command="micromamba create -y -p '$venv/java' -c conda-forge openjdk=25"
  command -v brew >/dev/null && command="brew install --cask temurin@25"
  command -v dnf >/dev/null && command="sudo dnf install java-25-openjdk-headless"
  command -v apt-get >/dev/null && command="sudo apt-get install openjdk-25-jre-headless (or openjdk-17-jre-headless)"
  say "error: Spark needs Java 17 or later. Install it with: $command"
  exit 2
}

python_is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

# Makes .venv, or makes it anew if its Python is too old or has been uninstalled.
ensure_venv() {
  local python
  [ -x "$venv/bin/pip" ] && python_is_recent "$venv/bin/python" && return
  for python in "${PYTHON:-python3}" python3.15; do
    python_is_recent "$python" || continue
    [ ! -d "$venv" ] || say "Rebuilding $venv, which has no working Python 3.15."
    "$python" -m venv --clear "$venv" >&2 && return
    say "error: Python cannot make a virtual environment. On Debian: sudo apt-get install python3-venv"
    exit 2
  done
  say "error: sparkmine needs Python 3.15 or later. Install it, or set PYTHON to its path."
  exit 2
}

# ensure_environment [EXTRA]: installs the project with that extra, unless the same install is there.
ensure_environment() {
  local extra=${1:-} stamp wanted
  stamp=$venv/installed${extra:+-$extra}
  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  ensure_venv
  ensure_java
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    say "Installing sparkmine and its dependencies into $venv. This takes a few minutes, once."
    "$venv/bin/python" -m pip install -q -c "$root/constraints.txt" -e "${root}[spark${extra:+,$extra}]" >&2
    echo "$wanted" >"$stamp"
  fi
  export PATH=$venv/bin:$PATH
  # Another Spark on this machine need not match the pyspark that was just installed.
  unset SPARK_HOME
}
