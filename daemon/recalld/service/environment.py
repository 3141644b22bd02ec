"""The variables that the daemon is started with."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from recalld.client import kept_out, layout
from recalld.harnesses.install.target import home_variables
from recalld.health import Finding

# Where no manager gives the daemon a time zone and a way out to the network, the shell's are all there is.
_OF_THE_MACHINE = ("TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")


def service_variables() -> dict[str, str]:
    mirror = {"HF_ENDPOINT": endpoint} if (endpoint := os.environ.get("HF_ENDPOINT")) else {}
    return home_variables() | {"XDG_CACHE_HOME": str(Path(layout.model_cache()).parents[1])} | mirror


def without_manager() -> dict[str, str]:
    """The whole environment of a daemon that recalld starts itself."""
    git = [str(Path(found).absolute().parent)] if (found := shutil.which("git")) else []
    usual = {"HOME": str(Path.home()), "PATH": os.pathsep.join(dict.fromkeys([*git, *_FOLDERS]))}
    return usual | service_variables() | of_the_user()


def of_the_user() -> dict[str, str]:
    """Those that may hold a secret."""
    return {name: value for name, value in os.environ.items() if name.upper() in _OF_THE_MACHINE} | settings_in(
        os.environ
    )


def settings_in(variables: Mapping[str, str]) -> dict[str, str]:
    """RECALLD_ENABLED is left out: in a shell it is about one session, and in the daemon it would be about all."""
    others = ("RECALLD_HOME", kept_out.VARIABLE)
    return {name: value for name, value in variables.items() if name.startswith("RECALLD_") and name not in others}


def unseen_settings(seen: Mapping[str, str]) -> list[Finding]:
    names = sorted(name for name, value in settings_in(os.environ).items() if seen.get(name) != value)
    message = f"The service does not see this shell's {', '.join(names)}."
    remedy = f"Put those settings in {layout.config_file()}."
    return [Finding("shell_settings", message, remedy, problem=False)] if names else []
