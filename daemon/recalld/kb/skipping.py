"""What is left out of an index because of its name."""

import fnmatch
import re
from typing import Literal

SkipReason = Literal[
    "gitignore",
    "dependency_or_build",
    "version_control",
    "notes",
    "lock_file",
    "credentials",
    "binary",
    "not_utf8",
    "too_large",
    "symlink",
    "special_file",
    "unreadable",
]

_FOLDERS: dict[SkipReason, str] = {
    "version_control": ".git .hg .svn .jj .bzr",
    "notes": ".dsh-memory .recalld",
    "credentials": ".ssh .aws .gnupg .kube .azure .docker .password-store .secrets",
    "dependency_or_build": """
        node_modules bower_components vendor site-packages .venv venv pods .yarn .pnpm-store .bundle .terraform
        build _build dist target out obj .next .nuxt .svelte-kit .turbo .gradle .dart_tool deriveddata cmake-build-*
        __pycache__ *.egg-info .eggs .tox .nox .cache .*_cache .parcel-cache .hypothesis htmlcov .nyc_output
    """,
}
_FILES: dict[SkipReason, str] = {
    "version_control": ".git",
    "lock_file": "*.lock *.lockb *.lockfile *[-.]lock.json *-lock.yaml *.lock.hcl npm-shrinkwrap.json go.sum",
    "credentials": """
        .env .env.* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dockercfg
        id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.ovpn
        *.tfvars *.tfstate *.tfstate.* kubeconfig credentials .credentials *credentials.json credentials.y*ml
        credentials.toml credentials.ini credentials.csv credentials.txt secrets .secrets secret.y*ml secrets.y*ml
        secrets.json secrets.toml secrets.ini secrets.txt client_secret*.json service[-_]account*.json auth.json
    """,
    "dependency_or_build": "*.min.js *.min.css *.js.map *.css.map",
    "binary": """
        *.png *.jpg *.jpeg *.gif *.webp *.ico *.pdf *.zip *.gz *.xz *.zst *.tar *.jar *.whl *.so *.dylib *.dll *.exe
        *.o *.a *.class *.pyc *.wasm *.woff *.woff2 *.ttf *.otf *.mp3 *.mp4 *.wav *.docx *.xlsx *.pptx
    """,
}
_TEMPLATES = (".env.example", ".env.sample", ".env.template")
# Among source, a folder with one of these names is a package. One that a build fills is in .gitignore.
_PACKAGE = re.compile(r"(?:^|/)(?:src|lib|pkg|internal|cmd)/(?:.*/)?(?:build|target|out)/$")
# A folder that holds one of these is a Python environment, whatever it is called.
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


def _compiled(table: dict[SkipReason, str]) -> list[tuple[SkipReason, re.Pattern[str]]]:
    return [(reason, re.compile("|".join(map(fnmatch.translate, globs.split())))) for reason, globs in table.items()]


_FOLDER_RULES, _FILE_RULES = _compiled(_FOLDERS), _compiled(_FILES)


def by_path(path: str) -> SkipReason | None:
    """Of its last part. A folder's path ends in a slash."""
    name = path.lower().removesuffix("/").rpartition("/")[2]
    if name in _TEMPLATES or _PACKAGE.search(path):
        return None
    rules = _FOLDER_RULES if path.endswith("/") else _FILE_RULES
    return next((reason for reason, rule in rules if rule.match(name)), None)
