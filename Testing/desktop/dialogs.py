"""Dialogs that the scripted user answers at once."""

from PyQt5.QtWidgets import QMessageBox

from Testing.desktop.user import user


class QFileDialog:
    """PythonQt returns the path alone, and takes no keywords."""

    @staticmethod
    def getOpenFileName(parent=None, caption="", folder="", name_filter="", /):
        assert all(isinstance(each, str) for each in (caption, folder, name_filter))
        return str(user.path)

    getSaveFileName = getOpenFileName

    @staticmethod
    def getExistingDirectory(parent=None, caption="", folder="", /):
        return QFileDialog.getOpenFileName(parent, caption, folder)


class ctkMessageBox(QMessageBox):
    def exec_(self):
        user.messages.append(self.text())
        return int(self.Ok if user.agrees else self.Cancel)


def pip_check(req):
    return user.has_packages


def pip_ensure(
    requirements,
    constraints=None,
    skip_packages=None,
    prompt_install=True,
    prompt_restart=True,
    requester=None,
    skip_in_testing=True,
    show_progress=True,
):
    if not user.has_packages:
        user.install_requests.append(requirements)
        if not user.agrees:
            raise RuntimeError("User declined package installation")
        user.has_packages = True
