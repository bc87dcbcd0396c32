"""How the tools start the chapters' kernels."""

import os

from jupyter_client.manager import KernelManager
from nbclient import NotebookClient

_create_kernel_manager = NotebookClient.create_kernel_manager


def prepare_kernels() -> None:
    # Whether a progress bar appears depends on the machine's speed.
    os.environ["TQDM_DISABLE"] = "1"
    # Kernels warn when their traffic is not encrypted, and Jupyter Book has no setting for it.
    NotebookClient.create_kernel_manager = _encrypting_manager  # type: ignore[method-assign]


def _encrypting_manager(self: NotebookClient) -> KernelManager:
    manager = _create_kernel_manager(self)
    manager.transport_encryption = "auto"
    return manager
