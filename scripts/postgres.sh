# Sourced by the other scripts. Moves to the project's root, and sets PG_BINDIR to a folder with
# Postgres's server programs, installing them first if there are none.

cd "$(dirname "$0")/.."

find_postgres() {
    for folder in "${PG_BINDIR:-}" "$(dirname "$(command -v initdb || echo /none/none)")" \
        "$(pg_config --bindir 2>/dev/null || true)" \
        $(ls -dr /usr/lib/postgresql/*/bin /usr/pgsql-*/bin /opt/homebrew/opt/postgresql@*/bin \
            /usr/local/opt/postgresql@*/bin 2>/dev/null || true); do
        if [ -x "$folder/initdb" ] && [ -x "$folder/postgres" ]; then
            export PG_BINDIR="$folder"
            return 0
        fi
    done
    return 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "That needs root, and there is no sudo. Have this run, and then try again: $*" >&2
        exit 1
    fi
}

# install_packages APT DNF PACMAN APK BREW: each is that package manager's names, with spaces between.
install_packages() {
    if command -v apt-get >/dev/null; then
        as_root sh -c "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $1"
    elif command -v dnf >/dev/null; then
        as_root dnf install -y $2
    elif command -v pacman >/dev/null; then
        as_root pacman -S --needed --noconfirm $3
    elif command -v apk >/dev/null; then
        as_root apk add $4
    elif command -v brew >/dev/null; then
        brew install $5
    fi
}

if ! find_postgres; then
    echo "Postgres is not installed. Installing it with the system's package manager." >&2
    install_packages postgresql "postgresql-server postgresql-contrib" postgresql "postgresql postgresql-contrib" postgresql@17
    find_postgres || {
        echo "Install Postgres 15 or later, or set PG_BINDIR to the folder that holds initdb." >&2
        exit 1
    }
fi
