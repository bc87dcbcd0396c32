"""Find the repository's public address, for the launch buttons."""

import os
import re
import subprocess
from pathlib import Path

SETTING = "BNP_REPOSITORY_URL"


def repository_url(configured: str, checkout: Path) -> str | None:
    return public_url(configured or os.environ.get(SETTING) or _git_remote(checkout))


def public_url(remote: str) -> str | None:
    """The web address of a GitHub or GitLab remote, without any user name or token in it.

    Binder's button cannot open any other.
    """
    pattern = r"(?:\w+://)?(?:[^/]*@)?(github\.com|gitlab\.com)(?::\d+/|[:/])(.+/.+?)(?:\.git)?/?"
    found = re.fullmatch(pattern, remote.strip())
    return f"https://{found[1]}/{found[2]}" if found else None


def _git_remote(checkout: Path) -> str:
    if not (checkout / ".git").exists():
        return ""
    command = ["git", "remote", "get-url", "origin"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout
