"""The person at the desktop: what they answer to dialogs, and what they were shown."""

from dataclasses import dataclass, field


@dataclass
class User:
    path: str = ""
    """The answer to any file dialog; empty cancels it."""
    agrees: bool = True
    has_packages: bool = True
    has_main_window: bool = True
    messages: list = field(default_factory=list)
    install_requests: list = field(default_factory=list)
    module: str = ""
    chart: object = None

    def reset(self):
        self.__init__()


user = User()
