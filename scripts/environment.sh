# Sourced by the other scripts: finds or installs Java, and keeps .venv in step with the project.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# PYSPARK=4.0.0 tries another pyspark than the pinned one, in an environment of its own.
venv=$root/.venv${PYSPARK:+-$PYSPARK}

say() { printf '%s\n' "$*" >&2; }

java_is_recent() {
  local major
  major=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p') || return 1
  [ "${major:-0}" -ge 17 ]
}

# Looks where our own installs put Java, which is not always the one on PATH.
find_java() {
  local home
  java_is_recent && return
  for home in "$venv/java/lib/jvm" /usr/lib/jvm/*; do
    if JAVA_HOME=$home java_is_recent; then
      export JAVA_HOME=$home
      return
    fi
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
      say "Installing Java 17 from conda-forge into $venv/java"
      "$conda" create -q -y -p "$venv/java" --override-channels -c conda-forge openjdk=17 >&2 && return
    fi
  done
  apt_install openjdk-17-jre-headless || apt_install openjdk-21-jre-headless
}

ensure_java() {
  find_java || { install_java && find_java; } && return
  local command="micromamba create -y -p '$venv/java' -c conda-forge openjdk=17"
  command -v brew >/dev/null && command="brew install --cask temurin@17"
  command -v dnf >/dev/null && command="sudo dnf install java-21-openjdk-headless"
  command -v apt-get >/dev/null && command="sudo apt-get install default-jre-headless"
  say "error: Spark needs Java 17 or later. Install it with: $command"
  exit 2
}

find_python() {
  local python
  for python in "${PYTHON:-python3}" python3.15; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  say "error: sparkmine needs Python 3.15 or later. Install it, or set PYTHON to its path."
  return 2
}

# ensure_environment [EXTRA]: installs the project with that extra, unless the same install is there.
ensure_environment() {
  local extra=${1:-} stamp wanted python
  stamp=$venv/installed${extra:+-$extra}
  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  if [ ! -x "$venv/bin/pip" ]; then
    python=$(find_python) || exit 2
    "$python" -m venv "$venv" >&2 || {
      say "error: Python cannot make a virtual environment. On Debian: sudo apt-get install python3-venv"
      exit 2
    }
  fi
  ensure_java
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    say "Installing sparkmine and its dependencies into $venv. This takes a few minutes, once."
    sed "${PYSPARK:+s/^pyspark==.*/pyspark==$PYSPARK/}" "$root/constraints.txt" >"$venv/constraints.txt"
    "$venv/bin/python" -m pip install -q -c "$venv/constraints.txt" -e "$root${extra:+[$extra]}" >&2
    echo "$wanted" >"$stamp"
  fi
  export PATH=$venv/bin:$PATH
  # Another Spark on this machine need not match the pyspark that was just installed.
  unset SPARK_HOME
}
